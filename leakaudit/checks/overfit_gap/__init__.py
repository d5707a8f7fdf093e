"""A model's predictions, scored on each side and against a trivial baseline.

The diagnosis rests on the task's usual metric, with intervals from a bootstrap of whole groups.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from msgspec import structs
from numpy.random import Generator

from leakaudit.analysis.candidate import Candidate, Outcome, Skip, Thresholds
from leakaudit.analysis.impact import reference_score
from leakaudit.checks.overfit_gap.diagnosis import Diagnosis, Scores, diagnose, is_too_good
from leakaudit.checks.overfit_gap.predictions import read_predictions
from leakaudit.dataset import Dataset, Frame
from leakaudit.dataset.sides import NAMES
from leakaudit.errors import InputError
from leakaudit.results.findings import Chart, Finding
from leakaudit.results.metrics import METRICS, Metric, metric_for
from leakaudit.stats.grouping import dense_codes
from leakaudit.stats.scores import bootstrap_weights, interval

_FEWEST_ROWS = 5
_HELD_OUT = "held-out"
_UNSEEN = "Check that no held-out row was used to fit or tune the model."
_ADVICE: dict[Diagnosis, tuple[str, str]] = {
    "overfitting": (
        "The model overfits",
        "Use a simpler or more regularised model, or more rows. Never quote the training score.",
    ),
    "underfitting": (
        "The model underfits, doing no better than a trivial baseline",
        "Try a more flexible model or better features; compare with DummyRegressor or "
        "DummyClassifier.",
    ),
    "good fit": (
        "The predictions beat the baseline, with no wide gap between the sides",
        f"{_UNSEEN} If so, report the held-out score.",
    ),
    "too good": (
        "The predictions are far better on held-out rows than the reference model's",
        f"{_UNSEEN} If not, fit it on the training rows alone and predict again.",
    ),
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
        assert self.frame.label is not None
        model, baseline = (
            self.frame.label.scores(metric.name, self.frame.y[rows], predicted[rows], weights)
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
    diagnosis, remark = diagnose(train, held_out_scores, limits), ""
    if diagnosis == "good fit" and (
        remark := _beyond_reach(data, usual, held_out_scores, limits, rng)
    ):
        diagnosis = "too good"

    metric = metric_for(data.task, data.spec.metric) if data.spec.metric else usual
    if metric != usual:
        scores = {"train": scorer(metric, ~held_out), _HELD_OUT: scorer(metric, held_out)}
    if {"valid", "test"} <= data.split.sizes.keys():
        sides = {side: frame.side == code for code, side in NAMES.items() if side not in scores}
        scores |= {side: scorer(metric, rows) for side, rows in sides.items()}
    known = {side: each for side, each in scores.items() if each}
    finding = _finding(name, diagnosis, metric, known)
    finding = replace(finding, message=finding.message + remark)
    return Outcome([Candidate(finding)], len(data.sample))


def _beyond_reach(
    data: Dataset, metric: Metric, held_out: Scores, limits: Thresholds, rng: Generator
) -> str:
    """A model that was fitted on every row shows no gap, so the features are asked instead."""
    spec = structs.replace(data.spec, metric=metric.name)
    reference = reference_score(replace(data, spec=spec), rng)
    if reference is None or not is_too_good(held_out, reference[1], limits):
        return ""
    return (
        f" The reference model reaches {metric.title} {reference[0]:.3g} from these features. "
        "A model that was fitted on all rows looks like this, and so does one with other inputs."
    )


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
        severity="warning" if diagnosis not in ("good fit", "inconclusive") else "info",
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
