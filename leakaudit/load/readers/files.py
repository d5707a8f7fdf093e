"""Paths, pipes and compressed files as streams of bytes, and bytes as text."""

import codecs
import os
import re
import shutil
import sys
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import charset_normalizer
import pyarrow as pa

from leakaudit.errors import InputError, is_out_of_memory

STANDARD_INPUT = "-"
ENCODINGS = {"utf_8": "UTF-8", "utf_16": "UTF-16", "cp1252": "Windows-1252"}
_COMPRESSIONS = {
    "gzip": rb"\x1f\x8b",
    "zstd": rb"\x28\xb5\x2f\xfd",
    "bz2": rb"BZh[1-9](1AY|\x17rE)",
}

FilePath = str | os.PathLike[str]


class Spool(os.PathLike[str]):
    """A private copy of a stream that cannot be read twice. It is deleted with this object."""

    def __init__(self, name: str, stream: IO[bytes]) -> None:
        self._name = name
        # In a folder, since Windows cannot open a temporary file that is still open.
        self._folder = tempfile.mkdtemp(prefix="leakaudit-")
        weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)
        with Path(self).open("wb") as file:
            shutil.copyfileobj(stream, file)

    def __fspath__(self) -> str:
        return str(Path(self._folder, "table"))

    def __str__(self) -> str:
        return self._name


def spooled(path: FilePath) -> FilePath:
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
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        if isinstance(error, pa.ArrowNotImplementedError):
            raise unknown_type(name, cause) from error
        raise InputError(f"{name} is truncated or damaged: {cause}.") from error


def unknown_type(name: str, cause: object) -> InputError:
    return InputError(
        f"{name} has a type of column that Arrow cannot read ({cause}). "
        "Cast it to text or to a 64-bit number."
    )


def signature(path: FilePath) -> bytes:
    """The first bytes of a file, which tell its format."""
    with Path(path).open("rb") as file:
        return file.read(8)


def is_parquet(path: FilePath) -> bool:
    """By content; by name too, so that an empty or damaged part of a folder is not passed over."""
    return signature(path).startswith(b"PAR1") or Path(path).suffix.lower() == ".parquet"


def decompressed(path: FilePath) -> pa.NativeFile:
    start = signature(path)
    codec = next((codec for codec, magic in _COMPRESSIONS.items() if re.match(magic, start)), None)
    return pa.input_stream(pa.OSFile(os.fsencode(path)), compression=codec)


def is_utf16(path: FilePath) -> bool:
    with decompressed(path) as stream:
        return encoding_of(stream.read(len(codecs.BOM_UTF16))) == "utf_16"


def text_stream(path: FilePath) -> pa.NativeFile:
    """In an encoding that ASCII is part of."""
    stream = decompressed(path)
    return pa.transcoding_input_stream(stream, "utf-16", "utf-8") if is_utf16(path) else stream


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
