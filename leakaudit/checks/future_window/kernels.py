"""Any weighted window, found by regressing the column on the source's leads and lags."""

from functools import partial

import numpy as np

from leakaudit.checks.future_window.proof import Recipe
from leakaudit.checks.future_window.signals import Signal
from leakaudit.checks.future_window.timeline import Timeline
from leakaudit.stats.sampling import thinned

_MOST_ROWS = 500
_ROWS_PER_WEIGHT, _ROWS_PER_BLAMED_WEIGHT = 4, 12
_USUAL_REACH, _LONGEST_REACH = 16, 50
_TRIMMED_FITS, _KEPT = 3, 0.6
_HOPELESS, _CLOSE, _FORESEEN = 0.6, 0.1, 0.02  # misses, as shares of the column's typical change
_STANDARD_ERRORS = 4.5


def _solved(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, float, np.ndarray]:
    """Least-squares weights, the intercept, and each weight's variance for unit noise."""
    centred = x - x.mean(axis=0)
    gram = centred.T @ centred
    inverse = np.linalg.inv(gram + (1e-14 * gram.trace() + 1e-300) * np.eye(len(gram)))
    weights = inverse @ (centred.T @ (y - y.mean()))
    weights += inverse @ (centred.T @ (y - y.mean() - centred @ weights))  # regains lost digits
    return weights, float(y.mean() - x.mean(axis=0) @ weights), inverse.diagonal()


def _weighted(
    line: Timeline, offsets: np.ndarray, weights: np.ndarray, values: np.ndarray, at: np.ndarray
) -> np.ndarray:
    return line.around(values, at, offsets) @ weights


def _rows(column: Signal, source: Signal, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    line = column.line
    inside = (line.slots + offsets[0] >= line.first) & (line.slots + offsets[-1] <= line.last)
    at = thinned(np.flatnonzero(inside & ~np.isnan(column.values)), _MOST_ROWS)
    x = line.around(source.values, at, offsets)
    whole = ~np.isnan(x).any(axis=1)
    return x[whole], column.values[at[whole]]


def kernel_recipe(column: Signal, source: Signal, hint: int, ahead: bool = True) -> Recipe | None:
    """The weights that give the column, if any do. Without `ahead`, on earlier rows alone."""
    reach = min(max(_USUAL_REACH, 2 * hint + 2), _LONGEST_REACH)
    while reach:
        offsets = np.arange(-reach, reach + 1) - (0 if ahead else reach)
        x, y = _rows(column, source, offsets)
        if len(y) >= _ROWS_PER_WEIGHT * len(offsets):
            return _fitted(column, source, offsets, x, y)
        reach //= 2
    return None


def _fitted(
    column: Signal, source: Signal, offsets: np.ndarray, x: np.ndarray, y: np.ndarray
) -> Recipe | None:
    kept = np.ones(len(y), bool)
    for _ in range(_TRIMMED_FITS + 1):  # sets aside the windows that lost a row
        weights, intercept, variances = _solved(x[kept], y[kept])
        misses = np.abs(y - intercept - x @ weights)
        typical = float(np.sort(misses)[int(_KEPT * len(y))])
        if not typical <= column.tolerance + _HOPELESS * column.typical_change:
            return None  # saves the other fits
        kept = misses <= 2 * typical + 1e-9 * column.typical_change
    needed = np.abs(weights) > _STANDARD_ERRORS * 1.2 * typical * np.sqrt(np.abs(variances))
    needed &= np.abs(weights) > 1e-6 * np.abs(weights).max()
    if typical > column.tolerance + _CLOSE * column.typical_change or needed.sum() < 2:
        return None  # saves a proof that would fail, or that of a plain lead
    span = slice(needed.argmax(), len(needed) - needed[::-1].argmax())
    if needed[span].mean() > 0.5:  # the faint weights between clear ones are real too
        needed[span] = True
    weights, used = _solved(x[kept][:, needed], y[kept])[0], offsets[needed]
    first, last = int(used[0]), int(used[-1])
    if last > 0 and len(y) < _ROWS_PER_BLAMED_WEIGHT * len(used):
        return None
    weighted, past = partial(_weighted, column.line), offsets <= min(0, last - 1)
    from_past, level, _ = _solved(x[kept][:, past], y[kept])
    unforeseen = np.median(np.abs(y - level - x[:, past] @ from_past))
    if last > 0 and unforeseen < _FORESEEN * column.typical_change:
        return None  # smooth curves, such as forecasts, are sums of any of each other's rows
    rival = partial(weighted, offsets[past], from_past)
    centered = abs(first + last) <= 1 and len(used) > 2
    return Recipe(
        source,
        f"a weighted sum of {source.phrase} over rows {first:+} to {last:+}",
        "centered" if centered else "shift",
        partial(weighted, used, weights),
        (rival,),
        offsets=tuple(used.tolist()),
        weights=tuple(weights.tolist()),
        fitted=len(used),
    )
