"""The rows that a reported score was measured on, and how much luck they leave room for."""

from dataclasses import dataclass

import numpy as np

from leakaudit.analysis.candidate import Skip
from leakaudit.dataset import Dataset, Frame
from leakaudit.dataset.sides import TEST
from leakaudit.results.metrics import Metric
from leakaudit.stats.association import label_columns


@dataclass(frozen=True)
class Scored:
    y: np.ndarray
    description: str  # completes "100 ..."
    rows_per_unit: float
    classes: bool

    @property
    def counts(self) -> np.ndarray:
        """Independent units in each class that occurs; for a numeric label, in all."""
        rows = np.unique(self.y, return_counts=True)[1] if self.classes else [len(self.y)]
        return np.array(rows) / self.rows_per_unit

    def _baseline_error(self, metric: Metric) -> float:
        if metric.name == "rmse":
            return float(self.y.std())
        return float(np.abs(self.y - np.median(self.y)).mean())

    def as_skill(self, metric: Metric, score: float) -> float:
        """An error becomes the R² that it amounts to; other scores stay as they are."""
        return score if metric.higher_is_better else 1 - (score / self._baseline_error(metric)) ** 2

    def as_score(self, metric: Metric, skill: float) -> float:
        if metric.higher_is_better:
            return skill
        return self._baseline_error(metric) * (1 - skill) ** 0.5


def _rows_per_unit(frame: Frame, classes: bool) -> float:
    """The design effect: a model is lucky on a whole group, as far as its rows share a label."""
    labels = label_columns(frame.y, classes)
    centred = labels - labels.mean(axis=0)
    effects = [1.0]
    for name in frame.roles.groups:
        sums = np.array([np.bincount(frame.group_codes(name), column) for column in centred.T])
        effects.append(float((sums**2).sum() / (centred**2).sum()))
    return max(effects)


def scored_rows(data: Dataset) -> Scored:
    split = data.split
    frame = data.fetch(data.roles.groups)
    labelled = ~np.isnan(frame.y)
    rows, description = labelled & split.held_out(frame.side), split.scored_rows
    if (labelled & (frame.side == TEST)).any():
        rows, description = labelled & (frame.side == TEST), "test rows"
    frame = frame.take(rows)
    if len(np.unique(frame.y)) < 2:
        raise Skip("the held-out rows have fewer than two different labels")
    assert frame.label is not None
    y = frame.y if frame.label.positive else 1 - frame.y  # luck takes the second as positive
    return Scored(y, description, _rows_per_unit(frame, data.has_classes), data.has_classes)
