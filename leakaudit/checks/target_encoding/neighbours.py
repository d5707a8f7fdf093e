"""Columns made of the labels of the nearest rows, the row itself among them."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from leakaudit.checks.target_encoding.cancellation import Pairs, cancellation, clocks, fitted
from leakaudit.checks.target_encoding.suspects import (
    Dependence,
    Suspect,
    Table,
    additive_model,
    residual,
    tamed,
)
from leakaudit.dataset import ColumnProfile, Frame
from leakaudit.stats.association import standardised
from leakaudit.stats.neighbours import exact_neighbours
from leakaudit.stats.sampling import thinned
from leakaudit.stats.tails import normal_tail

_PROBE_ROWS, _TESTED_ROWS, _BATCH = 150, 1500, 250
_MOST_NEIGHBOURS = 50
_MOST_DUMMIES, _MOST_PLANES = 100, 30
_FINE_LEVELS = 30
_MATCHED_SHARE, _FEWEST_TESTED = 0.85, 20
_COARSEST = 0.012  # of the label's spread, which allows for shares with two decimals
_LEAST_TIE = 0.3  # a partial correlation, 3 standard errors for the probe

Space = tuple[str, np.ndarray]  # what a message calls it, and the rows as points


def _spaces(frame: Frame, names: Sequence[str], thorough: bool) -> Iterator[Space]:
    """The usual ways to measure distance. Coordinates are mostly columns side by side."""
    numbers = [name for name in names if frame[name].kind == "number"]
    texts = [frame[name] for name in names if frame[name].kind == "text"]
    plain = frame.matrix(numbers)
    sets = [("the numeric features", plain)] if numbers else []
    if texts:
        sets.append(("the other features", frame.matrix(names)))
    dummies = [c.codes[:, None] == range(c.distinct) for c in texts if c.distinct <= _MOST_DUMMIES]
    if dummies and thorough:
        sets.append(("the other features", np.hstack([plain, *dummies])))
    for what, matrix in sets:
        scaled = standardised(matrix)
        yield what, scaled
        if thorough:
            yield what, scaled * np.nan_to_num(np.nanstd(matrix, axis=0))
            yield what, scaled / np.maximum(np.ptp(scaled, axis=0), 1)
            if matrix is not plain:
                kept = np.nan_to_num(matrix[:, len(numbers) :])
                yield what, np.hstack([scaled[:, : len(numbers)], kept])
    fine = [name for name in numbers if thorough and frame[name].distinct > _FINE_LEVELS]
    for plane in [*pairwise(fine)][-_MOST_PLANES:]:
        scaled = standardised(matrix := frame.matrix(plane))
        yield " and ".join(plane), scaled * np.nanstd(matrix, axis=0)
        yield " and ".join(plane), scaled


def _nearest(points: np.ndarray, rows: np.ndarray, count: int) -> np.ndarray:
    batches = np.array_split(rows, -(-len(rows) // _BATCH))
    return np.vstack([exact_neighbours(points, each, count).positions for each in batches])


def _rebuilt(
    suspect: Suspect, column: ColumnProfile, rows: np.ndarray, nearest: np.ndarray
) -> tuple[int, int, int] | None:
    """How many labels the column is the mean of, the rows that match, and those tested.

    A row is tested if its own label changes that mean, so a match needs the label.
    """
    if suspect.prediction is None:
        return None
    y = suspect.form.values
    own, totals = y[rows, None], np.cumsum(y[nearest], axis=1)
    slack = min(column.tolerance, _COARSEST * y.std())  # tenths may be exact, not rounded
    counts = np.arange(2, nearest.shape[1] + 1)
    with_own, without = (own + totals[:, :-1]) / counts, totals[:, 1:] / counts
    tested = np.abs(with_own - without) > 2 * slack
    tested &= np.abs(with_own - own) > 2 * slack  # or a copy of the label would match
    matches = np.abs(with_own - suspect.prediction[rows, None]) <= slack
    hits = (tested & matches).sum(axis=0)
    shares = np.minimum(hits / np.maximum(tested.sum(axis=0), _FEWEST_TESTED), matches.mean(axis=0))
    best = shares.argmax()
    match = int(counts[best]), int(hits[best]), int(tested[:, best].sum())
    return match if shares[best] >= _MATCHED_SHARE else None


def _tie(column: np.ndarray, own: np.ndarray, near: np.ndarray) -> tuple[float, int]:
    """How well the neighbours' mean label follows the column beside the row's own, at best."""
    sums = standardised(np.column_stack([own, column, np.cumsum(near, axis=1)]))
    left = standardised(sums[:, 1:] - sums[:, :1] * (sums[:, 0] @ sums[:, 1:]) / len(own))
    ties = np.abs(left[:, 0] @ left[:, 1:]) / len(own)
    return float(ties.max()), int(ties.argmax()) + 1


def _pairs(rows: np.ndarray, nearest: np.ndarray, size: int) -> Pairs:
    one, other = np.repeat(rows, nearest.shape[1]), nearest.ravel()
    codes, times = np.unique(
        np.minimum(one, other) * size + np.maximum(one, other), return_counts=True
    )
    return Pairs(codes // size, codes % size, times.astype(float))


def by_neighbours(
    table: Table, suspect: Suspect, names: Sequence[str], alpha: float
) -> Dependence | None:
    frame, y, column = table.frame, suspect.form.values, table.frame[suspect.name]
    scored = table.data.split.held_out(frame.side)
    rows = np.flatnonzero(scored & column.present)
    if len(rows) < _FEWEST_TESTED:
        return None
    probe, rows = thinned(rows, _PROBE_ROWS), thinned(rows, _TESTED_ROWS)
    label = tamed(y[:, None])[:, 0]
    basis, features = additive_model(frame, names, label, suspect.values)
    left, unexplained = residual(label, basis), residual(suspect.values, basis)
    tried = []
    for what, points in _spaces(frame, names, suspect.prediction is not None):
        nearest = _nearest(points, probe, _MOST_NEIGHBOURS)
        if _rebuilt(suspect, column, probe, nearest):
            nearest = _nearest(points, rows, _MOST_NEIGHBOURS)
            if match := _rebuilt(suspect, column, rows, nearest):
                size, hits, tested = match
                account = (
                    f"{suspect.name} is the mean {suspect.form.form} of the {size} nearest rows in "
                    f"{what}, the row itself included ({hits:,} of {tested:,} tested rows match)."
                )
                return Dependence(suspect.name, "error", account, "mean of the nearest labels")
        tried.append((*_tie(unexplained[probe], left[probe], left[nearest]), what, points))
        tried = [max(tried, key=lambda each: each[0])]
    if not tried or tried[0][0] < _LEAST_TIE:
        return None
    _, count, what, points = tried[0]
    pairs = _pairs(rows, _nearest(points, rows, count), len(frame))
    fit = fitted(label, column, basis, features)
    seen = cancellation(fit, pairs, scored, clocks(table.data, frame, names))
    import os
    if os.environ.get("DBG"): print("  nb", suspect.name, what, round(tried[0][0],2), count, round(seen.z,1))
    if normal_tail(seen.z) > alpha:
        return None
    account = (
        f"{suspect.name} seems to hold the labels of nearby rows, the scored rows' included: its "
        f"errors cancel between neighbours in {what} ({seen.z:.1f} standard errors over "
        f"{seen.pairs:,} pairs), which the labels alone do not."
    )
    return Dependence(suspect.name, "warning", account, "errors cancel between neighbours")
