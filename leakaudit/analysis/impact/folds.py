"""The folds that a score is computed on: as given or planned, and as repaired."""

from collections.abc import Iterable

import numpy as np
from numpy.random import Generator

from leakaudit.analysis.impact.repair import Repair
from leakaudit.dataset import Dataset, Frame
from leakaudit.stats.grouping import dense_codes, group_means, representatives

Fold = tuple[np.ndarray, np.ndarray]  # masks of the training and the scored rows

FOLDS = 5
_MOST_GIVEN_FOLDS = 10
_TIME_CUTS = (0.6, 0.7, 0.8, 0.9)  # trains on about as many rows as a shuffled fold does
_SMALL_LOSS = 0.25
_BATCH_TRAINING = 0.9


def cluster_folds(clusters: np.ndarray, y: np.ndarray, rng: Generator) -> list[Fold]:
    """Whole clusters dealt out in the order of their mean label, which balances the folds."""
    means = group_means(clusters, y)
    fold = np.empty(len(means), int)
    fold[np.lexsort((rng.random(len(means)), means))] = np.arange(len(means)) % FOLDS
    return [(fold[clusters] != k, fold[clusters] == k) for k in range(min(FOLDS, len(means)))]


def _before(frame: Frame, start: float) -> np.ndarray:
    horizon = frame.roles.horizon
    # A sample holds too few rows of each series to count bars within it.
    return (horizon.ends(frame.time, None, frame.stated_ends) if horizon else frame.time) < start


def forward_folds(frame: Frame) -> list[Fold]:
    known = frame.time[~np.isnan(frame.time)]
    if not len(known):
        return []
    starts = np.unique(np.quantile(known, _TIME_CUTS, method="higher"))
    ends = np.append(starts[1:], np.inf)
    return [
        (_before(frame, start), (frame.time >= start) & (frame.time < end))
        for start, end in zip(starts, ends, strict=True)
    ]


def given_folds(data: Dataset, frame: Frame, rng: Generator) -> list[Fold]:
    """The split that the data holds, or the planned one."""
    if data.split.plan == "time":
        return forward_folds(frame)
    if data.split.plan == "group":
        return cluster_folds(frame.group_codes(data.roles.groups[0]), frame.y, rng)
    if data.split.plan == "shuffle":
        return cluster_folds(np.arange(len(frame)), frame.y, rng)
    fits = data.split.fits
    if len(fits) <= _MOST_GIVEN_FOLDS:
        return [pair.masks(frame.side) for pair in fits]
    return _batched(fits[at].masks(frame.side) for at in rng.permutation(len(fits)))


def _batched(folds: Iterable[Fold]) -> list[Fold]:
    """Many folds as a few. Small ones share a model, which trains on the rows common to them.

    A fold is left out rather than cost a batch many of its training rows.
    """
    batches: list[tuple[np.ndarray, np.ndarray, int]] = []  # and the size of its largest training
    for train, test in folds:
        for at, (common, scored, largest) in enumerate(batches):
            size = max(largest, int(train.sum()))
            if (common & train).sum() >= _BATCH_TRAINING * size:
                batches[at] = common & train, scored | test, size
                break
        else:
            if len(batches) < _MOST_GIVEN_FOLDS:
                batches.append((train, test, int(train.sum())))
    return [(train, test) for train, test, _ in batches]


def _trimmed(given: list[Fold], kept: list[np.ndarray]) -> list[Fold] | None:
    """The given folds with fewer training rows, unless that would starve the model."""
    folds = [(train & keep, test) for (train, test), keep in zip(given, kept, strict=True)]
    before, after = (sum(int(train.sum()) for train, _ in each) for each in (given, folds))
    return folds if after >= (1 - _SMALL_LOSS) * before else None


def _kept_together(
    given: list[Fold], clusters: np.ndarray, y: np.ndarray, real: bool, rng: Generator
) -> list[Fold]:
    """Changes the given folds as little as it can, since any change adds noise to the gain."""
    if real:
        apart = [~np.isin(clusters, clusters[test]) for _, test in given]
        return _trimmed(given, apart) or cluster_folds(clusters, y, rng)
    first = representatives(clusters)[clusters]
    if np.mean(first != np.arange(len(first))) > _SMALL_LOSS:
        return cluster_folds(clusters, y, rng)
    return [(train[first], test[first]) for train, test in given]


def repaired_folds(
    data: Dataset, frame: Frame, given: list[Fold], repair: Repair, rng: Generator
) -> list[Fold]:
    """Keeps the scored rows of a real split where it can, so the two scores compare row by row."""
    folds, real = given, not data.split.plan
    if repair.together:
        folds = _kept_together(given, dense_codes(repair.together(frame)), frame.y, real, rng)
    if repair.in_time_order:
        starts = [np.nanmin(frame.time[test], initial=np.inf) for _, test in folds]
        earlier = [_before(frame, start) for start in starts]
        folds = (real and _trimmed(folds, earlier)) or forward_folds(frame)
    genuine = ~np.isin(frame.rows, repair.discard)
    return [(train & genuine, test & genuine) for train, test in folds]
