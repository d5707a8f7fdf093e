"""The observer of each kind of call, and those of scikit-learn's functions."""

from collections.abc import Callable, Mapping
from typing import Any

from leakaudit.commands.run.record import estimators, methods, native
from leakaudit.commands.run.record.call import PREDICTION, Call, Observation
from leakaudit.commands.run.record.events import Learning
from leakaudit.commands.run.record.labels import label_bits, note_metric
from leakaudit.commands.run.record.log import Log
from leakaudit.commands.run.record.matrix import as_table
from leakaudit.commands.run.record.places import current_site


def _column_scores(call: Call) -> Observation:
    fit = call.new_fit(None, call[0], call[1])
    result = yield True
    if fit:
        fit.name, fit.learning = call.name, (Learning("selection", uses_labels=True),)
        scores = result[0] if isinstance(result, tuple) else result
        call.add_output(fit, fit.matrix, ranking=methods.best_first(scores, fit.matrix))


def _scaling(call: Call) -> Observation:
    fit = call.new_fit(None, call[0], None)
    result = yield True
    if fit and not call["axis"]:  # or each row is scaled by itself
        fit.name, fit.learning = call.name, (Learning("encoding"),)
        call.add_output(fit, fit.matrix, result)


def _cross_validation(call: Call) -> Observation:
    fit = call.new_fit(call[0], call[1], call[2])
    result = yield True
    if not fit or not fit.is_supervised:
        return
    fit.tries = int(estimators.is_search(call[0]))  # it is nested
    folds = call["cv"], call["groups"]
    score = call.add_score("cross-validation", fit, fit.matrix, labels=fit.labels, folds=folds)
    score.is_measured = True
    if call.name == "cross_val_predict" and (table := as_table(result)) is not None:
        score.predicted = call.log.matrix(call.site, table, fit.matrix)
        if fit.labels and fit.is_classifier and table.shape[1] == 1:
            fit.name, fit.learning = call.name, PREDICTION
            is_right = score.predicted.cells[:, 0] == label_bits(fit.labels, fit.matrix)
            call.add_output(fit, fit.matrix, kept=is_right)


def _metric(call: Call) -> Observation:
    yield True
    if call.log.follows(call.site):
        note_metric(call.log, call.site, call[0], call[1])


def _nothing(call: Call) -> Observation:
    """The many scores within such a call are none of the program's."""
    yield True


_OBSERVERS = {
    "fit": methods.fitting,
    "apply": methods.applying,
    "score": methods.applying,
    "importances": methods.importances,
    "column_scores": _column_scores,
    "scaling": _scaling,
    "cross_validation": _cross_validation,
    "metric": _metric,
    "native_data": native.dataset,
    "native_train": native.training,
    "native_cv": native.cross_validation,
    "nothing": _nothing,
}


def observe(
    log: Log, observer: str, function: Callable[..., Any], args: tuple, kwargs: Mapping[str, Any]
) -> Observation:
    arguments = estimators.arguments_of(function, args, kwargs)
    return _OBSERVERS[observer](Call(log, current_site(), function.__name__, arguments))
