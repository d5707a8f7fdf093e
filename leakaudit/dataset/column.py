"""One column, in the forms that rules ask for. Each form is computed once, on demand."""

from functools import cached_property
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from leakaudit.stats import hashing

Kind = Literal["number", "date", "text"]
DAY = 86_400  # dates are read as seconds


def kind_of(type: pa.DataType) -> Kind:
    if pa.types.is_floating(type):
        return "number"
    return "date" if pa.types.is_timestamp(type) else "text"


def as_floats(array: pa.Array) -> np.ndarray:
    """A numeric array as float64, with NaN for nulls. Possibly a read-only view."""
    return array.to_numpy(zero_copy_only=False).astype(np.float64, copy=False)


def _contiguous(array: pa.Array | pa.ChunkedArray) -> pa.Array:
    if not isinstance(array, pa.ChunkedArray):
        return array
    return array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()


class Column:
    """Arrays that this returns are shared between rules: do not write to them."""

    def __init__(self, name: str, array: pa.Array | pa.ChunkedArray) -> None:
        self.name = name
        self.array = _contiguous(array)
        self.kind = kind_of(self.array.type)

    @cached_property
    def present(self) -> np.ndarray:
        if not self.array.null_count:
            return np.ones(len(self.array), bool)
        return self.array.is_valid().to_numpy(zero_copy_only=False)

    @cached_property
    def values(self) -> np.ndarray:
        """Numbers, seconds since 1970, or text's codes. Missing values and infinities are NaN."""
        if self.kind == "text":
            return np.where(self.present, self.codes, np.nan)
        if self.kind == "date":
            return as_floats(self.array.view(pa.int64())) / 1e6
        values = as_floats(self.array)
        infinite = np.isinf(values)
        return np.where(infinite, np.nan, values) if infinite.any() else values

    @cached_property
    def _coded(self) -> tuple[pa.Array, np.ndarray]:
        if self.kind != "text":
            levels, codes = np.unique(self.values, return_inverse=True)
            return pa.array(levels[~np.isnan(levels)]), codes
        encoded = self.array.dictionary_encode(null_encoding="encode")
        order = pc.array_sort_indices(encoded.dictionary)
        rank = np.argsort(order.to_numpy())
        codes = rank[encoded.indices.to_numpy()]
        return encoded.dictionary.take(order).drop_null(), codes

    @property
    def codes(self) -> np.ndarray:
        """0 to `distinct` - 1 in the order of the values; `distinct` where missing."""
        return self._coded[1]

    @property
    def distinct(self) -> int:
        """How many different values there are, missing values aside."""
        return len(self._coded[0])

    @property
    def levels(self) -> np.ndarray:
        """The value of each code of a number or date column, ascending."""
        return as_floats(self._coded[0])

    @property
    def texts(self) -> pa.Array:
        """The string of each code of a text column."""
        return self._coded[0]

    @cached_property
    def counts(self) -> np.ndarray:
        """Rows with each code; the last entry counts the missing values."""
        return np.bincount(self.codes, minlength=self.distinct + 1)

    @cached_property
    def ranks(self) -> np.ndarray:
        """Mid-ranks between 0 and 1; NaN where missing."""
        counts = self.counts[:-1]
        middles = (np.cumsum(counts) - counts / 2) / max(counts.sum(), 1)
        return np.append(middles, np.nan)[self.codes]

    @property
    def hashes(self) -> np.ndarray:
        """A 64-bit word for each value, the same in every frame. Not evenly spread."""
        if self.kind == "text":
            _, offsets, data = self.array.buffers()
            bounds = np.frombuffer(offsets, np.int32)[self.array.offset :][: len(self.array) + 1]
            words = hashing.hash_strings(np.frombuffer(data or b"", np.uint8), bounds)
        elif self.kind == "date":
            words = self.array.to_numpy(zero_copy_only=False).view(np.uint64)
        else:
            words = (as_floats(self.array) + 0.0).view(np.uint64)  # -0 is 0
        return np.where(self.present, words, hashing.MISSING) if self.array.null_count else words

    def shown(self, positions: np.ndarray) -> tuple[str, ...]:
        """The values at these positions as text, for `Finding.values`."""
        cells = self.array.take(pa.array(np.asarray(positions, np.int64)))
        return tuple(str(cell) for cell in cells.cast(pa.string()).to_pylist())
