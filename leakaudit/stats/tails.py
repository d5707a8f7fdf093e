"""Tail probabilities. SciPy is imported on first use, which most clean scans never reach."""

import math


def normal_tail(z: float) -> float:
    """P(Z >= z)."""
    return 0.5 * math.erfc(z / math.sqrt(2))


def gamma_lower_tail(shape: float, x: float) -> float:
    """P(X <= x) for a gamma variable of unit scale."""
    from scipy.special import gammainc

    return float(gammainc(shape, max(x, 0))) if shape > 0 else 1.0


def poisson_tail(count: int, mean: float) -> float:
    """P(X >= count)."""
    return gamma_lower_tail(count, mean)


def binomial_tail(count: int, trials: int, rate: float) -> float:
    """P(X >= count)."""
    from scipy.special import betainc

    if not 0 < count <= trials:
        return float(count <= 0)
    return float(betainc(count, trials - count + 1, min(rate, 1)))
