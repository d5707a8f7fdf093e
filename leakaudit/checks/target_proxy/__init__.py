"""A column that gives the label away by its values, by being missing or by its words.

Strength alone is a warning at most. An error needs structure that honest predictors lack: a
relabelling, a sharp cut, a monotone map, matching missingness, or near perfection with no rival
and classes that are not bell-shaped.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from leakaudit.analysis.candidate import Candidate, Outcome, Thresholds, offenders
from leakaudit.analysis.impact import Repair
from leakaudit.analysis.screening import labelled_rows, rows_affected
from leakaudit.checks.target_proxy import amounts, classes, regions, traits, words
from leakaudit.checks.target_proxy.search import ProxyCandidate, ProxySearch
from leakaudit.dataset import Dataset
from leakaudit.results.findings import Finding
from leakaudit.wording import dropping, listed, spelt_out

_FOR_CLASSES = (
    classes.candidates,
    traits.candidates,
    regions.candidates,
    regions.rare_candidates,
    words.candidates,
)


def check(data: Dataset, limits: Thresholds, rng: Generator) -> Outcome:
    frame = labelled_rows(data)
    search = ProxySearch(data, limits, rng)
    found: list[ProxyCandidate] = []
    for step in _FOR_CLASSES if data.has_classes else (amounts.candidates,):
        found += step(search)

    causes: dict[tuple[str, str], list[ProxyCandidate]] = defaultdict(list)
    blamed: set[str] = set()
    for candidate in sorted(found, key=lambda candidate: candidate.severity != "error"):
        if not blamed.issuperset(candidate.columns):
            causes[candidate.severity, candidate.pattern].append(candidate)
            blamed.update(candidate.columns)
    return Outcome([_merged(data, candidates) for candidates in causes.values()], len(frame))


def _merged(data: Dataset, candidates: Sequence[ProxyCandidate]) -> Candidate:
    """One finding for all the columns that show one pattern, the clearest first."""
    candidates = sorted(candidates, key=lambda candidate: (-len(candidate.rows), candidate.columns))
    clearest = candidates[0]
    others = sorted(
        {name for candidate in candidates for name in candidate.columns} - set(clearest.columns)
    )
    columns = (*clearest.columns, *others)
    them = "it is" if len(columns) == 1 else "they are"
    rows = np.unique(np.concatenate([candidate.rows for candidate in candidates]))
    accounts = {name: each.message for each in candidates for name in each.columns}
    finding = Finding(
        rule="target-proxy",
        severity=clearest.severity,
        columns=columns,
        message=spelt_out(accounts),
        fix=f"Unless {them} known before the outcome, drop {listed(columns)}: {dropping(columns)}.",
        evidence={
            "pattern": clearest.pattern,
            "rows_matching": len(clearest.rows),
            "accounts": accounts,
            **clearest.evidence,
        },
        rows_affected=rows_affected(data, rows),
        offenders=offenders(rows),
        chart=clearest.chart,
        values=clearest.values,
    )
    repair = replace(Repair.dropping(columns), exposed=clearest.exposed)
    return Candidate(finding, repair, columns if clearest.severity == "error" else ())
