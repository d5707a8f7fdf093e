"""Files that leakaudit writes: checked first, whole or not at all, never over an input."""

import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from leakaudit import reports
from leakaudit.config.spec import Spec
from leakaudit.errors import InputError
from leakaudit.results.findings import Result

_STANDARD_OUTPUT = 1


def report_paths(spec: Spec) -> list[str]:
    """Every file that the Spec asks for. A report's extension must name a format."""
    for path in spec.output:
        reports.format_of(path)
    named = (*dict.fromkeys(spec.output), spec.rows_out, spec.info_sheet)
    return [path for path in named if path is not None]


def check_outputs(outputs: Sequence[str], inputs: Iterable[str | Path]) -> None:
    """Refuse outputs that cannot be written, or that would replace an input or each other."""
    sources = [Path(name) for name in inputs]
    taken: set[Path] = set()
    for name in outputs:
        with _writing(name):
            path = _real(name)
            if path in taken:
                raise InputError(f"{name} is named for two outputs.")
            taken.add(path)
            _check_apart(name, path, sources)
            _check_writable(name, path)


def void_reports(spec: Spec) -> None:
    """An earlier run's pass must not outlive a run that is killed before it can say anything."""
    unfinished = Result("incomplete", error="It was started, but has not finished.")
    for path in spec.output:
        if Path(path).is_file():
            write_text(path, reports.render(unfinished, reports.format_of(path)))


def write_reports(report: Result, spec: Spec) -> None:
    for path in spec.output:
        write_text(path, reports.render(report, reports.format_of(path)))
    if spec.rows_out:
        with replacing(spec.rows_out) as file:
            file.writelines(reports.rows_file(report))
    if spec.info_sheet:
        write_text(spec.info_sheet, reports.info_sheet(report))


def write_text(name: str, text: str) -> None:
    with replacing(name) as file:
        file.write(text.encode(errors="backslashreplace"))


@contextmanager
def replacing(name: str) -> Iterator[BinaryIO]:
    """A file that takes this name only once it is complete."""
    with _writing(name):
        if _is_stream(name):
            with Path(name).open("wb") as file:
                yield file
            return
        path = _real(name)
        with _draft_of(path) as draft:
            with draft.open("wb") as file:
                if path.exists():
                    shutil.copymode(path, draft)
                yield file
            draft.replace(path)


def _real(name: str | Path) -> Path:
    return Path(os.path.realpath(name))  # unlike Path.resolve, never raises on a loop of links


def _is_stream(name: str) -> bool:
    """A pipe or a device, such as /dev/null, must be written to rather than replaced."""
    return Path(name).is_fifo() or Path(name).is_char_device()


@contextmanager
def _draft_of(path: Path) -> Iterator[Path]:
    draft = path.with_name(f".leakaudit-{os.urandom(8).hex()}.tmp")
    try:
        draft.touch(exist_ok=False)
        yield draft
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def _writing(name: str) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except FileNotFoundError as error:
        raise InputError(f"Cannot write {name}: its folder does not exist.") from error
    except OSError as error:
        raise InputError(f"Cannot write {name}: {error.strerror or error}.") from error


def _check_apart(name: str, path: Path, sources: Sequence[Path]) -> None:
    for source in sources:
        if path == _real(source) or (path.exists() and source.exists() and path.samefile(source)):
            raise InputError(f"Will not write {name}, because it is an input.")
        if source.is_dir() and path.is_relative_to(_real(source)):
            raise InputError(f"Will not write {name}, because it is in the input folder {source}.")


def _is_standard_output(path: Path) -> bool:
    try:
        return os.path.samestat(path.stat(), os.fstat(_STANDARD_OUTPUT))
    except OSError:  # it is closed
        return False


def _check_writable(name: str, path: Path) -> None:
    if _is_stream(name):
        return
    if path.is_dir() or name.endswith(os.sep):
        raise InputError(f"Cannot write '{name}': it is a folder.")
    if path.exists() and _is_standard_output(path):
        raise InputError(f"Will not replace {name}, because standard output goes there.")
    if path.exists() and not os.access(path, os.W_OK):
        raise InputError(f"Cannot write {name}: it is read-only.")
    with _draft_of(path):
        pass
