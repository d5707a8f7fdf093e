"""Some rows of the table: a chunk, a sample, or what a second pass fetched."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce

import numpy as np
import pyarrow as pa

from leakaudit.dataset.label import Label
from leakaudit.dataset.profile import ColumnProfile
from leakaudit.dataset.roles import Roles
from leakaudit.dataset.sides import PURGED
from leakaudit.stats.association import association
from leakaudit.stats.grouping import dense_codes, joint_codes, representatives
from leakaudit.stats.hashing import scramble


@dataclass(frozen=True, eq=False)
class Frame:
    """`frame[name]` is a column with its profile. Every array has one entry for each row."""

    table: pa.Table
    rows: np.ndarray  # row numbers, counted from 0 through the inputs
    side: np.ndarray  # side codes; see `Pair.masks`
    roles: Roles
    label: Label | None = None
    content: np.ndarray | None = None  # a hash of the features, ids aside; not in second passes
    _columns: dict[str, ColumnProfile] = field(default_factory=dict, init=False, repr=False)
    _strengths: dict[str, float] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, name: str) -> ColumnProfile:
        if name not in self._columns:
            cells = self.table[name]
            if self.label and name == self.label.name:
                cells = self.label.without_strays(cells)
            self._columns[name] = ColumnProfile(name, cells, self.side, self.content)
        return self._columns[name]

    def take(self, which: np.ndarray) -> "Frame":
        """The rows at these positions, or under this mask. Its columns start with no cache."""
        if which.dtype == bool:
            if which.all():
                return self
            which = np.flatnonzero(which)
        return replace(
            self,
            table=self.table.take(which),
            rows=self.rows[which],
            side=self.side[which],
            content=None if self.content is None else self.content[which],
        )

    def without(self, rows: np.ndarray) -> "Frame":
        """Without the rows that have these numbers."""
        return self.take(~np.isin(self.rows, rows)) if len(rows) else self

    @staticmethod
    def joined(frames: Sequence["Frame"]) -> "Frame":
        if len(frames) == 1:
            return frames[0]
        contents = [frame.content for frame in frames if frame.content is not None]
        return replace(
            frames[0],
            table=pa.concat_tables(frame.table for frame in frames),
            rows=np.concatenate([frame.rows for frame in frames]),
            side=np.concatenate([frame.side for frame in frames]),
            content=np.concatenate(contents) if contents else None,
        )

    def matrix(self, names: Sequence[str]) -> np.ndarray:
        """The columns' `values`, as rows by columns."""
        values = [self[name].values for name in names]
        return np.array(values, float).reshape(len(names), len(self)).T

    def hashed(self, names: Sequence[str]) -> np.ndarray:
        """One hash for each row's values in these columns."""
        total = np.zeros(len(self), np.uint64)
        for salt, name in enumerate(names):
            total += scramble(self[name].hashes, salt)
        return total

    def strengths(self, names: Sequence[str]) -> np.ndarray:
        """How much each column goes with the label, from 0 to 1, whatever its type."""
        new = [name for name in names if name not in self._strengths]
        if new:
            classes = self.label is not None and self.label.task != "numeric"
            strength = association(self.matrix(new), self.y, classes)
            self._strengths.update(zip(new, strength.tolist(), strict=True))
        return np.array([self._strengths[name] for name in names])

    @cached_property
    def y(self) -> np.ndarray:
        """Class codes or numbers, as floats; NaN where there is no label."""
        if self.label is None:
            return np.full(len(self), np.nan)
        return self.label.encode(self[self.label.name])

    def is_labelled(self) -> np.ndarray:
        """True for the rows that have a label and are not purged."""
        return ~np.isnan(self.y) & (self.side != PURGED)

    @cached_property
    def time(self) -> np.ndarray:
        """The declared time, else a sole date column, else the row number. NaN where missing."""
        return self[self.roles.order].values if self.roles.order else self.rows.astype(float)

    @cached_property
    def series(self) -> np.ndarray:
        """Codes of the declared series; all 0 without one."""
        return self.joint_codes(self.roles.series)

    def joint_codes(self, names: Sequence[str]) -> np.ndarray:
        """A code for each combination of the columns' values; all 0 without any."""
        codes = [self[name].codes for name in names]
        return reduce(joint_codes, codes) if codes else np.zeros(len(self), int)

    @property
    def stated_ends(self) -> np.ndarray | None:
        return self[self.roles.label_end].values if self.roles.label_end else None

    @cached_property
    def label_ends(self) -> np.ndarray:
        """When each row's label is settled. Bars are counted among the frame's own rows."""
        horizon = self.roles.horizon
        return horizon.ends(self.time, self.series, self.stated_ends) if horizon else self.time

    @cached_property
    def label_usable(self) -> np.ndarray:
        """From when a feature may use each row's label."""
        return self.label_ends - (self.roles.horizon.slack(self.time) if self.roles.horizon else 0)

    def group_codes(self, name: str) -> np.ndarray:
        """Dense codes of a key column, in which each row without a key stands alone."""
        column = self[name]
        alone = column.distinct + np.cumsum(~column.present) - 1
        return np.where(column.present, column.codes, alone)

    @cached_property
    def copy_codes(self) -> np.ndarray:
        """Dense codes that rows with the same features share."""
        return np.arange(len(self)) if self.content is None else dense_codes(self.content)

    @cached_property
    def originals(self) -> np.ndarray:
        """True for the first of each set of rows with the same features and label."""
        codes = dense_codes(scramble(self.copy_codes) + self.y.view(np.uint64))
        return representatives(codes)[codes] == np.arange(len(self))
