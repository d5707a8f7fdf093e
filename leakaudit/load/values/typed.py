"""Arrow's many types reduced to four: string, float64, int64 and timestamp."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from leakaudit import arrays
from leakaudit.load.values.dates import TIMESTAMP

_TICKS_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
_SINGLE_DIGITS = range(6, 10)  # a float32 needs at most 9 significant digits, and holds any 6
_POWERS = np.array([float(10**power) for power in range(56)])


def simplified(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """The column with the values that its text in a CSV file would give."""
    if column.type == pa.string():
        return arrays.contiguous(column)
    if types.is_dictionary(column.type) and isinstance(column, pa.ChunkedArray):
        return pa.concat_arrays([simplified(chunk) for chunk in column.chunks])
    array = arrays.contiguous(column)
    kind = array.type
    if types.is_floating(kind):
        return without_nan(array if kind == pa.float64() else _widened(array))
    if types.is_dictionary(kind):
        return simplified(array.dictionary).take(array.indices)
    if isinstance(kind, pa.BaseExtensionType):
        return _as_str(array) if kind == pa.uuid() else simplified(array.storage)
    if types.is_timestamp(kind) or types.is_date(kind):
        return array.cast(TIMESTAMP, safe=False)
    if types.is_duration(kind):
        seconds = arrays.to_floats(array.cast(pa.int64())) / _TICKS_PER_SECOND[kind.unit]
        return from_floats(seconds)
    if types.is_decimal(kind) and kind.scale > 0:
        return array.cast(pa.string()).cast(pa.float64())
    if types.is_run_end_encoded(kind):
        return simplified(pc.run_end_decode(array))
    try:
        return array.cast(
            pa.int64() if types.is_integer(kind) or types.is_boolean(kind) else pa.string()
        )
    except pa.ArrowException:  # integers past int64, bytes that are not text, intervals
        return _as_str(array)


def from_floats(values: np.ndarray) -> pa.Array:
    """An array that is null in place of NaN."""
    missing = np.isnan(values)
    return arrays.from_numpy(values, ~missing if missing.any() else None)


def without_nan(floats: pa.Array) -> pa.Array:
    has_nan = np.isnan(arrays.raw_values(floats, np.float64)).any()
    return from_floats(arrays.to_floats(floats)) if has_nan else floats


def _as_str(array: pa.Array) -> pa.Array:
    cells = array.to_pylist()
    return arrays.from_strings(["" if cell is None else str(cell) for cell in cells])


def _widened(narrow: pa.Array) -> pa.Array:
    """Each float as the shortest decimal that identifies it: 0.1, and not 0.10000000149."""
    values = arrays.to_floats(narrow).copy()
    rows = np.flatnonzero(np.isfinite(values) & (values != 0))
    exact = values[rows]
    places = _SINGLE_DIGITS[0] - 1 - np.floor(np.log10(np.abs(exact))).astype(np.intp)
    # Powers of ten below one are inexact, so large numbers are divided rather than multiplied.
    for extra in range(len(_SINGLE_DIGITS)):
        up, down = (
            _POWERS.take(places + extra, mode="clip"),
            _POWERS.take(-places - extra, mode="clip"),
        )
        rounded = np.rint(exact * up / down) / up * down
        with np.errstate(over="ignore"):
            fits = rounded.astype(np.float32) == exact
        values[rows] = np.where(fits, rounded, exact)
        left = np.flatnonzero(~fits)
        rows, exact, places = rows[left], exact[left], places[left]
    return from_floats(values)
