"""A column that gives the label away by its values, by being missing or by its spelling.

Strength alone is a warning at most. An error needs structure that honest predictors lack: a
relabelling, a sharp cut, a monotone map, matching missingness, or near perfection with no rival
and classes that are not bell-shaped. Settling the label in only some of the rows is a warning.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
from numpy.random import Generator

from leakaudit.analysis.candidate import Candidate, Outcome, Thresholds, offenders
from leakaudit.analysis.impact import Repair
from leakaudit.analysis.screening import labelled_rows, rows_affected
from leakaudit.checks.target_proxy import amounts, classes, ranges, regions, spelling, traits
from leakaudit.checks.target_proxy.search import ProxyCandidate, ProxySearch
from leakaudit.checks.target_proxy.views import View, telling_views
from leakaudit.dataset import Dataset
from leakaudit.results.findings import Finding
from leakaudit.stats.bands import balanced_error
from leakaudit.wording import dropping, listed, spelt_out

# The steps for a label of classes, and for a numeric one.
_FOR_COLUMNS = (
    (
        classes.candidates,
        traits.candidates,
        regions.candidates,
        regions.rare_candidates,
        spelling.candidates,
        ranges.candidates,
    ),
    (amounts.bandings, amounts.maps, ranges.label_ranges, ranges.bounds),
)
_FOR_VIEWS = (
    (classes.candidates, regions.candidates, ranges.candidates),
    (amounts.bandings, ranges.label_ranges),
)
_PARTIAL = ("pure-region", "range")


def check(data: Dataset, limits: Thresholds, rng: Generator) -> Outcome:
    frame = labelled_rows(data)
    search = ProxySearch(data, limits, rng)
    found = [each for step in _FOR_COLUMNS[not data.has_classes] for each in step(search)]
    found += _through_views(search, _columns(found), rng)
    if data.has_classes:
        found = _without_easy_regions(search, found)

    causes: dict[tuple[str, str], list[ProxyCandidate]] = defaultdict(list)
    blamed: set[str] = set()
    for candidate in sorted(found, key=lambda candidate: candidate.severity != "error"):
        if not blamed.issuperset(candidate.columns):
            causes[candidate.severity, candidate.pattern].append(candidate)
            blamed.update(candidate.columns)
    return Outcome([_merged(data, candidates) for candidates in causes.values()], len(frame))


def _columns(candidates: Sequence[ProxyCandidate]) -> set[str]:
    return {name for candidate in candidates for name in candidate.columns}


def _without_easy_regions(search: ProxySearch, found: list[ProxyCandidate]) -> list[ProxyCandidate]:
    """A region gives nothing away if the columns that are not blamed settle its rows too."""
    if not any(each.pattern in _PARTIAL for each in found):
        return found
    guess = search.rival_guess(search.classes, _columns(found))
    if guess is None:
        return found
    classes = search.classes[search.probe]
    overall, easy = balanced_error(guess, classes), search.limits["strong_error"]

    def is_easy(candidate: ProxyCandidate) -> bool:
        inside = np.isin(search.frame.rows[search.probe], candidate.rows)
        is_seen = inside.sum() * easy >= 2  # or no miss would be luck
        return overall < easy or (is_seen and (guess != classes)[inside].mean() < easy)

    return [each for each in found if each.pattern not in _PARTIAL or not is_easy(each)]


def _through_views(
    search: ProxySearch, blamed: Collection[str], rng: Generator
) -> Iterator[ProxyCandidate]:
    """What the same steps find in numbers derived from the columns that are not yet blamed."""
    views = {v.name: v for v in telling_views(search) if not any(n in blamed for n in v.columns)}
    if not views:
        return
    frame, table = search.frame, search.frame.table
    for name, view in views.items():
        values = view.values(frame)
        table = table.append_column(name, pa.array(values, pa.float64(), mask=np.isnan(values)))
    data = replace(search.data, labelled=replace(frame, table=table), features=tuple(views))
    # A linear model of a pair would hold their difference.
    paired = {name for view in views.values() for name in view.columns[1:]}
    rivals = [name for name in search.rivals if name not in paired and name not in blamed]
    derived = ProxySearch(data, search.limits, rng, rivals)
    for step in _FOR_VIEWS[not data.has_classes]:
        for candidate in step(derived):
            view = views[candidate.columns[0]]
            is_partial = view.may_be_partial and candidate.pattern in _PARTIAL
            if len(candidate.columns) == 1 and (is_partial or candidate.severity == "error"):
                yield _of_columns(candidate, view)


def _of_columns(candidate: ProxyCandidate, view: View) -> ProxyCandidate:
    """Many pairs are tried, and honest ones can part classes well, so a pair proves nothing."""
    message = candidate.message
    return candidate._replace(
        severity=candidate.severity if len(view.columns) == 1 else "warning",
        columns=view.columns,
        message="T" + message[1:] if message.startswith("the ") else message,
        exposed=lambda frame: {view.name: view.values(frame)},
    )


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
        fix=f"Unless {them} known before the outcome, drop {listed(columns)}: {dropping(columns)}."
        + ("" if clearest.severity == "error" else " leakaudit probe tests the feature code."),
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
