"""Linear association between many columns and a label, all at once."""

import numpy as np

_MOST_CLASSES = 50


def standardised(matrix: np.ndarray) -> np.ndarray:
    """Columns with mean 0 and variance 1. Gaps and constant columns become 0."""
    known = np.isfinite(matrix)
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


def strongest_correlation(matrix: np.ndarray, y: np.ndarray, classes: bool) -> np.ndarray:
    """Each column's largest absolute correlation with the label or with one class."""
    products = standardised(matrix).T @ standardised(label_columns(y, classes))
    return np.abs(products).max(axis=1, initial=0) / max(len(y), 1)
