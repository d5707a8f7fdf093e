"""From related rows to a candidate."""

from dataclasses import replace

import numpy as np

from leakaudit.analysis.advice import splitting
from leakaudit.analysis.candidate import Candidate, offenders
from leakaudit.analysis.impact import Repair
from leakaudit.analysis.related.chance import TESTS
from leakaudit.dataset import Dataset, RelatedRows
from leakaudit.results.catalog import ALPHA
from leakaudit.results.findings import Finding
from leakaudit.stats.grouping import representatives
from leakaudit.stats.tails import binomial_tail
from leakaudit.wording import counted

RESAMPLE_AFTER_SPLIT = (
    "Go back to the rows from before any resampling: dropping copies leaves synthetic rows in. "
    "Split those, and oversample only the training rows, for example in an imblearn Pipeline, or "
    "use class_weight instead."
)
_LOPSIDED = 4  # how many times the share of copies in the class that has fewest
_GROWN = 0.5  # of the largest class; a smaller one was not filled up


def by_chance(expected: float) -> str:
    """A sentence that sets a count of matches against coincidence."""
    count = "fewer than 0.001" if expected < 0.001 else f"at most {float(f'{expected:.2g}'):,g}"
    return f"Chance would give {count} such matches."


def matching(data: Dataset, count: int, verb: str, sampled: bool = False) -> str:
    """`3 held-out rows equal a training row`."""
    noun, other = data.split.nouns
    if {"valid", "test"} <= data.split.sizes.keys():
        other = "a row of an earlier side"
    subject = counted(count, noun) + (" in a sample" if sampled else "")
    return f"{subject} {verb}{'s' if count == 1 else ''} {other}"


def _in_grown_classes(data: Dataset, rows: np.ndarray) -> str:
    """A sentence, if these rows fill some large classes and spare another."""
    if not data.has_classes:
        return ""
    frame = data.labelled.take(data.split.held_out(data.labelled.side))
    sizes = np.bincount(frame.y.astype(int))
    copies = np.bincount(frame.y.astype(int), np.isin(frame.rows, rows))
    if not copies.any():
        return ""
    rates = (copies + 1) / (sizes + 1)
    large = sizes >= _GROWN * sizes.max()
    grown = large & (rates >= _LOPSIDED * rates[large].min())
    count, share = int(copies[grown].sum()), sizes[grown].sum() / sizes.sum()
    if not count or binomial_tail(count, int(copies.sum()), share) >= ALPHA / TESTS:
        return ""
    return (
        f"{'In a sample, ' * data.sampled}{count / copies.sum():.0%} of those are in "
        f"{counted(int(grown.sum()), 'class', 'classes')} with {share:.0%} of the "
        f"{data.split.nouns[0]}s, as after oversampling."
    )


def with_fix_for_copies(data: Dataset, candidate: Candidate) -> Candidate:
    """Keeping copies together is no remedy where they are the few that a sampler left exact."""
    finding = candidate.finding
    fix = f"Keep each row and its copies on one side: {splitting(data)}."
    if seen := _in_grown_classes(data, np.asarray(finding.offenders.rows)):
        finding = replace(finding, message=f"{finding.message} {seen}")
        fix = f"{RESAMPLE_AFTER_SPLIT} Only if nothing was resampled, k{fix[1:]}"
    return replace(candidate, finding=replace(finding, fix=fix))


def whole_classes(data: Dataset, labels: np.ndarray) -> RelatedRows:
    """Not every synthetic row is traced, so the others may show as near copies or clusters."""
    frames = data.labelled, data.nearby.labelled
    rows, y, side = (
        np.concatenate(each) for each in zip(*((f.rows, f.y, f.side) for f in frames), strict=True)
    )
    once = np.unique(rows, return_index=True)[1]
    grown = once[np.isin(y[once], labels)]
    return RelatedRows.of(rows[grown], y[grown].astype(int), side[grown])


def blaming(
    data: Dataset,
    finding: Finding,
    related: RelatedRows,
    at: np.ndarray,
    counterparts: np.ndarray,
    phrase: str,
) -> Candidate:
    """Completes a finding with the related rows at these positions, and with their repair."""
    families = related.families_at(at)
    finding = replace(
        finding,
        sides=families.crossed_sides(data.split),
        rows_affected=len(at),
        offenders=offenders(related.rows[at], counterparts),
    )
    repair = Repair(phrase, together=lambda frame: families.codes(frame.rows))
    return Candidate(finding, repair, related=families)


def within_sample(data: Dataset, candidate: Candidate) -> Candidate:
    """For rows that are related by likeness: they are known, and so scored, only in the sample."""
    if not data.sampled or not candidate.repair:
        return candidate
    return replace(
        candidate, repair=replace(candidate.repair, frame=data.labelled, is_partial=True)
    )


def as_copies(candidate: Candidate) -> Candidate:
    """Marks all but the first row of each family as surplus."""
    related = candidate.related
    assert related is not None
    return replace(candidate, surplus_rows=np.delete(related.rows, representatives(related.family)))
