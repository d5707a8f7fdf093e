"""Windows of every plausible width and statistic, tried at once on a few rows.

Offsets are listed in the order in which a growing window takes them in, so a running sum or
maximum gives every width. One matrix product then compares all of them with all the columns.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from leakaudit.checks.future_window.measures import (
    AMOUNTS,
    FLAGS,
    LAST_VALUE,
    PICKED,
    Measure,
    Reading,
    Statistics,
    completed,
)
from leakaudit.checks.future_window.proof import Compute, Recipe, Shape
from leakaudit.checks.future_window.signals import Signal
from leakaudit.checks.future_window.timeline import Timeline, spread_over
from leakaudit.wording import counted

_ROUND_WIDTHS = (60, 63, 70, 72, 75, 80, 84, 90, 96, 100, 120, 126, 150, 168, 180, 200, 252, 365)
WIDTHS = np.unique([*range(1, 53), *_ROUND_WIDTHS, *np.add(_ROUND_WIDTHS, 1)])
_WIDEST_MEDIAN, _WIDEST_FLAG = 101, 31
_GROUP, _FLAG_PROBES = 8, 128
_MOST_FLAG_LEVELS = 3
_FLAG_AGREEMENT = 0.7
_SLACK = 0.15  # of the column's typical change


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


def _statistics(values: np.ndarray, widths: np.ndarray) -> Statistics:
    """Of the first `widths` values of each row, gaps aside."""

    def running(ufunc: np.ufunc, of: np.ndarray) -> np.ndarray:
        if len(widths) == 1:
            return ufunc.reduce(of, axis=1, keepdims=True)
        return ufunc.accumulate(of, axis=1)[:, widths - 1]

    def variance() -> np.ndarray:
        near = np.where(known, values - np.fmax.reduce(values, axis=1, keepdims=True), 0)
        squares = running(np.add, near**2) - running(np.add, near) ** 2 / get("count")
        return squares / (get("count") - 1)

    def median() -> np.ndarray:
        medians, counts = np.full((len(values), len(widths)), np.nan), get("count")
        narrow = np.flatnonzero((widths <= _WIDEST_MEDIAN) | (len(widths) == 1))
        rows, low, high = np.arange(len(values)), (counts - 1) // 2, counts // 2
        for index in narrow:
            ordered = np.sort(values[:, : widths[index]], axis=1)
            medians[:, index] = ordered[rows, low[:, index]] + ordered[rows, high[:, index]]
        return medians / 2

    known = ~np.isnan(values)
    basic = {
        "count": lambda: running(np.add, known.astype(int)),
        "sum": lambda: running(np.add, np.where(known, values, 0)),
        "minimum": lambda: running(np.fmin, values),
        "maximum": lambda: running(np.fmax, values),
        "last value": lambda: values[:, widths - 1],
        "variance": variance,
        "median": median,
    }
    get = completed(lambda name: basic[name]())
    return get


def _computed(
    line: Timeline, measure: Reading, offsets: np.ndarray, values: np.ndarray, at: np.ndarray
) -> np.ndarray:
    statistics = _statistics(line.around(values, at, offsets), np.array([len(offsets)]))
    return measure(values[at, None], statistics)[:, 0]


def _one_row(
    compute: Callable[..., np.ndarray],
    offsets: np.ndarray,
    place: int,
    values: np.ndarray,
    at: np.ndarray,
) -> np.ndarray:
    """From one row of the window or, where that is a gap, from all of them."""
    one = compute(offsets[[place]], values, at)
    return np.where(np.isnan(one), compute(offsets, values, at), one)


def own_value(values: np.ndarray, at: np.ndarray) -> np.ndarray:
    return values[at]


def window_recipe(source: Signal, measure: Measure, offsets: np.ndarray) -> Recipe:
    single = measure.statistic == "last value" or len(offsets) == 1
    offsets = offsets[-1:] if single else np.sort(offsets)
    first, last = int(offsets[0]), int(offsets[-1])
    used = np.union1d(offsets, [0]) if measure.uses_own_row else offsets
    shape, statistic = _described(first, last, measure.statistic)
    if shape == "forward" and (
        last == 1 or (source.differenced and measure.statistic in ("mean", "sum"))
    ):
        shape = "shift"  # the mean of an opening and a closing value, or the change between them
    compute = partial(_computed, source.line, measure)
    past = offsets[offsets <= min(0, last - 1)]
    rivals: list[Compute] = [own_value, *([partial(compute, past)] if len(past) else [])]
    if measure.uses_own_row:
        rivals.append(partial(_computed, source.line, measure.held_still, offsets))
    picks = measure.statistic in (*PICKED, "range") and not single
    if picks:  # of a column that only rises, any of these is a plain lead or lag
        places = (0, len(offsets) // 2, -1)
        rivals += [partial(_one_row, compute, offsets, place) for place in places]
    linear = measure.statistic in ("mean", "sum") and not measure.uses_own_row
    return Recipe(
        source,
        measure.text(source.phrase, statistic),
        shape,
        partial(compute, offsets),
        tuple(rivals),
        offsets=tuple(used.tolist()),
        weights=(1 / len(used) ** (measure.statistic == "mean"),) * len(used) if linear else (),
        uses_own_row=measure.uses_own_row,
        picks=picks,
    )


def lead_recipe(source: Signal, distance: int) -> Recipe:
    return window_recipe(source, LAST_VALUE, np.array([distance]))


def _described(first: int, last: int, statistic: str) -> tuple[Shape, str]:
    sized = f"{last - first + 1}-row {statistic}"
    if first == last:
        return "shift", f"{abs(last)}-row {'lead' if last > 0 else 'lag'}"
    if last > 0 and abs(first + last) <= 1 and first < 0:
        return "centered", f"centered {sized}"
    if first in (0, 1):
        return "forward", f"forward {sized}"
    if last == 0:
        return "shift", f"trailing {sized}"
    return "shift", f"{sized} (ending {counted(abs(last), 'row')} {'on' if last > 0 else 'back'})"


def _probes(source: Signal, columns: Sequence[Signal], flags: bool) -> np.ndarray:
    """Groups of slots, mid-series and without gaps. Short runs survive the loss of other rows."""
    line = source.line
    gaps = sum(np.isnan(signal.values).astype(int) for signal in (source, *columns))
    room = np.minimum(line.slots - line.first, line.last - line.slots)
    flaws = 2 * gaps + (room < 2 * room.max() // 3)
    count = _FLAG_PROBES if flags else 4 * _GROUP
    good = np.flatnonzero(
        flaws <= np.partition(flaws, min(count, len(line) - 1))[: count + 1].max()
    )
    if flags or len(good) < count:
        return spread_over(good, count)[None]
    starts = (len(good) - _GROUP) * np.array([1, 3]) // 4
    scattered = spread_over(good, 2 * _GROUP).reshape(2, _GROUP)
    return np.vstack([scattered, good[starts[:, None] + np.arange(_GROUP)]])


def _unit(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Groups by rows by columns, centred and of length 1 in each group; and the lengths."""
    centred = values - values.mean(axis=1, keepdims=True)
    lengths = np.sqrt(np.einsum("grc,grc->gc", centred, centred))
    lengths[~(lengths > 1e-9 * np.abs(values[:, 0]))] = np.nan
    return centred / lengths[:, None], lengths


