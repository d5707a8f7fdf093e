"""Whether the held-out rows come after the training rows, so that entities are meant to recur."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from leakaudit.checks.hidden_group.grouping import Grouping
from leakaudit.dataset import Dataset
from leakaudit.stats.grouping import successive

_YEARS = 1800, 2200


def runs_forward(data: Dataset, names: Sequence[str]) -> list[str]:
    """Those of the columns in which no training row is later than a row that is scored."""
    forward = np.full(len(names), bool(data.split.fits))
    for pair in data.split.fits:
        before, after = (data.moments.over(names, sides) for sides in (pair.train, pair.test))
        forward &= (before.high <= after.low) & (before.low < after.high)
        forward &= (before.count > 0) & (after.count > 0)
    return list(compress(names, forward))


def undeclared_clock(data: Dataset, grouping: Grouping) -> str | None:
    """A column that the split follows, and that tells the records of each entity apart in time."""
    names = [*data.of_kind("date"), *data.without_ids(data.of_kind("number"))]
    forward = runs_forward(data, [name for name in names if name not in grouping.columns])
    return next((name for name in forward if _is_clock(grouping, name)), None)


def _is_clock(grouping: Grouping, name: str) -> bool:
    """A rare flag hardly moves across the split, and a mark of the side moves nowhere else."""
    column, side = grouping.frame[name], grouping.frame.side
    first, second = successive(grouping.family)
    moves, across = column.values[first] != column.values[second], side[first] != side[second]
    is_year = column.is_whole and _YEARS[0] <= column.levels[0] <= column.levels[-1] <= _YEARS[1]
    earliest = side == side[np.nanargmin(column.values)]
    # Several records of an entity at one instant are no history, whatever the other side holds.
    stands_still = np.nanmax(column.values[earliest]) == column.levels[0]
    repeats = (earliest[first] & earliest[second]).sum() > across.sum() / 10
    return bool(moves[across].mean() > 0.5 and (is_year or not (stands_still and repeats)))
