"""One column, in the forms that rules ask for. Each form is computed once, on demand."""

from functools import cached_property
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from leakaudit import arrays
from leakaudit.stats import hashing

Kind = Literal["number", "date", "text"]
_MOST_DECIMALS = 10
_GRID_PROBE = 200


def kind_of(type: pa.DataType) -> Kind:
    if pa.types.is_floating(type):
        return "number"
    return "date" if pa.types.is_timestamp(type) else "text"


def _on_grid(values: np.ndarray, decimals: int) -> bool:
    return bool((np.round(values, decimals) == values).all())


class Column:
    """Arrays that this returns are shared between rules: do not write to them."""

    def __init__(self, name: str, array: pa.Array | pa.ChunkedArray) -> None:
        self.name = name
        self.array = arrays.contiguous(array)
        self.kind = kind_of(self.array.type)

    @cached_property
    def present(self) -> np.ndarray:
        return arrays.present(self.array)

    @cached_property
    def values(self) -> np.ndarray:
        """Numbers, seconds since 1970, or text's codes. Gaps and infinities are NaN."""
        if self.kind == "text":
            return np.where(self.present, self.codes, np.nan)
        if self.kind == "date":
            return arrays.to_floats(self.array.view(pa.int64())) / 1e6
        values = arrays.to_floats(self.array)
        infinite = np.isinf(values)
        return np.where(infinite, np.nan, values) if infinite.any() else values

    @cached_property
    def _coded(self) -> tuple[pa.Array, np.ndarray]:
        if self.kind != "text":
            levels, codes = np.unique(self.values, return_inverse=True)
            return arrays.from_numpy(levels[~np.isnan(levels)]), codes
        encoded = self.array.dictionary_encode(null_encoding="encode")
        order = pc.array_sort_indices(encoded.dictionary)
        rank = np.argsort(arrays.raw_values(order, np.uint64))
        codes = rank[arrays.raw_values(encoded.indices, np.int32)]
        return encoded.dictionary.take(order).drop_null(), codes

    @property
    def codes(self) -> np.ndarray:
        """0 to `distinct` - 1 in the order of the values; gaps have the code `distinct`."""
        return self._coded[1]

    @property
    def distinct(self) -> int:
        """How many different values there are, gaps aside."""
        return len(self._coded[0])

    @property
    def levels(self) -> np.ndarray:
        """The value of each code of a number or date column, ascending."""
        return arrays.to_floats(self._coded[0])

    @property
    def texts(self) -> pa.Array:
        """The string of each code of a text column."""
        return self._coded[0]

    @cached_property
    def counts(self) -> np.ndarray:
        """Rows with each code; the last entry counts the gaps."""
        return np.bincount(self.codes, minlength=self.distinct + 1)

    @cached_property
    def ranks(self) -> np.ndarray:
        """Mid-ranks between 0 and 1; NaN in the gaps."""
        counts = self.counts[:-1]
        middles = (np.cumsum(counts) - counts / 2) / max(counts.sum(), 1)
        return np.append(middles, np.nan)[self.codes]

    @cached_property
    def step(self) -> float:
        """The decimal grid that the values lie on (1, 0.1, ...); 0 if they are not rounded."""
        known = self.values[~np.isnan(self.values)]
        for decimals in range(_MOST_DECIMALS + 1):
            if _on_grid(known[:_GRID_PROBE], decimals) and _on_grid(known, decimals):
                return 10.0**-decimals
        return 0.0

    @cached_property
    def tolerance(self) -> float:
        """How far rounding, or single precision, can have moved a value."""
        largest = float(np.nanmax(np.abs(self.values), initial=0))
        return self.step / 2 + (0 if self.kind == "date" else 1.2e-7 * largest)

    @property
    def hashes(self) -> np.ndarray:
        """A 64-bit word for each value, the same in every frame. Not evenly spread."""
        if self.kind == "text":
            data = np.frombuffer(self.array.buffers()[2] or b"", np.uint8)
            words = hashing.hash_strings(data, arrays.raw_values(self.array, np.int32, extra=1))
        elif self.kind == "date":
            words = arrays.raw_values(self.array, np.uint64)
        else:
            words = (arrays.raw_values(self.array, np.float64) + 0.0).view(np.uint64)  # -0 is 0
        return np.where(self.present, words, hashing.MISSING) if self.array.null_count else words

    def shown(self, positions: np.ndarray) -> tuple[str, ...]:
        """The values at these positions as text, for `Finding.values`."""
        cells = self.array.take(arrays.from_numpy(np.asarray(positions, np.int64)))
        return tuple(str(cell) for cell in cells.cast(pa.string()).to_pylist())
