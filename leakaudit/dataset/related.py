"""Rows that belong together, whatever relates them: a key, equal values or likeness."""

from dataclasses import dataclass

import numpy as np

from leakaudit.dataset.sides import Split
from leakaudit.stats.grouping import dense_codes


@dataclass(frozen=True)
class RelatedRows:
    """Every array has one entry for each row that has a relative."""

    rows: np.ndarray  # ascending
    family: np.ndarray  # dense codes
    side: np.ndarray

    @staticmethod
    def of(rows: np.ndarray, family: np.ndarray, side: np.ndarray) -> "RelatedRows":
        """Those of the rows that share their non-negative code in `family` with another."""
        at = np.flatnonzero(np.bincount(family)[family] > 1)
        return RelatedRows(rows[at], dense_codes(family[at]), side[at])

    @property
    def families(self) -> int:
        return int(self.family.max(initial=-1)) + 1

    def take(self, which: np.ndarray) -> "RelatedRows":
        return RelatedRows.of(self.rows[which], self.family[which], self.side[which])

    def families_at(self, positions: np.ndarray) -> "RelatedRows":
        """The whole families of the rows at these positions."""
        return self.take(np.isin(self.family, self.family[positions]))

    def codes(self, rows: np.ndarray) -> np.ndarray:
        """A code for any row numbers, which only relatives share."""
        at = np.searchsorted(self.rows, rows)
        is_member = np.append(self.rows, -1)[at] == rows
        return np.where(is_member, np.append(self.family, 0)[at], self.families + rows)

    def counterparts(self, split: Split) -> np.ndarray:
        """For each scored row, another row of its family that the model learns from, else -1."""
        found = np.full(len(self.rows), -1)
        for pair in split.pairs:
            train, test = pair.masks(self.side)
            first = np.full(self.families, -1)
            first[self.family[train][::-1]] = self.rows[train][::-1]
            matched = first[self.family]
            found = np.where((found < 0) & test & (matched != self.rows), matched, found)
        return found

    def crossed_sides(self, split: Split) -> tuple[str, ...]:
        """`Finding.sides`: the sides that some family spans."""
        masks = ((pair, *pair.masks(self.side)) for pair in split.pairs)
        return split.sides_of(
            [p for p, train, test in masks if np.isin(self.family[test], self.family[train]).any()]
        )
