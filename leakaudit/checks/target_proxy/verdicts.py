"""Whether a good guess of the class is an error, a warning, or just a strong predictor."""

import math
from typing import NamedTuple

import numpy as np

from leakaudit.analysis.screening import mistyped
from leakaudit.checks.target_proxy.search import (
    AMPLE_ROWS,
    CROWDED,
    FEW_LEVELS,
    FEWEST_IN_CLASS,
    ProxyCandidate,
    ProxySearch,
)
from leakaudit.checks.target_proxy.shapes import are_bells, centres_are_labels
from leakaudit.dataset.label import MISTYPED_SHARE
from leakaudit.results.findings import Chart
from leakaudit.stats.bands import expected_crossings
from leakaudit.stats.tails import binomial_tail

_FEWEST_ROWS = 50
_RANK_BINS, _SMALL_BIN = 20, 0.1  # a larger bin is one common value
_FLAWLESS_ROWS = 1000  # in each of two classes
_RIVAL_RATIO = 4  # how many times more often rivals must be wrong


class Classifier(NamedTuple):
    """One way to guess the class from some columns."""

    columns: tuple[str, ...]
    pattern: str
    subject: str
    right: np.ndarray
    error: float  # balanced
    levels: int  # how many free choices the guess had
    cut: np.ndarray | None = None  # the values, if they were cut into bands; NaN where missing

    @property
    def known(self) -> np.ndarray:
        return np.ones(len(self.right), bool) if self.cut is None else ~np.isnan(self.cut)


def beats_luck(search: ProxySearch, classifier: Classifier) -> bool:
    """Against all the ways of dealing the same labels to the rows."""
    kept = search.independent & classifier.known
    counts = [count for count in np.bincount(search.classes[kept]).tolist() if count]
    if len(counts) < 2:
        return False
    rows, wrong = sum(counts), int((~classifier.right[kept]).sum())
    deals = math.lgamma(rows + 1) - sum(math.lgamma(count + 1) for count in counts)
    as_good = classifier.levels * math.log(len(counts)) - math.lgamma(wrong + 1)
    as_good += wrong * math.log(rows * (len(counts) - 1))
    # The count of deals is too strict for a rare class, whose false alarms can outnumber it.
    return min(counts) >= _FEWEST_ROWS or search.is_rare(math.exp(min(as_good - deals, 0)))


def allowed_error(search: ProxySearch, classifier: Classifier) -> float:
    """Flags and missing values record events, and such records are more often a little off."""
    return search.limits["near_perfect_error"] * (2 if classifier.cut is None else 1)


def _crossings(search: ProxySearch, classifier: Classifier) -> float:
    """For a cut without a miss, how many rows honest classes would put across it; else 0."""
    if classifier.cut is None or not is_exact(search, classifier):
        return 0.0
    return expected_crossings(classifier.cut[classifier.right], search.classes[classifier.right])


def is_exact(search: ProxySearch, classifier: Classifier) -> bool:
    """Whether it is right in every row, but perhaps for a few mistyped labels."""
    wrong = ~classifier.right[classifier.known]
    if not wrong.any():
        return True
    if classifier.error > MISTYPED_SHARE or search.independent.sum() < AMPLE_ROWS:
        return False
    if classifier.cut is None:
        is_plain = classifier.levels <= len(np.unique(search.classes))
        return is_plain and not _misses_bunch(search, classifier)
    values, classes = classifier.cut[classifier.known], search.classes[classifier.known]
    ends = np.sort(
        [
            end(values[~wrong & (classes == c)])
            for c in np.unique(classes[~wrong])
            for end in (np.min, np.max)
        ]
    )[1:-1]
    margin = np.abs(values[:, None] - ends).min(axis=1, initial=np.inf)
    return bool((mistyped(wrong, margin) == wrong).all())


def _misses_bunch(search: ProxySearch, classifier: Classifier) -> bool:
    """Mistyped labels fall anywhere in a column. A good predictor misses at in-between values."""
    column = search.frame[classifier.columns[0]]
    if len(classifier.columns) > 1 or column.distinct <= classifier.levels:
        return False
    bins = (np.nan_to_num(column.ranks, nan=1) * _RANK_BINS).astype(int)
    misses, shares = np.bincount(bins, ~classifier.right), np.bincount(bins) / len(bins)
    total, small = int(misses.sum()), np.flatnonzero((misses > 0) & (shares < _SMALL_BIN))
    tails = (binomial_tail(int(misses[at]), total, shares[at]) for at in small)
    return min(tails, default=1) * _RANK_BINS < search.limits["alpha"]


def _is_trend(search: ProxySearch) -> bool:
    return search.data.is_timed and search.comes_in_spells(search.classes)


def _numbers_entities(search: ProxySearch, classifier: Classifier) -> bool:
    """Whether the column counts off the entities of a file that is sorted by class."""
    column = search.frame[classifier.columns[0]]
    if classifier.cut is None or not column.is_counter:
        return False
    # A score that the file was sorted by has wide steps and few ties.
    return bool(np.median(np.diff(column.levels)) <= 2 or np.median(column.counts) >= 3)


