"""The report that a person reads in ten seconds, and the pages of `explain`.

Text reaches Rich only as `Text` objects, never as strings that it would read as markup.
"""

from collections.abc import Iterator
from io import StringIO

from rich.console import Console
from rich.text import Text

from leakaudit import catalog
from leakaudit.findings import Report
from leakaudit.reports.outline import Entry, Outline, written
from leakaudit.reports.text import printable

__all__ = ["print_report", "print_rule", "print_rules", "printable", "render"]

PLAIN_WIDTH = 80
_WIDEST = 110  # longer lines are hard to read, however wide the window
_INDENT = 2
_COLOURS = {
    "pass": "green",
    "fail": "red",
    "incomplete": "yellow",
    "error": "red",
    "warning": "yellow",
    "info": "blue",
    "accepted": "cyan",
}


def render(report: Report) -> str:
    console = Console(file=StringIO(), width=PLAIN_WIDTH, force_jupyter=False)
    return written(report, lambda outline: _page(outline, console).plain + "\n")


def print_report(report: Report, console: Console) -> None:
    def captured(outline: Outline) -> str:
        with console.capture() as capture:
            console.print(_page(outline, console), soft_wrap=True)
        return capture.get()

    console.file.write(written(report, captured))


def _page(outline: Outline, console: Console) -> Text:
    blocks = [
        list(_verdict(outline)),
        *(list(_finding(entry)) for entry in outline.entries),
        [(Text(outline.omitted), 0, 0)],
        list(_remarks(outline)),
        [(Text(outline.coverage, "dim"), 0, 0), (Text(outline.caveat, "dim"), 0, 0)],
    ]
    texts = (
        Text("\n").join(line for paragraph in block for line in _wrapped(console, *paragraph))
        for block in blocks
    )
    return Text("\n\n").join(filter(None, texts))


def _wrapped(console: Console, text: Text, first: int, rest: int) -> Iterator[Text]:
    if not text:
        return
    width = min(console.width, _WIDEST) - rest
    for number, line in enumerate(text.wrap(console, max(width, 10))):
        line.rstrip()
        yield Text(" " * (rest if number else first)) + line


def _verdict(outline: Outline) -> Iterator[tuple[Text, int, int]]:
    word = (outline.verdict.upper(), f"bold {_COLOURS[outline.verdict]}")
    yield Text.assemble(word, "  ", (outline.headline, "bold")), 0, 0
    yield Text(outline.audited, "dim"), 0, 0
    for line in outline.problems:
        yield Text(line), 0, 0


def _finding(entry: Entry) -> Iterator[tuple[Text, int, int]]:
    label = (entry.label, f"bold {_COLOURS[entry.label]}")
    yield Text.assemble(label, "  ", (entry.finding.rule, "bold"), "  ", entry.columns), 0, 2
    for sentence in entry.sentences:
        yield Text(sentence), _INDENT, _INDENT


def _remarks(outline: Outline) -> Iterator[tuple[Text, int, int]]:
    for line in outline.unused_accepts:
        yield Text(f"Unused accept: {line}"), 0, _INDENT
    for line in outline.notes:
        yield Text(f"Note: {line}"), 0, _INDENT


def print_rules(console: Console) -> None:
    for rule in catalog.rules().values():
        console.print(Text(f"{rule.id:20}{rule.title}"))


def print_rule(rule: catalog.Rule, console: Console) -> None:
    from rich.markdown import Markdown

    console.print(Text(f"{rule.id}: {rule.title}", "bold"))
    console.print(Markdown(rule.text))
