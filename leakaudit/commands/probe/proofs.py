"""What the experiments establish, before it is put into words."""

from dataclasses import dataclass, field
from enum import Enum, auto

import numpy as np


class Cause(Enum):
    HELD_OUT_LABELS = auto()
    SELECTED_BY_LABELS = auto()
    RESAMPLED = auto()
    OWN_LABEL = auto()
    LATER_LABELS = auto()
    LATER_ROWS = auto()
    WHOLE_SERIES = auto()
    SELECTED_BY_FEATURES = auto()
    FITTED = auto()
    FILTERED = auto()


@dataclass
class Proof:
    """The columns and rows that one cause moved."""

    experiment: str  # completes "With ...,": "only the held-out labels changed"
    columns: dict[str, int | None] = field(default_factory=dict)  # rows that each reads ahead
    rows: np.ndarray = field(default_factory=lambda: np.zeros(0, int))


class Proofs(dict[Cause, Proof]):
    def add(
        self,
        cause: Cause,
        experiment: str,
        column: str | None = None,
        rows: np.ndarray | None = None,
        ahead: int | None = None,
    ) -> None:
        proof = self.setdefault(cause, Proof(experiment))
        if column is not None:
            proof.columns[column] = ahead
        if rows is not None:
            proof.rows = np.union1d(proof.rows, rows)

    def blames(self, column: str) -> bool:
        """Whether the column's values are explained already. Being selected explains none."""
        selections = (Cause.SELECTED_BY_LABELS, Cause.SELECTED_BY_FEATURES)
        return any(column in p.columns for cause, p in self.items() if cause not in selections)
