"""How many rows make one independent draw. A split by patient deals out patients, not rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from leakaudit.checks.split_shift.distances import Masks
from leakaudit.dataset import Column, Frame
from leakaudit.stats.association import standardised
from leakaudit.stats.grouping import determines

_FEWEST_ENTITIES = 10
_MOST_COLUMNS = 200
_ID_DENSITY = 0.001  # of the whole numbers in their range; a sample thins them out
_PROBE_ROWS = 60
_LARGEST_CLUSTER = 60
_JUMP = 1.5
_APART = 0.9


def _is_sorted(values: np.ndarray) -> bool:
    steps = np.diff(values[~np.isnan(values)])
    return bool((steps >= 0).all() or (steps <= 0).all())


def is_counter(column: Column, masks: Masks) -> bool:
    """Whole numbers that count up through the file, or that never repeat: ids, not traits."""
    if column.kind != "number" or column.step != 1 or column.distinct < _FEWEST_ENTITIES:
        return False
    if all(_is_sorted(column.values[mask]) for mask in masks):
        return True
    counts = column.counts[:-1]
    dense = column.distinct > _ID_DENSITY * np.ptp(column.levels)
    return bool(dense and counts.min() == counts.max())


def _rows_per_group(codes: np.ndarray, masks: Masks) -> float:
    """The size of the average row's group; the smaller side's counts for more."""
    sizes = [np.bincount(codes[mask]) for mask in masks]
    weights = [1 / mask.sum() for mask in masks]
    return float(np.average([each @ each / each.sum() for each in sizes], weights=weights))


@dataclass(frozen=True)
class Units:
    frame: Frame
    features: Sequence[str]
    masks: Masks

    def rows_per_unit(self, name: str) -> float:
        return max(self._by_keys, self._by_likeness, self._by_runs(self.frame[name]))

    def _is_entity(self, column: Column) -> bool:
        """Many values, each on one side, and not because the split is a threshold on them."""
        train, test = self.masks
        used = (train | test) & column.present
        if column.distinct < _FEWEST_ENTITIES or not determines(column.codes[used], test[used]):
            return False
        threshold = _is_sorted(test[used][np.argsort(column.codes[used])].astype(float))
        return column.kind == "text" or not threshold or is_counter(column, self.masks)

    @cached_property
    def _by_keys(self) -> float:
        """Declared groups that the split keeps apart, and columns that act like them."""
        frame, (train, test) = self.frame, self.masks
        declared = filter(None, [*frame.roles.groups, frame.roles.series])
        found = (name for name in self.features[:_MOST_COLUMNS] if self._is_entity(frame[name]))
        keys = map(frame.group_codes, [*declared, *found])
        apart = (key for key in keys if np.isin(key[test], key[train]).mean() < 1 - _APART)
        return max((_rows_per_group(key, self.masks) for key in apart), default=1)

    def _by_runs(self, column: Column) -> float:
        """Neighbouring rows that resemble each other and go to the same side count as fewer."""
        train, test = self.masks
        if all(_is_sorted(column.values[mask]) for mask in self.masks) or self._is_blocked(column):
            return 1  # a sorted file that was cut in two is the very fault to report
        sides = [standardised(column.ranks[mask][:, None])[:, 0] for mask in self.masks]
        likeness = sum(each[1:] @ each[:-1] for each in sides) / (train.sum() + test.sum())
        likeness = float(np.clip(likeness, 0, 0.999))
        return (1 + likeness) / (1 - likeness)

    def _is_blocked(self, column: Column) -> bool:
        """Each of a few values fills one stretch of each side."""
        runs = (int(np.count_nonzero(np.diff(column.codes[mask]))) + 1 for mask in self.masks)
        return column.distinct < _FEWEST_ENTITIES and max(runs) <= column.distinct

    @cached_property
    def _by_likeness(self) -> float:
        """The size of tight clusters of rows, where no column names them."""
        frame = self.frame
        names = [name for name in self.features[:_MOST_COLUMNS] if frame[name].kind == "number"]
        varied = [name for name in names if frame[name].distinct >= _FEWEST_ENTITIES]
        points = standardised(frame.matrix(varied))[self.masks[0] | self.masks[1]]
        if len(varied) < 3:
            return 1
        probes = points[:: len(points) // _PROBE_ROWS + 1]
        squares = (probes**2).sum(axis=1)[:, None] - 2 * probes @ points.T + (points**2).sum(axis=1)
        nearest = np.sqrt(np.sort(squares, axis=1)[:, 1:_LARGEST_CLUSTER].clip(1e-9))
        jumps = nearest[:, 1:] / nearest[:, :-1]
        return float(np.median(np.where(jumps.max(axis=1) > _JUMP, jumps.argmax(axis=1) + 2, 1)))
