"""From whatever the user gave to the reader for it."""

import os
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from leakaudit.config.keywords import Input
from leakaudit.errors import InputError
from leakaudit.load.readers import files
from leakaudit.load.readers.base import Reader
from leakaudit.load.readers.frames import InMemoryTable, is_pandas
from leakaudit.load.readers.text import TextFile


def rereadable(data: Input) -> Input:
    """The input, in a form that can be opened twice even if it is a pipe or a one-off stream."""
    if isinstance(data, str | os.PathLike):
        return files.spooled(data)
    if is_pandas(data) or isinstance(data, pa.Table):
        return data
    try:
        return pa.RecordBatchReader.from_stream(data).read_all()
    except MemoryError:
        raise
    except (TypeError, pa.ArrowException) as error:
        raise InputError(
            f"Cannot read a table from this {type(data).__name__}. "
            "Pass a path, a data frame or an Arrow table."
        ) from error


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
        if Path(data).is_dir() or files.is_parquet(data):
            from leakaudit.load.readers.parquet import ParquetFiles  # slow to import

            return ParquetFiles(data)
        return TextFile(data)
