"""A whole probe: the experiments in turn, and their report."""

from dataclasses import replace

import numpy as np
import pandas as pd

from leakaudit.commands.probe.alterations import Alterer
from leakaudit.commands.probe.caller import Caller, flattened
from leakaudit.commands.probe.checks import Experiments
from leakaudit.commands.probe.features import change_features, change_later_rows
from leakaudit.commands.probe.holdout import choose_holdout
from leakaudit.commands.probe.lab import Lab
from leakaudit.commands.probe.labels import change_labels
from leakaudit.commands.probe.proofs import SELECTIONS, Cause, Proofs
from leakaudit.commands.probe.scoring import reference_of
from leakaudit.commands.probe.user_code import FeatureFunction
from leakaudit.config.spec import SPLIT_COLUMN
from leakaudit.dataset import Dataset
from leakaudit.dataset.runners import Progress, no_progress
from leakaudit.engine.audit import audit
from leakaudit.errors import InputError
from leakaudit.results.findings import Result
from leakaudit.wording import counted, listed

_SEED_IT = "Give each random step a seed, such as random_state=0."


def _open_lab(
    function: FeatureFunction, data: Dataset, table: pd.DataFrame, progress: Progress
) -> Lab:
    roles, rng = data.roles, np.random.default_rng(data.spec.seed)
    if len(data.source.names) > 1 and not roles.split:
        roles = replace(roles, split=SPLIT_COLUMN)
    holdout, (table, axes) = choose_holdout(data, rng), flattened(table)
    ignored = {roles.target, roles.split, *roles.excluded}
    ids = [name for name in data.features if data.sample[name].is_id]
    alterer = Alterer(table, roles, holdout, rng, (*axes.levels, *ids))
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
        if cause in SELECTIONS:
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


@np.errstate(all="ignore")
def run_probe(
    function: FeatureFunction, data: Dataset, table: pd.DataFrame, progress: Progress = no_progress
) -> Result:
    """Probe `function`, which takes `table`: all the rows of `data`, in order."""
    lab, proofs = _open_lab(function, data, table, progress), Proofs()
    if not lab.comparable:
        raise InputError(f"Every feature is random from run to run, so none is checked. {_SEED_IT}")
    holdout = lab.holdout
    labelled = bool((holdout.held_out & ~np.isnan(holdout.y)).any())
    blind = change_labels(lab, proofs) if labelled else None
    if holdout.timeline:
        change_later_rows(lab, holdout.timeline, proofs)
    else:
        change_features(lab, proofs)
    checks = Experiments(lab, _without_randomness(lab, proofs), blind).checks()
    features = tuple(lab.features_of(lab.baseline.output))
    returned = counted(len(features), "feature")
    effort = f"The function ran {lab.caller.calls} times, and returned {returned}."
    notes = (*data.notes, effort, *holdout.notes, *lab.notes, *_randomness_notes(lab))
    data = replace(data, features=features, notes=notes)
    return replace(audit(data, progress, checks).result, reference=reference_of(data, lab))
