"""The likely role of each column, from its name and a sample of its values."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from leakaudit.commands.init import hints
from leakaudit.dataset import ColumnProfile, Dataset
from leakaudit.dataset.label import read_label
from leakaudit.dataset.sides import given_split, read_sides
from leakaudit.errors import InputError
from leakaudit.stats.grouping import joint_codes
from leakaudit.stats.monotone import is_mostly_sorted

_WRITTEN_DATE = re.compile(r"\d{1,2}[./-]\d{1,2}[./-]\d{2,4}\b.*")
_FEWEST_GROUPS = 5
_FEWEST_UNNAMED_GROUPS = 20
_FEWEST_PERIODS = 10
_LONG_SERIES = 30  # periods; people seen this often are followed through time
_PANEL_FILL = 0.5  # of all pairs of a series and a time
_MOST_SERIES_KEYS, _MOST_COMBINED = 3, 8
_MOSTLY = 0.99


@dataclass(frozen=True)
class Guesses:
    """Candidates, best first."""

    targets: list[str]
    target_is_named: bool  # rather than merely the last column that could be one
    splits: list[str]
    times: list[str]
    unread_times: list[str]  # dates that may be day-first or month-first
    series: list[tuple[str, ...]]
    groups: list[str]
    possible_groups: list[str]
    ids: list[str]


def guess_roles(data: Dataset) -> Guesses:
    """Columns that the Spec already names keep their roles."""
    roles, sample = data.roles, data.sample
    free = dict.fromkeys(data.features)

    def claimed(names: list[str]) -> list[str]:
        """Only the best candidate is spent; the others may still play another part."""
        if names:
            free.pop(names[0], None)
        return names

    def declared(*names: str | None) -> list[str]:
        return [name for name in names if name is not None]

    splits = claimed(declared(roles.split) or [n for n in free if _is_split(sample[n])])
    named_targets = [n for n in hints.ranked(free, hints.TARGETS) if _is_label(sample[n])]
    targets = claimed(declared(roles.target) or named_targets)
    times = claimed(declared(roles.time) or _times(data, free))
    ids = [name for name in free if _is_id(data, name)]
    keys = [name for name in free if name not in ids and _is_key(sample[name])]
    series = [roles.series] if roles.series else _series(data, keys, times[0]) if times else []
    for name in series[0] if series else ():
        claimed([name])
    named_groups, other_groups = _groups(data, [name for name in keys if name in free])
    groups = list(roles.groups) or ([] if series else named_groups[:1])
    rest = [name for name in free if name not in (*ids, *groups)]
    return Guesses(
        targets=targets or _last_labels(data, rest),
        target_is_named=bool(targets),
        splits=splits,
        times=times,
        unread_times=[name for name in free if _is_written_date(sample[name])],
        series=series,
        groups=groups,
        possible_groups=[name for name in named_groups + other_groups if name not in groups],
        ids=ids,
    )


def _is_split(column: ColumnProfile) -> bool:
    if not hints.is_only(column.name, hints.SPLITS) or hints.words(column.name) == ["test"]:
        return False  # a bare `test` is as likely to be a test's result
    try:
        sides = read_sides(column, np.arange(len(column.array)))
        counts = dict(zip(*np.unique(sides, return_counts=True), strict=True))
        return bool(given_split(counts, column.name, False).pairs)
    except InputError:
        return False


def _is_label(column: ColumnProfile) -> bool:
    try:
        read_label(column, None)
    except InputError:
        return False
    return column.kind != "date"


def _last_labels(data: Dataset, names: list[str]) -> list[str]:
    """Tables tend to end with their label."""
    return [name for name in names[:-4:-1] if _is_label(data.sample[name])]


def _times(data: Dataset, names: Iterable[str]) -> list[str]:
    dates = [name for name in names if data.roles.kinds[name] == "date"]
    dates = [name for name in dates if not hints.ranked([name], hints.BIRTHS)]
    counters = [
        name
        for name in hints.ranked(names, hints.TIMES)
        if data.roles.kinds[name] == "number"
        and len(hints.words(name)) == 1
        and _counts_time(data, name)
    ]
    usable = [name for name in dates + counters if data.sample[name].distinct > 1]
    # The prediction is made at the earliest of a row's dates, which is never missing.
    return sorted(usable, key=lambda name: (name not in dates, *_lateness(data.sample[name])))


def _lateness(column: ColumnProfile) -> tuple[bool, float]:
    return column.present.mean() < _MOSTLY, float(np.nanmean(column.values))


def _counts_time(data: Dataset, name: str) -> bool:
    """A number named like a time may be a duration or a season, unless it orders the rows."""
    values = data.ordered_sample[name].values
    rises = np.nansum(np.sign(np.diff(values))) > 0
    return rises and is_mostly_sorted(values) and data.sample[name].distinct >= _FEWEST_PERIODS


def _is_written_date(column: ColumnProfile) -> bool:
    if column.kind != "text" or not column.distinct:
        return False
    return all(_WRITTEN_DATE.fullmatch(text) for text in column.texts[:20].to_pylist())


def _is_id(data: Dataset, name: str) -> bool:
    column = data.sample[name]
    # A few repeats are copied rows; in a sample, they may be all that shows of a group.
    least = 1 if data.sampled else _MOSTLY
    if not column.is_discrete or column.distinct < least * len(data.sample):
        return False
    is_named = bool(set(hints.words(name)[-1:]) & set(hints.IDS))
    return is_named or column.is_id


def _is_key(column: ColumnProfile) -> bool:
    return column.is_discrete and 1 < column.distinct < column.present.sum()


def _series(data: Dataset, keys: list[str], time: str) -> list[tuple[str, ...]]:
    """Keys that have one row at most of the times, as in a panel. Else a few that do together."""
    frame, periods = data.ordered_sample, data.ordered_sample[time].distinct

    def is_panel(names: tuple[str, ...]) -> bool:
        codes = frame.joint_codes(names)
        pairs = joint_codes(codes, frame[time].codes).max() + 1
        is_full = pairs >= max(_MOSTLY * len(frame), _PANEL_FILL * len(np.unique(codes)) * periods)
        fewest = _LONG_SERIES if hints.ranked(names, hints.ENTITIES) else _FEWEST_PERIODS
        return is_full and len(frame) > periods and data.sample[time].distinct >= fewest

    ranked = [*dict.fromkeys(hints.ranked(keys, hints.SERIES) + keys)]
    # A key of a series recurs at every time, which spares a wide table most combinations.
    recurring = [n for n in ranked if frame[n].distinct * periods <= len(frame) / _PANEL_FILL]
    for count in range(1, _MOST_SERIES_KEYS + 1):
        tried = combinations(ranked if count == 1 else recurring[:_MOST_COMBINED], count)
        if found := [*filter(is_panel, tried)]:
            return found
    return []


def _groups(data: Dataset, keys: list[str]) -> tuple[list[str], list[str]]:
    """The keys that are named as entities, and others that might be."""
    many = [name for name in keys if data.sample[name].distinct >= _FEWEST_UNNAMED_GROUPS]
    enough = [name for name in keys if data.sample[name].distinct >= _FEWEST_GROUPS]
    named = [name for name in enough if hints.is_only(name, hints.ENTITIES)]
    named.sort(key=lambda name: -data.sample[name].distinct)
    named += [name for name in many if hints.words(name)[-1:] == ["id"] and name not in named]
    return named, [name for name in many if data.roles.kinds[name] == "text" and name not in named]
