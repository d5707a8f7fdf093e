"""The pool of noise that chosen columns could have come from."""

import numpy as np
from numpy.random import Generator

from leakaudit.stats.association import label_columns, standardised


def _shapes(rows: int, freedom: int) -> tuple[float, float]:
    """For a column of noise, one minus its squared correlation has this beta distribution."""
    return (rows - freedom - 1) / 2, freedom / 2


def share_above(correlation: float, rows: int, freedom: int) -> float:
    """The share of noise columns that beat this correlation."""
    from scipy.special import betainc

    return float(betainc(*_shapes(rows, freedom), 1 - correlation**2))


def best_noise(
    y: np.ndarray, classes: bool, count: int, share: float, rng: Generator
) -> np.ndarray:
    """Columns of noise from the top `share` of a pool, without drawing the pool."""
    from scipy.special import betaincinv

    labels = standardised(label_columns(y, classes))
    noise = standardised(rng.normal(size=(len(y), count)))
    along = labels @ (np.linalg.pinv(labels) @ noise)
    shapes = _shapes(len(y), max(1, labels.shape[1] - 1))
    unexplained = betaincinv(*shapes, share * rng.random(count))
    return np.sqrt(1 - unexplained) * standardised(along) + np.sqrt(unexplained) * standardised(
        noise - along
    )
