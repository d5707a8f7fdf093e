"""Tables in memory: pandas frames and Arrow tables."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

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

if TYPE_CHECKING:
    import pandas as pd

_PLAIN = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}


class InMemoryTable:
    """A table in memory."""

    delimiter: str | None = None

    def __init__(self, name: str, data: "pd.DataFrame | pa.Table") -> None:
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


def _with_indexes(data: "pd.DataFrame | pa.Table") -> tuple[pa.Table, Sequence[str]]:
    if isinstance(data, pa.Table):
        return _without_views(data), saved_indexes(data.schema)
    from leakaudit.load.readers.from_pandas import from_pandas

    return from_pandas(data)
