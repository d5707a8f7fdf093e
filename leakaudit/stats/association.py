"""Association between many columns and a label, all at once."""

import numpy as np

from leakaudit.stats.hashing import uniform
from leakaudit.stats.sampling import stratified

_MOST_CLASSES = 50
_AGREEMENT_ROWS = 2000
_AGREEMENT_SIGMAS = 4  # or the luckiest of thousands of columns would outrank weak real ones


def standardised(matrix: np.ndarray) -> np.ndarray:
    """Columns with mean 0 and variance 1. Missing values and constant columns become 0."""
    if (known := np.isfinite(matrix)).all():  # which saves two copies
        centred = matrix - (mean := matrix.sum(axis=0) / max(len(matrix), 1))
    else:
        mean = np.where(known, matrix, 0).sum(axis=0) / np.maximum(known.sum(axis=0), 1)
        centred = np.where(known, matrix - mean, 0)
    spread = np.sqrt(np.einsum("ij,ij->j", centred, centred) / max(len(matrix), 1))
    return centred / np.where(spread > 1e-12 * np.abs(mean), spread, np.inf)


def label_columns(y: np.ndarray, classes: bool) -> np.ndarray:
    """The label as a matrix: one indicator for each of the commonest classes, or its values."""
    if not classes:
        return y[:, None]
    counts = np.bincount(y.astype(np.int64))
    commonest = np.argsort(-counts, kind="stable")[: min(_MOST_CLASSES, (counts > 0).sum())]
    return (y[:, None] == commonest).astype(float)


def _neighbour_agreement(matrix: np.ndarray, y: np.ndarray, classes: bool) -> np.ndarray:
    """How alike the labels of rows are that neighbour each other in a column: 0 by chance, up to 1.

    It sees any shape of relation, and the codes of a category. The rows must be shuffled.
    """
    ordered = y[np.argsort(np.ascontiguousarray(np.nan_to_num(matrix, nan=np.inf).T), axis=1)]
    if not classes:
        return 1 - (np.diff(ordered) ** 2).mean(axis=1) / (2 * y.var())
    shares = np.bincount(y.astype(int)) / len(y)
    return 1 - (np.diff(ordered) != 0).mean(axis=1) / (1 - shares @ shares)


def strongest_correlation(matrix: np.ndarray, y: np.ndarray, classes: bool) -> np.ndarray:
    """Each column's largest absolute correlation with the label or with one class."""
    products = standardised(matrix).T @ standardised(label_columns(y, classes))
    return np.abs(products).max(axis=1, initial=0) / max(len(y), 1)


def association(matrix: np.ndarray, y: np.ndarray, classes: bool) -> np.ndarray:
    """How much each column goes with the label: linearly, by being missing, or in any shape."""
    strength = strongest_correlation(matrix, y, classes)
    if (missing := np.isnan(matrix)).any():
        strength = np.maximum(strength, strongest_correlation(missing.astype(float), y, classes))
    priority = uniform(np.arange(len(y)))
    strata = [y.astype(int)] if classes else []
    rows = np.flatnonzero(stratified(priority, _AGREEMENT_ROWS, strata, _AGREEMENT_ROWS // 4))
    rows = rows[np.argsort(priority[rows])]
    agreement = _neighbour_agreement(matrix[rows], y[rows], classes)
    return np.fmax(strength, np.sqrt((agreement - _AGREEMENT_SIGMAS / np.sqrt(len(rows))).clip(0)))
