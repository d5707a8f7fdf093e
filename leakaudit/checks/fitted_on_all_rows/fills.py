"""Mean and median fills: a spike of equal values at the centre of all the other rows."""

import math
from collections.abc import Sequence

import numpy as np

from leakaudit.checks.fitted_on_all_rows.evidence import known, probe_values, training_values
from leakaudit.dataset import ColumnProfile, Dataset, Frame
from leakaudit.results.catalog import ALPHA
from leakaudit.stats.tails import is_rare_count

_NEIGHBOURS = 4
_EXACT = 1e-10  # of the range
_COARSEST_STEP = 0.02  # of the spread
_MOST_MEDIAN_CHANCE = 0.25
_MOST_PLANNED_CHANCE = 0.08  # with no training rows to contrast, the fit must say more


def _ordinary_count(counts: np.ndarray, level: int) -> int:
    """How many rows a value hereabouts has at most, when it is no fill."""
    around = np.r_[counts[max(level - _NEIGHBOURS, 0) : level], counts[level + 1 :][:_NEIGHBOURS]]
    return int(around.max())


def _is_spike(column: ColumnProfile, fill: float, mean: float) -> bool:
    """Whether it is the mean itself, or far commoner than any of its neighbours."""
    level = int(np.searchsorted(column.levels, fill))
    count, ordinary = int(column.counts[level]), _ordinary_count(column.counts[:-1], level)
    exact = abs(fill - mean) <= _EXACT * np.ptp(column.levels)
    return count > 2 * ordinary and (exact or is_rare_count(count, ordinary, ALPHA))


def _stands_alone(column: ColumnProfile, fill: float) -> bool:
    """Amounts that people choose heap up on many round values, and a fill on only one."""
    level = np.searchsorted(column.levels, fill)
    return bool(column.counts[level] > 2 * np.delete(column.counts[:-1], level)[1:-1].max())


def _is_mean(data: Dataset, frame: Frame, name: str, fill: float) -> bool:
    column = frame[name]

    # Many rows are 0 by nature, so a mean that merely rounds to 0 says nothing.
    slack = column.tolerance - (column.step / 2 if fill == 0 else 0)

    def fits(values: np.ndarray) -> bool:
        others = values[values != fill]
        return len(others) > 0 and abs(others.mean() - fill) <= slack

    values = known(column.values)
    fine = column.step < _COARSEST_STEP * values.std()
    is_round = column.step > 0 and round(fill / column.step) % 10 == 0
    if is_round and not _stands_alone(column, fill):
        return False
    return fine and fits(values) and not any(map(fits, training_values(data, frame, name)))


def _is_median(data: Dataset, frame: Frame, name: str, fill: float) -> bool:
    """As many rows lie above a median as below, give or take those that really hold it."""
    column = frame[name]
    level = int(np.searchsorted(column.levels, fill))
    genuine, spike = _ordinary_count(column.counts[:-1], level), int(column.counts[level])

    def imbalance(values: np.ndarray) -> float:
        return abs(np.sign(values - fill).sum())

    values = known(column.values)
    chance = (2 * genuine + 1) / math.sqrt(2 * math.pi * (len(values) - spike))
    training = training_values(data, frame, name)
    return (
        _stands_alone(column, fill)
        and fill != 0  # changes and returns are often 0, and as often above as below
        and chance < (_MOST_MEDIAN_CHANCE if training else _MOST_PLANNED_CHANCE)
        and imbalance(values) <= genuine
        and all(imbalance(part) > genuine + 1 for part in training)
    )


def _worth_a_pass(data: Dataset, name: str, mean: float) -> list[float]:
    """A screen on the sample, which spares most tables a second pass."""
    column = data.sample[name]
    if not len(fills := column.fill_values):
        return []
    values = np.sort(probe_values(data, name))
    excess = len(values) - np.searchsorted(values, fills) - np.searchsorted(values, fills, "right")
    is_balanced = (np.abs(excess) < 4 * math.sqrt(len(values))) & (fills != 0)
    return fills[is_balanced | (np.abs(fills - mean) <= column.tolerance)].tolist()


def _could_be_fill(column: ColumnProfile, fill: float, mean: float) -> bool:
    is_central = abs(fill - mean) <= column.tolerance or _stands_alone(column, fill)
    return is_central and _is_spike(column, fill, mean)


def filled(data: Dataset, names: Sequence[str]) -> dict[str, list[str]]:
    """The columns whose missing values hold the mean, or the median, of all rows."""
    candidates = [
        (name, fill)
        for name, mean in zip(names, data.moments.over(names).mean, strict=True)
        for fill in _worth_a_pass(data, name, mean)
        if _could_be_fill(data.sample[name], fill, mean)
    ]
    if not candidates:  # spares a second pass
        return {}
    frame = data.fetch(name for name, _ in candidates)
    means = [name for name, fill in candidates if _is_mean(data, frame, name, fill)]
    medians = [name for name, fill in candidates if _is_median(data, frame, name, fill)]
    return {"a mean fill": means, "a median fill": [n for n in medians if n not in means]}
