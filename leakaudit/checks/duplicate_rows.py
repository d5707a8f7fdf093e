"""The same row on two sides. The hashes of all rows are compared.

The null hypothesis is that rows are independent, so that a match is a coincidence. It falls when
matches are too many for how rare their values are, or when they straddle the split far more often
than a shuffle would make them. Replicates of a design and records of an entity also match, but
they are common and their labels or times differ.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from leakaudit.analysis.candidate import Candidate, Outcome, Thresholds
from leakaudit.analysis.related.candidates import (
    as_copies,
    blaming,
    by_chance,
    matching,
    with_fix_for_copies,
)
from leakaudit.analysis.related.chance import RELABELLED_SHARE, TESTS
from leakaudit.analysis.related.exact import Matches, exact_copies
from leakaudit.dataset import Dataset, Frame
from leakaudit.dataset.collisions import KeyCollisions
from leakaudit.dataset.sides import PURGED
from leakaudit.results.findings import Finding, Severity
from leakaudit.stats.grouping import dense_codes, joint_codes
from leakaudit.stats.sampling import thinned
from leakaudit.stats.serial import autocorrelation
from leakaudit.stats.tails import binomial_tail
from leakaudit.wording import counted, listed

_NEARLY_ALL = 0.9
_JUDGED_COLUMNS, _SMOOTH = 50, 0.5


@dataclass(frozen=True)
class _Copies:
    equal: KeyCollisions
    at: np.ndarray
    counterparts: np.ndarray
    proof: str
    evidence: dict[str, float]
    severity: Severity = "error"
    are_all_equal_rows: bool = False  # coincidences are rare in this table


def check(data: Dataset, limits: Thresholds, rng: Generator) -> Outcome:
    keys = [key for key, equal in data.copies.items() if len(equal.rows)]
    for key in keys:
        matches = exact_copies(data, key, limits["alpha"])
        if matches and (copies := _rare_copies(data, matches, limits)):
            return Outcome([_candidate(data, key, copies)], data.rows)
    copies = _straddling_copies(data, data.copies[keys[0]], limits) if keys else None
    return Outcome([_candidate(data, keys[0], copies)] if copies else [], data.rows)


def _equal_rows(data: Dataset, equal: KeyCollisions) -> int:
    """All scored rows that have a match, coincidences included."""
    return int((equal.counterparts(data.split) >= 0).sum())


def _rare_copies(data: Dataset, matches: Matches, limits: Thresholds) -> _Copies | None:
    """The proven matches, unless they are replicates or an entity that stands still."""
    blamed, equal = matches.proven, matches.equal
    relabelled, redated = matches.other_label[blamed], matches.other_time[blamed]
    shares = np.unique(data.labelled.y, return_counts=True)[1] / max(len(data.labelled), 1)
    faithful = relabelled.mean() <= RELABELLED_SHARE * (1 - shares @ shares)
    severity: Severity = "error"
    if not faithful or redated.mean() > 0.5:
        # An entity that stands still repeats itself within a side too.
        rate = data.split.straddling_chance(data.sample.side)
        tail = binomial_tail(equal.families, equal.keyed_rows - equal.keys, rate)
        in_sample, *_ = _straddling_tail(data.sample, data.sample.copy_codes, rate)
        straddles = min(tail, in_sample) < limits["alpha"] / TESTS
        are_masked = data.has_classes and relabelled.all()  # as for a semi-supervised model
        are_pasted = straddles and not (redated.any() or are_masked) and _is_measured(data)
        if 1 - equal.keys / equal.keyed_rows > limits["replicate_share"] and not are_pasted:
            data.coverage.leave_out("Took equal rows with other labels or times for replicates.")
            return None
        severity = "error" if straddles else "warning"
    proof = by_chance(matches.expected)
    if (rare := int(blamed.sum())) < _equal_rows(data, equal):
        proof = f"Of those, {rare:,} {'is' if rare == 1 else 'are'} beyond chance. {proof}"
    if relabelled.any():
        proof += f" The label differs in {relabelled.sum():,} of them."
    evidence = {"expected_by_chance": matches.expected, "other_label": int(relabelled.sum())}
    return _Copies(
        equal,
        matches.at[blamed],
        matches.counterparts[blamed],
        proof,
        evidence,
        severity,
        blamed.mean() > _NEARLY_ALL,
    )


def _is_measured(data: Dataset) -> bool:
    """A design that is run once on each side straddles too, and so do the days of two years."""
    frame, names = data.sample, thinned(np.array(data.without_ids(data.features)), _JUDGED_COLUMNS)
    least = (frame.copy_codes.max() + 1) / 2
    fine = [frame[n] for n in names if frame[n].distinct > least and frame[n].kind == "number"]
    rough = sum(abs(autocorrelation(column.values)) < _SMOOTH for column in fine)
    return rough >= max(len(names) / 2, 2)


def _pairs(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The two positions of each code that occurs exactly twice."""
    twice = np.flatnonzero(np.bincount(codes)[codes] == 2)
    twice = twice[np.argsort(codes[twice], kind="stable")]
    return twice[::2], twice[1::2]


