"""A model's predictions, scored on each side and against a trivial baseline.

The diagnosis rests on the task's usual metric, with intervals from a bootstrap of whole groups.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from leakaudit.analysis.candidate import Candidate, Outcome, Skip, Thresholds
from leakaudit.checks.overfit_gap.diagnosis import Diagnosis, Scores, diagnose
from leakaudit.checks.overfit_gap.predictions import read_predictions
from leakaudit.dataset import Dataset, Frame
from leakaudit.dataset.sides import NAMES
from leakaudit.errors import InputError
from leakaudit.results.findings import Chart, Finding
from leakaudit.results.metrics import METRICS, Metric, metric_for
from leakaudit.stats.grouping import dense_codes
from leakaudit.stats.scores import SCORERS, bootstrap_weights, interval

_FEWEST_ROWS = 5
_HELD_OUT = "held-out"
_ADVICE: dict[Diagnosis, tuple[str, str]] = {
    "overfitting": (
        "The model overfits",
        "Use a simpler or more regularised model, or more rows, and report the held-out score.",
    ),
    "underfitting": (
        "The model underfits, doing no better than a trivial baseline",
        "Try a more flexible model or better features; compare with DummyRegressor or "
        "DummyClassifier.",
    ),
    "good fit": ("The model fits well", "Nothing to fix. Report the held-out score."),
    "inconclusive": (
        "There are too few held-out rows to judge the fit",
        "Hold out more rows, or cross-validate so that every row is scored once.",
    ),
}


@dataclass(frozen=True)
class _Scorer:
    frame: Frame
    predicted: np.ndarray
    baseline: np.ndarray  # the same prediction for every row
    rng: Generator

    def __call__(self, metric: Metric, rows: np.ndarray) -> Scores | None:
        """None where the rows are too few or too alike to be scored."""
        if rows.sum() < _FEWEST_ROWS or np.ptp(self.frame.y[rows]) == 0:
            return None
        groups = self.frame.roles.groups
        clusters = self.frame.group_codes(groups[0]) if groups else np.arange(len(rows))
        weights = bootstrap_weights(dense_codes(clusters[rows]), self.rng)
        model, baseline = (
            SCORERS[metric.name](self.frame.y[rows], predicted[rows], weights)
            for predicted in (self.predicted, self.baseline)
        )
        return Scores(model, baseline, int(rows.sum()))


def check(data: Dataset, limits: Thresholds, rng: Generator) -> Outcome:
    name = data.spec.predictions
    assert name is not None
    if data.task is None:
        raise InputError("--predictions needs --target, the column that they predict.")
    if not data.sample[name].present.any():
        raise InputError(f"Predictions '{name}' are empty.")
    if not data.split.fits:
        raise Skip("no way to tell which rows the model was fitted on", "--split")
    frame = data.labelled.take(~np.isnan(data.labelled[name].values))
    held_out = data.split.held_out(frame.side)
    if not held_out.any():
        raise Skip("no held-out row has both a label and a prediction")
    predicted, chosen_only = read_predictions(frame, name, ~held_out)
    scorer = _Scorer(frame, predicted, _baseline(data, len(frame)), rng)
    usual = METRICS["balanced_accuracy"] if chosen_only else metric_for(data.task)
    scores = {"train": scorer(usual, ~held_out), _HELD_OUT: scorer(usual, held_out)}
    train, held_out_scores = scores.values()
    if held_out_scores is None:
        raise Skip("too few held-out rows, or only one label among them")
    diagnosis = diagnose(train, held_out_scores, limits)

    metric = metric_for(data.task, data.spec.metric) if data.spec.metric else usual
    if metric != usual:
        scores = {"train": scorer(metric, ~held_out), _HELD_OUT: scorer(metric, held_out)}
    if {"valid", "test"} <= data.split.sizes.keys():
        sides = {side: frame.side == code for code, side in NAMES.items() if side not in scores}
        scores |= {side: scorer(metric, rows) for side, rows in sides.items()}
    known = {side: each for side, each in scores.items() if each}
    return Outcome([Candidate(_finding(name, diagnosis, metric, known))], len(data.sample))


def _baseline(data: Dataset, rows: int) -> np.ndarray:
    """The mean label, or the class shares, of the training rows."""
    frame = data.labelled
    training = ~data.split.held_out(frame.side)
    y = frame.y[training] if training.any() else frame.y
    if not data.has_classes:
        return np.full(rows, y.mean())
    assert frame.label is not None
    shares = np.bincount(y.astype(int), minlength=len(frame.label.classes)) / len(y)
    return np.tile(shares, (rows, 1))


def _stated(scores: Scores) -> str:
    bounds = interval(scores.model)
    within = f" (95% interval {bounds[0]:.3g} to {bounds[1]:.3g})" if bounds else ""
    return f"{scores.model[0]:.3g}{within}"


def _evidence(scores: Scores) -> dict[str, Any]:
    return {
        "score": float(scores.model[0]),
        "interval": interval(scores.model),
        "baseline": float(scores.baseline[0]),
        "rows": scores.rows,
    }


def _finding(name: str, diagnosis: Diagnosis, metric: Metric, scores: dict[str, Scores]) -> Finding:
    verdict, fix = _ADVICE[diagnosis]
    held_out = scores[_HELD_OUT]
    on_train = f"{_stated(scores['train'])} on train and " if "train" in scores else ""
    bars = {side: float(each.model[0]) for side, each in scores.items()}
    return Finding(
        rule="overfit-gap",
        severity="warning" if diagnosis in ("overfitting", "underfitting") else "info",
        columns=(name,),
        message=(
            f"{verdict}: {metric.title} is {on_train}{_stated(held_out)} on {held_out.rows:,} "
            f"held-out rows, where the baseline scores {held_out.baseline[0]:.3g}."
        ),
        fix=fix,
        evidence={
            "diagnosis": diagnosis,
            "metric": metric.name,
            "sides": {side: _evidence(each) for side, each in scores.items()},
        },
        chart=Chart(
            "bars",
            f"{metric.title} of {name}",
            (*bars.items(), ("baseline", float(held_out.baseline[0]))),
        ),
    )
