"""A regression that some rows follow far more tightly than the rest."""

import math
from typing import NamedTuple

import numpy as np

_STEPS = 60
_SETTLED = 0.002  # the change of the tight spread in one step, as a log
_DEGREES = 1, 2, 3, 5, 9  # of freedom


class Mixture(NamedTuple):
    tight: np.ndarray  # each row's probability of being in the tight part
    spreads: np.ndarray  # of the tight part and of the rest
    residuals: np.ndarray
    log_likelihood: float


def weighted_fit(design: np.ndarray, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Least-squares slopes. Columns may depend on each other."""
    roots = np.sqrt(weights / weights.mean())
    weighted = design.T * roots  # a product with its own transpose takes half the time
    gram = weighted @ weighted.T + 1e-7 * np.eye(design.shape[1])
    return np.linalg.solve(gram, weighted @ (values.T * roots).T)


def tight_and_loose(
    design: np.ndarray, values: np.ndarray, floor: float, free: np.ndarray
) -> Mixture:
    """Two normal errors round one plane, fitted by EM. Neither spread goes under `floor`.

    The loose part has its own slopes on the `free` columns, so that it lends the tight part none.
    """
    own = values - design @ weighted_fit(design, values, np.ones(len(values)))
    spreads = np.array([np.quantile(np.abs(own), 0.2), own.std()]).clip(floor)
    shares, shift = np.array([0.3, 0.7]), np.zeros(len(values))
    for _ in range(_STEPS):
        scaled = np.array([own, own - shift]) / spreads[:, None]
        logs = np.log(shares / spreads)[:, None] - scaled**2 / 2
        total = np.logaddexp(*logs)
        parts = np.exp(logs - total).clip(1e-12)
        weights = parts / spreads[:, None] ** 2
        target = values - shift * weights[1] / weights.sum(axis=0)
        own = values - design @ weighted_fit(design, target, weights.sum(axis=0))
        shift = free @ weighted_fit(free, own, parts[1])
        before, shares = spreads[0], parts.mean(axis=1)
        squares = (parts * np.array([own, own - shift]) ** 2).sum(axis=1)
        spreads = np.sqrt(squares / parts.sum(axis=1)).clip(floor)
        if abs(np.log(spreads[0] / before)) < _SETTLED:
            break
    return Mixture(parts[0], spreads, own, total.sum() - len(total) * np.log(2 * np.pi) / 2)


def heavy_tailed_fit(residuals: np.ndarray) -> float:
    """The best log likelihood of one Laplace or Student's t error, as honest outliers give."""
    sizes = np.abs(residuals)
    fits = [-len(sizes) * (np.log(2 * sizes.mean()) + 1)]
    scales = np.median(sizes) * np.geomspace(0.8, 1.6, 12)[:, None]
    for degrees in _DEGREES:
        power = (degrees + 1) / 2
        peak = math.lgamma(power) - math.lgamma(degrees / 2) - math.log(degrees * math.pi) / 2
        logs = peak - np.log(scales) - power * np.log1p((sizes / scales) ** 2 / degrees)
        fits.append(logs.sum(axis=1).max())
    return float(max(fits))
