"""The same row on two sides. The hashes of all rows are compared.

The null hypothesis is that rows are independent, so that a match is a coincidence. It falls when
matches are too many for how rare their values are, or when they straddle the split far more often
than a shuffle would make them. Replicates of a design and records of an entity also match, but
they are common and their labels or times differ.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from leakaudit.analysis.related.claims import (
    blamed_by,
    blaming,
    by_chance,
    matching,
    require_sides,
    straddling_chance,
    weighed_unless_few,
)
from leakaudit.analysis.related.matches import Matches, rare_matches
from leakaudit.analysis.related.space import synthetic_classes
from leakaudit.checks import Claim, Outcome, Skip, Thresholds
from leakaudit.dataset import Dataset, Frame
from leakaudit.dataset.links import Links
from leakaudit.dataset.sides import PURGED
from leakaudit.results.findings import Finding, Severity
from leakaudit.stats.grouping import dense_codes, joint_codes
from leakaudit.stats.tails import binomial_tail
from leakaudit.wording import counted, listed

_RELABELLED_SHARE = 0.1  # of the disagreement between unrelated rows


@dataclass(frozen=True)
class _Copies:
    links: Links
    at: np.ndarray
    counterparts: np.ndarray
    proof: str
    evidence: dict[str, float]
    severity: Severity = "error"


def check(data: Dataset, limits: Thresholds, rng: Generator) -> Outcome:
    require_sides(data)
    keys = [key for key, links in data.copies.items() if len(links.rows)]
    for key in keys:
        matches = rare_matches(data, key, limits["p_value"])
        if matches and (copies := _rare_copies(data, matches, limits)):
            return Outcome(_claims(data, key, copies, rng), data.rows)
    if keys and (copies := _straddling_copies(data, data.copies[keys[0]], limits)):
        return Outcome(_claims(data, keys[0], copies, rng), data.rows)
    return Outcome([], data.rows)


def _rare_copies(data: Dataset, matches: Matches, limits: Thresholds) -> _Copies | None:
    """The proven matches, unless they are replicates or an entity that stands still."""
    blamed, links = matches.proven & ~np.isin(matches.y, synthetic_classes(data)), matches.links
    if not blamed.any():
        return None
    relabelled, redated = matches.other_label[blamed], matches.other_time[blamed]
    shares = np.unique(data.labelled.y, return_counts=True)[1] / max(len(data.labelled), 1)
    faithful = relabelled.mean() <= _RELABELLED_SHARE * (1 - shares @ shares)
    severity: Severity = "error"
    if not faithful or redated.mean() > 0.5:
        if data.split.plan or 1 - links.keys / links.keyed_rows > limits["replicate_share"]:
            return None
        # An entity that stands still repeats itself within a side too.
        repeats, across = links.keyed_rows - links.keys, links.clusters
        tail = binomial_tail(across, repeats, straddling_chance(data.sample))
        if min(tail, _straddling_tail(data.sample, data.sample.copy_codes)[0]) >= limits["p_value"]:
            severity = "warning"
    proof = by_chance(matches.expected)
    if relabelled.any():
        proof += f" The label differs in {relabelled.sum():,} of them."
    evidence = {"expected_by_chance": matches.expected, "other_label": int(relabelled.sum())}
    return _Copies(
        links, matches.at[blamed], matches.counterparts[blamed], proof, evidence, severity
    )


def _pairs(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The two positions of each code that occurs exactly twice."""
    twice = np.flatnonzero(np.bincount(codes)[codes] == 2)
    twice = twice[np.argsort(codes[twice], kind="stable")]
    return twice[::2], twice[1::2]


def _straddling_tail(frame: Frame, codes: np.ndarray, rate: float = 0) -> tuple[float, int, int]:
    """The chance of so many pairs of equal rows lying across the split; their count; all pairs."""
    first, second = _pairs(codes)
    across = int((frame.side[first] != frame.side[second]).sum())
    rate = max(rate, straddling_chance(frame))
    return binomial_tail(across, len(first), rate), across, len(first)


def _straddling_copies(data: Dataset, links: Links, limits: Thresholds) -> _Copies | None:
    """Copies of commonplace rows: too few pairs of equal rows lie within a side."""
    if data.split.plan or data.roles.time or data.roles.series:
        return None
    frame = data.sample.take(data.sample.side != PURGED)
    labels = dense_codes(frame.y)
    # A design that is run once on each side straddles as well, whatever its labels.
    first, second = _pairs(frame.copy_codes)
    unlike = labels[first] != labels[second]
    rate = (frame.side[first] != frame.side[second])[unlike].sum() / (unlike.sum() + 1)
    codes = joint_codes(frame.copy_codes, labels)
    tail, across, pairs = _straddling_tail(frame, codes, rate)
    if tail >= limits["p_value"] ** 2:
        return None
    counterparts, _ = links.crossings(data.split)
    paired = frame.rows[np.concatenate(_pairs(codes))]
    at = np.flatnonzero((counterparts >= 0) & np.isin(links.rows, paired))
    share = straddling_chance(frame)
    proof = (
        f"Of {counted(pairs, 'pair')} of equal rows, {across / pairs:.0%} lie across the split, "
        f"where a shuffle would put {share:.0%}."
    )
    evidence = {"pairs": pairs, "pairs_across": across, "expected_by_chance": share * pairs}
    return _Copies(links, at, counterparts[at], proof, evidence)


def _claims(data: Dataset, key: tuple[str, ...], copies: _Copies, rng: Generator) -> list[Claim]:
    links = copies.links
    new = ~blamed_by(data, ("group-overlap", "oversampled-rows"), links.rows[copies.at])
    at, counterparts = copies.at[new], copies.counterparts[new]
    if not len(at):
        raise Skip("its copies belong to an earlier finding")
    seen = matching(data, len(at), "equal")
    ids = [name for name in data.features if name not in key]
    finding = Finding(
        rule="duplicate-rows",
        severity=copies.severity,
        columns=(),
        message=f"{seen} in every feature{f' but {listed(ids)}' if ids else ''}. {copies.proof}",
        fix="Call drop_duplicates(subset=features) before splitting, or use leakaudit split.",
        evidence={"copied_rows": len(at), **copies.evidence},
    )
    claim = blaming(data, finding, links, at, counterparts, "with copies on one side")
    return [weighed_unless_few(data, claim, rng)]
