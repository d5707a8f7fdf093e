"""The target: its task, and its values as numbers."""

from dataclasses import dataclass

import numpy as np

from leakaudit.dataset.column import Column
from leakaudit.errors import InputError
from leakaudit.results.findings import Task
from leakaudit.stats.grouping import representatives

MOST_NUMBERED_CLASSES = 20
_ROWS_PER_CLASS = 4


@dataclass(frozen=True)
class Label:
    name: str
    task: Task
    classes: np.ndarray  # the hash of each class, in the order of their values

    def encode(self, column: Column) -> np.ndarray:
        """Class codes or numbers, as floats; NaN where there is no label."""
        if self.task == "numeric":
            return column.values
        order, hashes = np.argsort(self.classes), column.hashes
        nearest = order[np.searchsorted(self.classes[order], hashes).clip(max=len(order) - 1)]
        return np.where(self.classes[nearest] == hashes, nearest, np.nan)


def _inferred_task(column: Column) -> Task:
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
    return "multiclass" if column.kind == "number" and column.step == 1 and few else "numeric"


def read_label(column: Column, task: Task | None) -> Label:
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
