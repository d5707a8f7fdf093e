"""Arrow's many types reduced to four: string, float64, int64 and timestamp."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from leakaudit.imports import allow_pandas
from leakaudit.load.values.dates import TIMESTAMP

_PERIOD = "pandas.period"
_TICKS_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
_SINGLE_DIGITS = range(6, 10)  # a float32 needs at most 9 significant digits, and holds any 6
_POWERS = np.array([float(10**power) for power in range(56)])


def simplified(array: pa.Array | pa.ChunkedArray) -> pa.Array:
    """The column with the values that its text in a CSV file would give."""
    if isinstance(array, pa.ChunkedArray):
        if array.num_chunks == 1:  # combining would copy it
            return simplified(array.chunk(0))
        if types.is_dictionary(array.type):
            return pa.concat_arrays([simplified(chunk) for chunk in array.chunks])
        return simplified(array.combine_chunks())
    kind = array.type
    if kind == pa.string():
        return array
    if kind == pa.float64():
        return without_nan(array)
    if types.is_floating(kind):
        return _widened(array)
    if types.is_dictionary(kind):
        return simplified(array.dictionary).take(array.indices)
    if isinstance(kind, pa.BaseExtensionType):
        if is_period(kind):
            return simplified(pa.array(array.to_pandas().dt.to_timestamp()))
        is_uuid = kind.extension_name == "arrow.uuid"
        return _as_str(array) if is_uuid else simplified(array.storage)
    if types.is_timestamp(kind) or types.is_date(kind):
        return array.cast(TIMESTAMP, safe=False)
    if types.is_duration(kind):
        ticks = array.cast(pa.int64()).cast(pa.float64(), safe=False)
        return pc.divide(ticks, _TICKS_PER_SECOND[kind.unit])
    if types.is_decimal(kind) and kind.scale > 0:
        return array.cast(pa.string()).cast(pa.float64())
    if types.is_run_end_encoded(kind):
        return simplified(pc.run_end_decode(array))
    try:
        return array.cast(
            pa.int64() if types.is_integer(kind) or types.is_boolean(kind) else pa.string()
        )
    except (
        pa.ArrowInvalid,
        pa.ArrowNotImplementedError,
    ):  # integers past int64, bytes that are not text, intervals
        return _as_str(array)


def is_period(kind: pa.DataType) -> bool:
    return getattr(kind, "extension_name", "") == _PERIOD


def register_periods(schema: pa.Schema) -> bool:
    """Whether any were read as bare ordinals, as they are until pandas has handed Arrow some."""
    names = ((field.metadata or {}).get(b"ARROW:extension:name") for field in schema)
    if _PERIOD.encode() not in names:
        return False
    allow_pandas()
    import pandas as pd

    pa.array(pd.period_range("2000", periods=1).array)
    return True


def without_nan(floats: pa.Array) -> pa.Array:
    values = floats.to_numpy(zero_copy_only=False)
    has_nan = np.count_nonzero(np.isnan(values)) > floats.null_count
    return pa.array(values, from_pandas=True) if has_nan else floats


def _as_str(array: pa.Array) -> pa.Array:
    return pa.array(
        [None if cell is None else str(cell) for cell in array.to_pylist()], pa.string()
    )


def _widened(narrow: pa.Array) -> pa.Array:
    """Each float as the shortest decimal that identifies it: 0.1, and not 0.10000000149.

    Arrow's cast to text and back does the same, but nearly doubles the time of a scan.
    """
    values = narrow.to_numpy(zero_copy_only=False).astype(np.float64)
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
    return pa.array(values, from_pandas=True)
