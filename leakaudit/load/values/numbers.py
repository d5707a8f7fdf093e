"""Numbers as people write them: with either decimal mark, separators, signs and units."""

import re
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from leakaudit.load.values import strings
from leakaudit.load.values.forms import Form
from leakaudit.load.values.typed import without_nan

LARGEST_EXACT = 2**53
SYMBOLS = frozenset("$€£¥₹%")
DECIMAL_FORM = {".": Form.POINT, ",": Form.COMMA}
AMBIGUOUS_FORM = {".": Form.POINT_OR_GROUP, ",": Form.COMMA_OR_GROUP}

_PROBE_CELLS = 64
_FULL_WIDTH = "\N{FULLWIDTH DIGIT ZERO}".encode()[:2]  # how those digits and signs all start
_FRACTION_FORM = {mark: Form.NUMBER | Form.FRACTION | form for mark, form in DECIMAL_FORM.items()}
_TO_FLOAT = pc.CastOptions.safe(pa.float64())  # Array.cast would build this for every column
_ONE = pa.scalar(1, pa.int32())  # as would a comparison with 1
_SWAP_MARKS = bytes.maketrans(b".,", b",.")
_MINUS = "-|\N{MINUS SIGN}|\N{EN DASH}"
_SPACE = "[ ]|\N{NO-BREAK SPACE}|\N{NARROW NO-BREAK SPACE}"
_GROUP = f"[.,']|\N{RIGHT SINGLE QUOTATION MARK}|{_SPACE}"
_SYMBOL = "|".join(map(re.escape, sorted(SYMBOLS)))
_SHAPE = re.compile(
    rf"""
    (?: (?P<minus>{_MINUS}) | (?P<bracket>\() | \+ )?
    (?: (?P<symbol>{_SYMBOL}) (?:{_SPACE})? (?P<inner_minus>{_MINUS})? )?
    (?: (?P<infinite>(?i:inf|infinity))
      | (?=[.,]?9)
        (?P<whole> 9* | 9{{1,3}} (?:(?:,99)+(?=,))? (?P<group>{_GROUP}) 999 (?:(?P=group)999)* )
        (?: (?!(?P=group)) (?P<mark>[.,]) (?P<fraction>9*) )?
        (?P<exponent>[eE][-+]?9+)?
    )
    (?: (?:{_SPACE})? (?P<last_symbol>{_SYMBOL})
      | (?:{_SPACE}) (?P<unit>(?:[A-Za-z/]|°|µ){{1,8}}) )?
    (?(bracket) \) | (?P<last_minus>-)? )
    """.encode(),
    re.VERBOSE,
)
_AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


class Numbers(NamedTuple):
    """For each cell its value and form, NaN and 0 if it is no number; and the units seen."""

    values: np.ndarray
    forms: np.ndarray
    units: frozenset[str]


def plain_numbers(cells: pa.Array, decimal: str) -> pa.Array | None:
    """The cells as floats, if all are written as a program would write them."""
    if decimal == ",":
        cells = strings.translated(cells, _SWAP_MARKS)
    try:
        if len(cells) > 4 * _PROBE_CELLS:
            _as_floats(cells.slice(0, _PROBE_CELLS))  # Arrow is slow to fail on many
        return without_nan(_as_floats(cells))
    except pa.ArrowInvalid:
        return None


def _as_floats(cells: pa.Array) -> pa.Array:
    return pc.call_function("cast", [cells], _TO_FLOAT)


def plain_form(cells: pa.Array, values: pa.Array, decimal: str) -> Form | None:
    """The form of cells that `plain_numbers` read, unless it takes a closer look to tell."""
    text = strings.content(cells)
    if decimal.encode() in text:
        probe = (cell.as_py() or "" for cell in islice(cells, _PROBE_CELLS))
        is_clear = any(decimal in cell and not _AMBIGUOUS.fullmatch(cell) for cell in probe)
        return _FRACTION_FORM[decimal] if is_clear else None
    if not text or text.translate(None, b"+-0123456789"):
        return None
    if len(text) == len(cells) - cells.null_count:  # single digits, as in flags and genotypes
        return Form.NUMBER
    is_padded = pc.and_(pc.starts_with(cells, "0"), pc.greater(pc.binary_length(cells), _ONE))
    return Form.NUMBER | Form.CODE if is_padded.true_count or is_huge(values) else Form.NUMBER


