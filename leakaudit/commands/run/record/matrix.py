"""A program's arrays and frames, reduced to what tells their rows and columns apart.

Each cell becomes 32 bits: a number's as a float32, so that casts change nothing, and anything
else's hash. Of a large matrix only some rows are kept, the same ones from step to step.
"""

from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from leakaudit.stats.hashing import scramble, uniform
from leakaudit.stats.sampling import spaced, thinned

Table = Any  # a DataFrame, a two-dimensional array or a CSR matrix

MISSING = np.float32(np.nan).view(np.uint32)
_MOST_ROWS, _FEWEST_ROWS, _MOST_CELLS = 30_000, 2_000, 2_000_000
_BLOCK_CELLS = 1 << 18  # stays in the processor's cache
_SPARSE_COLUMNS = 64
_FOLLOWED_SAMPLES = 8


@dataclass(eq=False)
class Matrix:
    size: int  # the rows that the program had
    width: int
    positions: np.ndarray  # of the rows that were kept
    keys: np.ndarray  # a hash of each of those
    cells: np.ndarray  # theirs; of a wide sparse matrix, in its fullest columns only
    names: tuple[str, ...] = ()
    digest: int = 0
    values: Table = None  # the kept rows as they were, if a model got them
    whole: Table = None  # the program's own object, which it may since have changed

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def rate(self) -> float:
        return len(self) / self.size

    @cached_property
    def column_keys(self) -> np.ndarray:
        return row_keys(self.cells.T)

    def narrowed(self, columns: np.ndarray) -> "Matrix":
        cells, names = self.cells[:, columns], [self.names[at] for at in columns if self.names]
        return Matrix(self.size, len(columns), self.positions, row_keys(cells), cells, (*names,))


def as_table(data: Any) -> Table:
    """None for what cannot be read without using it up or computing it."""
    if type(data).__module__.partition(".")[0] in ("polars", "pyarrow"):
        data = data.to_pandas() if hasattr(data, "to_pandas") else None
    if isinstance(data, list | tuple) and data:
        data = _from_list(data)
    if isinstance(data, pd.Series | pd.Index):
        data = pd.Series(data).to_frame()
    if sparse.issparse(data):
        data = data.tocsr()
    elif isinstance(data, np.ndarray) and data.ndim and data.size:
        data = np.asarray(data)
        data = pd.DataFrame(data) if data.dtype.names else data.reshape(len(data), -1)
    elif not isinstance(data, pd.DataFrame):
        return None
    return data if all(data.shape) else None


def _from_list(rows: list | tuple) -> Any:
    if not isinstance(rows[0], str):
        with suppress(ValueError):  # ragged
            return np.asarray(rows)
    return pd.Series(rows, dtype=object)


def take(table: Table, rows: Any) -> Table:
    return table.iloc[rows] if isinstance(table, pd.DataFrame) else table[rows]


def _number_bits(numbers: np.ndarray) -> np.ndarray:
    floats = numbers.astype(np.float32)
    floats += 0  # -0.0 becomes 0.0
    bits = floats.view(np.uint32)
    np.putmask(bits, np.isnan(floats), MISSING)
    return bits


def _column_bits(column: pd.Series) -> np.ndarray:
    try:
        codes, levels = pd.factorize(column)
    except TypeError:  # lists or dicts
        codes, levels = pd.factorize(column.map(repr))
    values = np.asarray(levels, object)
    try:
        bits = _number_bits(values.astype(float))
    except (TypeError, ValueError, OverflowError):
        texts = np.array([*map(str, values)], object)
        bits = pd.util.hash_array(texts, categorize=False).astype(np.uint32)
    return np.append(bits, MISSING)[codes]


def bits_of(table: Table) -> np.ndarray:
    """The cells of a dense table."""
    if isinstance(table, np.ndarray) and table.dtype.kind in "biuf":
        return _number_bits(table)
    if isinstance(table, np.ndarray):
        table = pd.DataFrame(table, dtype=object)
    plain = np.array([isinstance(each, np.dtype) and each.kind in "biuf" for each in table.dtypes])
    if plain.all():
        return _number_bits(table.to_numpy(np.float32))
    bits = np.empty(table.shape, np.uint32)
    bits[:, plain] = _number_bits(table.iloc[:, plain].to_numpy(np.float32))
    for at in np.flatnonzero(~plain):
        bits[:, at] = _column_bits(table.iloc[:, at])
    return bits


