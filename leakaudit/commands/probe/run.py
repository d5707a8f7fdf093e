"""A whole probe: the experiments in turn, and their report."""

from dataclasses import replace

import numpy as np
import pandas as pd

from leakaudit.commands.probe.alterations import Alterer
from leakaudit.commands.probe.caller import Caller, flattened
from leakaudit.commands.probe.features import change_features, change_later_rows
from leakaudit.commands.probe.lab import Lab, Run
from leakaudit.commands.probe.labels import change_labels
from leakaudit.commands.probe.layout import lay_out
from leakaudit.commands.probe.proofs import Cause, Proofs
from leakaudit.commands.probe.scoring import impact_of_columns, impact_of_selection
from leakaudit.commands.probe.user_code import FeatureFunction
from leakaudit.commands.probe.verdicts import finding_for, rule_of
from leakaudit.config.spec import SPLIT_COLUMN
from leakaudit.dataset import Dataset
from leakaudit.dataset.roles import excluded_columns
from leakaudit.dataset.runners import Progress
from leakaudit.engine.verdict import conclude, is_selected
from leakaudit.errors import InputError
from leakaudit.results.findings import Finding, Result, RuleRun
from leakaudit.wording import counted, listed

_RULES = tuple(dict.fromkeys(map(rule_of, Cause)))
_SELECTIONS = (Cause.SELECTED_BY_LABELS, Cause.SELECTED_BY_FEATURES)
_SEED_IT = "Give each random step a seed, such as random_state=0."


def _open_lab(
    function: FeatureFunction, data: Dataset, table: pd.DataFrame, progress: Progress | None
) -> Lab:
    roles, rng = data.roles, np.random.default_rng(data.spec.seed)
    if len(data.source.names) > 1 and not roles.split:
        roles = replace(roles, split=SPLIT_COLUMN)
    layout, (table, axes) = lay_out(data, rng), flattened(table)
    ignored = {roles.target, roles.split, *excluded_columns(data.spec.exclude, [*roles.kinds])}
    alterer = Alterer(table, roles, layout, rng, axes.levels)
    caller = Caller(function, axes, roles.target, data.spec.seed, progress)
    lab = Lab(caller, alterer, {*filter(None, ignored)})
    if roles.target in lab.baseline.output.columns:
        lab.notes.append(f"The returned column {roles.target} is the label, and no feature.")
    return lab


def _without_randomness(lab: Lab, proofs: Proofs) -> Proofs:
    """Two runs may agree by luck, so a third comes before any blame."""
    if proofs:
        lab.repeat()
    kept = Proofs()
    for cause in (cause for cause in Cause if cause in proofs):
        proof = proofs[cause]
        if cause in _SELECTIONS:
            sound = not lab.random_columns and (lab.baseline.output.named or not lab.random)
        elif proof.columns:
            proof.columns = {n: rows for n, rows in proof.columns.items() if n in lab.comparable}
            sound = bool(proof.columns)
        else:
            sound = not lab.random_rows
        if sound:
            kept[cause] = proof
    return kept


def _randomness_notes(lab: Lab) -> list[str]:
    notes = []
    if unjudged := sorted(lab.random.difference(lab.comparable)):
        notes.append(f"Random from run to run, and so not checked: {listed(unjudged)}.")
    if jittered := sorted(lab.random.intersection(lab.comparable)):
        notes.append(f"Random from run to run, so only large changes count: {listed(jittered)}.")
    for what, varies in (("columns", lab.random_columns), ("rows", lab.random_rows)):
        if varies:
            notes.append(f"The choice of {what} is random from run to run, and was not checked.")
    return [*notes[:-1], f"{notes[-1]} {_SEED_IT}"] if notes else []


def _rule_run(rule: str, data: Dataset, lab: Lab, found: bool, labelled: bool) -> RuleRun:
    if not is_selected(rule, data.spec):
        return RuleRun(rule, "skipped", "not selected")
    if not found:
        if rule == "future-window" and not lab.layout.timeline:
            return RuleRun(rule, "skipped", "no time column", enable_with="--time")
        if rule == "target-encoding" and not labelled:
            flag = "" if data.roles.target else "--target"
            return RuleRun(rule, "skipped", "no held-out labels", enable_with=flag)
        if {"noise-selection": lab.random_columns, "oversampled-rows": lab.random_rows}.get(rule):
            return RuleRun(rule, "skipped", "random from run to run")
    return RuleRun(rule, "found" if found else "passed", rows_examined=data.rows)


def _scored(data: Dataset, lab: Lab, cause: Cause, finding: Finding, blind: Run | None) -> Finding:
    if not data.spec.impact or finding.severity != "error" or not finding.columns:
        return finding
    if cause is Cause.SELECTED_BY_LABELS and blind:
        return replace(finding, impact=impact_of_selection(data, lab, blind))
    return replace(finding, impact=impact_of_columns(data, lab, finding.columns))


@np.errstate(all="ignore")
def run_probe(
    function: FeatureFunction, data: Dataset, table: pd.DataFrame, progress: Progress | None = None
) -> Result:
    """Probe `function`, which takes `table`: all the rows of `data`, in order."""
    lab, proofs = _open_lab(function, data, table, progress), Proofs()
    if not lab.comparable:
        raise InputError(f"Every feature is random from run to run, so none is checked. {_SEED_IT}")
    layout = lab.layout
    labelled = bool((layout.held_out & ~np.isnan(layout.y)).any())
    blind = change_labels(lab, proofs) if labelled else None
    if layout.timeline:
        change_later_rows(lab, layout.timeline, proofs)
    else:
        change_features(lab, proofs)
    findings = [
        _scored(data, lab, cause, finding_for(cause, proof), blind)
        for cause, proof in _without_randomness(lab, proofs).items()
        if is_selected(rule_of(cause), data.spec)
    ]
    raised = {finding.rule for finding in findings}
    runs = [_rule_run(rule, data, lab, rule in raised, labelled) for rule in _RULES]
    features = counted(len(lab.features_of(lab.baseline.output)), "feature")
    effort = f"The function ran {lab.caller.calls} times, and returned {features}."
    notes = [*data.notes, effort, *layout.notes, *lab.notes, *_randomness_notes(lab)]
    return conclude(findings, runs, data.summary, notes, data.spec)
