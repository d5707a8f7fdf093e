"""Raw cells to the type that their plan gives."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from leakaudit.errors import InputError
from leakaudit.load.source import LateTypeError
from leakaudit.load.values import dates, numbers, strings
from leakaudit.load.values.evidence import survey, typed_form
from leakaudit.load.values.forms import Form
from leakaudit.load.values.kinds import TRUE_WORDS, Kind
from leakaudit.load.values.plan import ColumnPlan


def convert(name: str, cells: pa.Array, plan: ColumnPlan) -> pa.Array:
    """Convert an array of a simplified type, or raise `LateTypeError` if it upsets the plan."""
    if cells.null_count == len(cells):
        return pa.nulls(len(cells), plan.type)
    if (quick := _fast_path(cells, plan)) is not None:
        return quick
    if not plan.is_final and not plan.evidence.is_settled and not plan.survives(survey(cells)):
        raise LateTypeError(name)
    if cells.type == pa.string():
        cells = _parsed(strings.normalize(cells, plan.missing), plan)
    if plan.type == pa.string():
        return _as_text(name, cells, plan)
    return cells.cast(plan.type, safe=False)


def _fast_path(cells: pa.Array, plan: ColumnPlan) -> pa.Array | None:
    """The result, where one cast gives it and shows that the plan stands."""
    is_text = cells.type == pa.string()
    if plan.kind in (Kind.NUMBER, Kind.TEXT) and plan.is_key and is_text:
        is_digits = Form.NUMBER in plan.evidence.forms and strings.content(cells).isdigit()
        return strings.normalize(cells) if is_digits else None
    if plan.type == pa.string() or plan.kind is Kind.BOOLEAN:
        return None
    if not is_text:
        return cells.cast(plan.type, safe=False) if plan.expects(typed_form(cells)) else None
    cast = _plain_dates if plan.kind is Kind.DATE else _plain_numbers
    if not plan.evidence.markers and (values := cast(cells, plan)) is not None:
        return values
    return (
        cast(strings.normalize(cells, plan.missing), plan)
        if plan.is_final or not plan.is_label
        else None
    )


def _plain_dates(cells: pa.Array, plan: ColumnPlan) -> pa.Array | None:
    iso = dates.iso_dates(cells)
    return iso[0] if iso and plan.expects(iso[1]) else None


def _plain_numbers(cells: pa.Array, plan: ColumnPlan) -> pa.Array | None:
    values = numbers.plain_numbers(cells, plan.decimal)
    if values is None:
        return None
    if not plan.is_final and Form.FRACTION not in plan.evidence.forms:
        form = numbers.plain_form(cells, values, plan.decimal)
        if form is None or not plan.expects(form):
            return None
    return values


def _parsed(cells: pa.Array, plan: ColumnPlan) -> pa.Array:
    """Strings read by the plan's kind; strays become null. A key loses no value that way."""
    if plan.kind is Kind.BOOLEAN:
        encoded = cells.dictionary_encode()
        is_true = strings.is_in(pc.utf8_lower(encoded.dictionary), TRUE_WORDS)
        is_one = numbers.parse_numbers(encoded.dictionary, plan.decimal).values == 1
        return pc.or_(is_true, is_one).cast(pa.int64()).take(encoded.indices)
    if plan.kind is Kind.DATE and not (plan.is_key and plan.evidence.words):
        return pa.array(dates.parse_dates(cells, plan.day_first).values)
    if plan.kind is Kind.NUMBER and not plan.is_key:
        return pa.array(numbers.parse_numbers(cells, plan.decimal).values, from_pandas=True)
    return cells


def _as_text(name: str, cells: pa.Array, plan: ColumnPlan) -> pa.Array:
    """One spelling for each value: 7, 7.0 and 7e+00 are all 7, and 007 stays."""
    if cells.type == dates.TIMESTAMP:
        return pc.replace_substring_regex(cells.cast(pa.string()), r"( 00:00:00)?\.0+$", "")
    if cells.type == pa.int64():
        return cells.cast(pa.string())
    if cells.type == pa.float64():
        values = cells.to_numpy(zero_copy_only=False)
        cells = cells.cast(pa.string())
    elif _may_spell_numbers(cells):
        cells = pc.replace_substring_regex(cells, r"^(-?\d+)\.0$", r"\1")
        read = numbers.parse_numbers(cells, plan.decimal)
        is_spelled = (read.forms != Form.NUMBER) & (
            read.forms & int(Form.CODE | Form.DECORATED) == 0
        )
        values = np.where(is_spelled, read.values, np.nan)
    else:
        return cells
    is_exact = np.abs(values) <= numbers.LARGEST_EXACT
    if plan.is_key and (np.isfinite(values) & ~is_exact).any():
        raise InputError(
            f"The ids in '{name}' were stored as floating-point numbers and have lost digits, so "
            "different ids may look the same. Export them as text or integers."
        )
    is_whole = is_exact & (values == np.rint(values))
    whole = pa.array(np.where(is_whole, values, 0).astype(np.int64)).cast(pa.string())
    return pc.if_else(is_whole, whole, cells)


def _may_spell_numbers(cells: pa.Array) -> bool:
    """Whether any cell could be a number with more than digits in it."""
    text = strings.content(cells)
    has_marks = any(mark in text for mark in b".,+' \xa0\xaf")  # the last two end no-break spaces
    return has_marks and pc.match_substring_regex(cells, r"^[-+\d]").true_count > 0
