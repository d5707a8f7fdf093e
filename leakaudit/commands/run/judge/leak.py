"""A leak in a program, before it has a place in the report."""

from dataclasses import dataclass

from leakaudit.commands.run.judge.join import Overlap
from leakaudit.commands.run.record.events import Fit, Score
from leakaudit.commands.run.record.places import Site
from leakaudit.results.findings import Finding
from leakaudit.wording import counted


@dataclass(frozen=True)
class Leak:
    finding: Finding
    site: Site  # of the call that leaked
    score: Score
    columns: frozenset[int] = frozenset()  # of the scored matrix, that were made from its labels
    is_interim: bool = False  # another score is on rows that the step never saw


def rows_among(overlap: Overlap, fit: Fit, score: Score) -> str:
    """`all 150 rows`, `112 of the 150 rows`, `about 75% of the rows`."""
    if min(fit.matrix.rate, score.matrix.rate) < 1:
        return f"about {overlap.share:.0%} of the rows"
    rows = counted(round(overlap.rows), "row")
    return f"all {rows}" if overlap.share == 1 else f"{int(overlap.found):,} of the {rows}"


def evidence_of(step: str, overlap: Overlap) -> dict[str, object]:
    return {"step": step, "rows_compared": round(overlap.rows), "rows_shared": int(overlap.found)}
