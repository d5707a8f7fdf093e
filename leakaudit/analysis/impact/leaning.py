"""What the score leans on: a quick additive model, with and without each column.

Columns are cut into bins, and ridge regression is fitted on the bins' indicators. One inverse then
gives the exact fit without any column, so nothing is fitted twice.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from leakaudit.analysis.impact.folds import Fold, cluster_folds, given_folds
from leakaudit.analysis.impact.measure import scored_label
from leakaudit.dataset import Dataset, Frame
from leakaudit.dataset.column import Column
from leakaudit.dataset.label import Label
from leakaudit.results.findings import Leaning, Reference
from leakaudit.results.metrics import chance_score, metric_for
from leakaudit.stats.association import association, standardised
from leakaudit.stats.sampling import stratified, thinned

_TRAINING_ROWS, _SCORED_ROWS, _ENOUGH_SCORED, _RARE_QUOTA = 3_500, 1_500, 500, 100
_FEWEST_ROWS = 10
_MOST_COLUMNS, _SCREENING_ROWS, _MOST_CLASSES = 40, 1_000, 20
_BINS = 8
_SLOTS = _BINS + 2  # and one for the lowest value, which may be a rare flag, and one for none
_PENALTY = 5.0  # a bin's effect is halved if it has this many rows
_TWINS = 0.9  # columns that correlate so much would cover for each other
_LEAST_SKILL, _LEAST_LOSS, _MOST_NAMED = 0.05, 0.01, 5
_MUCH, _MUCH_OF_SKILL = 0.03, 0.2


def _bins(column: Column, train: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Quantiles of a number, or the commonest levels of a text, among the training rows."""
    values, learnt = column.values[rows], column.values[train]
    learnt = np.sort(learnt[~np.isnan(learnt)])
    if column.kind == "text":
        levels, counts = np.unique(learnt, return_counts=True)
        bins = np.full(column.distinct + 1, _BINS)
        commonest = levels[np.argsort(-counts, kind="stable")[:_BINS]].astype(int)
        bins[commonest] = np.arange(len(commonest))
        found = bins[column.codes[rows]]
    else:
        edges = learnt[np.arange(_BINS) * len(learnt) // _BINS] if len(learnt) else learnt
        found = np.searchsorted(np.unique(edges), values)
    return np.where(np.isnan(values), _SLOTS - 1, found)


def _twins(bins: np.ndarray) -> list[np.ndarray]:
    """The columns, in groups of those that are nearly the same."""
    scaled = standardised(bins.astype(float))
    is_linked = (np.abs(scaled.T @ scaled) >= _TWINS * len(bins)) | np.eye(
        bins.shape[1], dtype=bool
    )
    reach = np.linalg.matrix_power(is_linked, bins.shape[1])
    return [np.flatnonzero(row) for at, row in enumerate(reach) if row.argmax() == at]


def _predictions(bins: np.ndarray, targets: np.ndarray, groups: Sequence[np.ndarray]) -> np.ndarray:
    """For the rows after the training rows: with all columns, and then without each group."""
    rows, width = bins.shape
    design = np.zeros((rows, width * _SLOTS), np.float32)
    design[np.arange(rows)[:, None], bins + _SLOTS * np.arange(width)] = 1
    used = np.flatnonzero(design[: len(targets)].any(axis=0))
    train, test = np.split(design[:, used], [len(targets)])
    means, middle = train.mean(axis=0, dtype=float), targets.mean(axis=0)
    gram = (train.T @ train).astype(float) - len(train) * np.outer(means, means)
    inverse = np.linalg.inv(gram + _PENALTY * np.eye(len(used)))
    weights = [inverse @ (train.T @ (targets - middle))]
    for group in groups:
        own = np.flatnonzero(np.isin(used // _SLOTS, group))
        lost = inverse[:, own] @ np.linalg.solve(inverse[np.ix_(own, own)], weights[0][own])
        weights.append(weights[0] - lost)
    stacked = (test - means) @ np.hstack(weights)
    return stacked.reshape(len(test), len(weights), -1).swapaxes(0, 1) + middle


def _folds(data: Dataset, frame: Frame, rng: Generator) -> Iterator[Fold]:
    """Row positions, in as many folds as it takes. Unlabelled test rows leave a shuffle."""
    folds = [fold for fold in given_folds(data, frame, rng) if fold[0].any() and fold[1].any()]
    priority, scored = rng.random(len(frame)), 0

    def capped(mask: np.ndarray, most: int) -> np.ndarray:
        rows = np.flatnonzero(mask)
        strata = [frame.y[rows].astype(int)] if data.has_classes else []
        return rows[stratified(priority[rows], most, strata, _RARE_QUOTA)]

    for train, test in folds or cluster_folds(np.arange(len(frame)), frame.y, rng):
        if train.sum() >= _FEWEST_ROWS and scored < _ENOUGH_SCORED:
            scored += int(test.sum())
            yield capped(train, _TRAINING_ROWS), capped(test, _SCORED_ROWS)


def _strongest(data: Dataset, frame: Frame, names: list[str], train: np.ndarray) -> list[str]:
    rows = thinned(train, _SCREENING_ROWS)
    matrix = np.array([frame[name].values[rows] for name in names]).T
    strength = association(matrix, frame.y[rows], data.has_classes)
    return [names[at] for at in np.sort(np.argsort(-strength, kind="stable")[:_MOST_COLUMNS])]


def reference(data: Dataset, rng: Generator) -> Reference | None:
    """None where there is too little to score."""
    frame, label = data.labelled, scored_label(data, _MOST_CLASSES)
    if label is None or not len(frame):
        return None
    names = [name for name in data.features if frame[name].kind != "text" or not frame[name].is_id]
    if not names:
        return None
    if label is not frame.label:
        frame = replace(frame, label=label)
        frame = frame.take(frame.is_labelled())
    if not (folds := [*_folds(data, frame, rng)] if len(frame) else []):
        return None
    if len(names) > _MOST_COLUMNS:  # chosen on one fold's training rows, which the others score
        names, folds = _strongest(data, frame, names, folds[0][0]), folds[:1]
    targets = (
        np.eye(len(label.classes))[frame.y.astype(int)] if data.has_classes else frame.y[:, None]
    )
    groups: list[np.ndarray] = []
    parts = []
    for train, test in folds:
        rows = np.concatenate([train, test])
        bins = np.column_stack([_bins(frame[name], train, rows) for name in names])
        groups = groups or _twins(bins)
        parts.append(_predictions(bins, targets[train], groups))
    y, predicted = frame.y[np.concatenate([test for _, test in folds])], np.hstack(parts)
    blocks = [tuple(names[at] for at in group) for group in groups]
    return _summed_up(data, label, y, predicted, targets.mean(axis=0), blocks)


def _summed_up(
    data: Dataset,
    label: Label,
    y: np.ndarray,
    predicted: np.ndarray,
    shares: np.ndarray,
    blocks: Sequence[tuple[str, ...]],
) -> Reference | None:
    """The task's usual metric decides what counts, and the user's is shown."""

    def score(metric: str, at: int) -> float:
        guesses = predicted[at] if data.has_classes else predicted[at, :, 0]
        if metric == "balanced_accuracy":
            guesses = guesses / shares.clip(1e-9)
        return float(label.scores(metric, y, guesses, np.ones((1, len(y))))[0])

    usual, shown = metric_for(label.task).name, metric_for(label.task, data.spec.metric).name
    scores = np.array([score(usual, at) for at in range(len(predicted))])
    if len(y) < _FEWEST_ROWS or not np.isfinite(scores[0]):
        return None
    skill, losses = scores[0] - chance_score(label.task, len(label.classes)), scores[0] - scores[1:]
    much = max(_MUCH, _MUCH_OF_SKILL * skill)
    leans_on = tuple(
        Leaning(blocks[at], score(shown, at + 1), bool(losses[at] >= much))
        for at in np.argsort(-losses, kind="stable")[:_MOST_NAMED].tolist()
        if skill >= _LEAST_SKILL and losses[at] >= _LEAST_LOSS
    )
    return Reference(shown, score(shown, 0), leans_on)
