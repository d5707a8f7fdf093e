"""Run a notebook's cells in IPython, without its shell commands and with no windows."""

import os
import re
from collections.abc import Iterator
from contextlib import chdir
from itertools import takewhile
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType
from typing import Any, Literal

import msgspec

from leakaudit.commands.run.record.places import Cell, Places
from leakaudit.errors import InputError
from leakaudit.wording import counted

_SOURCE = re.compile(r'\s*"source": ')
# These would run their code under another name, and so lose its lines.
_TIMING = re.compile(r"\A(\s*)%%(?:time|capture)\b.*|^([ \t]*)%time[ \t]+", re.MULTILINE)
_SKIPPED_LINES = ("pip", "conda", "mamba", "micromamba", "uv", "sx", "sc")
_SKIPPED_CELLS = ("bash", "sh", "script", "sx", "system", "!", "cmd", "perl", "ruby")


class _Metadata(msgspec.Struct):
    tags: list[str] = []


class _Cell(msgspec.Struct):
    cell_type: str
    source: str | list[str] = ""
    metadata: _Metadata = msgspec.field(default_factory=_Metadata)


class _Document(msgspec.Struct):
    nbformat: Literal[4]
    cells: list[_Cell]


class Notebook:
    def __init__(self, file: str) -> None:
        self._path, self._skipped = Path(file).absolute(), 0
        try:
            self._text = self._path.read_text("utf-8-sig")
            self._cells = msgspec.json.decode(self._text, type=_Document).cells
            import IPython  # noqa: F401
        except (msgspec.DecodeError, UnicodeError) as error:
            raise InputError(f"{file} is not a notebook of format 4: {error}") from error
        except ImportError as error:
            raise InputError("Notebooks need IPython: pip install ipython") from error

    @property
    def notes(self) -> list[str]:
        skipped = counted(self._skipped, "shell or install command")
        return [f"Skipped {skipped}."] if self._skipped else []

    def _code_cells(self) -> Iterator[tuple[Cell, list[str]]]:
        lines = enumerate(self._text.split("\n"), 1)
        starts = [at + line.rstrip().endswith("[") for at, line in lines if _SOURCE.match(line)]
        for number, cell in enumerate(self._cells, 1):
            if cell.cell_type == "code" and "skip-execution" not in cell.metadata.tags:
                source = "".join(cell.source).splitlines(keepends=True)
                blank = len([*takewhile(str.isspace, source)])
                is_laid_out = len(starts) == len(self._cells) and isinstance(cell.source, list)
                start = starts[number - 1] if is_laid_out else None
                yield Cell(str(self._path), number, source, blank, start), cell.metadata.tags

    def _skip(self, *args: Any, **kwargs: Any) -> None:
        self._skipped += 1

    def _skip_for_lines(self, *args: Any, **kwargs: Any) -> list[str]:
        self._skipped += 1
        return []

    def _shell(self, module: ModuleType, folder: str) -> Any:
        from IPython.core.interactiveshell import InteractiveShell
        from traitlets.config import Config

        config = Config({"HistoryManager": {"enabled": False}})
        shell: Any = InteractiveShell.instance(
            config=config, ipython_dir=folder, user_module=module
        )
        shell.system, shell.getoutput = self._skip, self._skip_for_lines
        shell.showtraceback = shell.showsyntaxerror = shell.showindentationerror = _ignore
        shell.enable_gui = _ignore
        for kind, names in (("line", _SKIPPED_LINES), ("cell", _SKIPPED_CELLS)):
            for name in names:
                shell.register_magic_function(lambda *args: self._skip(), kind, name)
        shell.register_magic_function(lambda line: None, "line", "matplotlib")
        return shell

    def run(self, module: ModuleType, places: Places) -> None:
        os.environ["MPLBACKEND"] = "Agg"
        with TemporaryDirectory() as folder, chdir(self._path.parent):
            shell = self._shell(module, folder)
            try:
                for cell, tags in self._code_cells():
                    name = f"{self._path.name}, cell {cell.number}"
                    places.cells[name] = cell
                    shell.compile.get_code_name = lambda *args, name=name: name
                    source = _TIMING.sub(_untimed, "".join(cell.lines))
                    outcome = shell.run_cell(source, store_history=True)
                    if "raises-exception" not in tags:
                        outcome.raise_error()
            finally:
                shell.reset(new_session=False)  # its tables make room for the audit's
                shell.atexit_operations = _ignore
                type(shell).clear_instance()


def _ignore(*args: Any, **kwargs: Any) -> None:
    """The error is reported once, with the audit."""


def _untimed(match: re.Match[str]) -> str:
    return f"{match[1]}#" if match[2] is None else match[2]