def is_huge(values: pa.Array) -> bool:
    """Whether any of these whole numbers could lose digits as a float."""
    floats = values.to_numpy(zero_copy_only=False).astype(float, copy=False)
    return bool((np.abs(floats) >= LARGEST_EXACT).any())


def parse_numbers(cells: pa.Array, decimal: str) -> Numbers:
    """Read each cell that is a number. `decimal` matters only for the likes of 1,234."""
    if _FULL_WIDTH in strings.content(cells):
        cells = pc.utf8_normalize(cells, "NFKC")
    values, forms = np.full(len(cells), np.nan), np.zeros(len(cells), np.int32)
    units: set[str] = set()
    for shape in strings.shapes(cells, _recognise):
        values[shape.rows], forms[shape.rows] = _read_shape(shape, decimal)
        written = shape.match.group("symbol", "last_symbol", "unit")
        units.update(unit.decode() for unit in written if unit)
    return Numbers(values, forms, frozenset(units))


@lru_cache(4096)
def _recognise(shape: bytes) -> re.Match[bytes] | None:
    return _SHAPE.fullmatch(shape)


def _read_shape(shape: strings.Shape, decimal: str) -> tuple[np.ndarray | float, np.ndarray]:
    match = shape.match
    is_negative = any(match.group("minus", "inner_minus", "last_minus", "bracket"))
    sign, forms = -1.0 if is_negative else 1.0, np.full(len(shape.rows), _form_of(match), np.int32)
    if match["infinite"]:
        return sign * np.inf, forms
    whole = shape.field("whole")
    values = _magnitudes(shape, whole)
    starts_with_zero = pc.starts_with(whole, "0").to_numpy(zero_copy_only=False)
    if _may_be_grouped(match):
        mark = match["mark"].decode()
        unclear = ~starts_with_zero
        forms[unclear] = forms[0] & ~int(DECIMAL_FORM[mark] | Form.FRACTION) | AMBIGUOUS_FORM[mark]
        if mark != decimal:
            values = np.where(unclear, np.rint(values * 1000), values)
    elif not match["mark"] and not match["exponent"]:
        is_padded = starts_with_zero & (len(match["whole"]) > 1) & (match.start("whole") == 0)
        forms[is_padded | (values >= LARGEST_EXACT)] |= int(Form.CODE)
    return sign * values, forms


def _magnitudes(shape: strings.Shape, whole: pa.Array) -> np.ndarray:
    """The digits, decimal mark and exponent, spelled so that Arrow's cast reads them."""
    if shape.has("group"):
        whole = pc.replace_substring(whole, shape.match["group"], "")
    tail = [shape.field(name) for name in ("fraction", "exponent") if shape.has(name)]
    return _as_floats(pc.binary_join_element_wise(whole, ".", *tail, "")).to_numpy()


def _may_be_grouped(match: re.Match[bytes]) -> bool:
    return (
        match["whole"] in (b"9", b"99", b"999")
        and match["fraction"] == b"999"
        and not match["exponent"]
    )


def _form_of(match: re.Match[bytes]) -> Form:
    form = Form.NUMBER
    if match["mark"]:
        form |= Form.FRACTION | DECIMAL_FORM[match["mark"].decode()]
    if match["group"]:
        form |= Form.GROUPED | {b",": Form.POINT, b".": Form.COMMA}.get(match["group"], Form.NONE)
    if match["exponent"]:
        form |= Form.FRACTION
    could_be_hex = match["exponent"] and not match["mark"] and match["exponent"][1:].isdigit()
    if could_be_hex or any(match.group("bracket", "last_minus", "symbol", "last_symbol", "unit")):
        form |= Form.DECORATED
    return form
