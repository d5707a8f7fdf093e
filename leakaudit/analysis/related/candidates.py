"""From related rows to a candidate."""

from dataclasses import replace

import numpy as np

from leakaudit.analysis.candidate import Candidate, offenders
from leakaudit.analysis.impact import Repair
from leakaudit.dataset import Dataset, RelatedRows
from leakaudit.results.findings import Finding
from leakaudit.stats.grouping import representatives
from leakaudit.wording import counted


def by_chance(expected: float) -> str:
    """A sentence that sets a count of matches against coincidence."""
    count = "fewer than 0.001" if expected < 0.001 else f"at most {float(f'{expected:.2g}'):,g}"
    return f"Chance would give {count} such matches."


def matching(data: Dataset, count: int, verb: str, sampled: bool = False) -> str:
    """`3 held-out rows equal a training row`."""
    noun, other = data.split.nouns
    subject = counted(count, noun) + (" in a sample" if sampled else "")
    return f"{subject} {verb}{'s' if count == 1 else ''} {other}"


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


def as_copies(candidate: Candidate) -> Candidate:
    """Marks all but the first row of each family as surplus."""
    related = candidate.related
    assert related is not None
    return replace(candidate, surplus_rows=np.delete(related.rows, representatives(related.family)))
