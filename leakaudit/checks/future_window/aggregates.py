"""Statistics of a whole calendar period, of a whole series, or of the rest of a series."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import compress

import numpy as np

from leakaudit.checks.future_window.measures import (
    ALONE,
    AMOUNTS,
    LAST_VALUE,
    PICKED,
    Measure,
    Reducer,
    Statistics,
    completed,
)
from leakaudit.checks.future_window.proof import Compute, Recipe, own_value
from leakaudit.checks.future_window.signals import Signal
from leakaudit.checks.future_window.timeline import Timeline
from leakaudit.dataset.periods import calendar_periods
from leakaudit.stats.association import standardised
from leakaudit.stats.grouping import dense_codes
from leakaudit.stats.sampling import thinned

_PROBES = 200
_SLACK = 0.25  # of the column's typical change
_BEST, _AGAINST = 2, 0.02
_FEWEST_STILL = 0.03
OFTEN_EQUAL = 0.4
_SHORT_LAGS = np.arange(1, 6)
_STEP = "whole-period"


class Blocks:
    """Unbroken stretches of a timeline: each begins where `labels` or the series changes."""

    def __init__(self, line: Timeline, name: str, labels: np.ndarray) -> None:
        self.line, self.name = line, name
        opens = (np.diff(labels, prepend=np.nan) != 0) | (line.slots == line.first)
        self.starts, self.codes = np.flatnonzero(opens), np.cumsum(opens) - 1
        self.until = (np.append(self.starts[1:], len(line)) - 1)[self.codes]

    def statistics(self, values: np.ndarray, at: np.ndarray) -> Statistics:
        """Of the block that each slot of `at` is in, missing values aside."""
        known, starts = ~np.isnan(values), self.starts
        counts = np.add.reduceat(known.astype(int), starts)
        sums = np.where(counts, np.add.reduceat(np.where(known, values, 0), starts), np.nan)

        def median() -> np.ndarray:
            order = np.argsort(values)
            small = self.codes[order].astype(np.min_scalar_type(len(starts)))  # sorts faster
            ordered = values[order[np.argsort(small, kind="stable")]]
            return (ordered[starts + (counts - 1).clip(0) // 2] + ordered[starts + counts // 2]) / 2

        def variance() -> np.ndarray:
            apart = np.where(known, values - (sums / counts)[self.codes], 0)
            return np.add.reduceat(apart**2, starts) / (counts - 1)

        def last() -> np.ndarray:
            latest = np.maximum.reduceat(np.where(known, self.line.slots, -1), starts)
            return np.where(counts, values[latest], np.nan)

        basic = {
            "count": lambda: counts,
            "sum": lambda: sums,
            "minimum": lambda: np.fmin.reduceat(values, starts),
            "maximum": lambda: np.fmax.reduceat(values, starts),
            "last value": last,
            "variance": variance,
            "median": median,
        }
        return completed(lambda name: basic[name]()[self.codes[at]])

    def computed(
        self, measure: Reducer, seen: np.ndarray | bool, values: np.ndarray, at: np.ndarray
    ) -> np.ndarray:
        return measure(values[at], self.statistics(np.where(seen, values, np.nan), at))


def calendar_blocks(line: Timeline, whole_series: bool) -> list[Blocks]:
    """The periods that hold several times each, and the whole series if asked for."""
    periods = list(calendar_periods(line.time)) if line.has_calendar else []
    blocks = [Blocks(line, f"whole-{name}", numbers) for name, numbers in periods]
    if whole_series:
        blocks.append(Blocks(line, "whole-series", line.series))
    useful = [b for b in blocks if (line.time[b.until] > line.time).mean() > 0.25]
    return list({b.starts.tobytes(): b for b in useful if len(b.starts) > 1}.values())


def _recipe(source: Signal, blocks: Blocks, measure: Measure, training: np.ndarray) -> Recipe:
    line = source.line
    compute = partial(blocks.computed, measure)
    opening = line.time == line.time[blocks.starts[blocks.codes]]
    rivals: list[Compute] = [own_value, partial(compute, opening)]
    if measure.uses_own_row:
        rivals.append(partial(blocks.computed, measure.held_still, True))
    if blocks.name == "whole-series" and not training.all():
        rivals.append(partial(compute, training))  # what is fitted on the training rows is honest
    text = measure.text(source.phrase, f"{blocks.name} {measure.statistic}")
    fills = measure is LAST_VALUE and blocks.name == _STEP
    return Recipe(
        source,
        f"back-filled from {source.phrase}" if fills else text,
        "period",
        partial(compute, True),
        tuple(rivals),
        until=blocks.until,
        uses_own_row=measure.uses_own_row,
        picks=measure.statistic in (*PICKED, "range", "last value"),
        fills=fills,
        statistic="" if measure.uses_own_row else measure.statistic,
    )


def _in_step(source: Signal, columns: Sequence[Signal], blocks: Blocks) -> list[Signal]:
    """Within its block a statistic is constant, so the column rests or moves with the source."""
    inside = (np.diff(blocks.codes, prepend=-1) == 0) & ~np.isnan(source.changes)
    at = thinned(np.flatnonzero(inside), _PROBES)
    steps = np.sign([column.changes[at] for column in columns])
    along = np.nan_to_num(steps * np.sign(source.changes[at]))
    against = np.minimum((along > 0).sum(axis=1), (along < 0).sum(axis=1))
    return list(compress(columns, against < _AGAINST * np.isfinite(steps).sum(axis=1)))


def _merits(columns: Sequence[Signal], made: np.ndarray, at: np.ndarray) -> np.ndarray:
    """How closely each column follows each statistic at these slots; 0 if it does not."""
    known = ~np.isnan(columns[0].values[at])
    actual = np.array([column.values[at[known]] for column in columns])
    non_modal = np.array([column.non_modal[at[known]] for column in columns])
    leeway, change = np.array([(each.leeway, each.typical_change) for each in columns]).T[..., None]
    scores = standardised(made[known]).T.astype(np.float32)
    centred = actual - actual.mean(axis=1, keepdims=True)
    spread = centred.std(axis=1, keepdims=True)
    unit = (centred / spread).astype(np.float32)
    slopes = unit @ scores.T / len(unit.T)
    misses = spread * np.abs(slopes[..., None] * scores - unit[:, None]).mean(axis=2)
    # Capped, or a flat line would fit rare spikes.
    cap = _SLACK * np.abs(centred).mean(axis=1, keepdims=True)
    slack = np.minimum(leeway + _SLACK * change + 1e-3 * spread, cap)
    # Blocks that lost rows spoil a fit, so plain equality counts too.
    gaps = np.abs(made[known].T - np.where(non_modal, actual, np.nan)[:, None])
    equal = (gaps <= leeway[..., None]).sum(axis=2) / non_modal.sum(axis=1, keepdims=True)
    fitting = np.where(misses < slack, 1 - misses / slack, 0)
    return (fitting + np.where(equal > OFTEN_EQUAL, equal, 0)) * non_modal.any(
        axis=1, keepdims=True
    )


def likely_aggregates(
    source: Signal,
    columns: Sequence[Signal],
    blocks: Blocks,
    training: np.ndarray,
    measures: Sequence[Measure] = AMOUNTS,
) -> Iterator[tuple[Signal, Recipe]]:
    """The statistics of the source's blocks that each column follows closely."""
    if not (columns := _in_step(source, columns, blocks)):
        return
    at = thinned(np.flatnonzero(source.line.positions >= 0), _PROBES)
    statistics = blocks.statistics(source.values, at)
    made = np.column_stack([measure(source.values[at], statistics) for measure in measures])
    actual = np.array([column.values[at] for column in columns])
    patterns = dense_codes(np.array([np.isnan(row).tobytes() for row in actual]))
    merits = np.zeros((len(columns), len(measures)))
    for pattern in range(patterns.max() + 1):  # columns that miss the same rows, all at once
        alike = patterns == pattern
        merits[alike] = _merits([*compress(columns, alike)], made, at)
    merits[:, ~standardised(made).any(axis=0)] = 0
    for column, merit in compress(zip(columns, merits, strict=True), merits.sum(axis=1)):
        for index in np.argsort(-merit, kind="stable")[:_BEST]:
            if merit[index]:
                yield column, _recipe(source, blocks, measures[index], training)


def likely_steps(
    column: Signal, source: Signal, training: np.ndarray
) -> Iterator[tuple[Signal, Recipe]]:
    """A column that stands still may be back-filled, or sum up periods that no calendar has."""
    line, still = column.line, column.changes == 0
    if still.mean() < _FEWEST_STILL:
        return  # saves time: there is next to nothing to explain
    moves_on = (source.changes[still] != 0).mean() > 0.5  # or there is nothing to sum up
    if moves_on and not _trails(source, column):
        blocks = Blocks(line, _STEP, column.values)
        measures = (LAST_VALUE, *ALONE) if line.dated else (LAST_VALUE,)
        yield from likely_aggregates(source, [column], blocks, training, measures)


def _trails(source: Signal, column: Signal) -> bool:
    """Whether the source is a short lag of the column, which catches up whenever that rests."""
    earlier = column.line.around(column.values, column.line.slots, -_SHORT_LAGS)
    moved = np.abs(earlier - column.values[:, None]) > 0
    same = moved & (np.abs(earlier - source.values[:, None]) <= source.tolerance)
    return bool((same.sum(axis=0) > moved.sum(axis=0) / 2).any())
