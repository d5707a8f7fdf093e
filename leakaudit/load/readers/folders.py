"""Folders of parts, with Hive partitions, and the reader for parts that are text."""

import re
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import pyarrow as pa

from leakaudit.errors import InputError
from leakaudit.load.readers import files
from leakaudit.load.readers.base import NoRows, RawChunk
from leakaudit.load.readers.text import TextFile

Partition = Mapping[str, str | None]
_TEXT = re.compile(r"(?i)\.(csv|tsv)(\.(gz|bz2|zst))?$")
_HELD_OUT = re.compile(r"(?i)(?<![a-z])(test|val|valid|validation|holdout)(?![a-z])")


class Part(NamedTuple):
    name: str
    path: Path
    partition: Partition


def parts_of(root: Path) -> tuple[list[Part], list[Part]]:
    """The Parquet files under a folder, and the CSV files."""
    import pyarrow.dataset as ds  # slow to import

    if (root / "_delta_log").exists():
        raise InputError(
            f"{root} is a Delta table, whose folder also holds deleted rows. Export it first."
        )
    # An empty schema keeps pyarrow from opening the files; its own prefixes would hide `_key=1`.
    found = ds.dataset(root.resolve(), pa.schema([]), "parquet", ignore_prefixes=[]).files
    parts = []
    for file in sorted(map(Path, found), key=_natural_order):
        inner = file.relative_to(root.resolve())
        is_hidden = any(step.startswith((".", "_")) and "=" not in step for step in inner.parts)
        is_linked = file.parent.resolve() != file.parent  # a link such as `latest` repeats rows
        if not is_hidden and not is_linked:
            parts.append(Part(str(root / inner), root / inner, _partition(inner)))
    parquet = [part for part in parts if files.is_parquet(part.path)]
    return parquet, [part for part in parts if _TEXT.search(part.name)]


def _partition(path: Path) -> Partition:
    """The values as strings, since pyarrow's inference reads 007 as 7 and fails on only nulls."""
    import pyarrow.dataset as ds

    keys = [unquote(step.split("=")[0]) for step in path.parent.parts if "=" in step]
    hive = ds.HivePartitioning(pa.schema(dict.fromkeys(keys, pa.string())))
    values = ds.get_partition_keys(hive.parse(path.as_posix()))
    return {key: values[key] for key in keys}


def _natural_order(path: Path) -> str:
    """A key under which part.2 comes before part.10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.as_posix())


def with_partition(
    table: pa.Table, partition: Partition, wanted: Sequence[str], stored: Container[str]
) -> pa.Table:
    for name, value in partition.items():
        if name in wanted and name not in stored:
            table = table.append_column(name, pa.repeat(pa.scalar(value, pa.string()), len(table)))
    return table


class TextFiles:
    """Parts of one table, each with its header. One at a time is open."""

    def __init__(self, name: str, parts: Sequence[Part]) -> None:
        self.name, self._parts = name, parts
        if 0 < sum(bool(_HELD_OUT.search(part.path.name)) for part in parts) < len(parts):
            raise InputError(
                f"{name} seems to hold the sides of a split, not the parts of one table. "
                "Name the training file, and the others with --valid and --test."
            )
        if (first := next(self._opened(), None)) is None:
            raise NoRows(f"{name} has no file with rows.")
        self._first, self._partition = first
        self.delimiter, self._stored = self._first.delimiter, self._first.header.columns
        keys = dict.fromkeys(key for part in parts for key in part.partition)
        partitions = [key for key in keys if key not in self._stored]
        columns = [*self._stored, *partitions]
        self.header = replace(self._first.header, columns=columns, partitions=partitions)

    def _opened(self) -> Iterator[tuple[TextFile, Partition]]:
        for part in self._parts:
            try:
                with files.reading(part.name):
                    file = TextFile(part.path)
            except NoRows:
                continue  # Spark and Dask write one for each empty partition
            yield file, part.partition

    def sample(self) -> tuple[pa.Table, bool]:
        table = self._first.sample()[0]
        return with_partition(table, self._partition, self.header.columns, self._stored), False

    def raw_chunks(self) -> Iterator[RawChunk]:
        for file, partition in self._opened():
            if ({*file.header.columns}, file.delimiter) != ({*self._stored}, self.delimiter):
                raise InputError(
                    f"{file.name} has other columns or delimiters than {self._first.name}. "
                    "Each file in the folder must be a part of one table, with its header."
                )
            for chunk in file.raw_chunks():
                yield RawChunk(
                    chunk.rows, partial(self._read, chunk.read, partition), chunk.skipped
                )

    def _read(
        self, read: Callable[[Sequence[str]], pa.Table], partition: Partition, wanted: Sequence[str]
    ) -> pa.Table:
        stored = [name for name in wanted if name not in self.header.partitions]
        return with_partition(read(stored or self._stored[:1]), partition, wanted, self._stored)