def _straddling_tail(frame: Frame, codes: np.ndarray, rate: float) -> tuple[float, int, int]:
    """The chance of so many pairs of equal rows lying across the split; their count; all pairs."""
    first, second = _pairs(codes)
    across = int((frame.side[first] != frame.side[second]).sum())
    is_usual = across <= rate * len(first) + 2 * np.sqrt(rate * (1 - rate) * len(first))
    return 1 if is_usual else binomial_tail(across, len(first), rate), across, len(first)


def _straddling_copies(data: Dataset, equal: KeyCollisions, limits: Thresholds) -> _Copies | None:
    """Copies of commonplace rows: too few pairs of equal rows lie within a side."""
    frame = data.sample.take(data.sample.side != PURGED)
    labels = dense_codes(frame.y)
    # A design that is run once on each side straddles as well, whatever its labels.
    first, second = _pairs(frame.copy_codes)
    unlike = labels[first] != labels[second]
    rate = (frame.side[first] != frame.side[second])[unlike].sum() / (unlike.sum() + 1)
    codes = joint_codes(frame.copy_codes, labels)
    share = data.split.straddling_chance(frame.side)
    tail, across, pairs = _straddling_tail(frame, codes, max(rate, share))
    if tail >= (limits["alpha"] / TESTS) ** 2:
        return None
    if data.roles.time or data.roles.series:
        data.coverage.leave_out("Took commonplace equal rows for a series that repeats itself.")
        return None
    counterparts = equal.counterparts(data.split)
    paired = frame.rows[np.concatenate(_pairs(codes))]
    at = np.flatnonzero((counterparts >= 0) & np.isin(equal.rows, paired))
    proof = (
        f"Of {counted(pairs, 'pair')} {'in a sample ' * data.sampled}with the same label and no "
        f"third copy, {across / pairs:.0%} lie across the split, where a shuffle would put "
        f"{share:.0%}."
    )
    evidence = {"pairs": pairs, "pairs_across": across, "expected_by_chance": share * pairs}
    return _Copies(equal, at, counterparts[at], proof, evidence)


def _candidate(data: Dataset, key: tuple[str, ...], copies: _Copies) -> Candidate:
    at, count = copies.at, _equal_rows(data, copies.equal)
    seen = matching(data, count, "equal")
    if len(data.dropped_rows):
        seen = f"Oversampled rows aside, {seen}"
    ids = [name for name in data.features if name not in key]
    finding = Finding(
        rule="duplicate-rows",
        severity=copies.severity,
        columns=(),
        message=f"{seen} in every feature{f' but {listed(ids)}' if ids else ''}. {copies.proof}",
        fix="",
        evidence={"copied_rows": len(at), "equal_rows": count, **copies.evidence},
    )
    phrase = "with copies on one side"
    candidate = as_copies(blaming(data, finding, copies.equal, at, copies.counterparts, phrase))
    candidate = with_fix_for_copies(data, candidate)
    if not copies.are_all_equal_rows or key != next(iter(data.copies)):
        return candidate
    within_a_side = data.sample.rows[~data.sample.originals]
    return replace(candidate, surplus_rows=np.union1d(candidate.surplus_rows, within_a_side))
