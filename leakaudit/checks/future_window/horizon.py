"""How long a label stays unknown, in time and in rows."""

import numpy as np

_SHORT_MONTH = 0.1  # by how much February falls short of the longest month


def open_for(time: np.ndarray, horizon: float) -> float:
    """The horizon less some slack, as months and years differ in length."""
    steps = np.diff(np.unique(time[~np.isnan(time)]))
    return horizon - min(float(np.median(steps)) / 2 if len(steps) else 0, _SHORT_MONTH * horizon)


def rows_spanned(time: np.ndarray, series: np.ndarray, span: float) -> int:
    """The shortest shift within a series that always goes back by the span. At least 1."""
    known = ~np.isnan(time)
    keys = np.sort(series[known] + 1j * time[known])  # complex numbers sort by the real part first
    still_open = np.arange(1, len(keys) + 1) - np.searchsorted(keys, keys - 1j * span, "right")
    return int(still_open.max(initial=1))
