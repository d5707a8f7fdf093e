"""One kind for each column across the inputs, and each input's way of writing it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_

import pyarrow as pa

from leakaudit.errors import InputError
from leakaudit.load.readers.base import Reader
from leakaudit.load.values.evidence import Evidence, survey
from leakaudit.load.values.forms import Form
from leakaudit.load.values.kinds import Kind, kind_of, missing_markers
from leakaudit.load.values.plan import Plan
from leakaudit.load.values.typed import simplified
from leakaudit.spec import Spec

Survey = dict[str, Evidence]

_DECIMALS = Form.POINT | Form.COMMA
_ORDERS = Form.DAY_FIRST | Form.MONTH_FIRST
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
    """One column of one input, and what else tells how it is written, nearest first."""

    reader: Reader
    forms: Form
    clues: Sequence[Form]

    def choice(self, options: Form) -> Form:
        """The one of two options that the nearest clear clue shows, if any does."""
        shown = (clue & options for clue in (self.forms, *self.clues))
        return next((form for form in shown if form and form != options), Form.NONE)

    @property
    def mixes_orders(self) -> bool:
        return _ORDERS in self.forms

    @property
    def lacks_order(self) -> bool:
        return Form.EITHER_ORDER in self.forms and not self.choice(_ORDERS)

    @property
    def lacks_decimal(self) -> bool:
        in_doubt = _IN_DOUBT.get(self.reader.delimiter or "", Form.NONE)
        return bool(self.forms & in_doubt) and not self.choice(_DECIMALS)


def plans_for(
    readers: Sequence[Reader], surveys: Sequence[Survey], spec: Spec, is_final: bool
) -> list[dict[str, Plan]]:
    """For each input, the plan of each column."""
    declared = _DECLARED[spec.decimal] | _DECLARED[spec.date_order]
    habits = [_all_forms(found) for found in surveys]
    peers = [
        [other for other, peer in enumerate(readers) if peer.delimiter == reader.delimiter]
        for reader in readers
    ]
    plans: list[dict[str, Plan]] = [{} for _ in readers]
    for name in surveys[0]:
        forms = [found[name].forms for found in surveys]
        styles = [
            _Style(
                reader,
                own,
                [declared, habit, *(forms[p] for p in near), *(habits[p] for p in near)],
            )
            for reader, own, habit, near in zip(readers, forms, habits, peers, strict=True)
        ]
        evidence = reduce(or_, (found[name] for found in surveys))
        is_key = name != spec.time and (name in spec.group or name == spec.series)
        is_label = name == spec.target
        kind = _kind(name, evidence, styles, spec, is_key)
        missing = missing_markers(evidence, kind, is_key, is_label)
        for own_plans, style in zip(plans, styles, strict=True):
            decimal = "," if style.choice(_DECIMALS) == Form.COMMA else "."
            day_first = style.choice(_ORDERS) == Form.DAY_FIRST
            own_plans[name] = Plan(
                kind, evidence, missing, decimal, day_first, is_key, is_label, is_final
            )
    return plans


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
        if kind is Kind.DATE and (is_time or name in spec.available.values()):
            _require_order(name, style, spec)
        if kind is Kind.DATE and (style.mixes_orders or style.lacks_order):
            return Kind.TEXT
        if kind is Kind.NUMBER and not is_key and style.lacks_decimal:
            raise InputError(
                f"The numbers in '{name}' of {style.reader.name} are ambiguous: their separator "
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
    where = f"'{name}' of {style.reader.name}"
    if style.mixes_orders:
        raise InputError(f"The dates in {where} mix day-first and month-first order.")
    if style.lacks_order:
        raise InputError(
            f"The dates in {where} are ambiguous: they may be day-first or month-first. "
            "Pass --date-order day-first or --date-order month-first."
        )
    if spec.date_order and style.choice(_ORDERS) != _DECLARED[spec.date_order]:
        raise InputError(f"Some dates in {where} cannot be {spec.date_order}; check --date-order.")
