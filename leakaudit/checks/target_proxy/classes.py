"""Single columns that give every class: by level, by gaps, or by bands of their values."""

import math
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from leakaudit.checks.screening import has_clock, is_serial_column
from leakaudit.checks.target_proxy.search import AMPLE_ROWS, Clue, Search, rival_chart
from leakaudit.stats.bands import (
    balanced_error,
    class_weights,
    expected_crossings,
    guess_by_band,
    guess_by_level,
)

_SCREEN_AGREEMENT = 0.7
_STATUS_LEVELS = 12  # more levels than this, beyond the classes, and a column may be an entity
_ROWS_PER_LEVEL = 5
_MOST_BANDS = 50
_FEWEST_IN_CLASS = 10
_FEWEST_FOR_WARNING = 50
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


def clues(search: Search) -> Iterator[Clue]:
    best = [
        min(found, key=_merit) for name in _screen(search) if (found := _readings(search, name))
    ]
    strong = [
        r for r in best if r.error <= search.limits["strong_error"] and _beats_luck(search, r)
    ]
    suspects = {name for reading in strong for name in reading.columns}
    rivals = search.rival_error(search.classes, suspects) if strong else 0.0
    for reading in strong:
        if clue := _by_structure(search, reading) or by_strength(search, reading, rivals):
            yield clue


def _screen(search: Search) -> Collection[str]:
    """The columns in whose order neighbouring rows mostly share a class."""
    classes = search.classes[search.probe]
    order = np.argsort(np.nan_to_num(search.probed, nan=np.inf), axis=1)
    ordered, weights = classes[order], class_weights(classes)[order]
    agreement = ((ordered[:, 1:] == ordered[:, :-1]) * weights[:, 1:]).sum(axis=1)
    unavoidable = len(np.unique(classes)) / len(classes)
    return [search.names[i] for i in np.flatnonzero(agreement + unavoidable >= _SCREEN_AGREEMENT)]


def _merit(reading: Reading) -> tuple[float, int]:
    return reading.error, reading.levels


def _readings(search: Search, name: str) -> list[Reading]:
    column, classes = search.frame[name], search.classes
    if is_serial_column(search.frame, column):
        return []  # left to identifier-leak
    partitions = [(p.by, p.subject, p.codes) for p in search.partitions if p.name == name]
    kinds = len(np.unique(classes))
    if column.distinct <= kinds + 1:
        partitions.append(("levels", name, column.codes))
    readings = []
    for by, subject, codes in partitions:
        levels = int(np.count_nonzero(np.bincount(codes)))
        is_status = column.kind == "text" and levels * _ROWS_PER_LEVEL <= len(codes)
        if levels <= kinds + 1 or (is_status and levels <= kinds + _STATUS_LEVELS):
            guess = guess_by_level(codes, classes)
            error = balanced_error(guess, classes)
            pattern = "gaps" if by == "gaps" else "relabelling"
            readings.append(Reading((name,), pattern, subject, guess == classes, error, levels))
    if column.kind != "text" and column.distinct > kinds and kinds <= _MOST_BANDS:
        readings += _cuts(search, name, kinds)
    return readings


def _cuts(search: Search, name: str, kinds: int) -> Iterator[Reading]:
    values = search.frame[name].values
    known = ~np.isnan(values)
    classes = search.classes[known]
    if known.mean() < 0.5 or len(np.unique(classes)) < kinds:
        return
    forms = [(f"A threshold on {name}" if kinds == 2 else f"Cutting {name} into bands", values)]
    if kinds == 2:  # one class may be the values within a range
        inner = min((values[known][classes == c] for c in np.unique(classes)), key=np.ptp)
        forms.append((f"A range of {name}", np.abs(values - (inner.min() + inner.max()) / 2)))
    for extra, (subject, cut) in enumerate(forms):
        guess = guess_by_band(cut[known], classes)
        right = np.zeros(len(values), bool)
        right[known] = guess == classes
        error = balanced_error(guess, classes)
        yield Reading((name,), "threshold", subject, right, error, kinds + 3 * extra, cut)


def _beats_luck(search: Search, reading: Reading) -> bool:
    """Against all the ways of dealing the same labels to the rows."""
    kept = search.independent & (True if reading.cut is None else ~np.isnan(reading.cut))
    counts = np.bincount(search.classes[kept]).tolist()
    rows, wrong = sum(counts), int((~reading.right[kept]).sum())
    deals = math.lgamma(rows + 1) - sum(math.lgamma(count + 1) for count in counts)
    as_good = reading.levels * math.log(len(counts) or 1) - math.lgamma(wrong + 1)
    as_good += wrong * math.log(max(rows * (len(counts) - 1), 1))
    return search.is_rare(math.exp(min(as_good - deals, 0))) or (
        # Rare classes: a few false alarms among very many rows do not make a fit lucky.
        min(filter(None, counts), default=0) >= _FEWEST_FOR_WARNING
    )


def _by_structure(search: Search, reading: Reading) -> Clue | None:
    """An exact relabelling, or an exact cut through the thick of the values."""
    known = np.ones(len(reading.right), bool) if reading.cut is None else ~np.isnan(reading.cut)
    if not reading.right[known].all():
        return None
    matches = search.matches(reading.right[known])
    message = f"{reading.subject} gives {search.target} exactly, in {matches}."
    evidence = {}
    if reading.cut is not None:
        crossings = expected_crossings(reading.cut[known], search.classes[known])
        if not search.is_sharp(crossings) or _is_trend(search):
            return None
        message += f" Classes this close would overlap in about {crossings:,.0f} rows."
        evidence["expected_overlap"] = round(crossings)
    rows = search.frame.rows[reading.right]
    return Clue("error", reading.pattern, reading.columns, message, rows, evidence)


def _is_trend(search: Search) -> bool:
    return has_clock(search.data) and search.comes_in_spells(search.classes)


def by_strength(search: Search, reading: Reading, rivals: float) -> Clue | None:
    """An all but perfect guess is an error if the other columns are far behind."""
    counts = np.sort(np.bincount(search.classes[search.independent]))
    if counts.sum() < _FEWEST_FOR_WARNING or counts[-2] < _FEWEST_IN_CLASS or _is_trend(search):
        return None
    limits = search.limits
    alone = rivals >= max(limits["rival_error"], _LEAD * reading.error)
    # Flags and gaps record events, and a copy of an event is more often a little off.
    allowed = limits["near_perfect_error"] * (2 if reading.cut is None else 1)
    if not alone and reading.error > limits["near_perfect_error"] / 2:
        return None
    is_date = reading.cut is not None and search.frame[reading.columns[0]].kind == "date"
    proven = alone and reading.error <= allowed and counts.sum() >= AMPLE_ROWS and not is_date
    message = f"{reading.subject} gives {search.target} in {search.matches(reading.right)}."
    evidence = {"balanced_accuracy": 1 - reading.error}
    chart = None
    if rivals:
        message += (
            f" That is a balanced accuracy of {1 - reading.error:.1%}, where a linear model "
            f"of the other columns reaches {1 - rivals:.0%}."
        )
        evidence["rival_balanced_accuracy"] = 1 - rivals
        chart = rival_chart(", ".join(reading.columns), reading.error, rivals)
    pattern = "near-copy" if reading.pattern in ("threshold", "relabelling") else reading.pattern
    rows = search.frame.rows[reading.right]
    severity = "error" if proven else "warning"
    return Clue(severity, pattern, reading.columns, message, rows, evidence, chart)
