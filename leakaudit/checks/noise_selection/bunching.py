"""Columns that were kept for beating a cut-off bunch just above it.

Null hypothesis: nobody chose the columns by these labels. Each column's z-score then has its full
sampling noise, whatever its true effect, so the scores cannot lie closer together than that noise
allows. Equal true effects are the hardest honest case, and that is the one simulated.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from leakaudit.stats.association import label_columns, standardised
from leakaudit.stats.sampling import thinned
from leakaudit.stats.tails import gamma_lower_tail

LEAST_Z = 1.5
FEWEST_COLUMNS = 5
_MOST_UNCHOSEN_SHARE, _UNCHOSEN_GAP = 0.25, 0.5
_STRONG_LEAD = 3.0  # over the median z-score; such columns would be kept under any labels
_LOWER_SHARES = (1.0, 0.7)
_DRAWS, _MOST_SIMULATED = 1000, 300


@dataclass(frozen=True)
class Scores:
    """How each column goes with the label."""

    columns: np.ndarray  # standardised
    fitted: np.ndarray  # each column's least-squares fit from the label
    freedom: int  # of that fit: 1, or the classes less one

    @classmethod
    def of(cls, matrix: np.ndarray, y: np.ndarray, classes: bool) -> "Scores":
        columns, labels = standardised(matrix), standardised(label_columns(y, classes))
        labels = labels[:, : max(1, labels.shape[1] - 1)]
        fitted = labels @ (np.linalg.pinv(labels.T @ labels) @ (labels.T @ columns))
        return cls(columns, fitted, labels.shape[1])

    @property
    def correlation(self) -> np.ndarray:
        return np.sqrt((self.fitted**2).mean(axis=0)).clip(max=1 - 1e-9)

    @property
    def z(self) -> np.ndarray:
        """Fisher's z, which keeps the same noise for weak and strong columns."""
        return np.arctanh(self.correlation) * np.sqrt(max(len(self.columns) - self.freedom - 2, 0))

    @property
    def excess(self) -> np.ndarray:
        """z, less what several classes add to it by chance."""
        return self.z - (np.sqrt(self.freedom) - 1)

    def redrawn(self, which: np.ndarray, rng: Generator) -> np.ndarray:
        """Draws of these columns' noise in z, from each row's influence on the correlations."""
        r, x = self.correlation[which], self.columns[:, which]
        label = standardised(self.fitted[:, which])
        influence = (x * label - r / 2 * (x**2 + label**2)) / (1 - r**2)
        covariance = influence.T @ influence / len(influence)
        spread, axes = np.linalg.eigh(covariance)
        signal = max(np.mean(self.z[which] ** 2) - self.freedom, 0)
        folding = (self.freedom + 2 * signal) / (2 * self.freedom + 2 * signal)  # z is a length
        return rng.normal(size=(_DRAWS, len(which))) @ (axes * np.sqrt(folding * spread.clip(0))).T


@dataclass(frozen=True)
class Bunching:
    chosen: np.ndarray  # positions of the columns that beat the cut-off
    chance: float
    spread: float  # of their scores, as a share of what noise alone gives


def _chosen(excess: np.ndarray) -> np.ndarray | None:
    """The columns above the cut-off, ascending. A few kept for other reasons may lie well below."""
    order = np.argsort(excess)
    ordered = excess[order]
    for unchosen in range(int(_MOST_UNCHOSEN_SHARE * len(order)), -1, -1):
        apart = unchosen == 0 or ordered[unchosen] - ordered[unchosen - 1] > _UNCHOSEN_GAP
        if apart and ordered[unchosen] > LEAST_Z:
            return order[unchosen:]
    return None


def bunching(scores: Scores, rng: Generator) -> Bunching | None:
    z = scores.z
    chosen = _chosen(scores.excess)
    if chosen is None:
        return None
    tested = chosen[z[chosen] < np.median(z[chosen]) + _STRONG_LEAD]
    tested = thinned(tested, _MOST_SIMULATED)
    # A full factorial design gives equal scores by symmetry, not by choice.
    if len(np.unique(z[tested].round(6))) < FEWEST_COLUMNS:
        return None
    draws = scores.redrawn(tested, rng)
    if len(chosen) < len(z):  # the scores left out could be the low end of honest noise
        draws = np.maximum(draws, np.quantile(draws, 1 - len(chosen) / len(z), axis=1)[:, None])
    draws.sort(axis=1)
    results = []
    for share in _LOWER_SHARES:  # a few real effects at the top would hide the bunching
        lower = max(FEWEST_COLUMNS, round(share * len(tested)))
        seen, null = z[tested[:lower]].var(), draws[:, :lower].var(axis=1)
        scale = null.var() / null.mean()
        results.append((gamma_lower_tail(null.mean() / scale, seen / scale), seen / null.mean()))
    chance, variance_share = min(results)
    return Bunching(chosen, len(results) * chance, float(np.sqrt(variance_share)))
