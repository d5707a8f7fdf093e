"""Windows of every plausible width and statistic, tried at once on a few rows.

Offsets are listed in the order in which a growing window takes them in, so a running sum or
maximum gives every width. One matrix product then compares all of them with all the columns.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from leakaudit.checks.future_window.measures import AMOUNTS, FLAGS
from leakaudit.checks.future_window.proof import Recipe
from leakaudit.checks.future_window.signals import Signal
from leakaudit.checks.future_window.windows import WIDTHS, growing_statistics, window_recipe
from leakaudit.stats.sampling import thinned

_WIDEST_FLAG = 31
_GROUP, _FLAG_PROBES = 8, 128
_MOST_FLAG_LEVELS = 3
_FLAG_AGREEMENT = 0.7
_SLACK = 0.1  # of the column's typical change
_ALL_BUT_NONE = 1e-3


@dataclass(frozen=True)
class Family:
    """Windows that grow from `start`: forwards, backwards or, with no direction, to both sides."""

    start: int
    direction: int

    def offsets(self, width: int) -> np.ndarray:
        steps = np.arange(width)
        return self.start + (self.direction * steps if self.direction else _alternating(steps))


def _alternating(steps: np.ndarray) -> np.ndarray:
    """0, -1, 1, -2, 2, ...: an even width has the extra row behind, as in pandas."""
    return np.where(steps % 2, -(steps + 1) // 2, steps // 2)


LOOKING_AHEAD = (Family(0, 0), Family(0, 1), Family(1, 1))


def _probes(source: Signal, columns: Sequence[Signal], flags: bool) -> np.ndarray:
    """Groups of slots, mid-series and complete. Short runs survive the loss of other rows."""
    line = source.line
    missing = sum(np.isnan(signal.values).astype(int) for signal in (source, *columns))
    room = np.minimum(line.slots - line.first, line.last - line.slots)
    flaws = 2 * missing + (room < 2 * room.max() // 3)
    count = _FLAG_PROBES if flags else 4 * _GROUP
    good = np.flatnonzero(
        flaws <= np.partition(flaws, min(count, len(line) - 1))[: count + 1].max()
    )
    if flags or len(good) < count:
        return thinned(good, count)[None]
    starts = (len(good) - _GROUP) * np.array([1, 3]) // 4
    scattered = thinned(good, 2 * _GROUP).reshape(2, _GROUP)
    return np.vstack([scattered, good[starts[:, None] + np.arange(_GROUP)]])


def _unit(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Groups by rows by columns, centred and of length 1 in each group; and the lengths."""
    centred = values - values.mean(axis=1, keepdims=True)
    lengths = np.sqrt(np.einsum("grc,grc->gc", centred, centred))
    lengths[~(lengths > 1e-9 * np.abs(values[:, 0]))] = np.nan
    centred *= 1 / lengths[:, None]
    return centred, lengths


def likely_windows(
    source: Signal, columns: Sequence[Signal], families: Sequence[Family]
) -> Iterator[tuple[Signal, Recipe]]:
    """The windows over the source that each column follows closely on the probe rows."""
    longest = int((source.line.last - source.line.first).max()) + 1
    for flags, measures in ((False, AMOUNTS), (True, FLAGS)):
        group = [column for column in columns if (column.levels <= _MOST_FLAG_LEVELS) == flags]
        if not group:
            continue
        usable = WIDTHS[min(longest, _WIDEST_FLAG if flags else longest) >= WIDTHS]
        probes = _probes(source, group, flags)
        at, bank = probes.ravel(), []
        for family in families:
            around = source.line.around(source.values, at, family.offsets(usable[-1]))
            statistics = growing_statistics(around, usable)
            bank += [measure(source.values[at, None], statistics) for measure in measures]
        made = np.hstack(bank).reshape(*probes.shape, -1)
        for column, index in _closest(made, probes, group, flags):
            sizes = (len(families), len(measures), len(usable))
            kind, which, width = map(int, np.unravel_index(index, sizes))
            offsets = families[kind].offsets(usable[width])
            yield column, window_recipe(source, measures[which], offsets)


def _unexplained(fits: np.ndarray) -> np.ndarray:
    return np.fmin(1 - fits**2, 1).clip(1e-12)


def _closest(
    made: np.ndarray, probes: np.ndarray, columns: Sequence[Signal], flags: bool
) -> Iterator[tuple[Signal, int]]:
    """For each column the best candidates: over all groups, and in the group that fits best."""
    actual, lengths = _unit(np.stack([column.values[probes] for column in columns], axis=-1))
    fits = actual.transpose(0, 2, 1) @ _unit(made)[0]
    best_fits = np.fmax(np.fmax.reduce(fits, axis=2), -np.fmin.reduce(fits, axis=2))
    for index, column in enumerate(columns):
        least, slack = _unexplained(best_fits[:, index]), _SLACK * column.typical_change
        misses = np.sqrt(least / probes.shape[1]) * lengths[:, index]
        if flags:
            close = least.min() < 1 - _FLAG_AGREEMENT**2
        else:
            varied = np.count_nonzero(np.diff(np.sort(column.values[probes])), axis=1) > _GROUP / 2
            fitting = misses <= min(column.tolerance, column.typical_change / 2) + slack
            close = (fitting & varied).any() or np.median(least) < _ALL_BUT_NONE
        if close:
            left = _unexplained(fits[:, index])
            overall = np.log(left).sum(axis=0)
            best = np.argpartition(overall, 3)[:3]
            best = best[overall[best] <= overall.min() + 2 * len(left)]
            for candidate in sorted({*best.tolist(), int(left.min(axis=0).argmin())}):
                yield column, candidate
