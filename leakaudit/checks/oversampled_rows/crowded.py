"""Synthetic rows that rounding has moved off their lines: one class comes in tight knots.

In a class of any shape or dimension, the distance to the neighbours grows as steadily among the
nearest as among farther ones. Rows made from other rows are out of step only among the nearest.
"""

from typing import NamedTuple

import numpy as np

from leakaudit.analysis.candidate import Candidate, Thresholds, offenders
from leakaudit.analysis.related.candidates import RESAMPLE_AFTER_SPLIT
from leakaudit.analysis.related.chance import TESTS
from leakaudit.analysis.related.space import MOST_DIMENSIONS, entity_keys, highest_cardinality
from leakaudit.dataset import Dataset, RelatedRows
from leakaudit.results.findings import Finding
from leakaudit.stats.association import standardised
from leakaudit.stats.neighbours import squared_distances
from leakaudit.stats.sampling import thinned
from leakaudit.stats.tails import binomial_tail
from leakaudit.wording import counted

_NEAR, _FAR = 15, 60  # ranks of neighbours
_PROBES, _FEWEST_PROBES = 120, 30
_FEWEST_COLUMNS = 3
_MOST_CLASSES = 10
_GROWN = 1 / 3  # of the largest class; dropping the copies shrinks a class that was made as large
_KEY_LEVELS, _KEY_SHARE = 50, 0.9


class _Spacing(NamedTuple):
    """Of some held-out rows of a class, from the training rows of that class."""

    probes: np.ndarray
    nearest: np.ndarray
    near: np.ndarray  # log of the distance at rank _NEAR over that at rank 1
    far: float  # the mean of the same at _FAR over _NEAR


def _spacing(points: np.ndarray, scored: np.ndarray, learnt: np.ndarray) -> _Spacing | None:
    probes = thinned(scored, _PROBES)
    others = np.setdiff1d(learnt, probes)
    if len(probes) < _FEWEST_PROBES or len(others) < 2 * _FAR:
        return None
    squared = squared_distances(points[probes], points[others])
    ranked = np.partition(squared, [0, _NEAR - 1, _FAR - 1])[:, [0, _NEAR - 1, _FAR - 1]]
    near, far = np.diff(np.log(ranked.clip(1e-12)) / 2).T
    return _Spacing(probes, others[squared.argmin(axis=1)], near, float(far.mean()))


def _is_knotted(each: _Spacing, control: _Spacing, limits: Thresholds) -> bool:
    usual = control.near.mean()
    # A class of fewer dimensions spreads out faster at every rank.
    expected = usual * max(1, each.far / control.far) ** 0.75
    if not (usual > 0 and each.near.mean() >= limits["crowding"] * expected):
        return False
    above = int((each.near > np.quantile(control.near, 0.75)).sum())
    return binomial_tail(above, len(each.near), 0.4) < limits["alpha"] / TESTS


def _share_a_key(data: Dataset, each: _Spacing) -> bool:
    """Records of one entity, or edited copies, keep a value that a sampler would have mixed."""
    columns = (data.labelled[name] for name in data.features)
    return any(
        np.mean(column.values[each.probes] == column.values[each.nearest]) >= _KEY_SHARE
        and 2 * len(np.unique(column.codes[each.probes])) >= _KEY_LEVELS
        for column in columns
        if column.distinct >= _KEY_LEVELS
    )


def crowded(data: Dataset, limits: Thresholds) -> Candidate | None:
    frame = data.labelled
    names = data.without_ids(data.of_kind("number"))
    rows, sizes = (np.bincount(frame.y.astype(int), each) for each in (None, frame.originals))
    labels = [c for c in np.argsort(-sizes, kind="stable") if rows[c] >= _GROWN * rows.max()]
    if len(labels) < 2 or len(names) < _FEWEST_COLUMNS or not data.split.pairs:
        return None
    if data.is_timed or entity_keys(data):
        return None  # records of an entity, and neighbours in time, come in knots too
    names = highest_cardinality(data, names, MOST_DIMENSIONS, "for synthetic rows")
    points = standardised(frame.matrix(names))
    train, test = (mask & frame.originals for mask in data.split.pairs[0].masks(frame.side))
    members = (frame.y == label for label in labels[:_MOST_CLASSES])
    found = (_spacing(points, np.flatnonzero(test & m), np.flatnonzero(train & m)) for m in members)
    spacings = [each for each in found if each]
    # A class that was grown can have as many different rows as the largest, but hardly more.
    largest = [s for s in spacings if sizes[int(frame.y[s.probes[0]])] >= 0.9 * sizes.max()]
    if not largest:
        return None
    control = sorted(largest, key=lambda each: each.near.mean())[(len(largest) - 1) // 3]
    knotted = [s for s in spacings if _is_knotted(s, control, limits) and not _share_a_key(data, s)]
    return _candidate(data, knotted, control) if knotted else None


def _candidate(data: Dataset, knotted: list[_Spacing], control: _Spacing) -> Candidate:
    frame = data.labelled
    probes, nearest, near = (np.concatenate([each[i] for each in knotted]) for i in range(3))
    ratio, usual = float(np.exp(near.mean())), float(np.exp(control.near.mean()))
    close = near > control.near.mean()
    grown = frame.take(np.isin(frame.y, frame.y[probes]))
    related = RelatedRows.of(grown.rows, grown.y.astype(int), grown.side)
    finding = Finding(
        rule="oversampled-rows",
        severity="error",
        columns=(),
        message=(
            f"In {counted(len(knotted), 'class', 'classes')}, the rows come in tight knots, as "
            f"SMOTE leaves them in whole or rounded numbers. For a sample of "
            f"{counted(len(probes), data.split.nouns[0])}, the nearest different row to learn from "
            f"is typically {ratio:.1f} times nearer than the {_NEAR}th, against {usual:.1f} times "
            "in another class."
        ),
        fix=RESAMPLE_AFTER_SPLIT,
        evidence={"classes": len(knotted), "nearness": ratio, "usual_nearness": usual},
        sides=related.crossed_sides(data.split),
        rows_affected=int(close.sum()),
        offenders=offenders(frame.rows[probes[close]], frame.rows[nearest[close]]),
    )
    # Nothing tells the synthetic rows from the others, so there is no repair to score.
    return Candidate(finding, related=related)
