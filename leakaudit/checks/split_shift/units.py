"""How many rows make one independent draw. A split by patient deals out patients, not rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from leakaudit.analysis.related.clusters import FEWEST_DIMENSIONS, cluster_edges
from leakaudit.analysis.related.space import as_points, measurements
from leakaudit.checks.split_shift.distances import Masks
from leakaudit.dataset import ColumnProfile, Dataset, Frame
from leakaudit.stats.association import standardised
from leakaudit.stats.bands import changes
from leakaudit.stats.grouping import determines
from leakaudit.stats.sampling import spaced

_FEWEST_ENTITIES = 10
_PROBE_ROWS = 60
_JUMP = 1.5
_APART = 0.9


def _rows_per_group(codes: np.ndarray, masks: Masks) -> float:
    """The size of the average row's group; the smaller side's counts for more."""
    sizes = [np.bincount(codes[mask]) for mask in masks]
    weights = [1 / mask.sum() for mask in masks]
    return float(np.average([each @ each / each.sum() for each in sizes], weights=weights))


@dataclass(frozen=True)
class Units:
    data: Dataset
    frame: Frame
    masks: Masks

    def rows_per_unit(self, name: str) -> float:
        return max(self._by_keys, self._by_likeness, self._by_runs(self.frame[name]))

    def _is_entity(self, column: ColumnProfile) -> bool:
        """Many values, each on one side, and not because the split is a threshold on them."""
        train, test = self.masks
        used = (train | test) & column.present
        if column.distinct < _FEWEST_ENTITIES or not determines(column.codes[used], test[used]):
            return False
        threshold = changes(test[used][np.argsort(column.codes[used])]) <= 1
        return column.kind == "text" or not threshold or column.is_counter

    @cached_property
    def entities(self) -> list[str]:
        """Undeclared columns that act like groups which the split keeps apart."""
        return [name for name in self.data.features if self._is_entity(self.frame[name])]

    @cached_property
    def _by_keys(self) -> float:
        """Declared groups that the split keeps apart, and columns that act like them."""
        frame, (train, test) = self.frame, self.masks
        keys = map(frame.group_codes, [*self.data.declared_keys, *self.entities])
        apart = (key for key in keys if np.isin(key[test], key[train]).mean() < 1 - _APART)
        return max((_rows_per_group(key, self.masks) for key in apart), default=1)

    def _by_runs(self, column: ColumnProfile) -> float:
        """Neighbouring rows that resemble each other and go to the same side count as fewer."""
        train, test = self.masks
        if column.is_sorted or self._is_blocked(column):
            return 1  # a sorted file that was cut in two is the very fault to report
        sides = [standardised(column.ranks[mask][:, None])[:, 0] for mask in self.masks]
        likeness = sum(each[1:] @ each[:-1] for each in sides) / (train.sum() + test.sum())
        likeness = float(np.clip(likeness, 0, 0.999))
        return (1 + likeness) / (1 - likeness)

    def _is_blocked(self, column: ColumnProfile) -> bool:
        """Each of a few values fills one stretch of each side."""
        runs = (changes(column.codes[mask]) + 1 for mask in self.masks)
        return column.distinct < _FEWEST_ENTITIES and max(runs) <= column.distinct

    @cached_property
    def _by_likeness(self) -> float:
        """The size of tight clusters of rows, where no column names them."""
        columns = measurements(self.data, self.frame)
        if len(columns) < FEWEST_DIMENSIONS:
            return 1  # on a line or a plane, rounding alone makes clusters
        points = as_points(columns[:, self.masks[0] | self.masks[1]])
        edges = cluster_edges(points, spaced(len(points), _PROBE_ROWS))
        return float(np.median(np.where(edges.outer > _JUMP * edges.inner, edges.size, 1)))
