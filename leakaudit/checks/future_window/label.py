"""Whether the label is itself computed from a column's future, which fixes that column in time."""

import numpy as np

from leakaudit.checks.future_window.signals import Signal
from leakaudit.stats.association import label_columns, standardised
from leakaudit.stats.grouping import dense_codes
from leakaudit.stats.sampling import thinned

_LONGEST_LABEL = 130
_PROBES, _FEWEST_ROWS, _FEWEST_SWITCHES = 600, 50, 20
_CLASS_DISORDER, _NUMBER_DISORDER = 0.06, 0.18  # rounding swaps many neighbouring numbers
_TIMES_TIDIER = 4


def first_row_read(label: Signal, source: Signal, classes: bool) -> int:
    """The first row of the source's future from which the label is computed; 0 if it is not."""
    at = thinned(np.flatnonzero(~np.isnan(label.values + source.values)), _PROBES)
    if len(at) < _FEWEST_ROWS:
        return 0
    y, now = label.values[at], source.values[at, None]
    y = dense_codes(y) if classes else y
    later = source.line.around(source.values, at, np.arange(_LONGEST_LABEL + 1))
    steps = np.diff(later, axis=1, prepend=np.nan)
    spans = [later - now, later / now, np.cumsum(later, axis=1) - now]
    points = [later, steps, steps / (later - steps)]
    # Any two trends order each other, so the future must do far better than the present or time.
    without_future = min(_disorder(known, y, classes) for known in (now[:, 0], at))
    limit = min(_CLASS_DISORDER if classes else _NUMBER_DISORDER, without_future / _TIMES_TIDIER)
    targets = standardised(label_columns(y, classes))
    for kind, candidates in enumerate([*spans, *points]):
        offset = int(np.abs(targets.T @ standardised(candidates)).max(axis=0).argmax())
        if _disorder(candidates[:, offset], y, classes) < limit:
            return 1 if kind < len(spans) else offset
    return 0


def _disorder(values: np.ndarray, y: np.ndarray, classes: bool) -> float:
    """0 if the label is a monotone function of the values, or their bands; near 1 if unrelated."""
    known = np.isfinite(values)
    if known.sum() < _FEWEST_ROWS:
        return 1
    y = y[known]
    moves = np.diff(y[np.argsort(values[known], kind="stable")])
    if not classes:
        return 2 * min((moves > 0).sum(), (moves < 0).sum()) / max(np.count_nonzero(moves), 1)
    shares = np.unique(y, return_counts=True)[1] / len(y)
    by_chance = len(y) * (1 - shares @ shares)
    switches = np.count_nonzero(moves) - (len(shares) - 1)
    return float(switches / by_chance) if by_chance > _FEWEST_SWITCHES else 1
