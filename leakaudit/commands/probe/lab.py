"""Runs the function on altered copies, and says what differs from the first run."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from leakaudit.commands.probe.alterations import Alterer, Push
from leakaudit.commands.probe.caller import Caller
from leakaudit.commands.probe.identify import choose_matcher
from leakaudit.commands.probe.matchers import EXTRA, REPEATED, UNKNOWN, Given
from leakaudit.commands.probe.output import Output
from leakaudit.commands.probe.user_code import UserCodeError
from leakaudit.errors import InputError

_ROUNDING = 1e-9  # of a column's spread
_SINGLE_ROUNDING = 1e-4
_SMALLEST_CHANGE = 1e-12
_JITTER_MARGIN = 10
_FEWEST_JITTERED = 20


class SplitMoved(InputError):
    """The function's own split is another on an altered copy, so nothing can be compared."""


@dataclass(frozen=True)
class Run:
    """The features from one call, put back in the order of the input's rows."""

    given: pd.DataFrame
    output: Output
    positions: np.ndarray
    size: int

    @cached_property
    def _output_rows(self) -> np.ndarray:
        rows, matched = np.full(self.size, -1), self.positions >= 0
        rows[self.positions[matched]] = np.flatnonzero(matched)
        return rows

    @cached_property
    def present(self) -> np.ndarray:
        return self._output_rows >= 0

    @property
    def extra(self) -> np.ndarray:
        """A mask of the output rows that stand for no input row."""
        return self.positions == EXTRA

    @property
    def repeats(self) -> int:
        return int((self.positions == REPEATED).sum())

    @property
    def ambiguous(self) -> bool:
        """Whether some rows could not be told apart, and so count as absent."""
        return bool((self.positions == UNKNOWN).any())

    @property
    def held_out(self) -> np.ndarray | None:
        """The input rows that the function puts on the test side, if it tells."""
        own = self.output.held_out
        return None if own is None else np.append(own, False)[self._output_rows]

    def __getitem__(self, name: str) -> np.ndarray:
        return np.append(self.output.columns[name], np.nan)[self._output_rows]


