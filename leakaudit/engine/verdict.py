"""Findings to a result: apply the user's overrides and acceptances, sort, and decide."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from leakaudit.config.spec import Spec
from leakaudit.engine.acceptance import with_acceptances
from leakaudit.results.catalog import Rule
from leakaudit.results.findings import SEVERITIES, DataSummary, Finding, Result, RuleRun

NOT_SELECTED = "not selected"


def is_selected(rule: str, spec: Spec) -> bool:
    return (not spec.select or rule in spec.select) and rule not in spec.ignore


def thresholds_of(rule: Rule, spec: Spec) -> dict[str, float]:
    override = spec.rules.get(rule.id)
    return rule.thresholds | (override.thresholds if override else {})


def as_configured(finding: Finding, spec: Spec) -> Finding:
    override = spec.rules.get(finding.rule)
    severity = override.severity if override and override.severity else finding.severity
    return replace(finding, severity=severity, values=finding.values if spec.show_values else ())


def _why_incomplete(runs: Sequence[RuleRun]) -> str | None:
    for run in runs:
        if run.status == "errored":
            return f"Rule {run.rule} crashed, which is a fault in leakaudit: {run.reason}"
    if all(run.status == "skipped" for run in runs):
        return "No rule could run on this data with these options."
    return None


def conclude(
    findings: Sequence[Finding],
    runs: Sequence[RuleRun],
    data: DataSummary,
    notes: Sequence[str],
    spec: Spec,
    error: str | None = None,
) -> Result:
    """`error` is a reason why the audit is incomplete that the rules' runs do not show."""
    configured = [as_configured(finding, spec) for finding in findings]
    configured.sort(key=lambda finding: SEVERITIES.index(finding.severity))
    result = Result(
        verdict="pass",
        data=data,
        findings=tuple(configured),
        rules=tuple(runs),
        notes=tuple(notes),
        fail_on=spec.fail_on,
        error=error or _why_incomplete(runs),
    )
    entries = [entry for entry in spec.accept if is_selected(entry.rule, spec)]
    result = with_acceptances(result, entries, date.today())
    if result.error:
        return replace(result, verdict="incomplete")
    return replace(result, verdict="fail") if any(map(result.fails, result.findings)) else result
