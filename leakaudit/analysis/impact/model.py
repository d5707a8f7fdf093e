"""The reference model: fully grown extremely randomised trees.

They use any column without tuning, and they memorise, so both leaky columns and leaky rows show.
"""

from collections.abc import Callable, Sequence

import numpy as np

from leakaudit.analysis.impact.folds import Fold
from leakaudit.dataset import Frame
from leakaudit.stats.association import strongest_correlation

TREES = 60
MOST_COLUMNS = 60
_COLUMN_SHARE = 0.35
_FEWEST_TRAINING_ROWS = 4
_PARALLEL_CELLS = 10_000
_GAP = -1.0  # as far below the ranks as they are wide, so that a random cut often isolates it


def as_ranks(values: np.ndarray) -> np.ndarray:
    """Dense ranks from 0 to 1, so that outliers do not soak up the random cuts."""
    levels, codes = np.unique(values, return_inverse=True)
    return np.where(np.isnan(values), _GAP, codes / len(levels))


def design_matrix(frame: Frame, names: Sequence[str]) -> np.ndarray:
    columns = [as_ranks(frame[name].values) for name in names]
    return np.array(columns, np.float32).reshape(len(names), len(frame)).T


def _fit_predict(
    matrix: np.ndarray, frame: Frame, fold: Fold, classes: int, seed: int
) -> np.ndarray:
    from sklearn.ensemble import ExtraTreesRegressor

    train, test = fold
    x, y = matrix[train], frame.y[train]
    if x.shape[1] > MOST_COLUMNS:  # chosen on the training rows, or the audit itself would leak
        chosen = np.argsort(-strongest_correlation(x, y, classes > 0))[:MOST_COLUMNS]
        matrix, x = matrix[:, chosen], x[:, chosen]
    # Regressing on class indicators splits as the Gini index does, and keeps absent classes.
    target = np.eye(classes)[y.astype(int)] if classes > 2 else y
    if x.shape[1]:
        columns = max(min(3, x.shape[1]), round(_COLUMN_SHARE * x.shape[1]))
        jobs = 2 if x.size > _PARALLEL_CELLS else 1
        model = ExtraTreesRegressor(TREES, max_features=columns, random_state=seed, n_jobs=jobs)
        # Threads would add up the trees in any order, and the last digits would vary.
        predicted = model.fit(x, target).set_params(n_jobs=1).predict(matrix[test])
    else:
        predicted = np.repeat([target.mean(axis=0)], test.sum(), axis=0)
    return np.column_stack([1 - predicted, predicted]) if classes == 2 else predicted


def held_out_predictions(
    matrix_for: Callable[[np.ndarray], np.ndarray], frame: Frame, folds: list[Fold], seed: int
) -> np.ndarray:
    """Each row's prediction from a fold that scores it; NaN for rows that none scores.

    `matrix_for` gives the features of all rows, given the mask of a fold's training rows.
    """
    assert frame.label is not None
    classes = 0 if frame.label.task == "numeric" else len(frame.label.classes)
    usable = [fold for fold in folds if fold[0].sum() >= _FEWEST_TRAINING_ROWS and fold[1].any()]
    predictions = np.full((len(frame), classes) if classes else len(frame), np.nan)
    for train, test in usable:
        predictions[test] = _fit_predict(matrix_for(train), frame, (train, test), classes, seed)
    return predictions
