"""No held-out rows that a model can be scored on. Exact: nothing here is a test of chance."""

import numpy as np
from numpy.random import Generator

from leakaudit.analysis.advice import splitting
from leakaudit.analysis.candidate import Candidate, Outcome, Thresholds
from leakaudit.dataset import Dataset
from leakaudit.results.findings import Finding, Severity
from leakaudit.wording import counted, listed

_FOLDS = 5


def check(data: Dataset, limits: Thresholds, rng: Generator) -> Outcome:
    finding = _one_side(data) or _no_predictions(data) or _unscorable(data, limits)
    return Outcome([Candidate(finding)] if finding else [], data.rows)


def _finding(
    severity: Severity, column: str | None, message: str, fix: str, rows: int = 0
) -> Finding:
    columns = (column,) if column else ()
    return Finding("no-holdout", severity, columns, message, fix, {"scorable_rows": rows})


def _one_side(data: Dataset) -> Finding | None:
    if data.split.pairs:
        return None
    sides = listed([*data.split.sizes])
    message = f"The split marks all {data.rows:,} rows as {sides}, so it holds nothing out."
    fix = f"Hold rows out before fitting anything: {splitting(data)}."
    return _finding("error", data.roles.split, message, fix)


def _no_predictions(data: Dataset) -> Finding | None:
    name = data.spec.predictions
    if not name or (data.sample[name].present & data.split.held_out(data.sample.side)).any():
        return None  # the sample settles it, which saves a second pass
    frame = data.fetch([name])
    predicted = frame[name].present
    if not predicted.any() or (predicted & data.split.held_out(frame.side)).any():
        return None
    message = (
        f"{name} holds predictions for {counted(int(predicted.sum()), 'training row')} and for no "
        "held-out row, so it gives no held-out score."
    )
    fix = "Predict the held-out rows with the model fitted on the training rows, and score those."
    return _finding("error", name, message, fix)


def _unscorable(data: Dataset, limits: Thresholds) -> Finding | None:
    y = _held_out_labels(data, limits["rows"])
    if not len(y):
        message = "The held-out rows have no labels, so no score can be computed from this data."
        fix = "To measure the model yourself, also hold out some of the labelled rows."
        return _finding("info", data.roles.target, message, fix)
    if len(y) < limits["rows"]:
        message = f"With {counted(len(y), 'held-out row')} to score on, a score is mostly luck."
        fix = f"Hold out more rows, or cross-validate: {splitting(data, folds=_FOLDS)}."
        return _finding("warning", data.roles.split, message, fix, len(y))
    if y.min() == y.max():
        message = f"All {len(y):,} held-out labels are the same, so they cannot show skill."
        fix = f"Hold out rows with different labels: {splitting(data)}."
        return _finding("warning", data.roles.target, message, fix, len(y))
    return None


def _held_out_labels(data: Dataset, enough: float) -> np.ndarray:
    """The sample's labels if they settle the matter, else those of all held-out rows."""
    split, target = data.split, data.roles.target
    frame = data.labelled if target else data.sample
    y = frame.y[split.held_out(frame.side)]
    if not target or not len(y) or (len(y) >= enough and y.min() < y.max()):
        return y
    return data.fetch([], lambda chunk: split.held_out(chunk.side) & ~np.isnan(chunk.y)).y
