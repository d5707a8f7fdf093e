"""A column of predictions, in the form that the scorers take."""

import numpy as np

from leakaudit.dataset import Column, Frame
from leakaudit.errors import InputError
from leakaudit.stats.scores import score


def _classes(frame: Frame, column: Column) -> np.ndarray | None:
    """The predicted class codes, if the column holds classes: as they are, or by sorted number."""
    assert frame.label is not None
    codes = frame.label.encode(column)
    if not np.isnan(codes).any():
        return codes.astype(int)
    numbered = np.isin(column.values, np.arange(len(frame.label.classes))).all()
    return column.values.astype(int) if column.kind == "number" and numbered else None


def _two_scores(frame: Frame, scores: np.ndarray, training: np.ndarray) -> np.ndarray:
    """Probabilities are cut at 0.5, and scores of both signs at 0."""
    assert frame.label is not None
    is_probability = scores.min() >= 0 and scores.max() <= 1
    cut = 0.5 if is_probability else 0 if scores.min() < 0 else np.median(scores)
    both = np.column_stack([cut - scores, scores - cut])
    if frame.roles.kinds[frame.label.name] != "text" and frame.label.positive:
        return both
    # Other labels do not say which class the scores are for, but the rows that were fitted do.
    rows = training if training.any() else ~training
    return -both if score("roc_auc", frame.y[rows], both[rows]) < 0.5 else both


def read_predictions(frame: Frame, name: str, training: np.ndarray) -> tuple[np.ndarray, bool]:
    """Numbers, or a score for each class; and whether the column held only the chosen class."""
    label, column = frame.label, frame[name]
    assert label is not None
    if label.task == "numeric":
        if column.kind != frame.roles.kinds[label.name]:
            raise InputError(f"Predictions '{name}' must be numbers, as target '{label.name}' is.")
        return column.values, False
    classes = _classes(frame, column)
    if classes is not None:
        return np.eye(len(label.classes))[classes], True
    if label.task == "binary" and column.kind == "number":
        return _two_scores(frame, column.values, training), False
    scores = ", or a probability or score for one of them" if label.task == "binary" else ""
    raise InputError(f"Predictions '{name}' must be classes of target '{label.name}'{scores}.")
