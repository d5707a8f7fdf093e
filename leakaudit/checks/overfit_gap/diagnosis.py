"""Scores of the model and of a trivial baseline on some rows, and what two such say together."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from leakaudit.analysis.candidate import Thresholds
from leakaudit.results.findings import Interval
from leakaudit.stats.scores import interval

Diagnosis = Literal["overfitting", "underfitting", "good fit", "too good", "inconclusive"]
_OVERWHELMING = 10  # times the training error: a few wild predictions defeat the bootstrap
_RATIO_SIGMAS = 1.5
_BEYOND = 1 / 3  # of the error that the reference model leaves
_LEARNT = 0.3  # of the way from the baseline to a perfect score


@dataclass(frozen=True)
class Scores:
    """Each array holds the score as it is, then under each bootstrap weighting."""

    model: np.ndarray
    baseline: np.ndarray
    rows: int

    @property
    def gain(self) -> np.ndarray:
        return self.model - self.baseline


def _surely_positive(draws: np.ndarray) -> bool:
    bounds = interval(draws)
    return bounds is not None and bounds[0] > 0


def _overfits(train: Scores, held_out: Scores, limits: Thresholds) -> bool:
    gap = train.model - held_out.model
    train_error, held_out_error = 1 - train.model[0], 1 - held_out.model[0]
    learnt = train.gain[0] >= _LEARNT * (1 - train.baseline[0])
    if gap[0] < limits["gap"] or not learnt:
        return False
    if held_out.gain[0] <= 0 and held_out_error >= _OVERWHELMING * train_error:
        return True
    # On few rows the ratio of two errors is noisy, and more so than a bootstrap shows.
    noise = np.exp(_RATIO_SIGMAS * np.sqrt(2 / train.rows + 2 / held_out.rows))
    large = held_out_error >= limits["error_ratio"] * noise * train_error
    return _surely_positive(gap) and bool(large or held_out.gain[0] < train.gain[0] / 2)


def is_too_good(held_out: Scores, reference: Interval, limits: Thresholds) -> bool:
    """Whether the score is surely far beyond the reference model's, as in-sample scores are."""
    bounds, top = interval(held_out.model), max(reference[1], held_out.baseline[0])
    gap = held_out.model[0] - top
    return bounds is not None and bounds[0] > top and gap >= max(limits["gap"], _BEYOND * (1 - top))


def diagnose(train: Scores | None, held_out: Scores, limits: Thresholds) -> Diagnosis:
    """The scores must be of a metric that is 1 at best."""
    if train and _overfits(train, held_out, limits):
        return "overfitting"
    sides = filter(None, [train, held_out])
    if all(side.gain[0] >= limits["gain"] and _surely_positive(side.gain) for side in sides):
        return "good fit"
    if train and train.gain[0] >= _LEARNT * (1 - train.baseline[0]):
        return "inconclusive"
    bounds = interval(held_out.gain)
    may_be_good = bounds is None or bounds[1] >= _LEARNT * (1 - held_out.baseline[0])
    return "inconclusive" if may_be_good and not train else "underfitting"
