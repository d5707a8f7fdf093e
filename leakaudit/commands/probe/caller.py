"""One call of the feature function: seeded, on its own copy of the table, and counted."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from leakaudit.commands.probe.frames import Conversion, collected
from leakaudit.commands.probe.output import Output, read_output
from leakaudit.commands.probe.user_code import FeatureFunction, running
from leakaudit.commands.user_code import seeded
from leakaudit.dataset.runners import Progress

MOST_CALLS = 20


@dataclass(frozen=True)
class Axes:
    """A frame's column labels, and its index of dates or keys, which is held in columns."""

    labels: pd.Index
    levels: tuple[str, ...] = ()
    added: tuple[str, ...] = ()  # the levels that were not columns as well

    def restored(self, table: pd.DataFrame) -> pd.DataFrame:
        if self.levels:
            table = table.set_index([*self.levels], drop=False).drop(columns=[*self.added])
        return table.set_axis(self.labels, axis=1).copy()


def flattened(table: pd.DataFrame) -> tuple[pd.DataFrame, Axes]:
    """The table with its rows counted from 0, and text for column names."""
    labels, table = table.columns, table.rename(columns=str)
    if table.index.names == [None] and table.index.dtype.kind in "iu":
        return table.reset_index(drop=True), Axes(labels)
    keys = table[[]].reset_index().rename(columns=str)
    added = tuple(name for name in keys.columns if name not in table)
    flat = pd.concat([table.reset_index(drop=True), keys[[*added]]], axis=1)
    return flat, Axes(labels, tuple(keys.columns), added)


@dataclass(frozen=True)
class FurtherRows:
    """A further table, and the time of each of its rows."""

    table: pd.DataFrame
    column: str
    time: np.ndarray
    convert: Conversion


@dataclass
class Caller:
    function: FeatureFunction
    axes: Axes
    target: str | None
    split: str
    seed: int
    progress: Progress
    convert: Conversion
    further: Mapping[str, FurtherRows]
    calls: int = 0
    most_calls: int = MOST_CALLS

    def __call__(
        self,
        table: pd.DataFrame,
        what: str = "The function",
        tables: Mapping[str, pd.DataFrame] | None = None,
    ) -> Output:
        """`what` completes "... raised KeyError". `tables` replace further ones."""
        self.progress("Running the function", self.calls, max(self.most_calls, self.calls + 1))
        self.calls += 1
        given = self.convert(self.axes.restored(table))
        keywords = {
            name: each.convert((tables or {}).get(name, each.table).copy())
            for name, each in self.further.items()
        }
        with seeded(self.seed), running(what):
            result = collected(self.function(given, **keywords))
        return read_output(result, table.columns, self.target, self.split)
