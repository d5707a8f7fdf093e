"""Whether the held-out rows come after the training rows, so that entities are meant to recur."""

import numpy as np

from leakaudit.analysis.advice import runs_forward
from leakaudit.checks.hidden_group.grouping import Grouping
from leakaudit.dataset import Dataset
from leakaudit.stats.grouping import successive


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
    earliest = side == side[np.nanargmin(column.values)]
    # Several records of an entity at one instant are no history, whatever the other side holds.
    stands_still = np.nanmax(column.values[earliest]) == column.levels[0]
    repeats = (earliest[first] & earliest[second]).sum() > across.sum() / 10
    return bool(
        moves[across].mean() > 0.5 and (column.holds_years or not (stands_still and repeats))
    )