def likely_windows(
    source: Signal, columns: Sequence[Signal], families: Sequence[Family], hints: Sequence[int] = ()
) -> Iterator[tuple[Signal, Recipe]]:
    """The windows over the source that each column follows closely on the probe rows."""
    longest = int((source.line.last - source.line.first).max()) + 1
    hinted = [width for k in hints for width in (k, k + 1, 2 * k + 1, 2 * k + 2)]
    widths = np.union1d(WIDTHS, hinted).astype(int)
    for flags, measures in ((False, AMOUNTS), (True, FLAGS)):
        group = [column for column in columns if (column.levels <= _MOST_FLAG_LEVELS) == flags]
        usable = widths[widths <= min(longest, _WIDEST_FLAG if flags else longest)]
        if not group or len(usable) < 2:
            continue
        probes = _probes(source, group, flags)
        at, bank = probes.ravel(), []
        for family in families:
            around = source.line.around(source.values, at, family.offsets(usable[-1]))
            statistics = _statistics(around, usable)
            bank += [measure(source.values[at, None], statistics) for measure in measures]
        made = np.hstack(bank).reshape(*probes.shape, -1)
        for column, index in _closest(made, probes, group, flags):
            place = np.unravel_index(index, (len(families), len(measures), len(usable)))
            offsets = families[place[0]].offsets(usable[place[2]])
            yield column, window_recipe(source, measures[place[1]], offsets)


def _closest(
    made: np.ndarray, probes: np.ndarray, columns: Sequence[Signal], flags: bool
) -> Iterator[tuple[Signal, int]]:
    """For each column the best candidates: over all groups, and in the group that fits best."""
    actual, lengths = _unit(np.stack([column.values[probes] for column in columns], axis=-1))
    fits = actual.transpose(0, 2, 1) @ _unit(made)[0]
    unexplained = np.fmin(1 - fits**2, 1).clip(1e-12)
    for index, column in enumerate(columns):
        left = unexplained[:, index]
        misses = np.sqrt(left.min(axis=1) / probes.shape[1]) * lengths[:, index]
        if flags:
            close = left.min() < 1 - _FLAG_AGREEMENT**2
        else:
            close = (misses <= column.tolerance + _SLACK * column.typical_change).any()
        if close:
            overall = np.log(left).sum(axis=0)
            best = np.argpartition(overall, 3)[:3]
            best = best[overall[best] <= overall.min() + 2 * len(left)]
            for candidate in sorted({*best.tolist(), int(left.min(axis=0).argmin())}):
                yield column, candidate
