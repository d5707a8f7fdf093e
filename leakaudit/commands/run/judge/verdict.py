"""A whole run's result: the leaks in its steps and in its matrices, one for each cause."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from leakaudit.commands.job import quiet_arithmetic
from leakaudit.commands.run.judge.holdout import models_fitted_on_scored_rows
from leakaudit.commands.run.judge.join import forget_matrices
from leakaudit.commands.run.judge.leak import Leak
from leakaudit.commands.run.judge.scans import Scan, scanned, worth_scanning
from leakaudit.commands.run.judge.scores import Scores
from leakaudit.commands.run.judge.steps import leaky_steps
from leakaudit.commands.run.judge.tuning import RULE, tuning_on_scored_rows
from leakaudit.commands.run.record.log import Log
from leakaudit.commands.run.record.places import Places
from leakaudit.commands.run.record.recorder import Recorder
from leakaudit.config.spec import Spec
from leakaudit.engine.verdict import NOT_SELECTED, conclude, is_selected, thresholds_of
from leakaudit.errors import InputError
from leakaudit.results import catalog
from leakaudit.results.findings import SEVERITIES, DataSummary, Finding, Result, RuleRun
from leakaudit.wording import counted, listed

_WATCHED_RULES = (
    "fitted-on-all-rows", "no-holdout", "noise-selection", "oversampled-rows", "target-encoding",
    "target-imputation", RULE,
)  # fmt: skip
_MOST_SCANS = _MOST_NAMED = 3
_NO_SCORE = (
    "No score was seen. One is a call of score, a metric, a cross-validation or a prediction of "
    "held-out rows, by a model with scikit-learn's interface and in this process."
)


def _severest_first(finding: Finding) -> tuple[int, bool]:
    return SEVERITIES.index(finding.severity), finding.impact is None


def _one_for_each_line(leaks: Iterable[Leak], places: Places) -> Iterator[Finding]:
    by_line: dict[object, Leak] = {}
    for leak in sorted(leaks, key=lambda each: _severest_first(each.finding)):
        by_line.setdefault(leak.site[:1] or leak.finding.rule, leak)
    repeats: Counter[str] = Counter()
    for leak in sorted(by_line.values(), key=lambda each: each.score.time):
        location, scored_at = places.location(leak.site), places.location(leak.score.site)
        finding = replace(leak.finding, location=location, scored_at=scored_at)
        repeats[finding.fingerprint] += 1
        yield replace(
            finding,
            location=location and replace(location, repeat=repeats[finding.fingerprint] - 1),
        )


def _of_the_tables(scans: Sequence[Scan], places: Places) -> Iterator[Finding]:
    """Several models of one program mostly share their columns and rows."""
    found = [replace(f, scored_at=places.location(s.score.site)) for s in scans for f in s.findings]
    told: list[Finding] = []
    for finding in sorted(found, key=lambda f: (_severest_first(f), -len(f.columns))):
        blamed = {name for each in told if each.rule == finding.rule for name in each.columns}
        if all(each.rule != finding.rule for each in told) or not blamed.issuperset(
            finding.columns
        ):
            told.append(finding)
            yield finding


def _runs(
    scans: Sequence[Scan], findings: Sequence[Finding], spec: Spec, is_scored: bool
) -> Iterator[RuleRun]:
    for rule in catalog.rules():
        runs = [run for scan in scans for run in scan.result.rules if run.rule == rule]
        runs.sort(key=lambda run: (run.status != "errored", run.status == "skipped"))
        run = runs[0] if runs else RuleRun(rule, "skipped", "no matrix to scan")
        if not is_selected(rule, spec):
            run = RuleRun(rule, "skipped", NOT_SELECTED)
        elif run.status == "skipped" and not (is_scored and rule in _WATCHED_RULES):
            run = RuleRun(
                rule, "skipped", "only scan takes its option" if run.enable_with else run.reason
            )
        elif run.status != "errored":
            is_found = any(finding.rule == rule for finding in findings)
            run = replace(run, status="found" if is_found else "passed", reason="", enable_with="")
        yield run


def _left_out(log: Log, places: Places) -> Iterator[str]:
    for site in [*log.cut_at][:_MOST_NAMED]:
        calls = counted(log.calls[site], "call")
        yield f"Followed the first {log.followed[site]:,} of {calls} at {places.location(site)}."
    if len(log.cut_at) > _MOST_NAMED:
        yield f"Cut {counted(len(log.cut_at) - _MOST_NAMED, 'more loop')} short."
    if log.unread:
        yield f"Could not follow inputs of type {listed([*log.unread])}."


def _notes(scores: Scores, scans: Sequence[Scan]) -> Iterator[str]:
    if scores.are_assumed:
        yield "No metric was seen on held-out rows, so predictions were taken for scores."
    if any(not each.fit for each in scores.all):
        yield "A model was scored that was fitted out of sight, so its training rows are unknown."
    if any(scan.is_sampled for scan in scans):
        yield "The rules about tables saw a sample of a large matrix."
    if any(finding.rows for scan in scans for finding in scan.findings):
        yield "Rows are counted through the model's training rows, then those that it is scored on."


def judged(
    recorder: Recorder, since: int, spec: Spec, source: str, error: str | None, notes: Sequence[str]
) -> Result:
    """What was recorded after the time `since`. `error` is why the program did not finish."""
    places, notes = recorder.places, [*notes]
    with recorder.paused(), quiet_arithmetic():
        scores = Scores(recorder.log, since)
        leaks = [
            *leaky_steps(scores),
            *models_fitted_on_scored_rows(scores),
            *tuning_on_scored_rows(scores, thresholds_of(catalog.rule(RULE), spec)),
        ]
        forget_matrices()
        has_table_rules = any(
            is_selected(r.id, spec) for r in catalog.rules().values() if r.id != RULE
        )
        worth, scans = worth_scanning(scores, leaks) if has_table_rules else [], []
        for score in worth[:_MOST_SCANS]:
            try:
                scans.append(scanned(score, leaks, spec))
            except InputError as refusal:
                notes.append(
                    f"The matrix scored at {places.location(score.site)} was not scanned. {refusal}"
                )
    if len(worth) > _MOST_SCANS:
        notes.append(
            f"Scanned the last {_MOST_SCANS} of {len(worth)} sets of matrices that were scored."
        )
    leaks += [leak for scan in scans for leak in scan.leaks]
    selected = (leak for leak in leaks if is_selected(leak.finding.rule, spec))
    findings = [*_one_for_each_line(selected, places), *_of_the_tables(scans, places)]
    if recorder.fault:
        error = error or f"The watcher failed, which is a fault in leakaudit: {recorder.fault}"
    summary = replace(scans[0].result.data, source=source) if scans else DataSummary(source)
    if summary.split == "column split":
        summary = replace(summary, split="the program's split")
    cuts = (*_left_out(recorder.log, places),)
    runs = [
        replace(run, left_out=run.left_out + cuts) if run.rule in _WATCHED_RULES else run
        for run in _runs(scans, findings, spec, bool(scores.all))
    ]
    result = conclude(
        findings,
        runs,
        summary,
        [*notes, *_notes(scores, scans)],
        spec,
        error or (None if scores.all else _NO_SCORE),
    )
    return replace(result, reference=scans[0].result.reference) if scans else result
