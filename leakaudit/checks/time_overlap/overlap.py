"""How the rows of one pair of sides overlap in time."""

from dataclasses import dataclass, replace

import numpy as np

from leakaudit.analysis.candidate import Thresholds
from leakaudit.dataset import Dataset, Frame
from leakaudit.dataset.periods import WEEK
from leakaudit.dataset.sides import PURGED, Pair
from leakaudit.results.findings import Severity
from leakaudit.stats.grouping import dense_codes

_ROUNDING = 1e-9
# A shuffle's rows may not overlap either, under a horizon of one step, but they form no blocks.
_MOST_BLOCKS, _TIMES_PER_BLOCK = 10, 5


@dataclass(frozen=True)
class Rows:
    numbers: np.ndarray
    side: np.ndarray
    time: np.ndarray
    series: np.ndarray
    stated: np.ndarray  # when the labels end, if a column says so

    @classmethod
    def of(cls, data: Dataset) -> "Rows":
        def reduced(frame: Frame) -> tuple[np.ndarray, ...]:
            stated = frame.time if frame.stated_ends is None else frame.stated_ends
            return frame.rows, frame.side, frame.time, frame.hashed(frame.roles.series), stated

        parts = zip(*data.each_chunk(data.roles.timing, reduced), strict=True)
        numbers, side, time, hashes, stated = map(np.concatenate, parts)
        series = dense_codes(hashes) if data.roles.series else hashes.view(np.int64)
        return cls(numbers, side, time, series, stated)

    def extremes(self, ufunc: np.ufunc, values: np.ndarray, among: np.ndarray) -> np.ndarray:
        """For each row, the least or greatest value among these rows of its series, or NaN."""
        extremes = np.full(self.series.max() + 1, np.nan)
        ufunc.at(extremes, self.series[among], values[among])
        return extremes[self.series]


@dataclass(frozen=True)
class Overlap:
    """The masks are over all rows."""

    pair: Pair
    severity: Severity
    remark: str
    training: np.ndarray
    held_out: np.ndarray
    only_labels: bool = False
    on_both_sides: bool = False  # of a test block, as in a purged K-fold


def _dropped_bars(data: Dataset, time: np.ndarray, start: float) -> int:
    """The most bars that may have been purged by deleting them, just before the start."""
    times = np.unique(time[~np.isnan(time)])
    if not len(before := times[times < start]):
        return 0
    gap = start - before[-1]
    most = (np.searchsorted(times, times + gap) - np.arange(len(times)) - 1).max()
    if data.roles.kinds[str(data.roles.time)] == "date":  # none on days that never have any
        first_after = WEEK - (before[-1] - np.unique(times % WEEK)) % WEEK
        most = min(most, np.ceil((gap - first_after) / WEEK).clip(0).sum())
    return int(most)


def _label_ends(data: Dataset, rows: Rows, start: float) -> np.ndarray:
    if not (horizon := data.roles.horizon):
        return rows.time
    if horizon.unit == "bars" and data.split.has_holdout and not (rows.side == PURGED).any():
        horizon = replace(
            horizon, length=max(horizon.length - _dropped_bars(data, rows.time, start), 0)
        )
    ends = horizon.ends(rows.time, rows.series, rows.stated)
    return ends - _ROUNDING * (ends - rows.time)


def _around_blocks(data: Dataset, rows: Rows, pair: Pair, ends: np.ndarray) -> Overlap | None:
    """For folds that train after their test blocks too, which a horizon can purge."""
    train, test = (mask & ~np.isnan(rows.time) for mask in pair.masks(rows.side))
    learnt, scored = np.unique(rows.time[train]), np.unique(rows.time[test])
    surrounds = learnt[-1] > scored[0] and (data.split.has_folds or learnt[0] < scored[0])
    if not data.roles.horizon or not surrounds or len(np.intersect1d(learnt, scored)):
        return None
    block = np.searchsorted(learnt, rows.time)
    blocks = np.unique(block[test])
    if len(blocks) > max(min(_MOST_BLOCKS, len(scored) / _TIMES_PER_BLOCK), 1):
        return None
    training, held_out = np.zeros((2, len(train)), bool)
    for inside in (test & (block == each) for each in blocks):
        start, stop = rows.time[inside].min(), ends[inside].max()
        reaching = train & (ends > start) & (rows.time < stop)
        last = ends[reaching & (rows.time < start)].max(initial=-np.inf)
        first = rows.time[reaching & (rows.time > start)].min(initial=np.inf)
        training |= reaching
        held_out |= inside & ((rows.time < last) | (ends > first))
    return Overlap(pair, "error" if training.any() else "info", "", training, held_out, False, True)


def overlap_of(data: Dataset, rows: Rows, pair: Pair, limits: Thresholds) -> Overlap | None:
    time = rows.time
    train, test = (mask & ~np.isnan(time) for mask in pair.masks(rows.side))
    ends = _label_ends(data, rows, start := time[test].min())
    if around := _around_blocks(data, rows, pair, ends):
        return around
    last, end = time[train].max(), ends[train].max()
    own_start, own_last = rows.extremes(np.fmin, time, test), rows.extremes(np.fmax, time, train)
    shared = ~np.isnan(own_start + own_last)
    has_own_cuts = shared.any() and own_last[shared].max() > own_start[shared].min()
    within = train & ((time >= own_start) | (ends > own_start))
    if has_own_cuts and within.any():
        start, last, end = own_start, own_last, rows.extremes(np.fmax, ends, train)
    training = train & ((time >= start) | (ends > start))
    if not training.any():
        return None
    held_out = test & ((time <= last) | (time < end))
    overlap = Overlap(pair, "error", "", training, held_out, not (time >= start)[training].any())

    if has_own_cuts and not within.any():
        remark = "Each series is cut in order, but a move that they share is seen first in others."
        return replace(overlap, severity="warning", remark=remark)
    if not (time > start)[training].any() and not data.roles.horizon:
        share = held_out.sum() / test.sum()
        if share < limits["shared_moment_error"]:
            severity: Severity = "warning" if share >= limits["shared_moment_warning"] else "info"
            remark = "They only share the time of the cut."
            return replace(overlap, severity=severity, remark=remark)
    if tests_new_groups(data, pair):
        remark = "The groups are apart, so the split tests new groups, but not later times."
        return replace(overlap, severity="warning", remark=remark)
    return overlap


def tests_new_groups(data: Dataset, pair: Pair) -> bool:
    """New patients over the same years are a fair test, unless the task is a forecast."""
    is_forecast = data.roles.series or data.roles.horizon
    return not is_forecast and data.keeps_groups_apart(pair)
