"""What a model with no skill scores by luck, and what the best of many such models scores.

A skill-less model guesses without looking at the labels. Its score has a known mean and variance,
and is taken to follow the beta distribution that has them. Guessers may favour one class to any
degree, and the luckiest kind counts. For a numeric label, luck is a chance correlation.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

MeanAndVariance = tuple[np.ndarray, np.ndarray]
_LEANINGS = np.linspace(0, 1, 41)[:, None]
_CERTAIN = 1e-18  # the variance of a guesser that always says the same
_FEWEST_UNITS = 3
_MOST_GROWTH = 2.0**30


def _guesses(leaning_to: np.ndarray) -> np.ndarray:
    """Class probabilities, one row for each guesser, from even to `leaning_to`."""
    return (1 - _LEANINGS) / len(leaning_to) + _LEANINGS * leaning_to


def _weighted_recall(counts: np.ndarray, weights: np.ndarray) -> MeanAndVariance:
    guesses = _guesses(np.arange(len(counts)) == counts.argmax())
    return guesses @ weights, (guesses * (1 - guesses)) @ (weights**2 / counts)


def _over_classes(means: np.ndarray, variances: np.ndarray) -> MeanAndVariance:
    """The second class's score of two, else the mean of all. Luck in one class helps the others."""
    classes = means.shape[-1]
    if classes == 2:
        return means[..., 1], variances[..., 1]
    return means.mean(axis=-1), variances.mean(axis=-1) / (classes - 1)


def _f1(counts: np.ndarray) -> MeanAndVariance:
    rows, shares = counts.sum(), counts / counts.sum()
    guesses = _guesses(shares)
    if len(counts) == 2:  # saying "positive" to every row is a strong way to guess
        guesses = np.vstack([guesses, _guesses(np.array([0, 1]))])
    hits_variance = shares * (1 - shares) * guesses * (1 - guesses) / rows
    sizes = shares + guesses
    return _over_classes(2 * shares * guesses / sizes, 4 * hits_variance / sizes**2)


def _roc_auc(counts: np.ndarray) -> MeanAndVariance:
    variances = (counts.sum() + 1) / (12 * counts * (counts.sum() - counts))
    return _over_classes(np.full(len(counts), 0.5), variances)


def _average_precision(counts: np.ndarray) -> MeanAndVariance:
    rows, share = counts.sum(), counts[1] / counts.sum()
    harmonic = math.log(rows) + np.euler_gamma
    # The second term is from positives that land at the very top, which tells when they are rare.
    variance = share * (1 - share) * (1 / rows + math.pi**2 / 3 / counts[1] ** 2)
    return np.array(share + (1 - share) * (harmonic - 1) / (rows - 1)), np.array(variance)


_MOMENTS: dict[str, Callable[[np.ndarray], MeanAndVariance]] = {
    "accuracy": lambda counts: _weighted_recall(counts, counts / counts.sum()),
    "balanced_accuracy": lambda counts: _weighted_recall(
        counts, np.ones(len(counts)) / len(counts)
    ),
    "f1": _f1,
    "roc_auc": _roc_auc,
    "average_precision": _average_precision,
}


@dataclass(frozen=True)
class Luck:
    """Scores here are 1 at best; errors are given as the R² that they amount to."""

    metric: str
    counts: np.ndarray  # independent units in each class; for a numeric label, in all
    tries: int

    def _shapes(self) -> tuple[np.ndarray, np.ndarray, float]:
        """The beta distribution's parameters, and the share of tries that follow it."""
        counts = self.counts * max(1, _FEWEST_UNITS / self.counts.sum())
        if self.metric not in _MOMENTS:  # half of chance correlations have the wrong sign
            return np.array(0.5), counts / 2 - 1, 0.5
        mean, variance = _MOMENTS[self.metric](counts)
        size = np.maximum(mean * (1 - mean) / np.maximum(variance, _CERTAIN) - 1, 0.01)
        return mean * size, (1 - mean) * size, 1

    @property
    def floor(self) -> float:
        """What no skill scores on endless rows."""
        if self.metric not in _MOMENTS:
            return 0
        return float(_MOMENTS[self.metric](self.counts * _MOST_GROWTH)[0].max())

    @property
    def best(self) -> float:
        """The expected score of the best try, by Blom's approximation."""
        from scipy.special import betaincinv

        a, b, share = self._shapes()
        tail = min(1, 0.625 / (self.tries + 0.25) / share)
        return float(np.nanmax(np.append(1 - betaincinv(b, a, tail), self.floor)))

    def chance(self, score: float) -> float:
        """The probability that at least one try reaches the score."""
        from scipy.special import betainc

        if score <= self.floor + 1e-9:
            return 1
        a, b, share = self._shapes()
        # Accuracy moves in whole rows, and a perfect score must stay possible.
        half_step = 0.5 / self.counts.sum()
        reached = score - half_step if self.metric == "accuracy" else min(score, 1 - half_step)
        single = share * np.nanmax(betainc(b, a, 1 - max(reached, 0)))
        return float(-np.expm1(self.tries * np.log1p(-single)))

    def growth_to_settle(self, score: float, alpha: float) -> float | None:
        """How many times the rows it takes for luck to reach the score less often than `alpha`."""
        low, high = 1.0, _MOST_GROWTH
        if replace(self, counts=self.counts * high).chance(score) > alpha:
            return None
        while high > 1.001 * low:
            middle = math.sqrt(low * high)
            lucky = replace(self, counts=self.counts * middle).chance(score) > alpha
            low, high = (middle, high) if lucky else (low, middle)
        return high
