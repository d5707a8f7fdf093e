"""The draft as commented YAML. It holds column names, never cell values."""

import math
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import yaml
from msgspec import structs

from leakaudit.commands.init.guesses import Guesses, guess_roles
from leakaudit.commands.job import Job
from leakaudit.config.options import SHARED
from leakaudit.config.spec import Spec
from leakaudit.dataset.roles import resolve_roles
from leakaudit.dataset.runners import Progress, no_progress
from leakaudit.errors import InputError
from leakaudit.load.spelling import as_in_header
from leakaudit.reports.files import write_text

_MOST_ALTERNATIVES = 3
_WEAK = "  # only because it comes last"
_PREAMBLE = """\
# Drafted by `leakaudit init`. The roles are guesses: check each one, then run `leakaudit scan`.
# Every option of `leakaudit scan` can be a key here, and a flag overrides it."""
_AVAILABLE_EXAMPLE = """\
# Columns whose future is planned may be read ahead. The calendar always may.
# available:
#   promotion: known-ahead"""
_ACCEPT_EXAMPLE = """\
# Findings that are intended stay visible, but do not fail the audit.
# accept:
#   - rule: target-proxy
#     columns: [biomarker]
#     reason: Measured at admission, before the prediction is made."""


def write_draft(job: Job, path: Path, progress: Progress = no_progress) -> list[str]:
    """Write the file, unless one is there. Returns those of its lines that take effect."""
    if os.path.lexists(path):
        raise InputError(f"{path} already exists. Remove it, or name another file with --config.")
    # These need roles that are yet to be guessed.
    aside = (*job.spec.exclude, *filter(None, [job.spec.label_end]))
    unplanned = structs.replace(job.spec, horizon=None, label_end=None, cv=None, exclude=aside)
    with replace(job, spec=unplanned).dataset(progress) as data:
        guesses = guess_roles(data)
    time, groups = next(iter(guesses.times), None), tuple(guesses.groups)
    label_end = as_in_header(job.spec, data.source.schema.names).label_end
    planned = {"horizon": job.spec.horizon, "label_end": label_end, "cv": job.spec.cv}
    spec = structs.replace(data.spec, exclude=data.spec.exclude[: len(job.spec.exclude)], **planned)
    resolve_roles(structs.replace(spec, time=time, group=groups), data.source)
    text = _draft(guesses, spec, path)
    write_text(str(path), text)
    return [line for line in text.splitlines() if line and not line.startswith("#")]


def _draft(guesses: Guesses, spec: Spec, path: Path) -> str:
    files = {key: getattr(spec, key) for key in ("data", "valid", "test")}
    located = [_line(key, _relative(name, path)) for key, name in files.items() if name]
    as_given = {key: getattr(spec, key) for key in ("task", "cv", "date_order", "decimal")}
    is_weak = guesses.targets and not guesses.target_is_named
    blocks = [
        _PREAMBLE,
        "\n".join(located + [_line(key, value) for key, value in as_given.items() if value]),
        _role("target", guesses.targets) + (_WEAK if is_weak else ""),
        _list_role("group", guesses.groups, guesses.possible_groups),
        _time(guesses),
        _series(guesses),
        _horizon(spec, guesses),
        _role("split", guesses.splits, "Without one, a shuffle is assumed."),
        _list_role(
            "exclude",
            [*spec.exclude, *guesses.ids],
            [],
            "List ids only if the model never sees them.",
        ),
        _AVAILABLE_EXAMPLE if guesses.times else "",
        _ACCEPT_EXAMPLE,
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _relative(name: str, path: Path) -> str:
    try:
        return name if name == "-" else Path(os.path.relpath(name, path.parent)).as_posix()
    except ValueError:  # on another of Windows' drives
        return Path(name).absolute().as_posix()


def _scalar(value: object) -> str:
    """One line that reads back as the same text."""
    style = None if str(value).isprintable() else '"'
    dumped = yaml.safe_dump(
        [str(value)],
        default_flow_style=True,
        default_style=style,
        allow_unicode=True,
        width=math.inf,
    )
    return dumped.strip()[1:-1]


def _line(key: str, value: object) -> str:
    if isinstance(value, list):
        return f"{key}: [{', '.join(map(_scalar, value))}]"
    return f"{key}: {_scalar(value)}"


def _block(key: str, line: str, others: Sequence[str], remark: str) -> str:
    lines = [f"# {SHARED[key].meaning} {remark}".rstrip()]
    if others:
        lines.append(f"# Other candidates: {', '.join(map(_scalar, others[:_MOST_ALTERNATIVES]))}")
    return "\n".join([*lines, line])


def _role(key: str, candidates: Sequence[str], remark: str = "") -> str:
    line = _line(key, candidates[0]) if candidates else f"# {key}: COLUMN"
    return _block(key, line, candidates[1:], remark)


def _list_role(key: str, chosen: list[str], others: Sequence[str], remark: str = "") -> str:
    return _block(key, _line(key, chosen) if chosen else f"# {key}: [COLUMN]", others, remark)


def _series(guesses: Guesses) -> str:
    if guesses.series and len(guesses.series[0]) > 1:
        return _list_role("series", [*guesses.series[0]], [])
    return _role("series", [key for key, *_ in guesses.series])


def _time(guesses: Guesses) -> str:
    if guesses.times or not guesses.unread_times:
        return _role("time", guesses.times)
    lines = f"# {_line('time', guesses.unread_times[0])}\n# date_order: day-first"
    return _block("time", lines, [], "Say whether its dates are day-first or month-first.")


def _horizon(spec: Spec, guesses: Guesses) -> str:
    if not guesses.times:
        return ""
    if spec.label_end:
        return _role("label_end", [spec.label_end])
    line = _line("horizon", spec.horizon) if spec.horizon else "# horizon: 7d"
    return _block("horizon", line, [], "No table shows it.")
