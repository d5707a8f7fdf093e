"""A sparse fit that disregards the rows on which a formula does not hold."""

from collections.abc import Sequence

import numpy as np

from leakaudit.checks.target_formula.terms import Sum, Term
from leakaudit.stats.association import standardised, strongest_correlation
from leakaudit.stats.linear import joint_fit, least_squares, select_columns

MOST_TERMS = 16
_FEWEST_ROWS = 8
_FEWEST_TO_TRIM = 50
_KEPT_SHARE = 0.55
_ROUNDS = 10
_PROMISING = 0.6  # of the label's typical deviation, left by the first fit
_PROGRESS = 0.8
_OUTLYING = 30


def leading_first(terms: Sequence[Term], values: np.ndarray, y: np.ndarray) -> list[int]:
    strength = strongest_correlation(values, y, classes=False).round(9)
    return sorted(range(len(terms)), key=lambda index: -strength[index])


def robust_fit(terms: Sequence[Term], values: np.ndarray, y: np.ndarray) -> Sum | None:
    """Fit, keep the rows that fit best, and fit again while that helps. None if far off."""
    known = ~np.isnan(y)
    values, y = values[known], y[known]
    if not terms or len(y) < _FEWEST_ROWS:
        return None
    deviation = np.abs(y - np.median(y))
    keep = deviation <= _OUTLYING * np.quantile(deviation, 0.75)
    if not _is_promising(values[keep], y[keep]):
        return None
    best, to_beat = None, _PROMISING * deviation[keep].mean()
    for _ in range(_ROUNDS):
        chosen = select_columns(standardised(values[keep]), y[keep] - y[keep].mean(), MOST_TERMS)
        complete = ~np.isnan(values[:, chosen]).any(axis=1)
        keep &= complete
        if not chosen or keep.sum() < _FEWEST_ROWS:
            break
        order = leading_first([terms[i] for i in chosen], values[keep][:, chosen], y[keep])
        chosen = [chosen[index] for index in order]
        slopes, intercept = least_squares(values[keep][:, chosen], y[keep])
        miss = np.abs(y - values[:, chosen] @ slopes - intercept)
        typical = np.quantile(miss[complete], _KEPT_SHARE)
        fit = Sum(tuple(terms[index] for index in chosen), slopes, intercept)
        if typical >= to_beat:
            # The last round saw the cleanest rows, so its terms are the ones to trust.
            return fit if best else None
        best, to_beat = fit, _PROGRESS * typical
        trimmed = complete.sum() >= _FEWEST_TO_TRIM
        keep = miss <= max(2 * typical, 1e-9 * y.std()) if trimmed else complete
    return best


def _is_promising(values: np.ndarray, y: np.ndarray) -> bool:
    """One quick fit of all the columns, which spares most tables the stepwise search."""
    scaled, centred = standardised(values), y - y.mean()
    slopes = joint_fit(scaled, centred)
    if slopes is None:
        return True
    return bool(np.median(np.abs(centred - scaled @ slopes)) < _PROMISING * np.abs(centred).mean())
