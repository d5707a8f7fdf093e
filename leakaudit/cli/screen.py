"""Standard output and standard error."""

import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from leakaudit.errors import InputError
from leakaudit.reports.report import Report
from leakaudit.results.findings import Format

if TYPE_CHECKING:
    from rich.console import Console

    from leakaudit.dataset.runners import Progress

QUIET_SECONDS = 0.5  # work that is quicker than this shows no progress bar


def show(text: str, encoding: str = "") -> None:
    """Write to standard output, by default in the encoding that the terminal expects."""
    if sys.stdout is None:
        raise InputError("Standard output is closed.")
    data = memoryview(text.encode(encoding or sys.stdout.encoding, "backslashreplace"))
    with _printing():
        while data:  # an unbuffered stream may take only a part
            data = data[sys.stdout.buffer.write(data) :]
        sys.stdout.buffer.flush()


@contextmanager
def _printing() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"Cannot write to standard output: {error.strerror}.") from error


def say(*lines: str) -> None:
    show(_inert(lines))


def tell(text: str) -> None:
    """Write to standard error. If that fails there is nowhere left to say so."""
    if sys.stderr is not None:
        with suppress(OSError):
            print(_inert(text.split("\n")), end="", file=sys.stderr, flush=True)


def _inert(lines: Iterable[str]) -> str:
    from leakaudit.reports.text import printable

    return "".join(f"{printable(line)}\n" for line in lines)


@contextmanager
def console() -> Iterator["Console"]:
    """A Rich console whose output goes through `show`, since Rich exits 1 on a closed pipe."""
    from rich.console import Console

    rich_console = Console()
    with _printing(), rich_console.capture() as captured:
        yield rich_console
    show(captured.get())


def show_report(report: Report, format: Format) -> None:
    if format != "terminal":
        show(report.render(format), "utf-8")
        return
    from leakaudit.reports.terminal import print_report

    with console() as rich_console:
        print_report(report, rich_console)


@contextmanager
def progress_bar() -> Iterator["Progress"]:
    """A bar on standard error, if that is a terminal, which appears once the work proves long."""
    if sys.stderr is None or not sys.stderr.isatty():
        from leakaudit.dataset.runners import no_progress

        yield no_progress
        return
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    task = bar.add_task("Reading rows", total=None)

    def advance(stage: str, done: int, total: int | None) -> None:
        label = stage if total else f"{stage}: {done:,}"
        bar.update(task, description=label, completed=done if total else 0, total=total)

    delay = threading.Timer(QUIET_SECONDS, bar.start)
    delay.start()
    try:
        yield advance
    finally:
        delay.cancel()
        delay.join()
        bar.live.stop()
