"""Runs of neighbouring rows: the label and the measurements both drift along the file.

Sorting does not do that. A file sorted by class keeps its label for good, and one sorted by a
feature leaves the others as noisy from one row to the next as they are further on.
"""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from leakaudit.analysis.related.space import as_points, finest, without_ids
from leakaudit.checks import Thresholds
from leakaudit.checks.hidden_group.suspect import Suspect, Trait, fine_columns
from leakaudit.dataset import Dataset

_BLOCKS = 25
_FEWEST_ROWS, _MOST_COLUMNS = 200, 60
_NEAR, _FAR = 0.75, 0.6  # the label's likeness one row on, and at most one block on
_SMOOTH = 0.4  # a column's steps from row to row, against those from block to block
_SMOOTH_SHARE = 0.5
_INTERLEAVED = 0.05
_REGULAR_STEPS = 3
_ONE_WAY = 0.7


def _is_sorted(values: np.ndarray) -> bool:
    """Nearly every change goes one way, as it also does when sections are sorted one by one."""
    signs = np.sign(np.diff(values))
    return bool(abs(signs.sum()) >= _ONE_WAY * np.abs(signs).sum())


def _drifts(values: np.ndarray, lag: int, label: Trait) -> bool:
    if _is_sorted(values):
        return False
    # Rows of one class are alike too, so only those with the same label are compared.
    alike = label.differences(np.arange(len(values) - lag), np.arange(lag, len(values))) < 1
    far = (values[lag:] - values[:-lag])[alike]
    return len(far) > 0 and bool(np.mean(np.diff(values) ** 2) < _SMOOTH * np.mean(far**2))


def _is_setting(values: np.ndarray) -> bool:
    """A grid is walked in a few regular steps."""
    return len(np.unique(np.diff(values).round(9))) <= _REGULAR_STEPS


def runs(data: Dataset, rows: np.ndarray, limits: Thresholds, rng: Generator) -> Iterator[Suspect]:
    if data.roles.time or data.roles.groups or data.roles.series:
        return
    frame = data.run.take(~np.isnan(data.run.y)) if data.sampled else data.labelled
    if len(frame) < _FEWEST_ROWS:
        return
    # Only neighbours on two sides can leak: runs that a split keeps whole do not count.
    across = np.flatnonzero((np.diff(frame.side) != 0) | bool(data.split.plan))
    if len(across) < _INTERLEAVED * len(frame):
        return
    label, at, lag = Trait.label(data, frame), np.arange(len(frame)), len(frame) // _BLOCKS
    likeness = label.likeness(across, across + 1)
    if not (likeness >= _NEAR and label.likeness(at[:-lag], at[lag:]) <= _FAR):
        return
    if _is_sorted(label.values) and not label.nominal:
        return
    if np.mean(frame.copy_codes[1:] == frame.copy_codes[:-1]) > 1 - _NEAR:
        return  # a table of counts, written out row by row
    names = finest(frame, without_ids(data, data.of_kind("number")), _MOST_COLUMNS)
    columns = fine_columns(frame, names)
    columns = columns[[not _is_setting(values) for values in columns]]
    drifting = sum(_drifts(values, lag, label) for values in as_points(columns).T)
    if drifting >= max(2, _SMOOTH_SHARE * len(columns)):
        yield Suspect(
            frame,
            at * _BLOCKS // len(frame),
            seen=f"Neighbouring rows resemble each other in their label and in {drifting:,} "
            "features, as samples of one recording or series do.",
            fix="Split into unbroken blocks, for example with KFold(shuffle=False) or "
            "TimeSeriesSplit, and declare the order with --time or --cv time.",
            phrase="when split into unbroken blocks",
            likeness=likeness,
            certain=True,
        )
