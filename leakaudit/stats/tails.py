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


def is_rare_count(count: int, mean: float, level: float) -> bool:
    """Whether `poisson_tail` is below the level. Its first term mostly says no, without SciPy."""
    if mean > 0 and count * math.log(mean) - mean - math.lgamma(count + 1) > math.log(level):
        return False
    return poisson_tail(count, mean) < level


def binomial_tail(count: int, trials: int, rate: float) -> float:
    """P(X >= count)."""
    from scipy.special import betainc

    if not 0 < count <= trials:
        return float(count <= 0)
    return float(betainc(count, trials - count + 1, min(rate, 1)))


def is_rare_share(count: int, trials: int, rate: float, level: float) -> bool:
    """Whether `binomial_tail` is below a small level. Its first term mostly tells that."""
    if count <= rate * trials:
        return False  # it is over a half
    if rate * trials > 0 and count <= trials:
        ways = math.lgamma(trials + 1) - math.lgamma(count + 1) - math.lgamma(trials - count + 1)
        first = ways + count * math.log(rate) + (trials - count) * math.log1p(-rate)
        if not -math.log(trials - count + 1) < first - math.log(level) < 0:  # later terms are less
            return first < math.log(level)
    return binomial_tail(count, trials, rate) < level
