"""One module for each rule, paired by name with its file in `rules/`.

A module has `check(data: Dataset, limits: Thresholds, rng: Generator) -> Outcome`, or raises Skip.
Checks never print, read files or import each other.
"""

from array import array
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from leakaudit.analysis.impact import Repair
from leakaudit.results.findings import Finding, Offenders

Thresholds = Mapping[str, float]


class Skip(Exception):
    """The rule cannot say anything about this data, so it must not count as passed."""

    def __init__(self, reason: str, enable_with: str = "") -> None:
        super().__init__(reason)
        self.enable_with = enable_with


@dataclass(frozen=True)
class Claim:
    """A finding, and what the engine needs to follow it up."""

    finding: Finding
    repair: Repair | None = None  # scored if the finding is an error with no impact yet
    explains: tuple[str, ...] = ()  # columns that later rules, and honest scores, leave out


@dataclass(frozen=True)
class Outcome:
    claims: Sequence[Claim]
    rows_examined: int


def offenders(rows: np.ndarray, counterparts: np.ndarray | None = None) -> Offenders:
    """Row numbers in ascending order, stored compactly."""
    order = np.argsort(rows, kind="stable")
    given = (rows,) if counterparts is None else (rows, counterparts)
    return Offenders(*(array("q", part[order].astype(np.int64).tobytes()) for part in given))
