"""Scores under many row weightings at once, which is what a bootstrap needs.

`y` holds class codes or numbers. `predicted` holds numbers, or one column of scores for each
class. `weights` has one row for each weighting, and the result one score for each.
"""

from collections.abc import Callable

import numpy as np

Scorer = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
DRAWS = 200


def _ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return above / np.where(below > 0, below, np.nan)


def _mean_of_known(scores: np.ndarray) -> np.ndarray:
    return _ratio(np.nansum(scores, axis=1), np.isfinite(scores).sum(axis=1))


def _by_score(hit: np.ndarray, score: np.ndarray, weights: np.ndarray) -> list[np.ndarray]:
    """The weight of positives, and of negatives, at each distinct score from the highest down."""
    order = np.argsort(-score)
    starts = np.flatnonzero(np.diff(score[order], prepend=np.inf))
    ordered = weights[:, order]
    return [np.add.reduceat(ordered * mask[order], starts, axis=1) for mask in (hit, ~hit)]


def _roc_auc(y: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> np.ndarray:
    areas = []
    for label in [1] if predicted.shape[1] == 2 else np.unique(y).astype(int):
        positive, negative = _by_score(y == label, predicted[:, label], weights)
        above = (negative * (positive.cumsum(axis=1) - positive / 2)).sum(axis=1)
        areas.append(_ratio(above, positive.sum(axis=1) * negative.sum(axis=1)))
    return _mean_of_known(np.column_stack(areas))


def _average_precision(y: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> np.ndarray:
    positive, negative = _by_score(y == 1, predicted[:, 1], weights)
    precision = _ratio(positive.cumsum(axis=1), (positive + negative).cumsum(axis=1))
    return _ratio(np.nansum(positive * precision, axis=1), positive.sum(axis=1))


def _class_totals(y: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> list[np.ndarray]:
    """For each class, the weight of its hits, of its rows and of the rows assigned to it."""
    classes = np.arange(predicted.shape[1])
    actual, chosen = y[:, None] == classes, predicted.argmax(axis=1)[:, None] == classes
    return [weights @ mask.astype(float) for mask in (actual & chosen, actual, chosen)]


def _balanced_accuracy(y: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> np.ndarray:
    hits, actual, _ = _class_totals(y, predicted, weights)
    return _mean_of_known(_ratio(hits, actual))


def _f1(y: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> np.ndarray:
    hits, actual, chosen = _class_totals(y, predicted, weights)
    by_class = _ratio(2 * hits, actual + chosen)
    return by_class[:, 1] if predicted.shape[1] == 2 else _mean_of_known(by_class)


def _average(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return _ratio(weights @ values, weights.sum(axis=1))


def _r2(y: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> np.ndarray:
    centred = y - y.mean()
    variance = _average(centred**2, weights) - _average(centred, weights) ** 2
    return 1 - _ratio(_average((y - predicted) ** 2, weights), variance)


SCORERS: dict[str, Scorer] = {
    "roc_auc": _roc_auc,
    "balanced_accuracy": _balanced_accuracy,
    "accuracy": lambda y, predicted, weights: _average(predicted.argmax(axis=1) == y, weights),
    "f1": _f1,
    "average_precision": _average_precision,
    "r2": _r2,
    "rmse": lambda y, predicted, weights: np.sqrt(_average((y - predicted) ** 2, weights)),
    "mae": lambda y, predicted, weights: _average(np.abs(y - predicted), weights),
}


def score(metric: str, y: np.ndarray, predicted: np.ndarray) -> float:
    """The plain score; NaN where it is undefined."""
    return float(SCORERS[metric](y, predicted, np.ones((1, len(y))))[0])


def bootstrap_weights(clusters: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Row weights that resample whole clusters. The first weighting is the data as it is."""
    draws = rng.poisson(size=(DRAWS + 1, int(clusters.max()) + 1)).astype(float)
    draws[0] = 1
    return draws[:, clusters]


def interval(scores: np.ndarray) -> tuple[float, float] | None:
    """The 95% interval of scores that were computed under `bootstrap_weights`."""
    draws = scores[1:][np.isfinite(scores[1:])]
    if len(draws) < DRAWS // 2:
        return None
    low, high = np.quantile(draws, [0.025, 0.975])
    return float(min(low, scores[0])), float(max(high, scores[0]))