class Lab:
    """The first run, and the means to make more. `ignored` columns are no features."""

    def __init__(self, caller: Caller, alterer: Alterer, ignored: Collection[str]) -> None:
        self.caller = caller
        self.alterer, self.holdout, self.ignored = alterer, alterer.holdout, ignored
        self.notes: list[str] = []
        self.random: set[str] = set()
        self.random_columns = self.random_rows = False  # whether the set of them varies by itself
        self._gentle = self._is_stratified = False

        first = caller(alterer.table)
        if not first.rows or not self.features_of(first):
            raise InputError("The function returned no features.")
        self._matcher, self.is_matched = choose_matcher(caller, alterer, first)
        if not self.is_matched:
            self.notes.append("The output has no index or key, so its rows were taken in order.")
        self.baseline = self._matched(first, alterer.table, np.arange(len(alterer.table)))
        self._tolerance = {name: self._rounding(name) for name in self.features_of(first)}
        self.unmoved = dict.fromkeys(self._tolerance)  # by any experiment so far

    def features_of(self, output: Output) -> list[str]:
        return [name for name in output.columns if name not in self.ignored]

    @property
    def comparable(self) -> list[str]:
        """The features in which a change can be told from their own randomness."""
        return [name for name, tolerance in self._tolerance.items() if tolerance < np.inf]

    def _matched(self, output: Output, table: pd.DataFrame, rows: np.ndarray) -> Run:
        positions = self._matcher(output, Given(table, self.holdout.training[rows]))
        positions = np.where(positions >= 0, rows[positions.clip(0)], positions)
        return Run(table, output, positions, len(self.alterer.table))

    def run(
        self, table: pd.DataFrame, alteration: str, tables: Mapping[str, pd.DataFrame] | None = None
    ) -> Run:
        """`table` may lack rows; its index says which it has. `tables` replace further ones."""
        rows, table = table.index.to_numpy(), table.reset_index(drop=True)
        what = f"The function ran on the data, but on a copy with {alteration} it"
        run = self._matched(self.caller(table, what, tables), table, rows)
        both = run.present & self.baseline.present
        own = run.held_out if self.holdout.is_the_functions else None
        if own is not None and (own != self.holdout.held_out)[both].any():
            raise SplitMoved(
                f"The function splits a copy with {alteration} in another way. Give it a seed, or "
                "have it follow a split column."
            )
        for name in self.moved(run, both, [*self.unmoved]):
            del self.unmoved[name]
        return run

    def run_on_labels(self, table: pd.DataFrame, alteration: str) -> Run:
        """Rows that are in time order cannot be moved to suit a stratified split."""
        if not self._is_stratified:
            try:
                return self.run(table, alteration)
            except SplitMoved:
                if self.holdout.timeline:
                    raise
                self._is_stratified = True
        return self.run(self.alterer.with_labels_in_place(table), alteration)

    def run_on_features(self, mask: np.ndarray, push: Push, alteration: str) -> Run:
        """Code that rejects values outside their usual range gets milder copies instead."""
        if not self._gentle:
            try:
                return self.run(self.alterer.features(mask, push), alteration)
            except UserCodeError as error:
                self._gentle = True
                self.notes.append(
                    f"{error} Later copies kept their categories and the range of their numbers, "
                    "which can hide a step that uses only those."
                )
        return self.run(self.alterer.features(mask, "gently"), alteration)

    def _rounding(self, name: str) -> float:
        values = self.baseline.output.columns[name]
        values = values[np.isfinite(values)]
        if not len(values):
            return _SMALLEST_CHANGE
        single = name in self.baseline.output.single_precision
        typical, spread = np.median(np.abs(values)), np.abs(values - np.median(values)).mean()
        share = _SINGLE_ROUNDING if single else _ROUNDING
        return float(max(share * (spread + typical / 1000), _SMALLEST_CHANGE))

    def differs(self, name: str, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        close = (before == after) | (np.abs(before - after) <= self._tolerance[name])
        return ~(close | (np.isnan(before) & np.isnan(after)))

    def moved(
        self, run: Run, watched: np.ndarray, names: Collection[str] | None = None
    ) -> dict[str, np.ndarray]:
        """For each feature that differs from the first run in a watched row, those rows."""
        rows = np.flatnonzero(watched & run.present & self.baseline.present)
        shared = (
            n for n in (self.comparable if names is None else names) if n in run.output.columns
        )
        found = {n: rows[self.differs(n, self.baseline[n][rows], run[n][rows])] for n in shared}
        return {name: changed for name, changed in found.items() if len(changed)}

    def repeat(self) -> None:
        """Run on the data as it is. What differs is randomness, which proves nothing."""
        again, first = self.run(self.alterer.table, "nothing altered"), self.baseline
        self.random_columns |= again.output.columns.keys() != first.output.columns.keys()
        self.random_rows |= not np.array_equal(again.present, first.present)
        self.random_rows |= again.repeats != first.repeats
        self.random_rows |= self.extra_rows_differ(again, self.comparable)
        for name, rows in self.moved(again, first.present).items():
            self.random.add(name)
            jitter = np.abs(first[name][rows] - again[name][rows]).max()
            # Noise on every value has a size that can be cleared. A rare flip has none.
            everywhere = len(rows) >= max(_FEWEST_JITTERED, 0.9 * first.present.sum())
            measurable = everywhere and _JITTER_MARGIN * jitter < np.nanstd(first[name])
            self._tolerance[name] = _JITTER_MARGIN * jitter if measurable else np.inf

    def extra_rows_differ(self, run: Run, names: Collection[str]) -> bool:
        """Whether the rows that the function makes up differ, in number or in these columns."""
        first = self.baseline
        if run.extra.sum() != first.extra.sum():
            return True
        return any(
            self.differs(
                name, *(np.sort(r.output.columns[name][r.extra]) for r in (first, run))
            ).any()
            for name in names
            if name in run.output.columns
        )
