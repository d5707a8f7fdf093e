"""From whatever the user gave to the reader for it."""

import os
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from leakaudit.config.keywords import Input
from leakaudit.errors import InputError
from leakaudit.imports import is_pandas
from leakaudit.load.readers import arrow, files
from leakaudit.load.readers.base import Reader
from leakaudit.load.readers.folders import Part, TextFiles, parts_of
from leakaudit.load.readers.frames import InMemoryTable
from leakaudit.load.readers.text import TextFile

_ZIP, _OLD_WORKBOOK = (b"PK\x03\x04", b"PK\x05\x06"), b"\xd0\xcf\x11\xe0"


def rereadable(data: Input) -> Input:
    """The input, in a form that can be opened twice even if it is a pipe or a one-off stream."""
    if isinstance(data, str | os.PathLike):
        return files.spooled(data)
    if is_pandas(data) or isinstance(data, pa.Table):
        return data
    if not hasattr(data, "__arrow_c_stream__"):
        raise InputError(
            f"Cannot read a table from this {type(data).__name__}. "
            "Pass a path, a data frame or an array."
        )
    try:
        is_polars = type(data).__module__.startswith("polars") and hasattr(data, "columns")
        # Its stream has views of strings, which many of pyarrow's releases cannot handle.
        return pa.RecordBatchReader.from_stream(data.to_arrow() if is_polars else data).read_all()  # type: ignore[attr-defined]
    except MemoryError:
        raise
    except pa.ArrowException as error:
        if not hasattr(data, "columns"):  # a stream of one column, as of a Polars series
            raise InputError(f"This {type(data).__name__} is no table: {error}.") from error
        raise files.unknown_type(f"This {type(data).__name__}", error) from error


def open_readers(inputs: Sequence[Input]) -> list[Reader]:
    if sum(isinstance(data, str) and data == files.STANDARD_INPUT for data in inputs) > 1:
        raise InputError("Standard input can stand for only one of the files.")
    names = {1: ["the table"], 2: ["the training table", "the held-out table"]}.get(
        len(inputs), ["the training table", "the validation table", "the test table"]
    )
    return [_open_reader(rereadable(data), name) for data, name in zip(inputs, names, strict=True)]


def _open_reader(data: Input, name_in_memory: str) -> Reader:
    if not isinstance(data, str | os.PathLike):
        return InMemoryTable(name_in_memory, data)
    with files.reading(str(data)):
        return _open_folder(Path(data)) if Path(data).is_dir() else _open_file(data)


def _open_folder(root: Path) -> Reader:
    parquet, text = parts_of(root)
    if not (parquet or text):
        raise InputError(f"{root} is a folder with no Parquet or CSV files.")
    return _parquet(root, parquet) if parquet else TextFiles(str(root), text)


def _parquet(path: files.FilePath, parts: Sequence[Part] = ()) -> Reader:
    from leakaudit.load.readers.parquet import ParquetFiles  # slow to import

    return ParquetFiles(path, parts)


def _open_file(path: files.FilePath, may_be_zip: bool = True) -> Reader:
    """The content decides, and not the extension."""
    start = files.signature(path)
    if files.is_parquet(path):
        return _parquet(path)
    if start.startswith((arrow.FEATHER, arrow.ARROW_STREAM)):
        return InMemoryTable(str(path), arrow.read_feather(path))
    if start.startswith((*_ZIP, _OLD_WORKBOOK)):
        from leakaudit.load.readers import archives

        if start.startswith(_OLD_WORKBOOK) or archives.is_workbook(path):
            return archives.sole_sheet(path)
        if not may_be_zip:
            raise InputError(f"{path} holds another zip file. Unpack it first.")
        return _open_file(archives.sole_table(path), may_be_zip=False)
    if arrow.is_json(path):
        return InMemoryTable(str(path), arrow.read_json_lines(path))
    return TextFile(path)
