"""From whatever the user gave to the reader for it."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from leakaudit.errors import InputError
from leakaudit.load.readers import files
from leakaudit.load.readers.base import Reader
from leakaudit.load.readers.frames import ArrowStream, Frame, is_pandas
from leakaudit.load.readers.text import TextFile

if TYPE_CHECKING:
    import pandas as pd

Input: TypeAlias = "str | os.PathLike[str] | pd.DataFrame | ArrowStream"


def rereadable(data: Input) -> Input:
    """The input, in a form that can be opened twice even if it is a pipe or a one-off stream."""
    if isinstance(data, str | os.PathLike):
        return files.spooled(data)
    return data.read_all() if hasattr(data, "read_next_batch") else data  # type: ignore[union-attr,operator]


def open_readers(inputs: Sequence[Input]) -> list[Reader]:
    if sum(isinstance(data, str) and data == files.STANDARD_INPUT for data in inputs) > 1:
        raise InputError("Standard input can stand for only one of the files.")
    names = {1: ["the table"], 2: ["the training table", "the held-out table"]}.get(
        len(inputs), ["the training table", "the validation table", "the test table"]
    )
    return [_open_reader(rereadable(data), name) for data, name in zip(inputs, names, strict=True)]


def _open_reader(data: Input, name_in_memory: str) -> Reader:
    if is_pandas(data) or isinstance(data, ArrowStream):
        return Frame(name_in_memory, data)
    if not isinstance(data, str | os.PathLike):
        raise InputError(
            f"Cannot audit a {type(data).__name__}. Pass a path, a data frame or an Arrow table."
        )
    with files.reading(str(data)):
        if Path(data).is_dir() or files.is_parquet(data):
            from leakaudit.load.readers.parquet import ParquetFiles  # slow to import

            return ParquetFiles(data)
        return TextFile(data)
