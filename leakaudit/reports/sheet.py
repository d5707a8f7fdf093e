"""The info sheet: for each type of leak, what the audit saw and what only the author knows."""

import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from leakaudit.reports.markdown import bullets, escaped, joined
from leakaudit.reports.outline import Entry, Outline, RuleLine, written
from leakaudit.results import catalog
from leakaudit.results.findings import Result
from leakaudit.version import __version__

_WORDING = Path(__file__).parent / "templates" / "sheet.toml"
_STATUSES = {
    "passed": "found nothing",
    "found": "has findings",
    "skipped": "could not check",
    "errored": "could not finish",
}


def render(report: Result) -> str:
    wording = tomllib.loads(_WORDING.read_text(encoding="utf-8"))
    return written(report, lambda outline: joined(_blocks(outline, wording)))


def _blocks(outline: Outline, wording: dict[str, Any]) -> Iterator[str]:
    yield "# Leakage info sheet"
    yield escaped(outline.audited)
    verdict = f"**{outline.verdict.upper()}**"
    yield f"Verdict of leakaudit {__version__}: {verdict}. {escaped(outline.headline)}"
    yield from map(escaped, (*outline.problems, outline.omitted, outline.reference))
    yield wording["introduction"]
    yield _overview(outline, wording["types"])
    for leak in wording["types"]:
        yield from (f"## {leak['label']} {leak['title']}", leak["meaning"])
        yield from _evidence(outline, _rules_of(leak["label"]))
        yield "**For the author**"
        for number, question in enumerate(leak["questions"], 1):
            yield f"{number}. {question}\n\n   *Answer:*"
    untyped = [line.rule for line in outline.rules if not catalog.rule(line.rule).type]
    if untyped:
        yield from ("## The reported score", *_evidence(outline, untyped))
    if outline.notes:
        yield from ("## What the audit inferred", bullets(outline.notes))


def _rules_of(label: str) -> list[str]:
    return [rule.id for rule in catalog.rules().values() if label in rule.type]


def _overview(outline: Outline, leaks: list[dict[str, Any]]) -> str:
    rows = (
        f"| {leak['label']} {leak['title']} | {_standing(outline, _rules_of(leak['label']))} |"
        for leak in leaks
    )
    return "\n".join(("| Type | Audit |", "| --- | --- |", *rows))


def _standing(outline: Outline, rules: list[str]) -> str:
    """One type's result. It never reads as clean where a rule did not run."""
    labels = dict.fromkeys(entry.label for entry in outline.entries if entry.finding.rule in rules)
    statuses = [line.status for line in outline.rules if line.rule in rules]
    only_context = list(labels) == ["info"] and not outline.omitted
    if "found" in statuses and not only_context:
        return f"**Found** ({', '.join(labels) or 'left out for size'})"
    ran = statuses.count("passed") + statuses.count("found")
    if not ran:
        return "Not checked"
    result = "Context only" if only_context else "Nothing found"
    return result if ran == len(rules) else f"{result}, but only {ran} of {len(rules)} rules ran"


def _evidence(outline: Outline, rules: list[str]) -> Iterator[str]:
    lines = {line.rule: line for line in outline.rules}
    yield "**What the audit saw**"
    yield "\n".join(_rule_item(rule, lines.get(rule), outline.entries) for rule in rules)


def _rule_item(rule: str, line: RuleLine | None, entries: list[Entry]) -> str:
    if line is None:
        return f"- `{rule}` did not run."
    detail = f" ({escaped(line.outcome)})" if line.outcome else ""
    findings = (
        f"  - **{entry.label}**: {escaped(' '.join(entry.sentences))}"
        for entry in entries
        if entry.finding.rule == rule
    )
    return "\n".join((f"- `{rule}` {_STATUSES[line.status]}{detail}.", *findings))
