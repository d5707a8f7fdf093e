"""The ways in which the table may fall into series."""

from collections.abc import Iterator, Sequence

import numpy as np

from leakaudit.checks.future_window.timeline import Timeline
from leakaudit.dataset import Frame
from leakaudit.stats.grouping import joint_codes

_FEWEST_ROWS_PER_SERIES = 3
_MOST_KEYS = 2
_MOST_KEYS_TRIED = 40
_HEAD = 1000
_NEARLY_ALL = 0.98
_SPARSEST_PANEL = 0.1


def timelines(frame: Frame, features: Sequence[str]) -> Iterator[Timeline]:
    """By each declared key, else by one that the table shows; and as one series."""
    pooled, roles = Timeline.of(frame, None), frame.roles
    keys = [roles.series] if roles.series else [*roles.groups, *_found_keys(pooled, features)]
    for key in keys:
        if frame[key].distinct * _FEWEST_ROWS_PER_SERIES <= len(frame):
            yield Timeline.of(frame, key)
    yield pooled


def _found_keys(pooled: Timeline, features: Sequence[str]) -> list[str]:
    frame = pooled.frame
    if not pooled.dated:
        head = frame.take(pooled.positions[:_HEAD])
        keys = [name for name in features[:_HEAD] if _is_stacked_or_cycled(head[name].values)]
        return sorted(keys, key=lambda name: -head[name].distinct)[:_MOST_KEYS]
    if not len(pooled.steps) or (pooled.steps > 0).mean() > 2 / 3:
        return []
    moment = frame.take(pooled.positions[pooled.time == pooled.time[len(pooled) // 2]][:_HEAD])
    keys = [name for name in features[:_HEAD] if _could_be_key(moment[name].values)]
    keys = [name for name in keys[:_MOST_KEYS_TRIED] if _has_one_row_at_a_time(frame, name)]
    return sorted(keys, key=lambda name: frame[name].distinct)[:1]


def _is_whole(values: np.ndarray) -> bool:
    return bool((values == np.rint(values)).all())


def _could_be_key(at_one_time: np.ndarray) -> bool:
    return _is_whole(at_one_time) and len(set(at_one_time)) >= _NEARLY_ALL * len(at_one_time)


def _has_one_row_at_a_time(frame: Frame, name: str) -> bool:
    assert frame.roles.order
    key, time = frame[name], frame[frame.roles.order]
    if len(frame) < _SPARSEST_PANEL * key.distinct * time.distinct:
        return False
    return joint_codes(key.codes, time.codes).max() + 1 >= _NEARLY_ALL * len(frame)


def _is_stacked_or_cycled(values: np.ndarray) -> bool:
    """Whether each value fills one block of rows, or the values take turns."""
    if len(values) < 2 or not _is_whole(values):
        return False
    levels = len(np.unique(values))
    if not 1 < levels <= len(values) / _FEWEST_ROWS_PER_SERIES:
        return False
    stacked = np.count_nonzero(np.diff(values)) + 1 == levels
    return stacked or bool((values[levels:] == values[:-levels]).all())
