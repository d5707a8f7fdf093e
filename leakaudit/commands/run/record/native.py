"""Observers of XGBoost's and LightGBM's own interfaces."""

from dataclasses import replace

import numpy as np

from leakaudit.commands.run.record import estimators
from leakaudit.commands.run.record.call import PREDICTION, Call, Observation
from leakaudit.commands.run.record.events import Fit
from leakaudit.commands.run.record.labels import labels_of


def dataset(call: Call) -> Observation:
    log, site = call.log, call.site
    if log.follows(site) and (table := log.table(call[1])) is not None:
        matrix = log.model_input(site, table, next(iter(log.held), None))
        labels, columns = labels_of(call["label"], matrix.size), np.arange(matrix.width)
        fit = Fit(0, site, "", matrix, labels, True, learning=PREDICTION, columns=columns)
        log.datasets.set(call[0], fit)
    yield True


def _native_fit(call: Call) -> Fit | None:
    if not (dataset := call.log.datasets.of(call[1])) or not call.log.follows(call.site):
        return None
    name, settings = (
        f"{type(call[1]).__module__.partition('.')[0]}.{call.name}",
        dict(call[0] or {}),
    )
    objective = str(settings.get("objective"))
    return replace(
        dataset,
        time=call.log.tick(),
        site=call.site,
        name=name,
        model=name,
        is_classifier=objective.startswith(("binary", "multi")),
        setting=estimators.plain_values(settings | {"rounds": call["num_boost_round"]}),
    )


def training(call: Call) -> Observation:
    fit = _native_fit(call)
    booster = yield True
    if fit:
        call.log.fits.set(booster, fit)
        given = call["valid_sets"] or [each[0] for each in call["evals"] or ()][-1:]
        datasets = map(call.log.datasets.of, given if isinstance(given, list | tuple) else [given])
        watched = [(each.matrix, each.labels) for each in datasets if each]
        call.add_monitoring(fit, watched, estimators.stopped_early(booster))


def cross_validation(call: Call) -> Observation:
    fit = _native_fit(call)
    yield True
    if fit:
        call.add_score("cross-validation", fit, fit.matrix, labels=fit.labels, is_measured=True)
