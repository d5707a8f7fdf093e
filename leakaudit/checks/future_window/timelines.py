"""The ways in which the table may fall into series."""

from collections.abc import Iterator

import numpy as np

from leakaudit.checks.future_window.timeline import Timeline
from leakaudit.dataset import Dataset, Frame
from leakaudit.stats.grouping import joint_codes

_FEWEST_ROWS_PER_SERIES = 3
_MOST_KEYS = 2
_HEAD = 1000
_NEARLY_ALL = 0.98
_SPARSEST_PANEL = 0.1


def timelines(data: Dataset) -> Iterator[Timeline]:
    """By each declared key, else by one that the table shows; and as one series."""
    frame, roles = data.ordered_sample, data.roles
    pooled = Timeline.of(frame, None)
    keys = [roles.series] if roles.series else [*roles.groups, *_found_keys(data, pooled)]
    for key in keys:
        if frame[key].distinct * _FEWEST_ROWS_PER_SERIES <= len(frame):
            yield Timeline.of(frame, key)
        elif key == roles.series:
            data.coverage.leave_out(f"Passed over windows within each {key}, as it has few rows.")
    yield pooled


def _found_keys(data: Dataset, pooled: Timeline) -> list[str]:
    frame, names = pooled.frame, [name for name in data.features if pooled.frame[name].is_discrete]
    if not pooled.dated:
        head = pooled.positions[:_HEAD]
        keys = [name for name in names if _is_stacked_or_cycled(frame[name].values[head])]
        keys.sort(key=lambda name: -frame[name].distinct)
        return data.coverage.first(keys, _MOST_KEYS, "columns that could name the series")
    if (pooled.steps > 0).mean() > 2 / 3:
        return []
    moment = pooled.positions[pooled.time == pooled.time[len(pooled) // 2]][:_HEAD]
    keys = [name for name in names if _could_be_key(frame[name].values[moment])]
    keys = [name for name in keys if _has_one_row_at_a_time(frame, name)]
    return sorted(keys, key=lambda name: frame[name].distinct)[:1]


def _could_be_key(at_one_time: np.ndarray) -> bool:
    return len(np.unique(at_one_time)) >= _NEARLY_ALL * len(at_one_time)


def _has_one_row_at_a_time(frame: Frame, name: str) -> bool:
    assert frame.roles.order
    key, time = frame[name], frame[frame.roles.order]
    if len(frame) < _SPARSEST_PANEL * key.distinct * time.distinct:
        return False
    return joint_codes(key.codes, time.codes).max() + 1 >= _NEARLY_ALL * len(frame)


def _is_stacked_or_cycled(values: np.ndarray) -> bool:
    """Whether each value fills one block of rows, or the values take turns."""
    levels = len(np.unique(values))
    if not 1 < levels <= len(values) / _FEWEST_ROWS_PER_SERIES:
        return False
    stacked = np.count_nonzero(np.diff(values)) + 1 == levels
    return stacked or bool((values[levels:] == values[:-levels]).all())
