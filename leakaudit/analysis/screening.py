"""Steps shared by the rules that compare columns with the label."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator

from leakaudit.checks import Skip
from leakaudit.dataset import Dataset, Frame
from leakaudit.dataset.column import Column
from leakaudit.stats.grouping import joint_codes, lowest, representatives, top_up
from leakaudit.stats.monotone import one_way_share

_FEWEST_ROWS = 8
_FEWEST_ORIGINALS = 0.1  # with fewer, the table is coarse and its rows are equal by chance
_LONG_TREND = 300  # rows; real series seldom rise for so long without a dip
_ID_HEAD = 300
_MISSING_COLLISIONS = 8


def labelled_rows(data: Dataset) -> Frame:
    if not data.features:
        raise Skip("no feature columns")
    if len(data.labelled) < _FEWEST_ROWS or np.ptp(data.labelled.y) == 0:
        raise Skip("too few labelled rows")
    return data.labelled


def probe_rows(data: Dataset, size: int, rng: Generator) -> np.ndarray:
    """About `size` shuffled positions in the labelled sample, with rare classes kept."""
    frame = data.labelled
    priority = rng.random(len(frame))
    keep = lowest(priority, size)
    if data.has_classes and not keep.all():
        classes = frame.y.astype(int)
        quota = max(size // 2 // (classes.max() + 1), 1)
        keep = top_up(lowest(priority, size * 3 // 4), priority, classes, quota)
    return rng.permutation(np.flatnonzero(keep))


def probe_values(frame: Frame, names: Sequence[str], probe: np.ndarray) -> np.ndarray:
    """The probe's values, as columns by rows."""
    return np.array([frame[name].values[probe] for name in names]).reshape(len(names), len(probe))


def independent(frame: Frame) -> np.ndarray:
    """A mask of the rows that count as evidence: no copies, and each group's label once."""
    keep = frame.originals
    if keep.mean() < _FEWEST_ORIGINALS:
        keep = np.ones(len(frame), bool)
    if frame.roles.groups and frame.label:
        units = joint_codes(frame.group_codes(frame.roles.groups[0]), frame[frame.label.name].codes)
        keep = representatives(units)[units] == np.arange(len(frame))
    return keep


def has_clock(data: Dataset) -> bool:
    """Whether `in_order` is known to follow time, and not just the way the file was sorted."""
    return data.roles.order is not None or data.split.plan == "time"


def in_order(frame: Frame) -> np.ndarray:
    """Positions by series, then time. Content breaks ties, so that row order does not matter."""
    if frame.roles.order is None:
        return np.argsort(frame.series, kind="stable")
    return np.lexsort((frame.copy_codes, frame.time, frame.series))


def miss_against_drift(data: Dataset, miss: Callable[[Frame], tuple[np.ndarray, ...]]) -> float:
    """How much a fit's misses jitter from row to row, against how much the label does.

    `miss` gives the misses and the label. Series that trend together, and lags, fit the label's
    level well, but score about 1 or more here.
    """
    errors, label = (part[in_order(data.run)] for part in miss(data.run))
    if not has_clock(data) and len(label) >= _LONG_TREND and one_way_share(label) == 1:
        return 0.0  # the file was sorted by the label
    steps = np.abs(np.diff([errors, label], 2))
    steps = steps[:, np.isfinite(steps).all(axis=0) & (steps[1] > 0)]
    return float(np.median(steps[0]) / np.median(steps[1])) if steps.size else np.inf


def is_serial(values: np.ndarray) -> bool:
    """Whole numbers so tightly packed that measurements would have repeated, yet none does."""
    for part in (values[:_ID_HEAD], values):
        gaps = np.diff(np.sort(part[~np.isnan(part)]))
        if not len(gaps) or gaps.min() < 1 or (gaps != np.rint(gaps)).any():
            return False
    return len(gaps) / (2 * np.median(gaps)) >= _MISSING_COLLISIONS


def is_serial_column(frame: Frame, column: Column) -> bool:
    """Copied rows may share an id, and each side may count from the start again."""
    head = column.values[:_ID_HEAD]
    if column.kind != "number" or (head != np.rint(head))[~np.isnan(head)].any():
        return False
    if len(np.unique(head)) < len(head) / 4:
        return False
    main_side = frame.side == np.bincount(frame.side).argmax()
    return is_serial(column.values[main_side & frame.originals])


def rows_affected(data: Dataset, rows: np.ndarray) -> int | None:
    """A count from a sample is not given as the table's, or an accepted ceiling could hide it."""
    return None if data.sampled else len(rows)
