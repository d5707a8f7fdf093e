"""Columns of vectors, as one column for each element: lists of one length, and Spark's vectors."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from leakaudit.errors import InputError
from leakaudit.load.readers.base import MAX_COLUMNS, MAX_ROW_BYTES, RawChunk, Reader

_SPARK_FIELDS = ["type", "size", "indices", "values"]
_MOST_SPARSE = 2000  # wider ones are hashed text, which is too large once it is dense
_MOST_CELLS = MAX_ROW_BYTES // 4


def _is_spark(kind: pa.DataType) -> bool:
    return types.is_struct(kind) and {field.name for field in kind} == {*_SPARK_FIELDS}


def _spark_fields(cells: pa.Array) -> list[pa.Array]:
    return [pc.struct_field(cells, name) for name in _SPARK_FIELDS[1:]]


def _plain(column: pa.ChunkedArray) -> pa.Array:
    cells = column.combine_chunks()
    return cells.storage if isinstance(cells, pa.ExtensionArray) else cells


def _lengths(cells: pa.Array) -> pa.Array:
    if not _is_spark(cells.type):
        return pc.list_value_length(cells).cast(pa.int64())
    size, _, values = _spark_fields(cells)
    return pc.coalesce(size.cast(pa.int64()), _lengths(values))


def _width(cells: pa.Array) -> int:
    """0 unless the cells are vectors of numbers, all of one length."""
    kind = cells.type.field("values").type if _is_spark(cells.type) else cells.type
    if not (types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind)):
        return 0
    is_number = (types.is_floating, types.is_integer, types.is_boolean)
    lengths = pc.unique(_lengths(cells)).drop_null().to_pylist()
    if len(lengths) != 1 or not any(test(kind.value_type) for test in is_number):
        return 0
    is_sparse = _is_spark(cells.type) and cells.field("size").null_count < len(cells)
    return lengths[0] if lengths[0] <= (_MOST_SPARSE if is_sparse else MAX_COLUMNS) else 0


def _spark_matrix(cells: pa.Array, width: int) -> np.ndarray:
    size, indices, values = _spark_fields(cells)
    rows = pc.list_parent_indices(values).to_numpy()
    places = np.arange(len(rows)) - np.searchsorted(rows, rows)
    is_sparse = size.is_valid().to_numpy(zero_copy_only=False)
    if is_sparse.any():
        places[is_sparse[rows]] = indices.flatten().to_numpy()
    matrix = np.zeros((len(cells), width))
    matrix[rows, places] = values.flatten().to_numpy(zero_copy_only=False)
    return matrix


def _elements(name: str, cells: pa.Array, width: int) -> list[pa.Array]:
    if types.is_null(cells.type):
        return [cells] * width
    if pc.not_equal(_lengths(cells), width).true_count:
        raise InputError(
            f"The vectors in '{name}' differ in length. Pad them, or name it with --exclude."
        )
    is_missing = cells.is_null().to_numpy(zero_copy_only=False)
    if _is_spark(cells.type):
        return [pa.array(each, mask=is_missing) for each in _spark_matrix(cells, width).T]
    flat, starts = cells.flatten(), (np.cumsum(~is_missing) - 1) * width
    return [flat.take(pa.array(starts + place, mask=is_missing)) for place in range(width)]


@dataclass(frozen=True)
class _Layout:
    widths: Mapping[str, int]
    origins: Mapping[str, str]  # each element's vector

    def read(
        self, read: Callable[[Sequence[str]], pa.Table], rows: slice, wanted: Sequence[str]
    ) -> pa.Table:
        return self.spread(read([*dict.fromkeys(self.origins.get(n, n) for n in wanted)])[rows])

    def spread(self, table: pa.Table) -> pa.Table:
        columns: dict[str, pa.Array] = {}
        for name, column in zip(table.column_names, table.columns, strict=True):
            if width := self.widths.get(name):
                elements = _elements(name, _plain(column), width)
                columns.update(zip(_names(name, width), elements, strict=True))
            else:
                columns[name] = column
        return pa.table(columns)


def _names(name: str, width: int) -> list[str]:
    return [f"{name}[{place}]" for place in range(width)]


class _Spread:
    """A reader whose vectors are columns."""

    def __init__(self, reader: Reader, widths: Mapping[str, int]) -> None:
        self.name, self.delimiter, self._reader = reader.name, reader.delimiter, reader
        names = {name: _names(name, width) for name, width in widths.items()}
        self._layout = _Layout(widths, {each: name for name in names for each in names[name]})
        columns = [each for name in reader.header.columns for each in names.get(name, [name])]
        if len(columns) > min(MAX_COLUMNS, len(set(columns))):
            raise InputError(
                f"The vectors of {reader.name} repeat a name, or pass {MAX_COLUMNS:,} columns."
            )
        notes = [f"Read {n} as the features {own[0]} to {own[-1]}." for n, own in names.items()]
        self.header = replace(
            reader.header,
            columns=columns,
            nested=[name for name in reader.header.nested if name not in widths],
            notes=[*reader.header.notes, *notes],
        )

    def sample(self) -> tuple[pa.Table, bool]:
        table, is_whole = self._reader.sample()
        return self._layout.spread(table), is_whole

    def raw_chunks(self) -> Iterator[RawChunk]:
        most = _MOST_CELLS // len(self._layout.origins)  # sparse vectors grow a lot
        for chunk in self._reader.raw_chunks():
            for start in range(0, chunk.rows, most):
                read = partial(self._layout.read, chunk.read, slice(start, start + most))
                yield RawChunk(min(most, chunk.rows - start), read)


def with_vectors(reader: Reader, kept_whole: Sequence[str]) -> Reader:
    """`kept_whole` are names or globs of columns that are no features."""
    names = [
        name
        for name in reader.header.nested
        if not any(name == glob or fnmatchcase(name, glob) for glob in kept_whole)
    ]
    if not names:
        return reader
    head = reader.sample()[0]
    widths = {name: _width(_plain(head[name])) for name in names if name in head.column_names}
    widths = {name: width for name, width in widths.items() if width}
    return _Spread(reader, widths) if widths else reader
