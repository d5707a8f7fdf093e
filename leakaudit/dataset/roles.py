"""Which column plays which part."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from leakaudit.config.spec import AFTER_OUTCOME, KNOWN_AHEAD, Spec
from leakaudit.dataset.column import Kind, kind_of
from leakaudit.dataset.horizon import Horizon
from leakaudit.errors import InputError, unknown_name
from leakaudit.load import Source
from leakaudit.load.values.missing import MARKERS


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
    series: tuple[str, ...]
    split: str | None
    horizon: Horizon | None
    available: dict[str, str]  # the Spec's, for each column that a key or a glob names
    order: str | None  # what orders the rows: the time, else a sole date column

    @property
    def label_end(self) -> str | None:
        return self.horizon.column if self.horizon else None

    @property
    def timing(self) -> list[str]:
        """The columns that place a row and its label in time."""
        return [*filter(None, [self.order, self.label_end]), *self.series]


def named_columns(spec: Spec) -> dict[str, str]:
    """The option that names each column. A column may be both a group and the series."""
    named: dict[str, str] = {}
    single = {
        option: getattr(spec, option)
        for option in ("target", "time", "split", "predictions", "label_end")
    }
    claims = [
        *single.items(),
        *(("series", s) for s in spec.series),
        *(("group", g) for g in spec.group),
    ]
    for option, name in claims:
        option = option.replace("_", "-")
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


def _matching(pattern: str, names: Collection[str], what: str) -> list[str]:
    matches = [pattern] if pattern in names else [n for n in names if fnmatchcase(n, pattern)]
    if not matches:
        raise unknown_name(what, pattern, names, may_list=False)
    return matches


def excluded_columns(patterns: Sequence[str], names: Sequence[str]) -> set[str]:
    return {name for each in patterns for name in _matching(each, names, "--exclude column")}


def _available(spec: Spec, kinds: Mapping[str, Kind]) -> dict[str, str]:
    """A column's own entry wins over a glob."""
    entries = sorted(spec.available.items(), key=lambda entry: entry[0] in kinds)
    return {
        name: when for key, when in entries for name in _matching(key, kinds, "available column")
    }


def _horizon(spec: Spec, kinds: Mapping[str, Kind]) -> Horizon | None:
    if spec.horizon is None and spec.label_end is None:
        return None
    if spec.horizon is not None and spec.label_end is not None:
        raise InputError("Give either --horizon or --label-end, not both.")
    if spec.time is None:
        flag = "--label-end" if spec.label_end else "--horizon"
        raise InputError(f"{flag} needs --time, the column that it is measured on.")
    if spec.horizon is not None:
        return Horizon.of(spec.horizon, kinds[spec.time]) or None
    if kinds[str(spec.label_end)] != kinds[spec.time]:
        raise InputError(
            f"--label-end '{spec.label_end}' must hold {kinds[spec.time]}s, like '{spec.time}'."
        )
    return Horizon("column", column=spec.label_end)


def resolve_roles(spec: Spec, source: Source) -> Roles:
    kinds = {field.name: kind_of(field.type) for field in source.schema}
    named = named_columns(spec)
    written_at = [
        name for name in spec.available.values() if name not in (AFTER_OUTCOME, KNOWN_AHEAD)
    ]
    for name, option in (dict.fromkeys(written_at, "") | named).items():
        if name not in kinds:
            what = f"--{option} column" if option else "available column"
            raise _unknown_column(what, name, kinds)
    if spec.cv == "group" and not spec.group:
        raise InputError("--cv group needs --group, the column to split by.")

    excluded = excluded_columns(spec.exclude, [*kinds, *source.unreadable])
    taken = {*named, *source.saved_indexes, *excluded}
    dates = [
        name
        for name, kind in kinds.items()
        if kind == "date" and name not in (spec.target, spec.label_end)
    ]
    return Roles(
        kinds=kinds,
        features=tuple(name for name in kinds if name not in taken),
        unreadable=tuple(name for name in source.unreadable if name not in taken),
        excluded=frozenset(excluded),
        target=spec.target,
        groups=tuple(dict.fromkeys(spec.group)),
        time=spec.time,
        series=tuple(dict.fromkeys(spec.series)),
        split=spec.split,
        horizon=_horizon(spec, kinds),
        available=_available(spec, kinds),
        order=spec.time or (dates[0] if len(dates) == 1 else None),
    )
