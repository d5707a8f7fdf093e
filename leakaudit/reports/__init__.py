"""A result as text, one module per format. Each is imported only when it is asked for."""

from collections.abc import Iterator
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import get_args

from leakaudit.errors import InputError, unknown_name
from leakaudit.results.findings import Format, Result

_EXTENSIONS: dict[str, Format] = {
    ".json": "json",
    ".md": "markdown",
    ".markdown": "markdown",
    ".html": "html",
    ".htm": "html",
    ".sarif": "sarif",
    ".sarif.json": "sarif",
    ".xml": "junit",
    ".junit": "junit",
    ".txt": "terminal",
}


def render(report: Result, format: Format) -> str:
    """The report as text that ends in a newline. `terminal` is plain and 80 columns wide."""
    if format not in get_args(Format):
        raise unknown_name("format", format, get_args(Format))
    return import_module(f"{__name__}.{format}").render(report)


def format_of(path: str | PathLike[str]) -> Format:
    """The format that a file's extension asks for."""
    name = Path(path).name.lower()
    matching = [extension for extension in _EXTENSIONS if name.endswith(extension)]
    if not matching:
        raise InputError(
            f"Cannot tell a report format from the name '{path}'. "
            f"End it in one of: {', '.join(_EXTENSIONS)}."
        )
    return _EXTENSIONS[max(matching, key=len)]


def render_for_notebook(report: Result) -> str:
    """An HTML fragment whose styles reach nothing outside it."""
    from leakaudit.reports.html import render_fragment

    return render_fragment(report)


def rows_file(report: Result) -> Iterator[bytes]:
    """A CSV of every offending row, in pieces."""
    from leakaudit.reports.rows import pieces

    return pieces(report)


def info_sheet(report: Result) -> str:
    """Markdown: what the audit can say on each type of leak, and what only the author can."""
    from leakaudit.reports.sheet import render

    return render(report)
