"""One kind for each column across the inputs, and each input's way of writing it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial, reduce
from itertools import compress
from operator import or_

import pyarrow as pa

from leakaudit.config.spec import Spec
from leakaudit.errors import InputError
from leakaudit.load.readers.base import Reader
from leakaudit.load.values.evidence import Evidence, survey
from leakaudit.load.values.forms import DECIMALS, ORDERS, Form
from leakaudit.load.values.kinds import Kind, kind_of, missing_markers
from leakaudit.load.values.plan import ColumnPlan
from leakaudit.load.values.typed import simplified

Survey = dict[str, Evidence]

_DECLARED = {
    ".": Form.POINT,
    ",": Form.COMMA,
    "day-first": Form.DAY_FIRST,
    "month-first": Form.MONTH_FIRST,
    None: Form.NONE,
}
# The numbers that a file's delimiter leaves in doubt. Elsewhere a point is the decimal mark.
_IN_DOUBT = {
    ";": Form.POINT_OR_GROUP | Form.COMMA_OR_GROUP,
    "\t": Form.COMMA_OR_GROUP,
    "|": Form.COMMA_OR_GROUP,
}


def surveyed(tables: Iterable[pa.Table], columns: Sequence[str]) -> Survey:
    """The evidence in the raw tables of one input."""
    found: Survey = {}
    wanted = set(columns)
    for table in tables:
        for name, column in zip(table.column_names, table.columns, strict=True):
            known = found.get(name)
            if name in wanted and not (known and known.is_settled):
                seen = survey(simplified(column))
                found[name] = known | seen if known else seen
    return {name: found.get(name) or Evidence() for name in columns}


@dataclass(frozen=True)
class _Style:
    """How one input writes one column. The mark and the order are NONE if nothing shows them."""

    input_name: str
    decimal: Form
    order: Form
    lacks_decimal: bool
    lacks_order: bool
    mixes_orders: bool


def plans_for(
    readers: Sequence[Reader], surveys: Sequence[Survey], spec: Spec, is_final: bool
) -> list[dict[str, ColumnPlan]]:
    """For each input, the plan of each column."""
    # Columns of the same forms have the same styles, and even a wide table has few forms.
    styles_of = cache(partial(_styles, readers, [_all_forms(found) for found in surveys], spec))
    plans: list[dict[str, ColumnPlan]] = [{} for _ in readers]
    for name in surveys[0]:
        styles = styles_of(tuple(found[name].forms for found in surveys))
        evidence = reduce(or_, (found[name] for found in surveys))
        is_key = name != spec.time and name in (*spec.group, *spec.series)
        is_label = name == spec.target
        kind = _kind(name, evidence, styles, spec, is_key)
        missing = missing_markers(evidence, kind, is_key, is_label)
        for own_plans, style in zip(plans, styles, strict=True):
            decimal = "," if style.decimal is Form.COMMA else "."
            day_first = style.order is Form.DAY_FIRST
            own_plans[name] = ColumnPlan(
                kind, evidence, missing, decimal, day_first, is_key, is_label, is_final
            )
    return plans


def _styles(
    readers: Sequence[Reader], input_forms: Sequence[Form], spec: Spec, forms: Sequence[Form]
) -> list[_Style]:
    """A column's style in each input, from the nearest clue.

    That is its own cells, then the options, its input's other columns, and inputs saved alike.
    """
    declared = _DECLARED[spec.decimal] | _DECLARED[spec.date_order]
    styles = []
    for reader, own, in_input in zip(readers, forms, input_forms, strict=True):
        alike = [peer.delimiter == reader.delimiter for peer in readers]
        clues = [own, declared, in_input, *compress(forms, alike), *compress(input_forms, alike)]
        decimal, order = _choice(clues, DECIMALS), _choice(clues, ORDERS)
        in_doubt = own & _IN_DOUBT.get(reader.delimiter or "", Form.NONE)
        lacks_decimal = bool(in_doubt) and not decimal
        lacks_order = Form.EITHER_ORDER in own and not order
        styles.append(
            _Style(reader.name, decimal, order, lacks_decimal, lacks_order, ORDERS in own)
        )
    return styles


def _choice(clues: Sequence[Form], options: Form) -> Form:
    """The first clue that shows just one of two options."""
    shown = (clue & options for clue in clues)
    return next((form for form in shown if form and form != options), Form.NONE)


def _all_forms(found: Mapping[str, Evidence]) -> Form:
    """The forms in the columns of numbers and dates; text may resemble either by chance."""
    distinct = {evidence.forms for evidence in found.values() if not evidence.has_many_words}
    return reduce(or_, distinct, Form.NONE)


def _kind(
    name: str, evidence: Evidence, styles: Sequence[_Style], spec: Spec, is_key: bool
) -> Kind:
    is_time = name == spec.time
    kind = _time_kind(name, evidence) if is_time else kind_of(evidence, name == spec.target)
    for style in styles:
        if kind is Kind.DATE and (is_time or name in (*spec.available.values(), spec.label_end)):
            _require_order(name, style, spec)
        if kind is Kind.DATE and (style.mixes_orders or style.lacks_order):
            return Kind.TEXT
        if kind is Kind.NUMBER and not is_key and style.lacks_decimal:
            raise InputError(
                f"The numbers in '{name}' of {style.input_name} are ambiguous: their separator "
                "may mark decimals or thousands. Pass --decimal , or --decimal . to settle it."
            )
    return kind


def _time_kind(name: str, evidence: Evidence) -> Kind:
    held = evidence.forms & (Form.NUMBER | Form.DATE | Form.WORD)
    if held == Form.DATE:
        return Kind.DATE
    if held == Form.NUMBER and len(evidence.units) <= 1:
        return Kind.NUMBER
    if not held:
        raise InputError(f"The time column '{name}' is empty.")
    fault = (
        "text that is neither a date nor a number" if Form.WORD in held else "mixed kinds of value"
    )
    raise InputError(
        f"The time column '{name}' holds {fault}. Write every time as a date such as "
        "2024-01-31 or 2024-01-31 14:30, or every time as a number."
    )


def _require_order(name: str, style: _Style, spec: Spec) -> None:
    where = f"'{name}' of {style.input_name}"
    if style.mixes_orders:
        raise InputError(f"The dates in {where} mix day-first and month-first order.")
    if style.lacks_order:
        raise InputError(
            f"The dates in {where} are ambiguous: they may be day-first or month-first. "
            "Pass --date-order day-first or --date-order month-first."
        )
    if spec.date_order and style.order != _DECLARED[spec.date_order]:
        raise InputError(f"Some dates in {where} cannot be {spec.date_order}; check --date-order.")
