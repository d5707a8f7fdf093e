"""The checks of a table, and what each needs before it can run."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import NamedTuple

from numpy.random import Generator

from leakaudit.analysis.candidate import Check, Outcome, Skip, Thresholds
from leakaudit.dataset import Dataset
from leakaudit.engine.verdict import NOT_SELECTED, is_selected
from leakaudit.results import catalog


class _Need(NamedTuple):
    is_met: Callable[[Dataset], object]
    lacking: str
    flag: str = ""


_NEEDS = {
    "target": _Need(lambda data: data.roles.target, "no target", "--target"),
    "time": _Need(lambda data: data.roles.time, "no time column", "--time"),
    "group": _Need(lambda data: data.roles.groups, "no declared group", "--group"),
    "split": _Need(lambda data: not data.split.plan, "the split is only planned", "--split"),
    "sides": _Need(lambda data: data.split.pairs, "no held-out rows", "--split"),
    "features": _Need(lambda data: data.features, "no features left to examine"),
    "predictions": _Need(lambda data: data.spec.predictions, "no predictions", "--predictions"),
    "program": _Need(lambda data: False, "a table does not show it", "leakaudit run"),
}


def _check(rule: catalog.Rule, data: Dataset, limits: Thresholds, rng: Generator) -> Outcome:
    if not is_selected(rule.id, data.spec):
        raise Skip(NOT_SELECTED)
    for need in map(_NEEDS.__getitem__, rule.needs):
        if not need.is_met(data):
            raise Skip(need.lacking, need.flag)
    if rule.promised_by and rule.promised_by == data.split.plan:
        raise Skip(f"--cv {rule.promised_by} only promises a split without this leak", "--split")
    module = import_module("leakaudit.checks." + rule.id.replace("-", "_"))
    return module.check(data, limits, rng)


def table_checks() -> dict[str, Check]:
    return {rule.id: partial(_check, rule) for rule in catalog.rules().values()}
