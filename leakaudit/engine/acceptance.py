"""Which findings the `accept` entries cover, and what to say of the entries that cover none."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from leakaudit.config.spec import Accept
from leakaudit.results.findings import Accepted, Finding, Result
from leakaudit.wording import counted, listed


def with_acceptances(report: Result, entries: Sequence[Accept], today: date) -> Result:
    """Move each finding to `accepted` if live entries cover every one of its columns."""
    kept, accepted, notes = [], [], []
    used: set[Accept] = set()
    for finding in report.findings:
        live = [
            entry
            for entry in entries
            if _concerns(entry, finding) and not _lapse(entry, finding, report, today)
        ]
        if not live or _uncovered(finding, live):
            kept.append(finding)
            continue
        used.update(live)
        reasons = dict.fromkeys(entry.reason for entry in live)
        until = min((entry.until for entry in live if entry.until), default=None)
        accepted.append(Accepted(finding, "; ".join(reasons), until))
        if finding.columns and not all(entry.columns for entry in live):
            notes.append(
                f"The accept entry for {finding.rule} names no columns, so it will also accept "
                "findings on any other column."
            )
    unused = [
        f"{_named(entry)} {_why_unused(entry, entries, report, today)}."
        for entry in entries
        if entry not in used
    ]
    return replace(
        report,
        findings=tuple(kept),
        accepted=tuple(accepted),
        unused_accepts=tuple(unused),
        notes=(*report.notes, *dict.fromkeys(notes)),
    )


def _concerns(entry: Accept, finding: Finding) -> bool:
    """An entry without columns is for the whole rule."""
    return entry.rule == finding.rule and (
        not entry.columns or not set(entry.columns).isdisjoint(finding.columns)
    )


def _uncovered(finding: Finding, entries: Sequence[Accept]) -> list[str]:
    covered = {name for entry in entries for name in entry.columns or finding.columns}
    return [name for name in finding.columns if name not in covered]


def _expiry(entry: Accept, today: date) -> str:
    return f"expired on {entry.until}" if entry.until and entry.until < today else ""


def _lapse(entry: Accept, finding: Finding, report: Result, today: date) -> str:
    """Why an entry no longer holds for a finding; empty if it does."""
    # A finding that counts no rows is about a whole column.
    rows = report.data.rows if finding.rows_affected is None else finding.rows_affected
    if entry.max_rows is not None and rows > entry.max_rows:
        return f"allows {counted(entry.max_rows, 'row')}, but the finding affects {rows:,}"
    return _expiry(entry, today)


def _named(entry: Accept) -> str:
    return f"{entry.rule} on {listed(entry.columns)}" if entry.columns else entry.rule


def _why_unused(entry: Accept, entries: Sequence[Accept], report: Result, today: date) -> str:
    of_rule = [finding for finding in report.findings if finding.rule == entry.rule]
    finding = next((finding for finding in of_rule if _concerns(entry, finding)), None)
    if finding is not None:
        peers = [
            e for e in entries if _concerns(e, finding) and not _lapse(e, finding, report, today)
        ]
        others = listed(_uncovered(finding, peers))
        return (
            _lapse(entry, finding, report, today) or f"does not cover {others} in the same finding"
        )
    if expiry := _expiry(entry, today):
        return expiry
    if any(not finding.columns for finding in of_rule):
        return "matches no finding: this rule's finding names no columns, so leave them out"
    ran = any(run.rule == entry.rule and run.status != "skipped" for run in report.rules)
    return "matches no finding" if ran else "matches no finding, because the rule did not run"
