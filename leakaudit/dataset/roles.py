"""Which column plays which part."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from leakaudit.config.spec import AFTER_OUTCOME, Spec
from leakaudit.dataset.column import DAY, Kind, kind_of
from leakaudit.errors import InputError, unknown_name
from leakaudit.load import Source
from leakaudit.load.values.missing import MARKERS

_SECONDS = {
    "s sec second": 1,
    "min minute": 60,
    "h hr hour": 3600,
    "d day": DAY,
    "w wk week": 7 * DAY,
    "mo month": 31 * DAY,  # the longest, so that no label window is cut short
    "y yr year": 366 * DAY,
}
_UNITS = {name: seconds for names, seconds in _SECONDS.items() for name in names.split()}


@dataclass(frozen=True)
class Roles:
    """Column names that are known to exist, by role."""

    kinds: dict[str, Kind]
    features: tuple[str, ...]
    unreadable: tuple[str, ...]  # would be features
    excluded: frozenset[str]
    target: str | None
    groups: tuple[str, ...]
    time: str | None
    series: str | None
    split: str | None
    horizon: float | None  # in the units of the time column's `values`
    order: str | None  # what orders the rows: the time, else a sole date column


def named_columns(spec: Spec) -> dict[str, str]:
    """The option that names each column. A column may be both a group and the series."""
    named: dict[str, str] = {}
    single = {
        option: getattr(spec, option) for option in ("target", "time", "split", "predictions")
    }
    claims = [*single.items(), ("series", spec.series), *(("group", g) for g in spec.group)]
    for option, name in claims:
        if name in named and not {named[name], option} <= {"group", "series"}:
            raise InputError(f"Column '{name}' is named as both --{named[name]} and --{option}.")
        if name is not None:
            named[name] = option
    return named


def _unknown_column(what: str, name: str, kinds: Mapping[str, Kind]) -> InputError:
    """Names are listed only where a word heads numbers. Else they may be a first row of cells."""
    words = (column for column, kind in kinds.items() if kind != "text" and column not in MARKERS)
    may_list = any(word[0].isalpha() and not word.startswith("Unnamed: ") for word in words)
    return unknown_name(what, name, kinds, may_list)


def excluded_columns(patterns: Sequence[str], names: Sequence[str]) -> set[str]:
    excluded: set[str] = set()
    for pattern in patterns:
        matches = [pattern] if pattern in names else [n for n in names if fnmatchcase(n, pattern)]
        if not matches:
            raise unknown_name("--exclude column", pattern, names, may_list=False)
        excluded.update(matches)
    return excluded


def _horizon(given: str | float | None, time_kind: Kind | None) -> float | None:
    if given is None:
        return None
    if time_kind is None:
        raise InputError("--horizon needs --time, the column that it is measured on.")
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+)\s*([a-z]*)", str(given).strip().lower())
    if time_kind == "number":
        if not match or match[2]:
            raise InputError(f"The time column holds numbers, so --horizon '{given}' must be one.")
        return float(match[1])
    unit = match and (_UNITS.get(match[2]) or _UNITS.get(match[2].removesuffix("s")))
    if not match or not unit or match[2] == "ms":
        raise InputError(
            f"The time column holds dates, so --horizon '{given}' needs a unit, as in 20d. "
            "The units are s, min, h, d, w, mo and y."
        )
    return float(match[1]) * unit


def resolve_roles(spec: Spec, source: Source) -> Roles:
    kinds = {field.name: kind_of(field.type) for field in source.schema}
    named = named_columns(spec)
    written_at = [name for name in spec.available.values() if name != AFTER_OUTCOME]
    for name, option in (dict.fromkeys([*spec.available, *written_at], "") | named).items():
        if name not in kinds:
            what = f"--{option} column" if option else "available column"
            raise _unknown_column(what, name, kinds)
    if spec.cv == "group" and not spec.group:
        raise InputError("--cv group needs --group, the column to split by.")

    excluded = excluded_columns(spec.exclude, [*kinds, *source.unreadable])
    taken = {*named, *source.saved_indexes, *excluded}
    dates = [name for name, kind in kinds.items() if kind == "date" and name != spec.target]
    return Roles(
        kinds=kinds,
        features=tuple(name for name in kinds if name not in taken),
        unreadable=tuple(name for name in source.unreadable if name not in taken),
        excluded=frozenset(excluded),
        target=spec.target,
        groups=tuple(dict.fromkeys(spec.group)),
        time=spec.time,
        series=spec.series,
        split=spec.split,
        horizon=_horizon(spec.horizon, kinds[spec.time] if spec.time else None),
        order=spec.time or (dates[0] if len(dates) == 1 else None),
    )
