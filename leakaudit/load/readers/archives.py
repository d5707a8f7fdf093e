"""Zip files and workbooks, each unpacked to a file that another reader takes."""

import csv
import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath

from leakaudit.errors import InputError
from leakaudit.load.readers.base import NoRows
from leakaudit.load.readers.files import FilePath, Spool
from leakaudit.load.readers.text import TextFile
from leakaudit.load.values.numbers import LARGEST_EXACT
from leakaudit.wording import listed

_TABLES = {".csv", ".tsv", ".parquet", ".feather", ".arrow", ".jsonl", ".ndjson", ".xlsx", ".gz"}
_WORKBOOKS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}


@contextmanager
def _archive(path: FilePath) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise InputError(f"{path} is truncated or damaged: {error}.") from error
    except RuntimeError as error:
        raise InputError(
            f"{path} has a password, or an unusual compression. Unpack it first."
        ) from error


def is_workbook(path: FilePath) -> bool:
    with _archive(path) as archive:
        return not _WORKBOOKS.isdisjoint(archive.namelist())


def sole_table(path: FilePath) -> Spool:
    """The one file in a zip, or the one with a table's extension, as beside a read-me."""
    with _archive(path) as archive:
        members = (each.filename for each in archive.infolist() if not each.is_dir())
        names = [name for name in members if not PurePosixPath(name).name.startswith(".")]
        names = [name for name in names if PurePosixPath(name.lower()).suffix in _TABLES] or names
        if len(names) != 1:
            raise InputError(
                f"{path} must hold one table, but holds {listed(names) or 'none'}. Unpack it first."
            )
        with archive.open(names[0]) as stream:
            return Spool(str(path), stream)


def sole_sheet(path: FilePath) -> TextFile:
    """As CSV, so that titles, units, totals and types are treated as they are there."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        with open(path, "rb") as file, CalamineWorkbook.from_filelike(file) as book:  # noqa: PTH123
            shown = (s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible)
            sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in shown]
    except CalamineError as error:
        raise InputError(f"{path} is damaged, has a password, or is no workbook.") from error
    tables = [sheet for sheet in sheets if min(sheet.width, sheet.height) > 1]
    if not tables:
        raise NoRows(f"{path} has no sheet with a table.")
    if len(tables) > 1:
        raise InputError(
            f"{path} has several sheets with a table: {listed([each.name for each in tables])}. "
            "Hide the others, or save one by itself."
        )
    text = io.TextIOWrapper(io.BytesIO(), "utf-8", newline="", write_through=True)
    rows = tables[0].to_python(skip_empty_area=False)
    margin = (tables[0].start or (0, 0))[1]
    csv.writer(text).writerows(map(_as_shown, row[margin:]) for row in rows)
    text.seek(0)
    notes = [f"Read the sheet {tables[0].name} of {path}."] if len(sheets) > 1 else []
    return TextFile(Spool(str(path), text.buffer), b",", notes)


def _as_shown(cell: object) -> object:
    """A workbook stores whole numbers as floats too."""
    is_whole = type(cell) is float and cell.is_integer() and abs(cell) < LARGEST_EXACT
    return f"{cell:.0f}" if is_whole else cell
