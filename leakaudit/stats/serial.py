"""How series go with their own past, and with each other's."""

import numpy as np

from leakaudit.stats.association import standardised

_MOST_VALUES = 6000


def autocorrelation(values: np.ndarray) -> float:
    """With the value before. Missing values count as the mean."""
    scores = standardised(values[:, None])[:, 0]
    return float(scores[1:] @ scores[:-1] / max(len(scores), 1))


def strongest_lag(values: np.ndarray) -> int:
    """The distance, of 2 or more, at which the values repeat best when laid in a circle."""
    fits = np.fft.irfft(np.abs(np.fft.rfft(values)) ** 2, len(values))
    return 2 + int(fits[2 : len(values) // 2 + 1].argmax())


def unpredicted_share(lagged: np.ndarray) -> float:
    """Of the first column's variance, by a linear fit on the others."""
    scores = standardised(lagged)
    weights = np.linalg.lstsq(scores[:, 1:], scores[:, 0], rcond=None)[0]
    return float(np.var(scores[:, 0] - scores[:, 1:] @ weights))


def asymmetry(first: np.ndarray, second: np.ndarray, lags: int) -> float:
    """0 if the cross-correlation is the same at leads as at lags; 1 if it is all on one side."""
    scores = [standardised(each[:_MOST_VALUES, None])[:, 0] for each in (first, second)]
    ahead, behind = (
        np.array([one[:-lag] @ other[lag:] for lag in range(1, lags + 1)])
        for one, other in (scores, scores[::-1])
    )
    return float(np.sum((ahead - behind) ** 2) / np.sum((ahead + behind) ** 2))
