"""Whether a column changed as a refitted scaler, fill, power or projection would change it."""

from collections.abc import Sequence

import numpy as np

from leakaudit.stats.association import standardised
from leakaudit.stats.precision import SIX_DIGITS
from leakaudit.stats.sampling import thinned

_DEGREE = 9
_ROWS_PER_TERM = 4
_MOST_ROWS = 2000
_LEFT_OVER = 2e-4  # of the change; ranks among many rows leave ten times as much


def _explains(terms: Sequence[np.ndarray], before: np.ndarray, after: np.ndarray) -> bool:
    basis = standardised(np.column_stack(terms))
    centred = after - after.mean()
    residual = centred - basis @ np.linalg.lstsq(basis, centred, rcond=None)[0]
    allowed = _LEFT_OVER * np.sqrt(np.mean((after - before) ** 2)) + SIX_DIGITS * after.std()
    return bool(residual.std() <= allowed)


def is_refit(before: np.ndarray, after: np.ndarray, inputs: Sequence[np.ndarray]) -> bool:
    """Whether one smooth formula gives each row's new value from its old one and its own inputs.

    A value that draws on particular other rows, as a window or a rank does, has no such formula.
    """
    known = np.isfinite(before)
    if (known != np.isfinite(after)).any():
        return False
    unclipped = known.copy()
    for values in (before, after):
        unclipped &= (values > values[known].min()) & (values < values[known].max())
    rows = np.flatnonzero(unclipped if 2 * unclipped.sum() > known.sum() else known)
    rows = thinned(rows, _MOST_ROWS)
    before, after = before[rows], after[rows]
    levels = len(np.unique(before))
    degree = int(np.clip(levels // _ROWS_PER_TERM, 1, _DEGREE))
    scaled = 2 * (before - before.min()) / (np.ptp(before) or 1) - 1
    curve = [*np.polynomial.chebyshev.chebvander(scaled, degree).T]
    missing = [np.isnan(values[rows]) for values in inputs]
    own = [values[rows] for values in inputs] + [mask for mask in missing if mask.any()]
    room = len(curve) + len(own) <= len(rows) / _ROWS_PER_TERM
    return _explains(curve + own if room else curve, before, after)
