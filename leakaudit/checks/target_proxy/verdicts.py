"""Whether a good guess of the class is a leak, a suspect, or just a strong predictor."""

import math
from typing import NamedTuple

import numpy as np

from leakaudit.analysis.screening import has_clock
from leakaudit.checks.target_proxy.search import AMPLE_ROWS, CROWDED, FEW_LEVELS, Clue, Search
from leakaudit.results.findings import Chart
from leakaudit.stats.bands import expected_crossings

_FEWEST_IN_CLASS = 10
_FEWEST_ROWS = 50
_LEAD = 4  # how many times more often rivals must be wrong


class Reading(NamedTuple):
    """One way to guess the class from some columns."""

    columns: tuple[str, ...]
    pattern: str
    subject: str
    right: np.ndarray
    error: float  # balanced
    levels: int  # how many free choices the guess had
    cut: np.ndarray | None = None  # the values, if they were cut into bands; NaN in gaps

    @property
    def known(self) -> np.ndarray:
        return np.ones(len(self.right), bool) if self.cut is None else ~np.isnan(self.cut)


def beats_luck(search: Search, reading: Reading) -> bool:
    """Against all the ways of dealing the same labels to the rows."""
    kept = search.independent & reading.known
    counts = [count for count in np.bincount(search.classes[kept]).tolist() if count]
    if len(counts) < 2:
        return False
    rows, wrong = sum(counts), int((~reading.right[kept]).sum())
    deals = math.lgamma(rows + 1) - sum(math.lgamma(count + 1) for count in counts)
    as_good = reading.levels * math.log(len(counts)) - math.lgamma(wrong + 1)
    as_good += wrong * math.log(rows * (len(counts) - 1))
    # The count of deals is too strict for a rare class, whose false alarms can outnumber it.
    return min(counts) >= _FEWEST_ROWS or search.is_rare(math.exp(min(as_good - deals, 0)))


def allowed_error(search: Search, reading: Reading) -> float:
    """Flags and gaps record events, and a record of an event is more often a little off."""
    return search.limits["near_perfect_error"] * (2 if reading.cut is None else 1)


def _crossings(search: Search, reading: Reading) -> float:
    """For a cut without a miss, how many rows honest classes would put across it; else 0."""
    if reading.cut is None or reading.error:
        return 0.0
    return expected_crossings(reading.cut[reading.known], search.classes[reading.known])


def _is_trend(search: Search) -> bool:
    return has_clock(search.data) and search.comes_in_spells(search.classes)


def _numbers_entities(search: Search, reading: Reading) -> bool:
    """Whether the column counts off the entities of a file that is sorted by class."""
    column = search.frame[reading.columns[0]]
    if reading.cut is None or column.distinct <= FEW_LEVELS // 2 or column.step != 1:
        return False
    return bool(
        (np.median(np.diff(column.levels)) <= 2 or np.median(column.counts) >= 3)
        and search.comes_in_spells(search.classes)
        and search.comes_in_spells(column.codes)
    )


def by_structure(search: Search, reading: Reading) -> Clue | None:
    """An exact relabelling, or an exact cut through the thick of the values."""
    if reading.error:
        return None
    matches = search.matches(reading.right[reading.known])
    message = f"{reading.subject} gives {search.target} exactly, in {matches}."
    evidence = {}
    if reading.cut is not None:
        crossings = _crossings(search, reading)
        if (
            not search.is_sharp(crossings)
            or _is_trend(search)
            or _numbers_entities(search, reading)
        ):
            return None
        message += f" Honest classes this close would overlap in about {crossings:,.0f} rows."
        evidence["expected_overlap"] = round(crossings)
    rows = search.frame.rows[reading.right]
    return Clue("error", reading.pattern, reading.columns, message, rows, evidence)


def by_strength(search: Search, reading: Reading, rivals: float) -> Clue | None:
    """An all but perfect guess is an error if the other columns are far behind.

    A cut that is exact and somewhat crowded needs only half the lead, and half the rows.
    """
    counts = np.sort(np.bincount(search.classes[search.independent], minlength=2))
    is_measured = search.frame[reading.columns[0]].distinct > FEW_LEVELS // 2
    ease = 2 if is_measured and _crossings(search, reading) >= CROWDED else 1
    if counts.sum() * ease < _FEWEST_ROWS or counts[-2] < _FEWEST_IN_CLASS or _is_trend(search):
        return None
    alone = rivals >= max(search.limits["rival_error"] / ease, _LEAD * reading.error)
    allowed = allowed_error(search, reading)
    at_worst = reading.error + 2 * math.sqrt(reading.error / counts.sum())
    if reading.error > allowed / 2 and not (alone and at_worst <= search.limits["strong_error"]):
        return None
    is_date = reading.cut is not None and search.frame[reading.columns[0]].kind == "date"
    proven = alone and reading.error <= allowed and counts.sum() * ease >= AMPLE_ROWS
    return _strong_clue(
        search, reading, rivals, proven and not is_date and not _numbers_entities(search, reading)
    )


def _strong_clue(search: Search, reading: Reading, rivals: float, proven: bool) -> Clue:
    matches = search.matches(reading.right[reading.known])
    message = f"{reading.subject} gives {search.target} in {matches}."
    evidence = {"balanced_accuracy": 1 - reading.error}
    chart = None
    if rivals:
        message += (
            f" That is a balanced accuracy of {1 - reading.error:.1%}, where a linear model "
            f"of the other columns reaches {max(0, 1 - rivals):.0%}."
        )
        evidence["rival_balanced_accuracy"] = 1 - rivals
        bars = (", ".join(reading.columns), 1 - reading.error), ("the other columns", 1 - rivals)
        chart = Chart("bars", "How well the label is predicted", bars, y_label="balanced accuracy")
    pattern = "near-copy" if reading.pattern in ("threshold", "relabelling") else reading.pattern
    rows = search.frame.rows[reading.right]
    return Clue(
        "error" if proven else "warning", pattern, reading.columns, message, rows, evidence, chart
    )
