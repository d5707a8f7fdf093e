"""Columns that follow the label far better on the training side, as in-sample predictions do."""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from leakaudit.checks.split_shift.units import Units
from leakaudit.dataset import Dataset
from leakaudit.stats.association import label_columns, standardised, strongest_correlation
from leakaudit.stats.tails import normal_tail
from leakaudit.wording import as_code, dropping

_STRONG = 0.5  # a correlation
_WORSE = 1.5  # how many times the variance of the label that the column leaves in training
_FEWEST_ROWS = 10


@dataclass(frozen=True)
class Tie:
    """A column's correlation with the label, or with the class that it follows best."""

    name: str
    training: float
    held_out: float


def _tie(units: Units, name: str, alpha: float) -> Tie | None:
    values, y = units.frame[name].values, units.frame.y
    known = ~np.isnan(values + y)
    sides = [mask[known] for mask in units.masks]
    sizes = np.array([side.sum() for side in sides])
    if sizes.min() < _FEWEST_ROWS:
        return None
    column, labels = values[known, None], label_columns(y[known], units.data.has_classes)
    ties = np.array([(standardised(column[s]) * standardised(labels[s])).mean(0) for s in sides])
    best = np.abs(ties[0]).argmax()
    training, held_out = (ties[:, best] * np.sign(ties[0, best])).clip(-0.999, 0.999)
    # A side with a narrow range has a weak correlation too, but its errors are no larger.
    left = [labels[s, best].var() for s in sides] * (1 - np.array([training, held_out]) ** 2)
    if training < _STRONG or left[1] < _WORSE * left[0]:
        return None
    error = np.sqrt(units.rows_per_unit(name) * (1 / (sizes - 3)).sum())
    is_sure = normal_tail((np.arctanh(training) - np.arctanh(held_out)) / error) < alpha
    return Tie(name, float(training), float(held_out)) if is_sure else None


def training_ties(units: Units, alpha: float) -> list[Tie]:
    """The widest difference first."""
    names = units.data.features if units.data.roles.target else ()
    frame = units.frame.take(units.masks[0] & ~np.isnan(units.frame.y))
    if not (names and len(frame)):
        return []
    matrix = frame.matrix(names)
    # Missing values weaken this first look, so it passes over complete columns only.
    strength = strongest_correlation(matrix, frame.y, units.data.has_classes)
    likely = compress(names, (strength >= _STRONG / 2) | np.isnan(matrix).any(axis=0))
    ties = filter(None, (_tie(units, name, alpha / len(names)) for name in likely))
    return sorted(ties, key=lambda tie: tie.held_out - tie.training)


def _out_of_fold(data: Dataset, name: str) -> str | None:
    """Code for one column of predicted numbers, or of probabilities of one of two classes."""
    frame = data.labelled.take(data.labelled[name].present)
    values, options, imports, part = frame[name].values, "", "cross_val_predict", ""
    if data.task == "multiclass" or frame[name].kind != "number":
        return None
    if data.task == "binary":
        if values.min() < 0 or values.max() > 1 or frame[name].distinct <= 2:
            return None
        options = ", method='predict_proba'"
        part = f"[:, {int(np.corrcoef(values, frame.y)[0, 1] > 0)}]"
    if data.roles.groups:
        imports += ", GroupKFold"
        options += f", cv=GroupKFold(), groups=df.loc[train, {data.roles.groups[0]!r}]"
    return as_code(
        f"from sklearn.model_selection import {imports}; df.loc[train, {name!r}] = "
        f"cross_val_predict(model, df.loc[train, inputs], df.loc[train, {data.roles.target!r}]"
        f"{options}){part}"
    )


def stacking_fix(data: Dataset, names: list[str], over_time: bool) -> str:
    """A new split would put what the first model remembers on the held-out side."""
    is_plain = len(names) == 1 and data.split.has_holdout and not over_time
    if is_plain and (code := _out_of_fold(data, names[0])):
        return (
            f"Keep the split. If {names[0]} comes from a model, give the training rows out-of-fold "
            f"predictions, with that model and its list of inputs: {code}"
        )
    rows = "earlier rows" if over_time else "the other folds"
    return (
        "Keep the split. Predictions for training rows must be out-of-fold, from a model fitted on "
        f"{rows} only. Until they are, drop them: {dropping(names)}"
    )
