"""Tail probabilities without SciPy, whose import would double the time of a small scan."""

import math

import numpy as np

_TERMS = 5000


def normal_tail(z: float) -> float:
    """P(Z >= z)."""
    return 0.5 * math.erfc(z / math.sqrt(2))


def log_choose(n: float, k: float) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


def _summed(log_first: float, ratios: np.ndarray) -> float:
    """Add up a series, given its first term and the ratio of each term to the one before."""
    logs = log_first + np.concatenate([[0], np.cumsum(np.log(ratios))])
    return min(1.0, float(np.exp(logs).sum()))


def gamma_lower_tail(shape: float, x: float) -> float:
    """P(X <= x) for a gamma variable of unit scale. Also P(Poisson(x) >= shape)."""
    if x <= 0 or shape <= 0:
        return float(shape <= 0)
    if x > shape + 10 * math.sqrt(shape) + 30:
        return 1.0
    log_first = shape * math.log(x) - x - math.lgamma(shape + 1)
    terms = _TERMS + int(20 * math.sqrt(shape))
    return _summed(log_first, x / (shape + np.arange(1, terms)))


def poisson_tail(count: int, mean: float) -> float:
    """P(X >= count)."""
    return gamma_lower_tail(count, mean)


def binomial_tail(count: int, trials: int, rate: float) -> float:
    """P(X >= count)."""
    if count <= 0 or count > trials or not 0 < rate < 1:
        return float(count <= 0 or (rate >= 1 and count <= trials))
    if count < trials * rate:
        return 1 - binomial_tail(trials - count + 1, trials, 1 - rate)
    log_first = log_choose(trials, count) + count * math.log(rate)
    log_first += (trials - count) * math.log1p(-rate)
    steps = np.arange(count, min(trials, count + _TERMS))
    return _summed(log_first, (trials - steps) / (steps + 1) * rate / (1 - rate))
