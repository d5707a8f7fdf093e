"""Small linear models: choosing a few columns out of many, and separating two classes."""

import numpy as np

from leakaudit.stats.association import standardised

_DEPENDENT = 1e-11  # a column with less of its variance left adds nothing new
_PATIENCE = 3
_MOST_SOLVED = 1500
_NEWTON_STEPS = 40


def _ridge(gram: np.ndarray, penalty: float) -> np.ndarray:
    return gram + penalty * np.eye(len(gram))


def with_intercept(matrix: np.ndarray) -> np.ndarray:
    return np.column_stack([standardised(matrix), np.ones(len(matrix))])


def left_out_predictions(
    matrix: np.ndarray, targets: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Each row's prediction from a weighted ridge regression on all the other rows."""
    design = with_intercept(matrix.astype(float))
    weighted = design.T * weights / weights.mean()
    solved = np.linalg.solve(_ridge(weighted @ design, 1), weighted)
    leverage = np.einsum("ij,ji->i", design, solved)[:, None]
    return (design @ (solved @ targets) - leverage * targets) / (1 - leverage)


def least_squares(matrix: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, float]:
    """Slopes and intercept, for a matrix without missing values."""
    mean, spread = matrix.mean(axis=0), matrix.std(axis=0)
    spread[spread == 0] = np.inf
    slopes = np.linalg.lstsq((matrix - mean) / spread, y - y.mean(), rcond=None)[0] / spread
    return slopes, float(y.mean() - mean @ slopes)


def joint_fit(scaled: np.ndarray, y: np.ndarray) -> np.ndarray | None:
    """The slopes of all standardised columns at once; None if the rows are too few for that."""
    rows, columns = scaled.shape
    if columns > min(rows / 1.3, _MOST_SOLVED):
        return None
    return np.linalg.solve(_ridge(scaled.T @ scaled, rows * _DEPENDENT), scaled.T @ y)


def _forward(scaled: np.ndarray, y: np.ndarray, most: int, worth: float) -> list[int]:
    """Add the column that helps most, until `_PATIENCE` in a row gain under `worth` variances."""
    rows = len(y)
    left, shared = np.einsum("ij,ij->j", scaled, scaled), scaled.T @ y
    residual, floor = y.copy(), 1e-20 * (y @ y)
    basis = np.zeros((rows, most))
    chosen: list[int] = []
    idle = 0
    while len(chosen) < most and idle < _PATIENCE and residual @ residual > floor:
        gains = np.where(left > _DEPENDENT * rows, shared**2 / np.maximum(left, 1e-300), 0)
        best = int(gains.argmax())
        if not gains[best]:
            break
        idle = idle + 1 if gains[best] * rows < worth * (residual @ residual) else 0
        direction = scaled[:, best] - basis @ (basis.T @ scaled[:, best])
        direction /= np.linalg.norm(direction)
        basis[:, len(chosen)] = direction
        chosen.append(best)
        overlap, step = scaled.T @ direction, direction @ residual
        left, shared, residual = (
            left - overlap**2,
            shared - overlap * step,
            residual - direction * step,
        )
        left[best] = 0
    return chosen


def prune_columns(scaled: np.ndarray, y: np.ndarray, chosen: list[int], worth: float) -> list[int]:
    """Drop the column that helps least, while it gains under `worth` variances."""
    chosen = list(chosen)
    while chosen:
        inverse = np.linalg.pinv(scaled[:, chosen])
        slopes = inverse @ y
        residual = y - scaled[:, chosen] @ slopes
        noise = max(residual @ residual, 1e-14 * (y @ y)) / max(len(y) - len(chosen) - 1, 1)
        gains = slopes**2 / np.einsum("ij,ij->i", inverse, inverse)
        if gains.min() >= worth * noise:
            break
        del chosen[int(gains.argmin())]
    return chosen


def select_columns(scaled: np.ndarray, y: np.ndarray, most: int) -> list[int]:
    """At most `most` standardised columns that together explain a centred `y`, none in vain.

    Stepwise search alone misses columns that matter only in a difference, so where the rows
    allow it, the largest slopes of a joint fit are tried as well.
    """
    most = max(min(most, len(y) // 2, scaled.shape[1]), 1)
    worth = 2 * np.log(scaled.shape[1]) + 4
    chosen = _forward(scaled, y, most, worth)
    slopes = joint_fit(scaled, y)
    if slopes is not None:
        pool = np.union1d(chosen, np.argsort(-np.abs(slopes))[:most]).astype(int)
        chosen = pool[_forward(scaled[:, pool], y, min(len(pool), len(y) - 3), 0)].tolist()
    return prune_columns(scaled, y, chosen, worth)


def _logistic(matrix: np.ndarray, upper: np.ndarray) -> tuple[np.ndarray, int]:
    """The slopes, on `with_intercept`, that leave fewest rows on the wrong side; and how few."""
    design = with_intercept(matrix)
    slopes = best = np.zeros(design.shape[1])
    fewest = len(upper)
    for _ in range(_NEWTON_STEPS):
        chance = 0.5 + 0.5 * np.tanh(design @ slopes / 2)
        curvature = _ridge((design.T * chance * (1 - chance)) @ design, 1e-9)
        step = np.linalg.solve(curvature, design.T @ (upper - chance))
        slopes = slopes + step
        wrong = int(((design @ slopes > 0) != upper).sum())
        if wrong <= fewest:
            best, fewest = slopes, wrong
        if not wrong or np.abs(step).max() < 1e-3:
            break
    return best, fewest


def logistic_margins(matrix: np.ndarray, upper: np.ndarray) -> np.ndarray:
    """How far each row lies on the upper side of a fitted boundary."""
    return with_intercept(matrix) @ _logistic(matrix, upper)[0]


def separating_slopes(matrix: np.ndarray, upper: np.ndarray) -> tuple[np.ndarray, int]:
    """Logistic slopes for a complete matrix, and how many rows fall on the wrong side."""
    best, fewest = _logistic(matrix, upper)
    spread = matrix.std(axis=0)
    return best[:-1] / np.where(spread > 0, spread, np.inf), fewest
