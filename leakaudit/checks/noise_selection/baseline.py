"""What selecting columns before cross-validating would score on a wide table's shuffled labels.

The model is linear and closed-form (nearest class mean), so thousands of columns cost little.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from leakaudit.analysis.impact.folds import cluster_folds
from leakaudit.dataset import Frame
from leakaudit.results.findings import Impact
from leakaudit.stats.association import standardised
from leakaudit.stats.scores import bootstrap_weights, interval

_SHUFFLES = 5


@dataclass(frozen=True)
class Baseline:
    kept: int
    shuffled: Impact  # the wrong order as the leaky score, the right order as the honest one
    real: float  # the right order on the real labels


class _Selector:
    def __init__(self, matrix: np.ndarray, classes: int, kept: int) -> None:
        self.matrix, self.classes, self.kept = (
            standardised(matrix).astype(np.float32),
            classes,
            kept,
        )

    def _targets(self, y: np.ndarray) -> np.ndarray:
        return np.eye(self.classes)[y.astype(int)] if self.classes else y[:, None]

    def best(self, y: np.ndarray, rows: np.ndarray) -> np.ndarray:
        targets = self._targets(y)
        centred = (targets - targets[rows].mean(axis=0)) * rows[:, None]
        if self.classes:
            centred /= np.sqrt(targets[rows].sum(axis=0).clip(1))
        strength = ((centred.T.astype(np.float32) @ self.matrix) ** 2).sum(axis=0)
        return np.argpartition(-strength, self.kept)[: self.kept]

    def predict(self, y: np.ndarray, train: np.ndarray, columns: np.ndarray) -> np.ndarray:
        x = self.matrix[:, columns] - self.matrix[np.ix_(train, columns)].mean(axis=0)
        if not self.classes:
            index = x @ (x[train].T @ (y[train] - y[train].mean()))
            slope = index[train] @ y[train] / (index[train] @ index[train])
            return y[train].mean() + slope * index
        members = self._targets(y[train])
        means = members.T @ x[train] / members.sum(axis=0).clip(1)[:, None]
        closeness = x @ means.T - (means**2).sum(axis=1) / 2
        return closeness - closeness.mean(axis=1, keepdims=True)

    def cross_validate(
        self, y: np.ndarray, units: np.ndarray, select_first: bool, rng: Generator
    ) -> np.ndarray:
        chosen = self.best(y, np.ones(len(y), bool)) if select_first else None
        predictions = np.zeros((len(y), self.classes) if self.classes else len(y))
        for train, test in cluster_folds(units, y, rng):
            columns = self.best(y, train) if chosen is None else chosen
            predictions[test] = self.predict(y, train, columns)[test]
        return predictions


def baseline(frame: Frame, matrix: np.ndarray, metric: str, rng: Generator) -> Baseline | None:
    label = frame.label
    assert label is not None
    classes = 0 if label.task == "numeric" else len(label.classes)
    selector = _Selector(matrix, classes, kept=int(np.clip(matrix.shape[1] // 50, 10, 100)))
    rows = np.arange(len(frame))
    weights = bootstrap_weights(rows, rng)

    def on_noise(select_first: bool) -> np.ndarray:
        scores = []
        for y in (rng.permutation(frame.y) for _ in range(_SHUFFLES)):
            predictions = selector.cross_validate(y, rows, select_first, rng)
            scores.append(label.scores(metric, y, predictions, weights))
        return np.mean(scores, axis=0)

    wrong, right = on_noise(True), on_noise(False)
    units = frame.group_codes(frame.roles.groups[0]) if frame.roles.groups else rows
    predicted = selector.cross_validate(frame.y, units, False, rng)
    real = float(label.scores(metric, frame.y, predicted, weights[:1])[0])
    if not np.isfinite(wrong[0] + right[0] + real):
        return None
    shuffled = Impact(
        metric=metric,
        leaky=float(wrong[0]),
        honest=float(right[0]),
        repair="when selected within the folds, both on shuffled labels",
        honest_interval=interval(right),
        inflation_interval=interval(wrong - right),
        rows=len(frame),
    )
    return Baseline(selector.kept, shuffled, real)
