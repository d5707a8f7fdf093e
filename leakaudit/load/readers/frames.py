"""Tables in memory: pandas frames and Arrow tables."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeGuard

import pandas as pd
import pyarrow as pa

from leakaudit.load.readers import files
from leakaudit.load.readers.base import (
    SAMPLE_ROWS,
    RawChunk,
    header_of,
    no_rows,
    rows_per_chunk,
    saved_indexes,
)

_PLAIN = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}


class InMemoryTable:
    """A table in memory."""

    delimiter: str | None = None

    def __init__(self, name: str, data: pd.DataFrame | pa.Table) -> None:
        self.name = name
        with files.reading(name):
            table, indexes = _with_indexes(data)
        header = header_of(name, table.column_names, table.schema.types, indexes)
        self.header = replace(header, metadata=table.schema.metadata)
        self._table = table.rename_columns(self.header.columns)
        if not len(table):
            raise no_rows(name)

    def sample(self) -> tuple[pa.Table, bool]:
        return self._table.slice(0, SAMPLE_ROWS), len(self._table) <= SAMPLE_ROWS

    def raw_chunks(self) -> Iterator[RawChunk]:
        table = self._table
        rows = rows_per_chunk(table.num_columns, table.nbytes / len(table))
        for start in range(0, len(table), rows):
            part = table.slice(start, rows)
            yield RawChunk(len(part), partial(pa.Table.select, part))


def _without_views(table: pa.Table) -> pa.Table:
    """Polars stores text as views, which many of pyarrow's releases cannot slice, size or write."""
    for place, field in enumerate(table.schema):
        if "_view" in str(field.type):
            try:
                cells = table[place].cast(_PLAIN[field.type])
            except (KeyError, pa.ArrowNotImplementedError):
                cells = pa.array(table[place].to_pylist())
            is_coded = pa.types.is_dictionary(field.type)
            table = table.set_column(
                place, field.name, cells.dictionary_encode() if is_coded else cells
            )
    return table


def is_pandas(data: object) -> TypeGuard[pd.DataFrame]:
    return isinstance(data, pd.DataFrame)


def _with_indexes(data: pd.DataFrame | pa.Table) -> tuple[pa.Table, Sequence[str]]:
    if isinstance(data, pa.Table):
        return _without_views(data), saved_indexes(data.schema)
    return _from_pandas(data)


def _from_pandas(frame: pd.DataFrame) -> tuple[pa.Table, Sequence[str]]:
    """The columns, followed by the levels of the index that have a name or hold times."""
    names = [_label(label) for label in frame.columns]
    columns = [to_arrow(column) for _, column in frame.items()]
    indexes = []
    for level, label in enumerate(frame.index.names):
        values = frame.index.get_level_values(level)
        unnamed = "index" if frame.index.nlevels == 1 else f"level_{level}"
        name = unnamed if label is None else _label(label)
        holds_times = values.inferred_type in ("datetime64", "date", "period")
        if name not in names and (label is not None or holds_times):
            indexes.append(name)
            columns.append(to_arrow(values.to_series()))
    return pa.Table.from_arrays(columns, names + indexes), indexes


def _label(label: object) -> str:
    return "_".join(filter(None, map(str, label))) if isinstance(label, tuple) else str(label)


def to_arrow(column: pd.Series) -> pa.Array | pa.ChunkedArray:
    if isinstance(column.dtype, pd.SparseDtype):
        column = pd.Series(column.to_numpy())
    elif isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    elif isinstance(getattr(column.dtype, "categories", column).dtype, pd.IntervalDtype):
        return _as_text(column)
    try:
        return pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):  # mixed types, or no Arrow type
        return _as_text(column)


def _as_text(column: pd.Series) -> pa.Array | pa.ChunkedArray:
    """The cells as a CSV file would hold them."""
    return pa.array([str(cell) for cell in column], pa.string(), mask=column.isna().to_numpy())
