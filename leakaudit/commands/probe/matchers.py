"""Ways in which the rows of an output may correspond to the rows of the input.

A matcher gives, for each output row, the position of its input row, or one of the codes below.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
import pandas as pd

from leakaudit.commands.probe.output import Output, as_numbers
from leakaudit.stats.grouping import dense_codes, joint_codes

EXTRA = -1  # a row that the function made up
UNKNOWN = -2  # one of several input rows that cannot be told apart
REPEATED = -3  # a second copy of an input row


@dataclass(frozen=True)
class Given:
    """A table as the function got it."""

    table: pd.DataFrame
    training: np.ndarray

    def values(self, name: str) -> np.ndarray:
        return as_numbers(self.table[name])

    def sorted_by(self, names: Sequence[str]) -> np.ndarray:
        table = self.table[list(names)].reset_index(drop=True)
        return table.sort_values(list(names), kind="stable").index.to_numpy()


Matcher = Callable[[Output, Given], np.ndarray]
Order = Callable[[Given], np.ndarray]  # positions of the input rows, in the function's order


def in_file_order(given: Given) -> np.ndarray:
    return np.arange(len(given.table))


def _first_only(positions: np.ndarray) -> np.ndarray:
    return np.where(pd.Series(positions).duplicated() & (positions >= 0), REPEATED, positions)


def _looked_up(order: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return np.append(order, EXTRA)[np.where((labels >= 0) & (labels < len(order)), labels, -1)]


def by_index(order: Order) -> Matcher:
    """The output's index counts the rows in this order."""
    return lambda output, given: _first_only(_looked_up(order(given), output.labels))


def by_position(order: Order) -> Matcher:
    """The output starts with the rows in this order."""
    return lambda output, given: _looked_up(order(given), np.arange(output.rows))


def training_first(output: Output, given: Given) -> np.ndarray:
    """The training rows, then any that resampling added, then the other rows."""
    positions = _looked_up(np.flatnonzero(given.training), np.arange(output.rows))
    others = np.flatnonzero(~given.training)
    if output.rows >= len(given.training):
        positions[output.rows - len(others) :] = others
    return positions


def after_warm_up(order: Order, series: Sequence[str], start: int, end: int) -> Matcher:
    """Each series has lost `start` rows at its start and `end` at its end."""

    def kept(given: Given) -> np.ndarray:
        rows = order(given)
        keys = (dense_codes(given.values(name))[rows] for name in series)
        codes = pd.Series(reduce(joint_codes, keys, rows * 0))
        groups = codes.groupby(codes)
        return rows[(groups.cumcount() >= start) & (groups.cumcount(ascending=False) >= end)]

    return by_position(kept)


def by_group(name: str) -> Matcher:
    """One output row for each group, which stands for the group's first row."""

    def match(output: Output, given: Given) -> np.ndarray:
        keys, first = np.unique(given.values(name), return_index=True)
        return _looked_up(first, pd.Index(keys).get_indexer(pd.Index(output.columns[name])))

    return match


def source_of(values: np.ndarray, inputs: Mapping[str, np.ndarray]) -> str | None:
    """The input column that holds most of these values, if they are varied enough to tell."""
    distinct, columns = pd.Index(np.unique(values)), np.array([*inputs.values()])
    needed = min(len(values), columns.shape[1]) / 2
    if len(distinct) <= needed:
        return None
    hits = np.sort(distinct.get_indexer(pd.Index(columns.ravel())).reshape(columns.shape))
    shared = np.count_nonzero(np.diff(hits, prepend=-1), axis=1)
    return [*inputs][shared.argmax()] if shared.max() > needed else None


def _current_keys(keys: dict[str, str], output: Output, given: Given) -> dict[str, str]:
    """Another selection may have dropped a key or, in an array, put another in its place."""
    current = {}
    for name in keys.keys() & output.columns.keys():
        values, source = output.columns[name], keys[name]
        if output.named or source_of(values, {source: given.values(source)}):
            current[name] = source
        elif other := source_of(values, {each: given.values(each) for each in given.table.columns}):
            current[name] = other
    return current


def by_keys(keys: dict[str, str]) -> Matcher:
    """These output columns hold the values of those input columns, which tell the rows apart."""

    def match(output: Output, given: Given) -> np.ndarray:
        rows = len(given.table)
        codes = np.zeros(rows + output.rows, int)
        for name, source in _current_keys(keys, output, given).items():
            both = np.concatenate([given.values(source), output.columns[name]])
            codes = joint_codes(codes, dense_codes(both))
        counts = np.bincount(codes[:rows], minlength=codes.max() + 1)
        position = np.full(len(counts), EXTRA)
        position[codes[:rows]] = np.arange(rows)
        position[counts > 1] = UNKNOWN
        return _first_only(position[codes[rows:]])

    return match
