"""What was inferred about the columns, in sentences that hold no cell values."""

from collections.abc import Iterator, Mapping, Sequence

from leakaudit.load.values.evidence import Evidence
from leakaudit.load.values.forms import ORDERS, Form
from leakaudit.load.values.kinds import Kind
from leakaudit.load.values.plan import ColumnPlan
from leakaudit.wording import listed

_MOSTLY = 3  # distinct numbers for each distinct word
_NOTABLE = ~(Form.NUMBER | Form.FRACTION | Form.POINT | Form.POINT_OR_GROUP)


def column_notes(
    plans: Sequence[Mapping[str, ColumnPlan]], surveys: Sequence[Mapping[str, Evidence]]
) -> list[str]:
    """One sentence for each inference, naming the columns that it applies to."""
    columns: dict[str, dict[str, None]] = {}
    for own_plans, found in zip(plans, surveys, strict=True):
        for name, plan in own_plans.items():
            if plan.evidence.forms & _NOTABLE or plan.evidence.markers:
                for sentence in _sentences(plan, found[name].forms):
                    columns.setdefault(sentence, {})[name] = None
    return [f"{sentence}: {listed(list(names))}." for sentence, names in columns.items()]


def _sentences(plan: ColumnPlan, forms: Form) -> Iterator[str]:
    yield from _on_markers(plan)
    if plan.is_key:
        return
    if plan.kind is Kind.TEXT:
        yield from _on_text(plan)
        return
    if plan.kind is Kind.BOOLEAN:
        if plan.is_label:
            yield "Read true or yes as 1, and false or no as 0"
        return
    yield from _on_dates(plan, forms) if plan.kind is Kind.DATE else _on_numbers(plan, forms)
    if Form.WORD in forms:
        yield f"Read stray text among {'dates' if plan.kind is Kind.DATE else 'numbers'} as missing"


def _on_markers(plan: ColumnPlan) -> Iterator[str]:
    seen = plan.evidence.markers
    if missing := sorted(seen & plan.missing):
        what = "missing labels" if plan.is_label else "missing"
        yield f"Read {listed([repr(marker) for marker in missing])} as {what}"
    if (kept := sorted(seen - plan.missing)) and (plan.is_label or plan.is_key):
        yield f"Read {listed([repr(marker) for marker in kept])} as a value, not as missing"


def _on_text(plan: ColumnPlan) -> Iterator[str]:
    evidence = plan.evidence
    forms = evidence.forms
    if not forms & (Form.NUMBER | Form.WORD) and ORDERS in forms:
        yield "Read as text, since the dates mix day-first and month-first order"
    elif not forms & (Form.NUMBER | Form.WORD) and Form.EITHER_ORDER in forms:
        yield "Read as text, since the dates are ambiguous (--date-order settles them)"
    elif not forms & (Form.DATE | Form.WORD) and Form.CODE in forms:
        yield "Read as text, to keep leading zeros and long numbers intact"
    elif evidence.has_many_values or len(evidence.values) > _MOSTLY * len(evidence.words) > 0:
        yield "Read as text and not checked as numbers or dates, since other text is mixed in"
    elif plan.is_label and evidence.values and evidence.words:
        yield "Read the text among the numbers as classes of their own"


def _on_numbers(plan: ColumnPlan, forms: Form) -> Iterator[str]:
    if Form.COMMA in forms or (plan.decimal == "," and Form.COMMA_OR_GROUP in forms):
        yield "Read with a decimal comma"
    as_group = Form.POINT_OR_GROUP if plan.decimal == "," else Form.COMMA_OR_GROUP
    if forms & (Form.GROUPED | as_group):
        yield "Read with thousands separators"
    if plan.evidence.units:
        yield "Read as numbers, without their unit"


def _on_dates(plan: ColumnPlan, forms: Form) -> Iterator[str]:
    if forms & (ORDERS | Form.EITHER_ORDER):
        yield f"Read as {'day' if plan.day_first else 'month'}-first dates"
    if Form.ZONED | Form.LOCAL in plan.evidence.forms:
        yield "Converted times to UTC, and took those without a zone as UTC"
    elif Form.ZONED in forms:
        yield "Converted times to UTC"
