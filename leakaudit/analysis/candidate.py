"""What a check hands to the engine."""

from array import array
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator

from leakaudit.analysis.impact import Repair
from leakaudit.dataset import Dataset, RelatedRows
from leakaudit.results.findings import Finding, Impact, Offenders

Thresholds = Mapping[str, float]


class Skip(Exception):
    """The rule cannot say anything about this data, so it must not count as passed."""

    def __init__(self, reason: str, enable_with: str = "") -> None:
        super().__init__(reason)
        self.enable_with = enable_with


@dataclass(frozen=True, eq=False)
class Candidate:
    """What a check saw, at the severity that its own evidence supports."""

    finding: Finding
    repair: Repair | None = None
    # Columns that it accounts for, and row numbers that only repeat others. Both are taken out.
    explains: tuple[str, ...] = ()
    surplus_rows: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    # The rows that it ties together, by which two accounts of one cause are recognised.
    related: RelatedRows | None = None
    # Set where the evidence is no proof unless the repair lowers the score.
    needs_gain: bool = False
    # Set where the rows are only alike, so that a handful of them is no cause to fail.
    needs_many_rows: bool = False
    # Computes the two scores, where no repair can.
    impact: Callable[[Dataset, Generator], Impact | None] | None = None


@dataclass(frozen=True)
class Outcome:
    candidates: Sequence[Candidate]
    rows_examined: int


Check = Callable[[Dataset, Thresholds, Generator], Outcome]


def offenders(rows: np.ndarray, counterparts: np.ndarray | None = None) -> Offenders:
    """Row numbers in ascending order, stored compactly."""
    order = np.argsort(rows, kind="stable")
    given = (rows,) if counterparts is None else (rows, counterparts)
    return Offenders(*(array("q", part[order].astype(np.int64).tobytes()) for part in given))
