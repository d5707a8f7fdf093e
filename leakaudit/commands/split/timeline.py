"""Sides that follow one another in time. Rows that fit none are on no side.

A row fits a period if its label is known before the next one starts. A unit with rows in several
periods keeps those of one period only.
"""

import numpy as np

from leakaudit.stats.hashing import uniform

NO_SIDE = -1
_CANDIDATE_CUTS = 24
_SHARE_TOLERANCE = 0.1  # relative to the share that was asked for
_SEARCH_ROWS = 50_000


def periods(time: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """0 before the first start, 1 from then to the second, and so on. `ends` are the labels'."""
    period = np.searchsorted(starts, time, side="right")
    fits = ends < np.append(starts, np.inf)[period]
    return np.where(fits, period, NO_SIDE)


def forward_folds(
    time: np.ndarray, ends: np.ndarray, units: np.ndarray, folds: int, seed: int
) -> np.ndarray:
    period = periods(time, _cuts(time, np.arange(1, folds) / folds), ends)
    count = units.max() + 1
    home, best = np.zeros(count, int), np.zeros(count)
    for fold in range(folds):
        members = units[period == fold]
        tiebreak = 1 + 1e-9 * uniform(np.arange(count), seed + fold)
        claim = np.bincount(members, minlength=count) / max(len(members), 1) * tiebreak
        home[claim > best], best = fold, np.maximum(best, claim)
    return np.where(period == home[units], period, NO_SIDE)


def forward_holdout(
    time: np.ndarray, ends: np.ndarray, units: np.ndarray, share: float, seed: int
) -> np.ndarray:
    """0 for train and 1 for test, at the cut that keeps most rows with about this test share."""
    draw = uniform(np.arange(units.max() + 1), seed)
    searched = draw[units] * len(time) < _SEARCH_ROWS
    if searched.sum() < min(len(time), _SEARCH_ROWS) / 2:
        searched[:] = True  # a few huge units
    codes, dense = np.unique(units[searched], return_inverse=True)

    def merit(start: float) -> tuple[float, float, float]:
        period = periods(time[searched], np.array([start]), ends[searched])
        sides = _two_sides(period, dense, share, draw[codes])
        train, test = (sides == 0).sum(), (sides == 1).sum()
        miss = abs(test / (train + test) / share - 1) if train and test else np.inf
        lost = (period != sides).sum()
        return max(miss, _SHARE_TOLERANCE), lost, miss

    # Purging takes rows from the training side, so the best cut may lie later than the share says.
    near = 1 - share * np.linspace(0.25, 1, _CANDIDATE_CUTS + 1)
    starts = _cuts(time, np.append(near, np.linspace(0, 1, _CANDIDATE_CUTS)))
    if not len(starts):
        return np.full(len(time), NO_SIDE)
    period = periods(time, np.array([min(starts, key=merit)]), ends)
    return _two_sides(period, units, share, draw)


def _cuts(time: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """For each level, the time that has nearest to that share of the rows before it."""
    moments, counts = np.unique(time[~np.isnan(time)], return_counts=True)
    if len(moments) < 2:
        return moments[:0]
    before = (np.cumsum(counts) / counts.sum())[:-1]
    return moments[1:][np.unique(np.searchsorted((before[:-1] + before[1:]) / 2, levels))]


def _two_sides(period: np.ndarray, units: np.ndarray, share: float, draw: np.ndarray) -> np.ndarray:
    """Units on both sides of the cut go to the test, latest first, until it has its share."""
    early, late = (np.bincount(units[period == side], minlength=len(draw)) for side in (0, 1))
    home = (early == 0).astype(int)
    torn = np.flatnonzero((early > 0) & (late > 0))
    torn = torn[np.lexsort((draw[torn], early[torn] / late[torn]))]
    test = late[home == 1].sum() + np.append(0, np.cumsum(late[torn]))
    train = early.sum() - np.append(0, np.cumsum(early[torn]))
    miss = np.where((test > 0) & (train > 0), abs(test / (train + test).clip(1) - share), np.inf)
    home[torn[: miss.argmin()]] = 1
    return np.where(period == home[units], period, NO_SIDE)
