"""What every reader offers, and the limits that all of them keep."""

import re
import unicodedata
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple, Protocol

import pyarrow as pa

from leakaudit.errors import InputError
from leakaudit.wording import listed

MIB = 1 << 20
MAX_COLUMNS = 100_000
MAX_CELL_BYTES = 16 * MIB
MAX_ROW_BYTES = 64 * MIB

SAMPLE_ROWS = 5_000
_CHUNK_ROWS = 100_000
_CHUNK_BYTES = 14 * MIB
_CHUNK_BYTES_PER_COLUMN = 48 * 1024  # keeps the overhead per column small in wide tables
_SAVED_INDEX = re.compile(r"Unnamed: 0(\.\d+)*|__index_level_\d+__")


class RawChunk(NamedTuple):
    """Consecutive rows. `read` gives those of the named columns that the rows have."""

    rows: int
    read: Callable[[Sequence[str]], pa.Table]
    skipped: Sequence[int] = ()  # see `Chunk.skipped`; counted from the chunk's first row
    # Like `read`, but is also told which columns should hold floats, and may parse them as such.
    read_typed: Callable[[Container[str], Sequence[str]], pa.Table] | None = None


@dataclass(frozen=True)
class Header:
    """The columns of one input."""

    columns: Sequence[str]
    saved_indexes: Sequence[str]
    nested: Sequence[str]
    notes: Sequence[str]
    partitions: Sequence[str] = ()  # the columns that are spelled in the names of folders
    stored_as_text: Sequence[str] = ()  # of an input that has types
    may_be_data: bool = False  # see `Dialect`
    metadata: Mapping[bytes, bytes] | None = None  # of an Arrow schema


class Reader(Protocol):
    """One input, which can be read any number of times."""

    name: str
    header: Header
    delimiter: str | None

    def sample(self) -> tuple[pa.Table, bool]:
        """The first rows, and whether they are all the rows."""

    def raw_chunks(self) -> Iterator[RawChunk]: ...


def rows_per_chunk(columns: int, row_bytes: float) -> int:
    budget = min(max(_CHUNK_BYTES, columns * _CHUNK_BYTES_PER_COLUMN), MAX_ROW_BYTES)
    return max(1, min(_CHUNK_ROWS, int(budget / max(row_bytes, 1))))


def unique_names(written: Sequence[str]) -> list[str]:
    """Trimmed names, with empty and repeated ones renamed as pandas does."""
    names = [trimmed(name) or f"Unnamed: {place}" for place, name in enumerate(written)]
    taken, suffixes = set(names), {}
    for place, name in enumerate(names):
        if name not in suffixes:
            suffixes[name] = count(1)
            continue
        names[place] = next(new for n in suffixes[name] if (new := f"{name}.{n}") not in taken)
        taken.add(names[place])
    return names


def header_of(
    name: str,
    written: Sequence[str],
    types: Sequence[pa.DataType] = (),
    indexes: Sequence[str] = (),
    notes: Sequence[str] = (),
) -> Header:
    """The header of the input called `name`; `indexes` are the columns marked as saved."""
    if len(written) > MAX_COLUMNS:
        raise InputError(f"{name} has {len(written):,} columns; the limit is {MAX_COLUMNS:,}.")
    columns = unique_names(written)
    first_named = next((place for place, old in enumerate(written) if old.strip()), 1)
    saved = [
        new
        for place, (old, new) in enumerate(zip(written, columns, strict=True))
        if place < first_named or old in indexes or _SAVED_INDEX.fullmatch(new)
    ]
    nested = [column for column, kind in zip(columns, types, strict=False) if _is_nested(kind)]
    repeats = [
        new for old, new in zip(written, columns, strict=True) if trimmed(old) not in ("", new)
    ]
    if repeats:
        notes = [*notes, f"Repeated column names in {name} were renamed to {listed(repeats)}."]
    texts = [column for column, kind in zip(columns, types, strict=False) if _is_text(kind)]
    return Header(columns, saved, nested, notes, stored_as_text=texts)


def saved_indexes(schema: pa.Schema) -> list[str]:
    """The columns that pandas marked as its index when it made this table."""
    marked = (schema.pandas_metadata or {}).get("index_columns", [])
    return [name for name in marked if isinstance(name, str)]


class NoRows(InputError):
    """A fault in a whole input, but not in one of its parts."""


def no_rows(name: str) -> InputError:
    return NoRows(f"{name} has column names but no rows.")


def trimmed(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip())


def _is_text(kind: pa.DataType) -> bool:
    if pa.types.is_dictionary(kind):
        return _is_text(kind.value_type)
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def _is_nested(kind: pa.DataType) -> bool:
    if isinstance(kind, pa.BaseExtensionType):
        return _is_nested(kind.storage_type)
    return _is_nested(kind.value_type) if pa.types.is_dictionary(kind) else pa.types.is_nested(kind)
