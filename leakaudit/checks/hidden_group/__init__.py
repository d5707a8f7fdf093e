"""An entity that nobody declared, with rows on two sides.

Each search proposes groups whose rows share their label and look like records of one thing. The
null hypothesis is that the grouping is harmless: keeping each group on one side would leave the
reference model's score as it is.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np
from numpy.random import Generator

from leakaudit.analysis.impact import measure
from leakaudit.analysis.impact.measure import MATERIAL_GAIN
from leakaudit.analysis.related.claims import blamed_by, blaming, links_of, require_sides
from leakaudit.analysis.related.space import declared_keys, unclaimed, without_ids
from leakaudit.checks import Claim, Outcome, Skip, Thresholds
from leakaudit.checks.hidden_group.clusters import clusters
from leakaudit.checks.hidden_group.keys import keys
from leakaudit.checks.hidden_group.runs import runs
from leakaudit.checks.hidden_group.suspect import Suspect
from leakaudit.checks.planned import weighed
from leakaudit.dataset import Dataset
from leakaudit.results.findings import Finding
from leakaudit.stats.grouping import representatives
from leakaudit.wording import counted

_FEWEST_ROWS = 40
_EXPLAINED_SHARE = 0.5
_COPY_RULES = ("oversampled-rows", "duplicate-rows", "near-duplicates")


def check(data: Dataset, limits: Thresholds, rng: Generator) -> Outcome:
    require_sides(data)
    if data.split.plan == "time":
        raise Skip("entities may recur under a split by time")
    rows = _independent_rows(data)
    if len(rows) < _FEWEST_ROWS:
        raise Skip("too few independent rows")
    if any(f.rule == "time-overlap" and f.severity == "error" for f in data.earlier):
        raise Skip("the split must first be put in time order")
    suspects: Iterator[Suspect] = chain.from_iterable(
        search(data, rows, limits, rng) for search in (keys, clusters, runs)
    )
    if data.split.plan:  # nothing is on two sides yet, so only a strong sign is worth a word
        suspects = (each for each in suspects if each.likeness >= limits["certain_likeness"])
    claim = next(filter(None, (_claim(data, suspect) for suspect in suspects)), None)
    if claim is None or _runs_forward(data, claim.finding.columns):
        return Outcome([], len(data.labelled))
    return Outcome(_confirmed(data, claim, rng), len(data.labelled))


def _independent_rows(data: Dataset) -> np.ndarray:
    """Positions in the labelled sample: no copies, and one row of each declared entity."""
    frame = data.labelled
    keep = unclaimed(data, frame) & ~blamed_by(data, ("near-duplicates",), frame.rows)
    for name in declared_keys(data):
        codes = frame.group_codes(name)
        keep &= representatives(codes)[codes] == np.arange(len(frame))
    return np.flatnonzero(keep)


def _runs_forward(data: Dataset, key: tuple[str, ...]) -> bool:
    """Whether the held-out rows come after the training rows, in a time or a count of periods."""
    names = [*data.of_kind("date"), *without_ids(data, data.of_kind("number"))]
    names = [name for name in [*names, *filter(None, [data.roles.time])] if name not in key]
    forward = np.full(len(names), bool(data.split.fits))
    for pair in data.split.fits:
        before, after = (data.profile.moments(names, sides) for sides in (pair.train, pair.test))
        forward &= (
            (before.high <= after.low)
            & (before.low < after.high)
            & (before.count > 0)
            & (after.count > 0)
        )
    return bool(forward.any())


def _claim(data: Dataset, suspect: Suspect) -> Claim | None:
    links = links_of(suspect.frame, suspect.family)
    counterparts, _ = links.crossings(data.split)
    at = np.flatnonzero(counterparts >= 0)
    if not len(at) or blamed_by(data, _COPY_RULES, links.rows[at]).mean() > _EXPLAINED_SHARE:
        return None
    shared = len(np.unique(links.cluster[at]))
    if data.split.plan:
        reach = "The planned split can put them on both sides."
    else:
        sample = " in a sample" if data.sampled else ""
        reach = f"For {counted(len(at), 'held-out row')}{sample}, such a row is in training."
    finding = Finding(
        rule="hidden-group",
        severity="error" if suspect.certain and not data.split.plan else "warning",
        columns=suspect.columns,
        message=f"{suspect.seen} {reach}",
        fix=suspect.fix,
        evidence={"shared_groups": shared, "label_likeness": suspect.likeness},
    )
    claim = blaming(data, finding, links, at, counterparts[at], suspect.phrase)
    return replace(claim, repair=claim.repair and replace(claim.repair, frame=suspect.frame))


def _confirmed(data: Dataset, claim: Claim, rng: Generator) -> list[Claim]:
    """Likeness alone proves nothing, so a group counts only where it raises the score."""
    if data.split.plan:
        return [weighed(data, claim, rng, cv="group" if claim.finding.columns else "")]
    measured = claim.repair and measure(data, claim.repair, rng)
    if not measured:
        return []
    finding = replace(claim.finding, impact=measured.impact)
    if measured.material:
        return [replace(claim, finding=finding)]
    likely = np.mean(measured.impact.inflation_interval or 0) >= MATERIAL_GAIN
    return [Claim(replace(finding, severity="warning"))] if likely else []
