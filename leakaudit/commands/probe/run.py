"""A whole probe: the experiments in turn, and their report."""

from dataclasses import replace
from fnmatch import fnmatchcase

import numpy as np

from leakaudit.commands.job import Job
from leakaudit.commands.probe.caller import Caller, flattened
from leakaudit.commands.probe.checks import Experiments
from leakaudit.commands.probe.features import change_features, change_later_rows
from leakaudit.commands.probe.frames import collected, conversion
from leakaudit.commands.probe.further import change_further_table, read_further
from leakaudit.commands.probe.lab import Lab, SplitMoved
from leakaudit.commands.probe.labels import change_labels
from leakaudit.commands.probe.opening import for_the_raw_table, open_lab
from leakaudit.commands.probe.proofs import SELECTIONS, Cause, Proofs
from leakaudit.commands.probe.scoring import reference_of
from leakaudit.commands.probe.user_code import FeatureFunction
from leakaudit.config.spec import KNOWN_AHEAD, SPLIT_COLUMN, Spec
from leakaudit.dataset import Dataset
from leakaudit.dataset.runners import Progress, no_progress
from leakaudit.dataset.sides import TRAIN
from leakaudit.engine.audit import audit
from leakaudit.errors import InputError
from leakaudit.load import open_source
from leakaudit.results.findings import Result
from leakaudit.wording import counted, listed

_SEED_IT = "Give each random step a seed, such as random_state=0."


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


def _without_declared(proofs: Proofs, spec: Spec) -> None:
    """A returned column may itself be declared known in advance."""
    keys = [key for key, when in spec.available.items() if when == KNOWN_AHEAD]
    for cause in {Cause.LATER_ROWS, Cause.WHOLE_SERIES, Cause.LATER_EVENTS} & proofs.keys():
        columns = proofs[cause].columns
        for name in [n for n in columns if any(n == k or fnmatchcase(n, k) for k in keys)]:
            del columns[name]
        if not columns:
            del proofs[cause]


def _untested_notes(lab: Lab) -> list[str]:
    made = (name for name in lab.unmoved if name not in lab.alterer.numbers)
    if not (names := [name for name in made if not lab.alterer.is_calendar(lab.baseline[name])]):
        return []
    return [
        f"No experiment moved {listed(names)}, which therefore went untested. Pass any other "
        "table that the function reads with --table."
    ]


def run_probe(function: FeatureFunction, job: Job, progress: Progress = no_progress) -> Result:
    convert = conversion(function, job.inputs[TRAIN])
    job = replace(job, inputs={s: collected(each) for s, each in job.inputs.items()}).repeatable()
    source = open_source([*job.inputs.values()], job.spec)
    job, asked = replace(job, spec=for_the_raw_table(source)), source.spec
    with job.dataset(progress) as data, np.errstate(all="ignore"):
        table, axes = flattened(job.pandas_table(data))
        further, split = read_further(function, data, job.further), asked.split or SPLIT_COLUMN
        caller = Caller(function, axes, asked.target, split, asked.seed, progress, convert, further)
        return _probed(open_lab(caller, data, table, asked), data, asked, progress)


def _probed(lab: Lab, data: Dataset, asked: Spec, progress: Progress) -> Result:
    proofs = Proofs()
    if not lab.comparable:
        raise InputError(f"Every feature is random from run to run, so none is checked. {_SEED_IT}")
    holdout = lab.holdout
    labelled = bool((holdout.held_out & ~np.isnan(holdout.y)).any())
    blind, why_not = None, ""
    if labelled and not lab.alterer.roles.target:
        why_not = "the function makes the label"
    elif labelled:
        try:
            blind = change_labels(lab, proofs)
        except SplitMoved:
            why_not = "the function's split follows the labels"
    if holdout.timeline:
        change_later_rows(lab, holdout.timeline, proofs)
    else:
        change_features(lab, proofs)
    for name, rows in lab.caller.further.items():
        change_further_table(lab, name, rows, proofs)
    _without_declared(proofs, asked)
    checks = Experiments(lab, _without_randomness(lab, proofs), blind, why_not).checks()
    features = tuple(lab.features_of(lab.baseline.output))
    returned = counted(len(features), "feature")
    effort = f"The function ran {lab.caller.calls} times, and returned {returned}."
    notes = (
        *data.notes,
        effort,
        *holdout.notes,
        *dict.fromkeys(lab.notes),
        *_untested_notes(lab),
        *_randomness_notes(lab),
    )
    data = replace(data, features=features, notes=notes)
    return replace(audit(data, progress, checks).result, reference=reference_of(data, lab))
