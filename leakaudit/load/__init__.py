"""Files and frames in, Arrow chunks out."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from leakaudit import arrays
from leakaudit.errors import InputError
from leakaudit.load.source import Chunk, LateTypeError, Source
from leakaudit.spec import Spec

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["Chunk", "Input", "LateTypeError", "Source", "open_source"]

Input = Any
CHUNK_ROWS = 100_000


def read_verbatim(data: Input, spec: Spec) -> pa.Table:
    if not isinstance(data, str | os.PathLike):
        return pa.table(data)
    path = Path(data)
    try:
        if path.suffix == ".parquet":
            from pyarrow.parquet import ParquetFile

            return ParquetFile(path).read()
        options = pyarrow.csv.ConvertOptions(strings_can_be_null=True)
        return pyarrow.csv.read_csv(path, convert_options=options)
    except (OSError, pa.ArrowInvalid) as error:
        raise InputError(f"Cannot read {path}: {error}") from error


def read_pandas(data: Input, spec: Spec) -> "pd.DataFrame":
    return read_verbatim(data, spec).to_pandas(date_as_object=False)


def _plain(column: pa.ChunkedArray, key: bool) -> pa.Array | pa.ChunkedArray:
    kind = column.type
    if key or pa.types.is_dictionary(kind) or kind in (pa.string(), pa.large_string()):
        return column.cast(pa.string())
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return column.cast(pa.timestamp("us"), safe=False)
    values = arrays.to_floats(column)
    return arrays.from_numpy(values, ~np.isnan(values))


@dataclass(frozen=True)
class _Tables:
    names: Sequence[str]
    schema: pa.Schema
    tables: Sequence[pa.Table]
    saved_indexes: Sequence[str] = ()
    notes: Sequence[str] = ()

    def chunks(self, columns: Sequence[str] | None = None) -> Iterator[Chunk]:
        first_row = 0
        for position, table in enumerate(self.tables):
            chosen = table if columns is None else table.select(columns)
            for start in range(0, len(table), CHUNK_ROWS):
                yield Chunk(position, first_row + start, partial(chosen.slice, start, CHUNK_ROWS))
            first_row += len(table)

    def widened(self, error: LateTypeError) -> Source:
        return self


def open_source(inputs: Sequence[Input], spec: Spec) -> Source:
    keys = {*spec.group, spec.series}
    tables = [read_verbatim(data, spec) for data in inputs]
    tables = [
        pa.table({name: _plain(table[name], name in keys) for name in table.column_names})
        for table in tables
    ]
    whole = pa.concat_tables(tables, promote_options="default")
    starts = np.cumsum([0, *map(len, tables)])
    parts = [whole.slice(start, len(table)) for start, table in zip(starts, tables, strict=False)]
    names = [str(data) if isinstance(data, str | os.PathLike) else "the frame" for data in inputs]
    return _Tables(names, whole.schema, parts)