def _weights(count: int) -> np.ndarray:
    return scramble(np.arange(count, dtype=np.uint64)) | np.uint64(1)


def row_keys(cells: np.ndarray) -> np.ndarray:
    """Zeros add nothing, so a sparse row has the key of its dense twin."""
    return np.einsum("ij,j->i", cells, _weights(cells.shape[1]))


def _sparse_bits(table: Table) -> Table:
    parts = _number_bits(table.data), table.indices, table.indptr
    return sparse.csr_matrix(parts, shape=table.shape)


def _all_keys(table: Table) -> np.ndarray:
    if sparse.issparse(table):
        return _sparse_bits(table) @ _weights(table.shape[1])
    step = max(_BLOCK_CELLS // table.shape[1], 1) * (1 if isinstance(table, np.ndarray) else 16)
    blocks = (take(table, slice(at, at + step)) for at in range(0, table.shape[0], step))
    return np.concatenate([row_keys(bits_of(block)) for block in blocks])


def _cells(table: Table) -> np.ndarray:
    if not sparse.issparse(table):
        return bits_of(table)
    if table.shape[0] * table.shape[1] > _MOST_CELLS:
        filled = np.bincount(table.indices, minlength=table.shape[1])
        table = table[:, np.sort(np.argsort(-filled, kind="stable")[:_SPARSE_COLUMNS])]
    return _sparse_bits(table).toarray()


def _digest(table: Table, keys: np.ndarray) -> int:
    return hash((table.shape, keys.tobytes()))


def is_unchanged(matrix: Matrix) -> bool:
    """Whether `whole` still holds what the model got."""
    return _digest(matrix.whole, _all_keys(matrix.whole)) == matrix.digest


class Matrices:
    """Makes one Matrix of equal tables."""

    def __init__(self) -> None:
        self.bytes = 0
        self._known: dict[int, Matrix] = {}
        self._samples: deque[np.ndarray] = deque(maxlen=_FOLLOWED_SAMPLES)

    def of(self, table: Table, made_from: Matrix | None = None) -> Matrix:
        """A table that was made from another, row by row, keeps the same rows."""
        size, width = table.shape
        per_row = min(width, _SPARSE_COLUMNS) if sparse.issparse(table) else width
        most = int(np.clip(_MOST_CELLS // per_row, _FEWEST_ROWS, _MOST_ROWS))
        cells = bits_of(table) if size <= most and not sparse.issparse(table) else None
        keys = _all_keys(table) if cells is None else row_keys(cells)
        digest = _digest(table, keys)
        positions = made_from.positions if made_from and made_from.size == size else None
        matrix = self._known.get(digest)
        if not matrix or not (positions is None or np.array_equal(positions, matrix.positions)):
            positions = self._sample(keys, most) if positions is None else positions
            if cells is None or len(positions) < size:
                cells = _cells(take(table, positions))
            matrix = Matrix(size, width, positions, keys[positions], cells, digest=digest)
            self._known[digest] = matrix
            self.bytes += cells.nbytes
            if len(positions) < size:
                self._samples.append(matrix.keys)
        if isinstance(table, pd.DataFrame) and not matrix.names:
            names = tuple(table.columns)
            matrix.names = names if all(isinstance(name, str) for name in names) else ()
        return matrix

    def _sample(self, keys: np.ndarray, most: int) -> np.ndarray:
        """The rows that earlier samples hold or, failing those, a choice by value."""
        if len(keys) <= most:
            return np.arange(len(keys))
        is_kept = np.zeros(len(keys), bool)
        if self._samples:
            is_kept |= pd.Series(keys).isin(np.concatenate(self._samples)).to_numpy()
        if is_kept.sum() < most / _FOLLOWED_SAMPLES:
            is_kept |= uniform(keys) < most / len(keys)
        # With few distinct rows, a choice by value may take none of them, or most.
        return (
            thinned(np.flatnonzero(is_kept), 2 * most) if is_kept.any() else spaced(len(keys), most)
        )
