"""Select the rules, run them from the most specific on, and score what they find."""

import traceback
import zlib
from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module

import numpy as np

from leakaudit.analysis.impact import measure
from leakaudit.checks import Claim, Outcome, Skip
from leakaudit.dataset import Dataset
from leakaudit.dataset.runners import Progress
from leakaudit.engine.verdict import conclude, is_selected
from leakaudit.errors import InputError
from leakaudit.results import catalog
from leakaudit.results.findings import Finding, Result, RuleRun

_LACKING = {
    "target": "no target",
    "time": "no time column",
    "group": "no declared group",
    "split": "no held-out rows",
    "predictions": "no predictions",
    "reported_score": "no reported score",
}


def _rng(data: Dataset, purpose: str) -> np.random.Generator:
    return np.random.default_rng([data.spec.seed, zlib.crc32(purpose.encode())])


def _check(data: Dataset, rule: catalog.Rule) -> Outcome:
    if not is_selected(rule.id, data.spec):
        raise Skip("not selected")
    for need in rule.needs:
        given = data.split.pairs if need == "split" else getattr(data.spec, need)
        if given is None or given == ():
            raise Skip(_LACKING[need], "--" + need.replace("_", "-"))
    override = data.spec.rules.get(rule.id)
    limits = rule.thresholds | (override.thresholds if override else {})
    module = import_module("leakaudit.checks." + rule.id.replace("-", "_"))
    return module.check(data, limits, _rng(data, rule.id))


def _described(error: Exception, show_values: bool) -> str:
    """What was raised, and where. Its own text may quote a cell."""
    place = traceback.extract_tb(error.__traceback__)[-1]
    where = f"{type(error).__name__} in {place.name}, line {place.lineno}"
    return f"{where}: {error}" if show_values else where


def _run(data: Dataset, rule: catalog.Rule) -> tuple[RuleRun, Sequence[Claim]]:
    try:
        outcome = _check(data, rule)
    except Skip as skip:
        return RuleRun(rule.id, "skipped", str(skip), enable_with=skip.enable_with), ()
    except InputError:
        raise
    except Exception as error:  # one broken rule must neither hide the others nor pass
        return RuleRun(rule.id, "errored", _described(error, data.spec.show_values)), ()
    run = RuleRun(rule.id, "passed", rows_examined=int(outcome.rows_examined))
    return replace(run, status="found") if outcome.claims else run, outcome.claims


def _scored(data: Dataset, claim: Claim) -> Finding:
    finding = claim.finding
    if not data.spec.impact:
        return replace(finding, impact=None)
    if finding.impact or finding.severity != "error" or claim.repair is None:
        return finding
    measured = measure(data, claim.repair, _rng(data, finding.rule + " impact"))
    return replace(finding, impact=measured.impact if measured else None)


def audit(data: Dataset, progress: Progress | None = None) -> Result:
    tell = progress or (lambda stage, done, total: None)
    rules = list(catalog.rules().values())
    runs: list[RuleRun] = []
    claims: list[Claim] = []
    findings: list[Finding] = []
    with np.errstate(all="ignore"):
        for done, rule in enumerate(rules):
            tell(f"Checking {rule.id}", done, len(rules))
            run, found = _run(data, rule)
            runs.append(run)
            claims += found
            explained = {name for claim in found for name in claim.explains}
            data = replace(
                data,
                features=tuple(name for name in data.features if name not in explained),
                earlier=tuple(claim.finding for claim in claims),
            )
        for done, claim in enumerate(claims):
            tell("Scoring the impact", done, len(claims))
            findings.append(_scored(data, claim))
    return conclude(findings, runs, data.summary, data.notes, data.spec)
