"""Where in the user's own code a call was made."""

import linecache
import os
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import FrameType

from leakaudit.commands.user_code import OWN_FOLDER
from leakaudit.results.findings import Location

_INSTALLED = {"site-packages", "dist-packages"}
_NOT_THE_USERS = (OWN_FOLDER, sysconfig.get_path("stdlib") + os.sep, "<frozen ", "<timed ")

Site = tuple[
    tuple[str, int], ...
]  # the user's frames, innermost first: the same all through a loop


@dataclass(frozen=True)
class Cell:
    """A cell of the notebook that is being run."""

    file: str
    number: int
    lines: Sequence[str]
    blank_lines: int  # at its start, which IPython does not count
    file_line: int | None  # the line of the notebook's JSON that holds its first line


class Places:
    def __init__(self) -> None:
        self.cells: dict[str, Cell] = {}  # by the file name that their code is compiled under
        self._folder = Path.cwd()

    def location(self, site: Site) -> Location | None:
        return self.at(*site[0]) if site else None

    def at(self, filename: str, line: int) -> Location:
        if cell := self.cells.get(filename):
            line += cell.blank_lines
            code = "".join(cell.lines[line - 1 : line]).strip()
            in_file = cell.file_line + line - 1 if cell.file_line else 1
            return Location(self._named(cell.file), line, cell.number, code, in_file)
        linecache.checkcache(filename)
        code = linecache.getline(filename, line).strip()
        return Location(self._named(filename), line, None, code, line)

    def _named(self, file: str) -> str:
        with suppress(ValueError):
            return Path(file).relative_to(self._folder).as_posix()
        return file


@cache
def is_users(filename: str) -> bool:
    return not filename.startswith(_NOT_THE_USERS) and _INSTALLED.isdisjoint(Path(filename).parts)


def users_frames() -> Iterator[FrameType]:
    """Innermost first."""
    frame: FrameType | None = sys._getframe()
    while frame:
        if is_users(frame.f_code.co_filename):
            yield frame
        frame = frame.f_back


def current_site() -> Site:
    return tuple((frame.f_code.co_filename, frame.f_lineno) for frame in users_frames())
