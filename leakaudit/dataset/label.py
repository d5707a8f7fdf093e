"""The target: its task, and its values as numbers."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from leakaudit.dataset.column import Column
from leakaudit.dataset.profile import ColumnProfile
from leakaudit.errors import InputError
from leakaudit.results.findings import Task
from leakaudit.stats.grouping import representatives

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
