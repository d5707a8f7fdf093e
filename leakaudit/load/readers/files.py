"""Paths, pipes and compressed files as streams of bytes, and bytes as text."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import charset_normalizer
import pyarrow as pa

from leakaudit.errors import InputError, is_out_of_memory

STANDARD_INPUT = "-"
ENCODINGS = {"utf_8": "UTF-8", "utf_16": "UTF-16", "cp1252": "Windows-1252"}
_COMPRESSIONS = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd", b"BZh91AY": "bz2"}


class Spool(os.PathLike[str]):
    """A private copy of a stream that cannot be read twice. It is deleted with this object."""

    def __init__(self, name: str, stream: BinaryIO) -> None:
        self._name = name
        self._file = tempfile.NamedTemporaryFile(prefix="leakaudit-")  # noqa: SIM115
        shutil.copyfileobj(stream, self._file)
        self._file.flush()

    def __fspath__(self) -> str:
        return self._file.name

    def __str__(self) -> str:
        return self._name


def spooled(path: str | os.PathLike[str]) -> str | os.PathLike[str]:
    """The path itself, or a copy where it names standard input or a pipe."""
    with reading(str(path)):
        if os.fspath(path) == STANDARD_INPUT:
            if sys.stdin is None or sys.stdin.isatty():
                raise InputError("Nothing is piped to standard input. Pipe a table or name a file.")
            return Spool("standard input", sys.stdin.buffer)
        if Path(path).is_file() or Path(path).is_dir():
            return path
        with Path(path).open("rb") as stream:
            return Spool(str(path), stream)


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turn a failure to read into one clear message."""
    try:
        yield
    except FileNotFoundError as error:
        raise InputError(f"{name} does not exist.") from error
    except (OSError, UnicodeError, pa.ArrowException) as error:
        if is_out_of_memory(error):
            raise MemoryError from error
        if cause := getattr(error, "strerror", None):
            raise InputError(f"Cannot read {name}: {cause}.") from error
        cause = str(error).strip().splitlines()[0].rstrip(".")
        raise InputError(f"{name} is truncated or damaged: {cause}.") from error


def _signature(path: str | os.PathLike[str]) -> bytes:
    """The first bytes of a file, which tell its format."""
    with Path(path).open("rb") as file:
        return file.read(8)


def is_parquet(path: str | os.PathLike[str]) -> bool:
    """By content; by name too, so that an empty or damaged part of a folder is not passed over."""
    return _signature(path).startswith(b"PAR1") or Path(path).suffix.lower() == ".parquet"


def decompressed(path: str | os.PathLike[str]) -> pa.NativeFile:
    start = _signature(path)
    codec = next((codec for magic, codec in _COMPRESSIONS.items() if start.startswith(magic)), None)
    return pa.input_stream(pa.OSFile(os.fsencode(path)), compression=codec)


def encoding_of(data: bytes) -> str | None:
    """The key in `ENCODINGS` that decodes `data`, if any does."""
    # Only validity counts: tables are not prose, so the library's scoring of text is turned off.
    match = charset_normalizer.from_bytes(
        data,
        cp_isolation=list(ENCODINGS),
        steps=1,
        chunk_size=1,
        threshold=float("inf"),
        preemptive_behaviour=False,
    ).best()
    return match.encoding if match else None


def as_utf8(name: str, lines: bytes) -> bytes:
    if lines.isascii():
        return lines
    if encoding := encoding_of(lines):
        return lines.decode(encoding).encode()
    raise not_text(name)


def not_text(name: str) -> InputError:
    return InputError(
        f"{name} is binary, or text in an encoding other than UTF-8, UTF-16 or Windows-1252. "
        "Save the table as CSV or Parquet."
    )
