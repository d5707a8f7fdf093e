"""Arrow to NumPy and back, through buffers.

pyarrow's own conversions (`to_numpy`, `pa.array`, `pa.scalar`, and any compute call given a Python
or NumPy value) import pandas, which takes longer than a whole scan of a small file.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike


def contiguous(array: pa.Array | pa.ChunkedArray) -> pa.Array:
    if not isinstance(array, pa.ChunkedArray):
        return array
    if array.num_chunks == 0:
        return pa.nulls(0, array.type)
    return array.chunk(0) if array.num_chunks == 1 else pa.concat_arrays(array.chunks)


def raw_values(array: pa.Array, dtype: DTypeLike, extra: int = 0) -> np.ndarray:
    """A read-only view of a fixed-width array's values; whatever lies under nulls is kept."""
    if not len(array):
        return np.zeros(extra, dtype)
    start = array.offset * np.dtype(dtype).itemsize
    return np.frombuffer(array.buffers()[1], dtype, len(array) + extra, start)


def _bits(buffer: pa.Buffer, array: pa.Array) -> np.ndarray:
    bits = np.unpackbits(np.frombuffer(buffer, np.uint8), bitorder="little")
    return bits[array.offset : array.offset + len(array)].view(bool)


def present(array: pa.Array) -> np.ndarray:
    """True where the array is not null."""
    return _bits(array.buffers()[0], array) if array.null_count else np.ones(len(array), bool)


def to_mask(array: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """A boolean array, with nulls as False."""
    array = contiguous(array)
    return _bits(array.buffers()[1], array) & present(array) if len(array) else np.zeros(0, bool)


def to_floats(array: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """A numeric array as float64, with nulls as NaN. Possibly a read-only view."""
    array = contiguous(array)
    if not pa.types.is_float64(array.type):  # a cast costs as much as a short column's whole use
        array = array.cast(pa.float64(), safe=False)
    values = raw_values(array, np.float64)
    return np.where(present(array), values, np.nan) if array.null_count else values


def from_numpy(values: np.ndarray, valid: np.ndarray | None = None) -> pa.Array:
    """A numeric or boolean array, null where `valid` is False."""
    data = np.packbits(values, bitorder="little") if values.dtype == bool else values
    bitmap = None if valid is None else pa.py_buffer(np.packbits(valid, bitorder="little"))
    buffers = [bitmap, pa.py_buffer(np.ascontiguousarray(data))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def from_strings(strings: Sequence[str]) -> pa.Array:
    encoded = [string.encode() for string in strings]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(encoded), buffers)
