"""Standard scaling, centring, PCA and robust scaling: a centre of exactly 0."""

import math
from collections.abc import Sequence

import numpy as np

from leakaudit.checks.fitted_on_all_rows.evidence import (
    beyond_chance,
    known,
    probe_values,
    training_moments,
    training_values,
)
from leakaudit.dataset import ColumnProfile, Dataset, Frame
from leakaudit.stats.grouping import group_means
from leakaudit.stats.precision import SIX_DIGITS

_NEAR_ZERO = 0.2  # standard errors; only such means are looked at
_ROUNDING_SIGMAS = 4
_COARSEST_STEP = 0.011  # of the spread; on a coarser grid a round mean or median is ordinary
_FEWEST_LEVELS = 20
_LOPSIDED = 0.003
_MOST_COMPONENTS = 30


def _rounding(column: ColumnProfile) -> float:
    """How far rounding can have moved the column's mean. Ties round the same way."""
    shares = column.counts[:-1] / column.counts[:-1].sum()
    return _ROUNDING_SIGMAS * column.step * math.sqrt(shares @ shares / 12)


def _is_designed(column: ColumnProfile) -> bool:
    """Grids, contrasts and waves are centred as they are made: symmetric, or of few values."""
    values = known(column.values)
    levels = np.unique((values / values.std()).round(6))
    return len(levels) < _FEWEST_LEVELS or abs(levels[0] + levels[-1]) < _LOPSIDED


def _centred_within_keys(data: Dataset, name: str, slack: float) -> bool:
    """Centring within each moment or each declared group uses no row that is held out."""
    values = np.nan_to_num(data.sample[name].values)
    keys = filter(None, [data.roles.order, *data.roles.groups])
    means = (group_means(data.sample.group_codes(key), values) for key in keys)
    return any(len(each) > 1 and np.abs(each).max() <= slack for each in means)


def centred(data: Dataset, names: Sequence[str], alpha: float) -> dict[str, list[str]]:
    """Columns with a mean of 0 on all rows and not on the training rows, by kind of step."""
    whole, training = data.moments.over(names), training_moments(data, names)
    spread, sample_spread = whole.std(), whole.std(ddof=1)
    error = spread / np.sqrt(whole.count)
    unit: dict[str, float] = {}
    other: dict[str, float] = {}
    for i in np.flatnonzero(np.abs(whole.mean) < _NEAR_ZERO * error).tolist():
        name, column = names[i], data.sample[names[i]]
        slack = _rounding(column) + SIX_DIGITS * spread[i]
        if (
            column.step > _COARSEST_STEP * spread[i]
            or abs(whole.mean[i]) > slack
            or any(part.count[i] and abs(part.mean[i]) <= slack for part in training)
            or _centred_within_keys(data, name, slack + column.step)
        ):
            continue
        chance = max(abs(whole.mean[i]), column.step / whole.count[i]) / error[i]
        off_one = min(abs(spread[i] - 1), abs(sample_spread[i] - 1))
        if off_one <= slack:
            unit[name] = chance * min(1, 2 * off_one / error[i])
        elif not _is_designed(column):
            other[name] = chance
    scaled, shifted = (beyond_chance(found, len(names), alpha) for found in (unit, other))
    if len(scaled + shifted) > 1 and _uncorrelated(data, (scaled + shifted)[:_MOST_COMPONENTS]):
        return {"PCA": scaled + shifted}
    return {"standard scaling": scaled, "centring": shifted}


def _uncorrelated(data: Dataset, names: list[str]) -> bool:
    """Whether centred columns are orthogonal far beyond chance, as principal components are."""

    def products(frame: Frame) -> np.ndarray:
        matrix = np.nan_to_num(frame.matrix(names))
        return matrix.T @ matrix

    total = np.sum([*data.each_chunk(names, products)], axis=0)
    norms = np.sqrt(total.diagonal())
    correlations = total / np.outer(norms, norms) - np.eye(len(names))
    return bool(np.abs(correlations).max() * math.sqrt(data.rows) < _NEAR_ZERO / 10)


def _off_robust(values: np.ndarray) -> float:
    """How far the median is from 0, or the interquartile range from 1."""
    ordered = np.sort(values)
    positions = np.array([0.25, 0.5, 0.75]) * (len(values) - 1)
    low, middle, high = np.interp(positions, np.arange(len(values)), ordered)
    return float(max(abs(middle), abs(high - low - 1)))


def _may_be_robust(data: Dataset, name: str) -> bool:
    """A screen on the sample, which spares most tables a second pass."""
    column = data.sample[name]
    for values in (probe_values(data, name), column.values):
        values = known(values)
        if len(values) < _FEWEST_LEVELS or _off_robust(values) > 5 / math.sqrt(len(values)):
            return False
    return not _is_designed(column)


def robust_scaled(data: Dataset, names: Sequence[str], alpha: float) -> list[str]:
    """Columns with median 0 and interquartile range 1 on all rows, but not the training rows."""
    whole = data.moments.over(names)
    straddling = np.flatnonzero((whole.low < 0) & (whole.high > 0)).tolist()
    candidates = [names[i] for i in straddling if _may_be_robust(data, names[i])]
    if not candidates:  # spares a second pass
        return []
    frame, chances = data.fetch(candidates), {}
    for name in candidates:
        values, slack = known(frame[name].values), frame[name].step + SIX_DIGITS
        if _off_robust(values) <= slack and not any(
            _off_robust(part) <= slack for part in training_values(data, frame, name)
        ):
            chances[name] = slack**2 * len(values)
    return beyond_chance(chances, len(names), alpha)
