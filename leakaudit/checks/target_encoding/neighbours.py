"""Columns made of the labels of the nearest rows, the row itself among them."""

from collections.abc import Iterator, Sequence
from itertools import chain, pairwise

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
from leakaudit.stats.neighbours import exact_neighbours, squared_distances
from leakaudit.stats.sampling import spaced, thinned
from leakaudit.stats.tails import normal_tail

_PROBE_ROWS, _TESTED_ROWS, _BATCH = 150, 1500, 250
_MOST_NEIGHBOURS = 50
_MOST_DUMMIES, _MOST_PLANES = 100, 50
_SMOOTH_Z, _PLANE_ROWS = 2.5, 30  # in a plane, neighbours share most of their neighbours
_MATCHED_SHARE, _FEWEST_TESTED = 0.85, 20
_COARSEST = 0.012  # of the label's spread, which allows for shares with two decimals
_LEAST_TIE = 0.3  # a partial correlation, 3 standard errors for the probe

Space = tuple[str, np.ndarray]  # what a message calls it, and the rows as points


def _is_smooth(points: np.ndarray, column: np.ndarray, count: int) -> bool:
    """Whether the nearest row has a like value, in so many rows. This spares most searches."""
    rows = spaced(len(points), count)
    squared = squared_distances(points[rows], points)
    squared[np.arange(len(rows)), rows] = np.inf
    one, other = standardised(column[np.column_stack([rows, squared.argmin(axis=1)])]).T
    return bool(one @ other > _SMOOTH_Z * np.sqrt(len(rows)))


def _scalings(frame: Frame, names: Sequence[str], thorough: bool) -> Iterator[Space]:
    """The usual ways to measure distance."""
    numbers = [name for name in names if frame[name].kind != "text"]
    texts = [name for name in names if frame[name].kind == "text"]
    plain = frame.matrix(numbers)
    is_flag = [frame[name].distinct == 1 for name in numbers]  # "yes" or "none"
    plain = np.where(is_flag, ~np.isnan(plain), plain)
    coded = [frame.matrix(texts)] if texts else []
    few = [frame[name] for name in texts if frame[name].distinct <= _MOST_DUMMIES]
    if few and thorough:
        coded.append(np.hstack([each.codes[:, None] == range(each.distinct) for each in few]))
    for codes in [*coded, *([plain[:, :0]] if numbers else [])]:
        what = "the other features" if codes.size else "the numeric features"
        scaled = standardised(matrix := np.hstack([plain, codes]))
        yield what, scaled
        if thorough:
            yield what, np.nan_to_num(matrix)
            yield what, scaled / np.maximum(np.ptp(scaled, axis=0), 1)
        if thorough and codes.size:
            yield what, np.hstack([scaled[:, : len(numbers)], np.nan_to_num(codes)])


def _spaces(table: Table, suspect: Suspect, names: Sequence[str]) -> Iterator[Space]:
    """Those in which the column is smooth. Coordinates are mostly columns side by side."""
    frame, thorough = table.frame, suspect.prediction is not None and not table.data.sampled
    for what, points in _scalings(frame, names, thorough):
        if _is_smooth(points, suspect.values, _PROBE_ROWS):
            yield what, points
    fine = [name for name in names if thorough and frame[name].kind == "number"]
    fine = [name for name in fine if not frame[name].is_whole]
    for plane in table.data.coverage.first([*pairwise(fine)], _MOST_PLANES, "pairs as coordinates"):
        scaled = standardised(matrix := frame.matrix(plane))
        if _is_smooth(scaled, suspect.values, _PLANE_ROWS):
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
    if len(rows) < _FEWEST_TESTED or not names:
        return None
    if table.data.sampled and not suspect.explained:
        return (
            None  # a sample holds few of the neighbours, so only a likely column is worth a search
        )
    spaces = _spaces(table, suspect, names)
    if not (first := next(spaces, None)):
        return None
    if len(rows) > _TESTED_ROWS:
        table.data.coverage.leave_out(f"Looked at the neighbours of {_TESTED_ROWS:,} rows.")
    probe, rows = thinned(rows, _PROBE_ROWS), thinned(rows, _TESTED_ROWS)
    label = tamed(y[:, None])[:, 0]
    basis, features = additive_model(frame, names, label, suspect.values)
    left, unexplained = residual(label, basis), residual(suspect.values, basis)
    tried = []
    for what, points in chain([first], spaces):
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
    if tried[0][0] < _LEAST_TIE:
        return None
    _, count, what, points = tried[0]
    pairs = _pairs(rows, _nearest(points, rows, count), len(frame))
    fit = fitted(label, column, basis, features)
    seen = cancellation(fit, pairs, scored, clocks(table.data, frame, names))
    if normal_tail(seen.z) > alpha:
        return None
    account = (
        f"{suspect.name} seems to hold the labels of nearby rows, the scored rows' included: its "
        f"errors cancel between neighbours in {what} ({seen.z:.1f} standard errors over "
        f"{seen.pairs:,} pairs), which the labels alone do not."
    )
    return Dependence(suspect.name, "warning", account, "errors cancel between neighbours")
