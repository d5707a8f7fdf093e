"""Box-Cox: undo the power that puts the values back on a decimal grid, and ask who chose it.

The power is the most likely one for the rows it was fitted on. If undoing the power that is most
likely for all rows gives round numbers, and the training rows prefer another, all rows were used.
"""

from collections.abc import Sequence

import numpy as np

from leakaudit.checks.fitted_on_all_rows.evidence import known, probe_values, training_values
from leakaudit.dataset import Dataset

_FEWEST_LEVELS = 15
_SCREEN_ROWS = 400
_MOST_SKEW = 0.5
_POWERS = np.linspace(-2.05, 3.05, 52)
_STEPS = (1.0, 0.1, 0.01)
_LOWEST_LEVELS = 30
_ON_GRID = 0.1  # of a step
_MOST_STEPS = 1e12  # floats far above this are all round numbers
_SAME_POWER = 1e-5


def _logs(values: np.ndarray, power: float) -> np.ndarray:
    """The logarithms of the values before a transform with this power."""
    return np.log1p(power * values) / power


def _slope(values: np.ndarray, power: float) -> float:
    """The slope of the Box-Cox likelihood at `power`, had that power made these values."""
    logs, centred = _logs(values, power), values - values.mean()
    growth = ((1 + power * values) * logs - values) / power
    return float(logs.mean() - centred @ growth / (centred @ centred))


def _likeliest_powers(values: np.ndarray) -> list[float]:
    from scipy.optimize import brentq

    low = -1 / values.max() if values.max() > 0 else -np.inf
    high = -1 / values.min() if values.min() < 0 else np.inf
    edges = np.outer([low, high], 1 - np.logspace(-1, -7, 7)).ravel()
    grid = np.sort(np.r_[_POWERS, edges])
    grid = grid[(grid > max(low, _POWERS[0])) & (grid < min(high, _POWERS[-1]))]
    signs = np.sign([_slope(values, power) for power in grid])
    return [
        brentq(lambda power: _slope(values, power), grid[i], grid[i + 1], xtol=1e-14)
        for i in np.flatnonzero(signs[:-1] * signs[1:] < 0)
    ]


def _gives_round_numbers(levels: np.ndarray, power: float) -> bool:
    before = np.exp(_logs(levels[:_LOWEST_LEVELS], power))
    in_steps = (before / step for step in _STEPS)
    return any(
        each.max() < _MOST_STEPS
        and np.abs(each - each.round()).max() < _ON_GRID
        and np.diff(each.round()).all()
        for each in in_steps
    )


def _looks_transformed(values: np.ndarray) -> bool:
    """Unrounded and symmetric, yet with the ties of a rounded measurement."""
    head = values[:_SCREEN_ROWS]
    if (head.round(6) == head).all():
        return False
    ordered = np.sort(values)
    ties = ordered[1:][ordered[1:] == ordered[:-1]]
    if len(np.unique(ties)) < 2 or len(values) - len(ties) < _FEWEST_LEVELS:
        return False
    standard = (values - values.mean()) / values.std()
    return abs((standard**3).mean()) < _MOST_SKEW and _has_widening_grid(np.unique(values))


def _has_widening_grid(levels: np.ndarray) -> bool:
    """Whether the smallest gap between values changes steadily from the low end to the high."""
    smallest = np.array([part.min() for part in np.array_split(np.diff(levels), 4)])
    trend = np.diff(np.log(smallest))
    return bool((trend > _SAME_POWER).all() or (trend < -_SAME_POWER).all())


def box_cox_transformed(data: Dataset, names: Sequence[str]) -> list[str]:
    candidates = [name for name in names if _looks_transformed(probe_values(data, name))]
    if not candidates:  # spares a second pass
        return []
    frame, found = data.fetch(candidates), []
    for name in candidates:
        powers = _likeliest_powers(known(frame[name].values))
        used = [power for power in powers if _gives_round_numbers(frame[name].levels, power)]
        honest = [p for part in training_values(data, frame, name) for p in _likeliest_powers(part)]
        if used and all(abs(used[0] - power) > _SAME_POWER for power in honest):
            found.append(name)
    return found
