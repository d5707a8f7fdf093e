"""What the experiments establish, before it is put into words."""

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

NO_ROWS = np.zeros(0, int)


class Cause(Enum):
    HELD_OUT_LABELS = auto()
    SELECTED_BY_LABELS = auto()
    RESAMPLED = auto()
    OWN_LABEL = auto()
    LATER_LABELS = auto()
    ACROSS_SERIES = auto()
    LATER_ROWS = auto()
    WHOLE_SERIES = auto()
    LATER_EVENTS = auto()
    FILTERED_BY_LABELS = auto()
    FILTERED_AHEAD = auto()
    SELECTED_BY_FEATURES = auto()
    FITTED = auto()
    FILTERED = auto()


ROWS_KEPT = ""  # stands for a column where it is a row's presence in the output that moved
SELECTIONS = (Cause.SELECTED_BY_LABELS, Cause.SELECTED_BY_FEATURES)


class Moved(NamedTuple):
    """How one column moved."""

    rows: np.ndarray
    ahead: int | None  # how many rows it reads ahead


@dataclass
class Proof:
    """The columns that one cause moved, or the rows that it made come and go."""

    experiments: list[str]  # each completes "With ...,": "only the held-out labels changed"
    columns: dict[str, Moved] = field(default_factory=dict)
    turnover: np.ndarray = field(default_factory=NO_ROWS.copy)

    @property
    def rows(self) -> np.ndarray:
        return np.unique(np.concatenate([self.turnover, *(m.rows for m in self.columns.values())]))


class Proofs(dict[Cause, Proof]):
    def add(
        self,
        cause: Cause,
        experiment: str,
        column: str | None = None,
        rows: np.ndarray = NO_ROWS,
        ahead: int | None = None,
    ) -> None:
        if column == ROWS_KEPT:
            is_timeless = cause is Cause.HELD_OUT_LABELS
            cause, column = Cause.FILTERED_BY_LABELS if is_timeless else Cause.FILTERED_AHEAD, None
        proof = self.setdefault(cause, Proof([]))
        if experiment not in proof.experiments:
            proof.experiments.append(experiment)
        if column is None:
            proof.turnover = np.union1d(proof.turnover, rows)
        else:
            known = proof.columns.get(column, Moved(NO_ROWS, None)).rows
            proof.columns[column] = Moved(np.union1d(known, rows), ahead)

    def blames(self, column: str) -> bool:
        """Whether some experiment has moved the column's values."""
        if column == ROWS_KEPT:
            return not {Cause.FILTERED_BY_LABELS, Cause.FILTERED_AHEAD}.isdisjoint(self)
        return any(column in p.columns for cause, p in self.items() if cause not in SELECTIONS)
