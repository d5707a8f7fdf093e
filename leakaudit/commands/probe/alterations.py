"""Altered copies of the table, with the same types, missing values, keys and categories."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.random import Generator

from leakaudit.commands.probe.holdout import Holdout
from leakaudit.commands.probe.output import as_numbers
from leakaudit.config.spec import KNOWN_AHEAD
from leakaudit.dataset.periods import follows_calendar
from leakaudit.dataset.roles import Roles
from leakaudit.stats.grouping import dense_codes, joint_codes, representatives

# "together" makes the columns correlate, and "gently" stays among the values that occur.
Push = Literal["up", "down", "together", "gently"]
_FEW_LEVELS = 12
_ROWS_PER_LEVEL = 4
_PUSHED_SHARE = 0.7
_REGULAR = 0.8


def _places_rows(column: pd.Series, values: np.ndarray, time: np.ndarray) -> bool:
    """An undeclared series, or a year or a month. Altering one moves a later row into the past."""
    if column.dtype.kind == "f" and not (values == values.round()).all():
        return False
    codes, moments = dense_codes(values), dense_codes(time)
    in_blocks = np.count_nonzero(np.diff(codes)) == codes.max()
    one_per_moment = joint_codes(codes, moments).max() + 1 == len(codes) > moments.max() + 1
    if 2 * codes.max() < len(codes) and (in_blocks or one_per_moment):
        return True
    ordered = values[np.argsort(time, kind="stable")]
    steps = np.diff(ordered)
    if (steps >= 0).all():
        return True
    mostly_one_value = np.bincount(codes).max() >= _REGULAR * len(values)
    return bool(np.isin(steps, (0, 1)).mean() >= _REGULAR and not mostly_one_value)


def _with_values(column: pd.Series, rows: np.ndarray, values: np.ndarray) -> pd.Series:
    dtype: Any = getattr(column.dtype, "numpy_dtype", column.dtype)
    if dtype.kind in "iu":
        values = values.round().clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
    altered = column.array.copy()
    altered[rows] = values.astype(dtype)
    return pd.Series(altered, column.index)


def _from_rows(column: pd.Series, rows: np.ndarray, donors: np.ndarray) -> pd.Series:
    source = np.arange(len(column))
    source[rows] = donors
    return column.take(source).set_axis(column.index)


@dataclass(frozen=True)
class Alterer:
    table: pd.DataFrame
    roles: Roles
    holdout: Holdout
    rng: Generator
    keys: tuple[str, ...]  # ids, and the levels of the index

    @cached_property
    def numbers(self) -> dict[str, np.ndarray]:
        return {str(name): as_numbers(column) for name, column in self.table.items()}

    @cached_property
    def known_ahead(self) -> list[str]:
        """The declared columns and the calendar's, whose later values a feature may read."""
        if not self.holdout.timeline:
            return []
        declared = {name for name, when in self.roles.available.items() if when == KNOWN_AHEAD}
        return [
            name
            for name, values in self.numbers.items()
            if name not in (self.roles.target, self.roles.split, *self.roles.timing)
            if name in declared or self.is_calendar(values)
        ]

    def is_calendar(self, values: np.ndarray) -> bool:
        time = self.holdout.time
        known = ~np.isnan(values + time)
        is_dated = self.roles.kinds.get(self.roles.order or "") == "date"
        return (
            is_dated and follows_calendar(values[known], time[known]) and np.ptp(values[known]) > 0
        )

    @cached_property
    def alterable(self) -> list[str]:
        """Every column but the label and those that say which row this is."""
        roles, timeline = self.roles, self.holdout.timeline
        fixed = {roles.target, roles.split, *roles.timing, *roles.groups}
        fixed.update(self.keys, self.known_ahead)
        return [
            name
            for name, values in self.numbers.items()
            if name not in fixed and np.isfinite(values).any()
            if not (timeline and _places_rows(self.table[name], values, timeline.time))
        ]

    @cached_property
    def measures(self) -> set[str]:
        """Columns of numbers with too many values to be categories."""
        few = min(_FEW_LEVELS, len(self.table) / _ROWS_PER_LEVEL)
        numeric = (str(name) for name, dtype in self.table.dtypes.items() if dtype.kind in "iuf")
        return {name for name in numeric if len(np.unique(self.numbers[name])) > few}

    def features(
        self, mask: np.ndarray, push: Push, names: Iterable[str] | None = None
    ) -> pd.DataFrame:
        """Other values in the rows under the mask: of these columns, or else of all that may be."""
        shared, names = self.rng.random(len(mask)), self.alterable if names is None else names
        altered = {name: self._column(name, mask, push, shared) for name in names}
        return pd.DataFrame({name: altered.get(str(name), old) for name, old in self.table.items()})

    def _column(self, name: str, mask: np.ndarray, push: Push, shared: np.ndarray) -> pd.Series:
        column, values = self.table[name], self.numbers[name]
        known = np.flatnonzero(np.isfinite(values))
        rows = known[mask[known]]
        if column.dtype.kind == "M":  # only ever later, since the function may sort by it
            return column.mask(mask, column + pd.Timedelta(days=1))
        if name in self.measures:
            return _with_values(column, rows, self._pushed(values[known], push, shared[rows]))
        if push == "gently" and column.dtype.kind not in "iuf":
            return column
        return self._recategorised(column, values, known, mask)

    def _pushed(self, values: np.ndarray, push: Push, shared: np.ndarray) -> np.ndarray:
        """Values from anywhere in the column, most of them then moved past its range."""
        drawn = self.rng.choice(values, len(shared))
        if push == "gently":
            return drawn
        if push == "together":
            return drawn + 3 * np.ptp(values) * shared
        amount = self.rng.uniform(0.2, 0.95, len(drawn)) * (
            self.rng.random(len(drawn)) < _PUSHED_SHARE
        )
        if push == "up":
            return drawn + 2 * np.ptp(values) * amount
        if values.min() < 0:
            return drawn - 2 * np.ptp(values) * amount
        whole = bool((values == values.round()).all())  # a positive count must not round to 0
        return np.ceil(drawn * (1 - amount)) if whole else drawn * (1 - amount)

    def _recategorised(
        self, column: pd.Series, values: np.ndarray, known: np.ndarray, mask: np.ndarray
    ) -> pd.Series:
        """Other categories, in other shares. Each still first appears where it did."""
        codes = dense_codes(values[known])
        examples = known[representatives(codes)]
        changing = mask[known] & (examples[codes] != known)
        shares = self.rng.dirichlet(np.ones(len(examples)))
        drawn = self.rng.choice(len(examples), changing.sum(), p=shares)
        rows = known[changing]
        return _from_rows(column, rows, np.minimum(examples[drawn], rows))

    def _with_labels(self, rows: np.ndarray, donors: np.ndarray) -> pd.DataFrame:
        target = self.roles.target
        assert target is not None
        return self.table.assign(**{target: _from_rows(self.table[target], rows, donors)})

    def labels(self, mask: np.ndarray) -> pd.DataFrame:
        """Another label, among those that occur, in every labelled row under the mask."""
        known = np.flatnonzero(~np.isnan(self.holdout.y))
        codes = dense_codes(self.holdout.y[known])
        examples, changing = known[representatives(codes)], mask[known]
        moved = codes[changing] + self.rng.integers(1, len(examples), changing.sum())
        return self._with_labels(known[changing], examples[moved % len(examples)])

    def with_labels_in_place(self, table: pd.DataFrame) -> pd.DataFrame:
        """About these held-out labels, by moving the rows to where such labels already stand.

        A stratified split sees the same column of labels, and so keeps the same rows apart.
        """
        target, y = str(self.roles.target), self.holdout.y
        rows = self.rng.permutation(np.flatnonzero(self.holdout.held_out & ~np.isnan(y)))
        wanted, present = as_numbers(table[target]), self.numbers[target]
        order = np.arange(len(table))
        order[rows[np.argsort(present[rows], kind="stable")]] = rows[
            np.argsort(wanted[rows], kind="stable")
        ]
        return table.iloc[order].assign(**{target: self.table[target].array})

    def labels_shuffled(self, mask: np.ndarray) -> pd.DataFrame:
        rows = np.flatnonzero(mask & ~np.isnan(self.holdout.y))
        return self._with_labels(rows, self.rng.permutation(rows))

    def labels_favouring(
        self, table: pd.DataFrame, mask: np.ndarray, score: np.ndarray
    ) -> pd.DataFrame:
        """Under the mask, the highest label where the score is high, and the lowest elsewhere."""
        y, target = self.holdout.y, self.roles.target
        assert target is not None
        donors = np.where(score > np.median(score), np.nanargmax(y), np.nanargmin(y))
        labelled = ~np.isnan(y[mask])
        labels = _from_rows(self.table[target], np.flatnonzero(mask)[labelled], donors[labelled])
        return table.assign(**{target: labels})
