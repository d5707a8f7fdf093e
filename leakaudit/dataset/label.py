"""The target: its task, and its values as numbers."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from leakaudit.dataset.column import Column
from leakaudit.dataset.profile import ColumnProfile
from leakaudit.errors import InputError
from leakaudit.load.values.kinds import FALSE_WORDS, TRUE_WORDS
from leakaudit.results.findings import Task
from leakaudit.stats.grouping import representatives
from leakaudit.stats.scores import SCORERS

MOST_NUMBERED_CLASSES = 20
MISTYPED_SHARE = 0.01  # so many labels may be wrong without hiding a leak
_ROWS_PER_CLASS = 4
_STRAY_ROWS, _STRAY_SHARE = 5, 0.001  # one misspelling has at most the larger of these
_STRAY_RATIO = 10  # and is this many times rarer than the rarest class


@dataclass(frozen=True)
class Label:
    name: str
    task: Task
    classes: np.ndarray  # the hash of each class, in the order of their values
    strays: tuple[int, ...] = ()  # the hashes of values that are too rare to be classes
    positive: int = 1  # of two classes, the code of the one that F1 and precision are about

    def scores(
        self, metric: str, y: np.ndarray, predicted: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        """As `stats.scores`, which takes the second of two classes for the positive one."""
        if not self.positive:
            y, predicted = 1 - y, predicted[:, ::-1]
        return SCORERS[metric](y, predicted, weights)

    def without_strays(self, array: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
        """The target's cells, null where they are taken for mistyped."""
        if not self.strays:
            return array
        is_stray = np.isin(Column(self.name, array).hashes, np.array(self.strays, np.uint64))
        return array.take(pa.array(np.arange(len(array)), mask=is_stray))

    def encode(self, column: Column) -> np.ndarray:
        """Class codes or numbers, as floats; NaN where there is no label."""
        if self.task == "numeric":
            return column.values
        order, hashes = np.argsort(self.classes), column.hashes
        nearest = order[np.searchsorted(self.classes[order], hashes).clip(max=len(order) - 1)]
        return np.where(self.classes[nearest] == hashes, nearest, np.nan)


def stray_labels(counts: Mapping[int, int]) -> tuple[int, ...]:
    """Of the target's values, by hash, the few that stand far apart from two or more classes."""
    values = sorted(counts, key=counts.__getitem__, reverse=True)
    sizes = np.array([counts[value] for value in values])
    for classes in range(2, len(values)):
        largest, total = sizes[classes], sizes.sum()
        is_rare = largest <= max(_STRAY_ROWS, _STRAY_SHARE * total)
        are_few = sizes[classes:].sum() <= max(_STRAY_ROWS, MISTYPED_SHARE * total)
        if is_rare and are_few and largest * _STRAY_RATIO <= sizes[classes - 1]:
            return tuple(values[classes:])
    return ()


def _inferred_task(column: ColumnProfile) -> Task:
    labelled = int(column.counts[:-1].sum())
    if column.distinct == 2:
        return "binary"
    if column.kind == "text":
        if column.distinct > max(50, labelled / 2):
            raise InputError(
                f"Target '{column.name}' is text with {column.distinct:,} different values in "
                f"{labelled:,} rows. If it should be numbers, some cell is not one; "
                "if these are classes, pass --task multiclass."
            )
        return "multiclass"
    few = column.distinct <= min(MOST_NUMBERED_CLASSES, labelled / _ROWS_PER_CLASS)
    return "multiclass" if column.is_whole and few else "numeric"


def read_label(column: ColumnProfile, task: Task | None) -> Label:
    if column.distinct < 2:
        state = "has the same value in every row" if column.distinct else "is empty"
        raise InputError(f"Target '{column.name}' {state}, so there is nothing to predict.")
    if task == "numeric" and column.kind == "text":
        raise InputError(f"--task numeric needs numbers, but target '{column.name}' holds text.")
    if task == "binary" and column.distinct > 2:
        raise InputError(
            f"--task binary needs two classes, but target '{column.name}' has {column.distinct:,}."
        )
    classes = column.hashes[representatives(column.codes)[: column.distinct]]
    return Label(column.name, task or _inferred_task(column), classes)


def _as_compared(value: str) -> str | float:
    """`Yes`, `true` and `1.0` are all 1, as the loader reads them."""
    folded = value.strip().casefold()
    if folded in TRUE_WORDS | FALSE_WORDS:
        return float(folded in TRUE_WORDS)
    try:
        return float(folded)
    except ValueError:
        return folded


def with_positive(
    label: Label, column: Column, counts: Mapping[int, int], named: str | None
) -> Label:
    """The named class, else the 1 beside a 0 or -1, else the rarer. `counts` is by hash."""
    if label.task != "binary":
        if named is not None:
            raise InputError(f"--positive needs two classes, but '{label.name}' is {label.task}.")
        return label
    written = column.shown(representatives(column.codes)[:2])
    classes = [*map(_as_compared, written)]
    if named in written:
        return replace(label, positive=written.index(named))
    if named is not None and _as_compared(named) not in classes:
        raise InputError(f"--positive '{named}' is neither of the two classes of '{label.name}'.")
    if named is not None or set(classes) in ({0, 1}, {-1, 1}):
        return replace(label, positive=classes.index(_as_compared(named or "1")))
    first, second = (counts[each] for each in label.classes.tolist())
    return replace(label, positive=int(second <= first))
