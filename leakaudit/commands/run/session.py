"""A watched block of code, or a whole program. Nothing numeric is imported before it starts."""

import gc
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import chdir, contextmanager
from itertools import dropwhile
from pathlib import Path
from typing import Any, Unpack

from leakaudit.commands.run.record.hooks import recording
from leakaudit.commands.run.record.places import Places, current_site, is_users
from leakaudit.commands.run.record.recorder import Recorder
from leakaudit.commands.run.script import as_main, run_script
from leakaudit.commands.user_code import own_traceback, printing_to_stderr
from leakaudit.config import options as known
from leakaudit.config.keywords import AuditOptions
from leakaudit.config.merge import build_spec
from leakaudit.config.spec import Spec
from leakaudit.errors import InputError, described, unknown_name
from leakaudit.reports.files import check_outputs, report_paths, void_reports, write_reports
from leakaudit.reports.report import Report
from leakaudit.results.findings import DataSummary

_KEYS = (*known.AUDITING, *known.REPORTING, "rules", "accept")


class Watch:
    """What `with leakaudit.watch() as audit` gives."""

    _report: Report | None = None

    @property
    def report(self) -> Report:
        if self._report is None:
            raise InputError("The report is made when the with block ends.")
        return self._report


def prepare_audit(options: Mapping[str, Any], reads: Sequence[str] = ()) -> Spec:
    """A YAML file's description of a table is for `scan`. A program has its own."""
    named = dict(options)
    config = Path(path) if (path := named.pop("config", None)) is not None else None
    for key in named.keys() - _KEYS:
        raise unknown_name("option", key, _KEYS)
    given = build_spec(named, config)
    spec = Spec(**{key: getattr(given, key) for key in _KEYS})
    inputs = filter(None, [config, given.data, given.valid, given.test, *reads])
    check_outputs(report_paths(spec), inputs)
    void_reports(spec)
    return spec


def _reported(
    recorder: Recorder,
    since: int,
    spec: Spec,
    source: str,
    error: str | None,
    notes: Sequence[str] = (),
) -> Report:
    from leakaudit.commands.run.judge.verdict import judged

    try:
        report = Report.of(judged(recorder, since, spec, source, error, notes))
    except Exception as fault:  # which must not break the code around a watched block
        said = f"leakaudit crashed, which is a fault in it: {described(fault, spec.show_values)}"
        report = Report("incomplete", DataSummary(source), error=error or said)
    write_reports(report, spec)
    return report


def _failure(what: str, error: BaseException, places: Places, spec: Spec) -> str:
    """The traceback, but for the exception's own text, which may quote a cell."""
    frames = (
        places.at(each.filename, each.lineno or 1)
        for each in own_traceback(error).stack
        if is_users(each.filename)
    )
    said = f": {error}" if spec.show_values or isinstance(error, SyntaxError | ImportError) else "."
    lines = [f"at {place}: {place.code}" for place in frames]
    return "\n".join([*lines, f"{what} raised {type(error).__name__}{said}"])


@contextmanager
def watch(**options: Unpack[AuditOptions]) -> Iterator[Watch]:
    """Audit what a block of code fits and scores. The result is `.report`, once the block ends.

    The keywords are the options of `leakaudit run`; a YAML file is read only if `config` names it.
    An exception passes through, and leaves a report that is incomplete.
    """
    spec, audit, folder, error = prepare_audit(options), Watch(), Path.cwd(), None
    try:
        with recording() as recorder:
            since = recorder.log.time if recorder.has_log else 0
            place = recorder.places.location(current_site())
            try:
                yield audit
            except BaseException as raised:
                error = _failure("The block", raised, recorder.places, spec)
                raise
    finally:
        with chdir(folder):
            audit._report = _reported(recorder, since, spec, place.file if place else "", error)


def _print_traceback(error: BaseException) -> None:
    report = own_traceback(error)
    report.stack[:] = dropwhile(lambda frame: not is_users(frame.filename), report.stack[:])
    print(*report.format(), sep="", end="", file=sys.stderr)


def _number(exit_code: object) -> int:
    return exit_code if isinstance(exit_code, int) else 1


def _wait_for_threads(earlier: Sequence[threading.Thread]) -> None:
    """As Python does before it exits. Only those of the user: a pool's wait for more work."""
    for thread in threading.enumerate():
        work = getattr(thread, "_target", None) or thread.run
        code = getattr(work, "__code__", None)
        if thread not in earlier and not thread.daemon and code and is_users(code.co_filename):
            thread.join()


def run_program(file: str, arguments: Sequence[str], spec: Spec) -> Report:
    """Run a script or a notebook once, with its output on standard error, and audit it."""
    notebook, error = None, None
    if not Path(file).is_file():
        raise InputError(f"Cannot read {file}: there is no such file.")
    if Path(file).suffix.lower() == ".ipynb":
        from leakaudit.commands.run.notebook import Notebook

        notebook = Notebook(file)
    elif Path(file).suffix.lower() != ".py":
        raise InputError(f"run takes a .py or .ipynb file, not {file}. For a table, use scan.")
    threads = threading.enumerate()
    with (
        recording() as recorder,
        printing_to_stderr(),
        chdir(Path.cwd()),
        as_main(file, arguments) as module,
    ):
        try:
            notebook.run(module, recorder.places) if notebook else run_script(file, module)
        except SystemExit as stop:
            if isinstance(stop.code, str):
                print(stop.code, file=sys.stderr)
            if stop.code:
                error = f"The program exited with code {_number(stop.code)}."
        except Exception as raised:
            _print_traceback(raised)
            error = _failure("The program", raised, recorder.places, spec)
        _wait_for_threads(threads)
    del module  # its tables make room for the audit's
    gc.collect()
    return _reported(recorder, 0, spec, file, error, notebook.notes if notebook else ())
