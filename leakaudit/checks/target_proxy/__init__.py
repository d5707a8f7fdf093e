"""A column that gives the label away by its values, its gaps or its words.

Strength alone is a warning at most. An error needs structure that honest predictors lack: a
relabelling, a sharp cut, a monotone map, matching gaps, or near perfection with no rival in sight.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from leakaudit.analysis.impact import Repair
from leakaudit.analysis.screening import labelled_rows, rows_affected
from leakaudit.checks import Claim, Outcome, Thresholds, offenders
from leakaudit.checks.target_proxy import amounts, classes, regions, traits, words
from leakaudit.checks.target_proxy.search import Clue, Search
from leakaudit.dataset import Dataset
from leakaudit.results.findings import Finding
from leakaudit.wording import listed

_FOR_CLASSES = (classes.clues, traits.clues, regions.clues, regions.rare_clues, words.clues)


def check(data: Dataset, limits: Thresholds, rng: Generator) -> Outcome:
    frame = labelled_rows(data)
    search = Search(data, limits, rng)
    reported = {name for finding in data.earlier for name in finding.columns}
    found: list[Clue] = []
    for step in _FOR_CLASSES if data.has_classes else (amounts.clues,):
        found += step(search)

    causes: dict[tuple[str, str], list[Clue]] = defaultdict(list)
    blamed: set[str] = set()
    for clue in sorted(found, key=lambda clue: clue.severity != "error"):
        known = blamed if clue.severity == "error" else blamed | reported
        if not known.issuperset(clue.columns):
            causes[clue.severity, clue.pattern].append(clue)
            blamed.update(clue.columns)
    return Outcome([_claim(data, clues) for clues in causes.values()], len(frame))


def _claim(data: Dataset, clues: Sequence[Clue]) -> Claim:
    """One finding for all the columns that show one pattern, told through the clearest."""
    lead = min(clues, key=lambda clue: (-len(clue.rows), clue.columns))
    others = sorted({name for clue in clues for name in clue.columns} - set(lead.columns))
    columns = (*lead.columns, *others)
    them = "it is" if len(columns) == 1 else "they are"
    rows = np.unique(np.concatenate([clue.rows for clue in clues]))
    finding = Finding(
        rule="target-proxy",
        severity=lead.severity,
        columns=columns,
        message=lead.message + (f" The same pattern shows in {listed(others)}." if others else ""),
        fix=f"Unless {them} known before the outcome, drop {listed(columns)} from the features.",
        evidence={"pattern": lead.pattern, "rows_matching": len(lead.rows), **lead.evidence},
        rows_affected=rows_affected(data, rows),
        offenders=offenders(rows),
        chart=lead.chart,
        values=lead.values,
    )
    repair = replace(Repair.dropping(columns), exposed=lead.exposed)
    return Claim(finding, repair, columns if lead.severity == "error" else ())
