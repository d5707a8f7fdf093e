"""The rules of `scan` on a program's matrices, less what a step of the program already explains."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from leakaudit.analysis.candidate import offenders
from leakaudit.analysis.impact import Repair, measure
from leakaudit.commands.run.judge.leak import Leak
from leakaudit.commands.run.judge.scores import Scores
from leakaudit.commands.run.judge.tables import ModelTable, is_scannable, model_table
from leakaudit.commands.run.record.events import Score
from leakaudit.config.spec import Spec
from leakaudit.dataset import Dataset
from leakaudit.engine.audit import audit
from leakaudit.results import catalog
from leakaudit.results.findings import SEVERITIES, Finding, Result

_COPIES = ("oversampled-rows", "duplicate-rows", "near-duplicates")


@dataclass(frozen=True)
class Scan:
    score: Score
    result: Result
    findings: Sequence[Finding]  # those that no leak explains
    leaks: Sequence[Leak]  # of its score, with an impact where the table gives one
    is_sampled: bool


def worth_scanning(scores: Scores, leaks: Sequence[Leak]) -> list[Score]:
    """One score for each pair of matrices, and of a loop; the last in the program first."""
    trained_on = {each.training for each in scores.held_out if each.kind == "prediction"}
    interim = {leak.score.site for leak in leaks if leak.is_interim}
    # With nothing held out, the training rows are scanned as under a planned shuffle.
    finals = scores.held_out or [
        replace(s, kind="cross-validation", matrix=s.fit.matrix, labels=s.fit.labels)
        for s in scores.all
        if s.fit
    ]
    of_loops: dict[object, Score] = {}
    for score in sorted(finals, key=lambda each: -each.fit.matrix.size if each.fit else 0):
        is_inner = not score.training and score.matrix in trained_on
        if is_scannable(score) and not is_inner and score.site not in interim:
            of_loops.setdefault((score.site, score.matrix.width, score.matrix.names), score)
    chosen = {(each.training, each.matrix): each for each in reversed(of_loops.values())}
    widest = [s for s in chosen.values() if not any(_has_more(o, s) for o in chosen.values())]
    return sorted(widest, key=lambda each: (each.kind == "monitoring", -each.time))


def _has_more(score: Score, other: Score) -> bool:
    """Whether it has the same rows, and more than all the other's columns."""
    ours, theirs = ({*each.matrix.column_keys.tolist()} for each in (score, other))
    return ours > theirs


def _is_settled(finding: Finding) -> bool:
    """The record shows what was held out, and whether a wide table's columns were then chosen."""
    is_caution = finding.rule == "noise-selection" and not finding.columns
    return is_caution or finding.rule == "no-holdout"


def _explains(leak: Leak, finding: Finding, names: Sequence[str]) -> bool:
    own = leak.finding
    if SEVERITIES.index(own.severity) > SEVERITIES.index(finding.severity):
        return False
    if own.rule == "oversampled-rows":
        return finding.rule in _COPIES
    made = {names[at] for at in leak.columns}
    if made and finding.columns and catalog.rule(finding.rule).blames != "rows":
        return made.issuperset(finding.columns)
    return own.rule == finding.rule


def _with_impact(
    leak: Leak, explained: Sequence[Finding], data: Dataset, names: Sequence[str]
) -> Leak:
    impact = next((each.impact for each in explained if each.impact), None)
    made = [names[at] for at in sorted(leak.columns) if names[at] in data.features]
    if not impact and data.spec.impact and 0 < len(made) < len(data.features):
        repair = replace(Repair.dropping(made), phrase="without the columns that it made")
        measured = measure(data, repair, np.random.default_rng(data.spec.seed))
        impact = measured.impact if measured else None
    return replace(leak, finding=replace(leak.finding, impact=impact))


def _in_the_programs_terms(finding: Finding, table: ModelTable, score: Score) -> Finding:
    rows, others = (table.rows[np.asarray(each, int)] for each in vars(finding.offenders).values())
    finding = replace(finding, offenders=offenders(rows, others if len(others) else None))
    if finding.rule == "split-shift":  # resampling and forecasting both shift the sides by design
        return replace(finding, severity="info")
    is_unsure = score.fit and score.fit.columns is None
    if is_unsure and finding.severity == "error" and finding.columns:
        message = f"{finding.message} The pipeline's own first step may leave that out."
        return replace(finding, severity="warning", message=message)
    return finding


def scanned(score: Score, leaks: Sequence[Leak], spec: Spec) -> Scan:
    table = model_table(score, spec)
    own = [
        leak for leak in leaks if leak.score.matrix is score.matrix or leak.score.site == score.site
    ]
    with table.job.dataset() as data:
        result = audit(data).result
        found = [
            _in_the_programs_terms(finding, table, score)
            for finding in (*result.findings, *(each.finding for each in result.accepted))
            if not _is_settled(finding)
        ]
        explained = [[each for each in found if _explains(leak, each, table.names)] for leak in own]
        own = [_with_impact(*each, data, table.names) for each in zip(own, explained, strict=True)]
    rest = [each for each in found if not any(each in some for some in explained)]
    return Scan(score, result, rest, own, table.is_sampled)
