"""Parquet files, and folders of them with Hive partitions."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet

from leakaudit.load.readers import files
from leakaudit.load.readers.base import (
    SAMPLE_ROWS,
    RawChunk,
    header_of,
    no_rows,
    rows_per_chunk,
    saved_indexes,
    unique_names,
)
from leakaudit.load.readers.folders import Part, with_partition
from leakaudit.load.values.typed import register_periods

_BUFFER_BYTES = 1 << 16  # per column; without a buffer a whole row group is read at once
_BATCHES_KEPT = 4


@dataclass(frozen=True)
class _File:
    """One file: all that a worker needs to read any rows of it."""

    name: str
    path: Path
    written: Mapping[str, str]  # each column's name in the file
    partition: Mapping[str, str | None]

    def batches(
        self, groups: Sequence[int], rows: int, wanted: Sequence[str]
    ) -> Iterator[pa.Table]:
        with _open(self.path) as file:
            for batch in file.iter_batches(rows, groups, self._stored(wanted), use_threads=False):
                yield self._named(pa.Table.from_batches([batch]), wanted)

    def read(self, groups: Sequence[int], wanted: Sequence[str]) -> pa.Table:
        with files.reading(self.name), _open(self.path) as file:
            table = file.read_row_groups(groups, self._stored(wanted), use_threads=False)
        return self._named(table, wanted)

    def _stored(self, wanted: Sequence[str]) -> list[str]:
        return list(dict.fromkeys(self.written[name] for name in wanted if name in self.written))

    def _named(self, table: pa.Table, wanted: Sequence[str]) -> pa.Table:
        """The table under the header's names, with the partition's columns."""
        stored = set(self._stored(wanted))
        duplicates: dict[str, list[str]] = {}
        for name, written in self.written.items():
            if written in stored:
                duplicates.setdefault(written, []).append(name)
        table = table.select([at for at, name in enumerate(table.column_names) if name in stored])
        table = table.rename_columns([duplicates[name].pop(0) for name in table.column_names])
        return with_partition(table, self.partition, wanted, self.written)


@dataclass
class _LargeGroup:
    """A row group of several chunks. Parquet cannot seek in one, so readers share a cursor."""

    file: _File
    group: int
    rows: int
    _lock: threading.Lock = field(default_factory=threading.Lock)
    _cursor: Iterator[tuple[int, pa.Table]] = field(default_factory=lambda: iter(()))
    _passed: dict[int, pa.Table] = field(default_factory=dict)

    def __reduce__(self) -> tuple[type, tuple[_File, int, int]]:
        return _LargeGroup, (self.file, self.group, self.rows)

    def read(self, batch: int, wanted: Sequence[str]) -> pa.Table:
        with self._lock, files.reading(self.file.name):
            while batch not in self._passed:
                if (step := next(self._cursor, None)) is None or step[0] > batch:
                    self._cursor = enumerate(self.file.batches([self.group], self.rows, wanted))
                    step = next(self._cursor)
                self._passed[step[0]] = step[1]
                if len(self._passed) > _BATCHES_KEPT:
                    del self._passed[next(iter(self._passed))]
            return self._passed.pop(batch)


class ParquetFiles:
    """One Parquet file, or all those under a folder."""

    delimiter: str | None = None

    def __init__(self, path: files.FilePath, parts: Sequence[Part] = ()) -> None:
        self.name, self._path = str(path), path  # a spool lives only as long as this reference
        self._parts: list[tuple[_File, list[int], int]] = []
        written: dict[str, str] = {}
        types: dict[str, pa.DataType] = {}
        indexes: list[str] = []
        for name, part, partition in parts or [Part(str(path), Path(path), {})]:
            schema, groups, row_bytes = _metadata(name, part)
            own = dict(zip(unique_names(schema.names), schema.names, strict=True))
            written |= own | {key: key for key in partition}
            types |= zip(own, schema.types, strict=True)
            indexes += saved_indexes(schema)
            file = _File(name, part.absolute(), own, partition)
            self._parts.append((file, groups, rows_per_chunk(len(own), row_bytes)))
        kinds = [types.get(name, pa.string()) for name in written]
        header = header_of(self.name, list(written.values()), kinds, indexes)
        partitions = [name for name in written if name not in types]
        self.header = replace(header, partitions=partitions, metadata=schema.metadata)
        self._rows = sum(sum(groups) for _, groups, _ in self._parts)
        if not self._rows:
            raise no_rows(self.name)

    def sample(self) -> tuple[pa.Table, bool]:
        file, groups, chunk_rows = next(part for part in self._parts if sum(part[1]))
        rows = min(chunk_rows, SAMPLE_ROWS)
        with files.reading(file.name):
            table = next(file.batches(range(len(groups)), rows, self.header.columns))
        return table, len(table) == self._rows

    def raw_chunks(self) -> Iterator[RawChunk]:
        for file, sizes, chunk_rows in self._parts:
            for groups in _runs(sizes, chunk_rows):
                rows = sum(sizes[group] for group in groups)
                if rows <= 2 * chunk_rows:
                    yield RawChunk(rows, partial(file.read, groups))
                    continue
                large = _LargeGroup(file, groups[0], chunk_rows)
                for batch, start in enumerate(range(0, rows, chunk_rows)):
                    yield RawChunk(min(chunk_rows, rows - start), partial(large.read, batch))


def _open(path: Path) -> pyarrow.parquet.ParquetFile:
    opened = partial(
        pyarrow.parquet.ParquetFile,
        buffer_size=_BUFFER_BYTES,
        pre_buffer=False,
        coerce_int96_timestamp_unit="us",
    )
    if register_periods((file := opened(str(path))).schema_arrow):
        file.close()
        return opened(str(path))
    return file


def _metadata(name: str, path: Path) -> tuple[pa.Schema, list[int], float]:
    """A file's schema, the rows in each of its groups, and the size of a row in memory."""
    with files.reading(name), _open(path) as file:
        groups = [file.metadata.row_group(group) for group in range(file.num_row_groups)]
        stored = sum(group.total_byte_size for group in groups) / max(file.metadata.num_rows, 1)
        schema = file.schema_arrow
    return schema, [group.num_rows for group in groups], max(stored, 8 * len(schema))


def _runs(sizes: Sequence[int], most_rows: int) -> Iterator[list[int]]:
    """Neighbouring row groups, as many as fit in a chunk."""
    run: list[int] = []
    rows = 0
    for group, size in enumerate(sizes):
        if run and rows + size > most_rows:
            yield run
            run, rows = [], 0
        if size:
            run.append(group)
            rows += size
    if run:
        yield run
