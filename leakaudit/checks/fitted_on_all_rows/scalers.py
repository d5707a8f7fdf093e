"""Standard scaling, centring, PCA and robust scaling: a centre of exactly 0."""

import math
from collections.abc import Mapping, Sequence
from itertools import compress

import numpy as np

from leakaudit.checks.fitted_on_all_rows.evidence import (
    beyond_chance,
    known,
    probe_values,
    training_moments,
    training_values,
)
from leakaudit.dataset import ColumnProfile, Dataset, Frame
from leakaudit.stats.precision import SIX_DIGITS
from leakaudit.stats.sampling import thinned

_NEAR_ZERO = 0.2  # standard errors; only such means are looked at
_ROUNDING_SIGMAS = 4
_COARSEST_STEP = 0.011  # of the spread; on a coarser grid a round mean or median is ordinary
_FEWEST_LEVELS = 20
_LOPSIDED = 0.003
MOST_COMPONENTS = 30
_MOST_KEYS = 200


def _rounding(column: ColumnProfile) -> float:
    """How far rounding can have moved the column's mean. Ties round the same way."""
    shares = column.counts[:-1] / column.counts[:-1].sum()
    return _ROUNDING_SIGMAS * column.step * math.sqrt(shares @ shares / 12)


def _is_designed(column: ColumnProfile) -> bool:
    """Grids, contrasts and waves are centred as they are made: symmetric, or of few values."""
    values = known(column.values)
    levels = np.unique((values / values.std()).round(6))
    return len(levels) < _FEWEST_LEVELS or abs(levels[0] + levels[-1]) < _LOPSIDED


def _centred_within(data: Dataset, key: str, slacks: Mapping[str, float]) -> set[str]:
    """The columns with a mean of 0 within each value of the key, judged on some of its values.

    The sample may hold only part of a moment, so their rows are summed in a second pass.
    """
    column, names = data.sample[key], [*slacks]
    chosen = thinned(np.unique(column.hashes[column.present]), _MOST_KEYS)

    def totals(frame: Frame) -> np.ndarray:
        frame = frame.take(np.isin(frame[key].hashes, chosen))
        matrix, total = frame.matrix(names), np.zeros((len(chosen), 2, len(names)))
        cells = np.stack([np.nan_to_num(matrix), ~np.isnan(matrix)], axis=1)
        np.add.at(total, np.searchsorted(chosen, frame[key].hashes), cells)
        return total

    sums, counts = np.sum([*data.each_chunk([key, *names], totals)], axis=0).swapaxes(0, 1)
    within = (np.abs(sums) <= counts * np.array([*slacks.values()])).all(axis=0)
    return set(compress(names, within & (np.count_nonzero(counts, axis=0) > 1)))


def centred(data: Dataset, names: Sequence[str], alpha: float) -> dict[str, list[str]]:
    """Columns with a mean of 0 on all rows and not on the training rows, by kind of step."""
    whole, training = data.moments.over(names), training_moments(data, names)
    spread, sample_spread = whole.std(), whole.std(ddof=1)
    error = spread / np.sqrt(whole.count)
    unit: dict[str, float] = {}
    other: dict[str, float] = {}
    slacks: dict[str, float] = {}
    for i in np.flatnonzero(np.abs(whole.mean) < _NEAR_ZERO * error).tolist():
        name, column = names[i], data.sample[names[i]]
        slack = _rounding(column) + SIX_DIGITS * spread[i]
        if (
            column.step > _COARSEST_STEP * spread[i]
            or abs(whole.mean[i]) > slack
            or any(part.count[i] and abs(part.mean[i]) <= slack for part in training)
        ):
            continue
        chance = max(abs(whole.mean[i]), column.step / whole.count[i]) / error[i]
        off_one = min(abs(spread[i] - 1), abs(sample_spread[i] - 1))
        if off_one <= slack:
            unit[name] = chance * min(1, 2 * off_one / error[i])
        elif not _is_designed(column):
            other[name] = chance
        else:
            continue
        slacks[name] = slack + column.step
    # Centring within each moment or each declared group is not a fit to the whole table.
    for key in filter(None, [data.roles.order, *data.roles.groups]):
        for name in _centred_within(data, key, slacks) if slacks else ():
            del slacks[name], (unit if name in unit else other)[name]
    scaled, shifted = (beyond_chance(found, len(names), alpha) for found in (unit, other))
    if len(scaled + shifted) > 1 and _uncorrelated(data, (scaled + shifted)[:MOST_COMPONENTS]):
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
