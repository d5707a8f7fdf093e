"""A Source in memory, so that one reading of a file serves the audit of each attempt."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import pyarrow as pa

from leakaudit.config.spec import Spec
from leakaudit.dataset.runners import Progress, Threads
from leakaudit.load import Chunk, LateTypeError, Source


@dataclass(frozen=True)
class HeldSource:
    spec: Spec
    names: Sequence[str]
    saved_indexes: Sequence[str]
    unreadable: Sequence[str]
    notes: Sequence[str]
    tables: Sequence[pa.Table]
    stored_as_text: Sequence[str] = ()  # only a splitter asks, and `split` takes none

    @classmethod
    def of(cls, source: Source, progress: Progress) -> "HeldSource":
        tables: list[pa.Table] = []
        try:
            for table in Threads().map(lambda chunk: chunk.read(), source.chunks()):
                tables.append(table)
                progress("Reading rows", sum(map(len, tables)), None)
        except LateTypeError as error:
            return cls.of(source.widened(error), progress)
        return cls(
            source.spec, source.names, source.saved_indexes, source.unreadable, source.notes, tables
        )

    @property
    def schema(self) -> pa.Schema:
        return self.tables[0].schema

    @property
    def whole(self) -> pa.Table:
        return pa.concat_tables(self.tables)

    def chunks(self, columns: Sequence[str] | None = None) -> Iterator[Chunk]:
        names, first_row = self.schema.names if columns is None else columns, 0
        for table in self.tables:
            yield Chunk(0, first_row, partial(table.select, names))
            first_row += len(table)

    def widened(self, error: LateTypeError) -> Source:
        return self  # every row has been read, so the types are final

    def having(self, name: str, values: pa.Array) -> "HeldSource":
        """The same rows with a column added or replaced."""
        tables = [
            with_column(table, name, values.slice(chunk.first_row, len(table)))
            for table, chunk in zip(self.tables, self.chunks(), strict=True)
        ]
        return replace(self, tables=tables)


def with_column(table: pa.Table, name: str, values: pa.Array) -> pa.Table:
    if name in table.column_names:
        return table.set_column(table.column_names.index(name), name, values)
    return table.append_column(name, values)
