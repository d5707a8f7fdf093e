"""The ways in which the table may fall into series."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from leakaudit.checks.future_window.timeline import Timeline
from leakaudit.dataset import Dataset, Frame
from leakaudit.dataset.column import as_floats
from leakaudit.stats.grouping import joint_codes

FEWEST_ROWS = 20
_FEWEST_ROWS_PER_SERIES, _FEWEST_ENTITIES = 3, 10
_MOST_KEYS, _MOST_ENTITY_KEYS = 2, 6
_HEAD = 1000
_NEARLY_ALL = 0.98
_SPARSEST_PANEL = 0.1


def timelines(data: Dataset) -> Iterator[Timeline]:
    """By each declared key, else by one that the table shows; and as one series."""
    frame, roles = data.ordered_sample, data.roles
    pooled = Timeline.of(frame, None)
    keys = [roles.series] if roles.series else [*roles.groups, *_found_keys(data, pooled)]
    for key in keys:
        line = Timeline.of(frame, key)
        if np.count_nonzero(line.lengths > 1) >= FEWEST_ROWS:
            yield line
        elif key == roles.series:
            data.coverage.leave_out(f"Passed over windows within each {key}, as it has few rows.")
    yield pooled


def entity_timelines(data: Dataset) -> Iterator[Timeline]:
    """By each column that could name players or customers, who turn up at any time."""
    frame, most = data.ordered_sample, len(data.ordered_sample) / _FEWEST_ROWS_PER_SERIES
    if data.roles.order is None:
        return
    names = [name for name in data.features if frame[name].is_discrete]
    names = [name for name in names if _FEWEST_ENTITIES <= frame[name].distinct <= most]
    names.sort(key=lambda name: (frame[name].kind != "text", -frame[name].distinct))
    keys = data.coverage.first(names, _MOST_ENTITY_KEYS, "columns that could name an entity")
    for key in dict.fromkeys([*data.declared_keys, *keys]):
        line = Timeline.of(frame, key)
        yield line
        if rival := next((k for k in keys if k != key and _share_names(frame, key, k)), None):
            yield _until_seen_in(line, rival)


def _share_names(frame: Frame, key: str, other: str) -> bool:
    if frame[key].kind != frame[other].kind:
        return False
    counts = frame[key].distinct, frame[other].distinct
    shared = pc.is_in(frame[key].array.unique(), frame[other].array.unique())
    return bool(pc.sum(shared).as_py() > max(counts) / 2)


def _until_seen_in(line: Timeline, other: str) -> Timeline:
    """Each series cut wherever its entity was on the other side, as an away team is."""
    assert line.key
    frame = line.frame
    codes = pa.concat_arrays([frame[line.key].array, frame[other].array]).dictionary_encode()
    own, opposed = np.split(as_floats(codes.indices.fill_null(-1)), 2)
    away = np.sort(opposed + 1j * np.nan_to_num(frame.time))  # sorts by the real part first
    passed = np.searchsorted(away, own[line.positions] + 1j * line.time)
    cuts = (np.diff(passed, prepend=-1) != 0) | (line.slots == line.first)
    return replace(line, series=np.cumsum(cuts))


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