def by_structure(search: ProxySearch, classifier: Classifier) -> ProxyCandidate | None:
    """An exact relabelling, or an exact cut through the thick of the values."""
    if not is_exact(search, classifier):
        return None
    matches = search.matches(classifier.right[classifier.known])
    exactly = "" if classifier.error else " exactly,"
    message = f"{classifier.subject} gives {search.target}{exactly} in {matches}."
    evidence = {}
    if classifier.cut is not None:
        crossings = _crossings(search, classifier)
        if (
            not search.is_sharp(crossings)
            or _is_trend(search)
            or _numbers_entities(search, classifier)
        ):
            return None
        message += f" Bell-shaped classes this close would overlap in about {crossings:,.0f} rows."
        evidence["expected_overlap"] = round(crossings)
    rows = search.frame.rows[classifier.right]
    return ProxyCandidate("error", classifier.pattern, classifier.columns, message, rows, evidence)


def by_strength(
    search: ProxySearch, classifier: Classifier, rivals: float
) -> ProxyCandidate | None:
    """An all but perfect guess is an error if the other columns are far behind.

    An exact cut that is somewhat crowded, or holds on very many rows, needs only half the rivals'
    error and half the rows.
    """
    counts = np.sort(np.bincount(search.classes[search.independent], minlength=2))
    is_measured = search.frame[classifier.columns[0]].distinct > FEW_LEVELS // 2
    is_flawless = not classifier.error and counts[-2] >= _FLAWLESS_ROWS
    ease = 2 if is_flawless or (is_measured and _crossings(search, classifier) >= CROWDED) else 1
    if counts.sum() * ease < _FEWEST_ROWS or counts[-2] < FEWEST_IN_CLASS or _is_trend(search):
        return None
    if rivals <= search.limits["near_perfect_error"]:
        return None  # the score is as high without it
    alone = rivals >= max(search.limits["rival_error"] / ease, _RIVAL_RATIO * classifier.error)
    allowed = allowed_error(search, classifier)
    at_worst = classifier.error + 2 * math.sqrt(classifier.error / counts.sum())
    if classifier.error > allowed / 2 and not (alone and at_worst <= search.limits["strong_error"]):
        return None
    # Classes that were collected at different times differ in date, whatever else is true.
    is_date = classifier.cut is not None and search.frame[classifier.columns[0]].kind == "date"
    proven = alone and classifier.error <= allowed and counts.sum() * ease >= AMPLE_ROWS
    proven = proven and not is_date and not _numbers_entities(search, classifier)
    if proven and _could_be_measured(search, classifier):
        candidate = _strong_candidate(search, classifier, rivals, proven=False)
        doubt = " The classes thin out towards each other, as those of a strong measurement do."
        return candidate._replace(message=candidate.message + doubt)
    return _strong_candidate(search, classifier, rivals, proven)


def _could_be_measured(search: ProxySearch, classifier: Classifier) -> bool:
    """Bell-shaped classes may lie far apart, but not on the label's own values."""
    if classifier.cut is None:
        return False
    known, label = classifier.known, search.frame[search.target]
    classes, right = search.classes[known], classifier.right[known]
    # At a crowded cut the tails must be seen; elsewhere a small class may lack one by chance.
    crowded = _crossings(search, classifier) >= CROWDED
    if crowded and len(classes) < 2 * AMPLE_ROWS:
        return False
    if not are_bells(
        classifier.cut[known], classes, right, 1 if crowded else search.limits["alpha"]
    ):
        return False
    values = search.frame[classifier.columns[0]].values[known]
    labels = label.values[known] if label.kind == "number" else classes
    return not centres_are_labels(values[right], labels[right])


def _strong_candidate(
    search: ProxySearch, classifier: Classifier, rivals: float, proven: bool
) -> ProxyCandidate:
    matches = search.matches(classifier.right[classifier.known])
    message = f"{classifier.subject} gives {search.target} in {matches}."
    evidence = {"balanced_accuracy": 1 - classifier.error}
    chart = None
    if not math.isnan(rivals):
        message += (
            f" That is a balanced accuracy of {1 - classifier.error:.1%}, where a linear model "
            f"of the weaker columns reaches {max(0, 1 - rivals):.0%}."
        )
        evidence["rival_balanced_accuracy"] = 1 - rivals
        bars = (
            (", ".join(classifier.columns), 1 - classifier.error),
            ("the weaker columns", 1 - rivals),
        )
        chart = Chart("bars", "How well the label is predicted", bars, y_label="balanced accuracy")
    pattern = (
        "near-copy" if classifier.pattern in ("threshold", "relabelling") else classifier.pattern
    )
    rows = search.frame.rows[classifier.right]
    return ProxyCandidate(
        "error" if proven else "warning",
        pattern,
        classifier.columns,
        message,
        rows,
        evidence,
        chart,
    )
