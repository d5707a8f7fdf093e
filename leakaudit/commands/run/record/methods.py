"""Observers of an estimator's methods. Inputs are read first, as a call may alter them."""

from dataclasses import replace
from typing import Any

import numpy as np

from leakaudit.commands.run.record import estimators
from leakaudit.commands.run.record.call import PREDICTION, Call, Observation
from leakaudit.commands.run.record.estimators import attributes, final_step, is_a
from leakaudit.commands.run.record.events import Fit, Labels, Output
from leakaudit.commands.run.record.labels import label_bits, labels_at_hand, labels_of
from leakaudit.commands.run.record.matrix import MISSING, Matrix, as_table


def best_first(importance: Any, matrix: Matrix) -> np.ndarray | None:
    sizes = np.abs(np.nan_to_num(np.atleast_2d(np.asarray(importance, float)))).sum(axis=0)
    return np.argsort(-sizes, kind="stable") if sizes.shape == (matrix.cells.shape[1],) else None


def _evaluation_sets(call: Call) -> list[tuple[Any, Any]]:
    given = {str(key).rpartition("__")[2]: value for key, value in call.arguments.items()}
    if (data := given.get("X_val", given.get("eval_X"))) is not None:
        labels: Any = given.get("y_val", given.get("eval_y"))
        return [*zip(data, labels, strict=False)] if isinstance(data, tuple) else [(data, labels)]
    pairs = given.get("eval_set")
    pairs = [pairs] if isinstance(pairs, tuple) and not isinstance(pairs[0], tuple) else pairs
    pairs = pairs if isinstance(pairs, list | tuple) else []
    return [(pair[0], pair[1]) for pair in pairs if isinstance(pair, list | tuple)]


def fitting(call: Call) -> Observation:
    log, estimator = call.log, call[0]
    if estimators.is_label_coder(estimator):
        return
    fit, before = call.new_fit(estimator, call[1], call[2]), estimators.state_of(estimator)
    log.fits.forget(estimator)
    started = log.time
    result = yield not estimators.is_wrapper(estimator)
    if fit is None or log.time > started:  # the steps within it have been noted instead
        return
    log.fits.set(estimator, fit)
    own, matrix = attributes(estimator), fit.matrix
    if fit.is_supervised and estimators.predicts(estimator) and not hasattr(estimator, "transform"):
        fit.learning = PREDICTION
    else:
        learning = estimators.learning_of(estimator, before, bool((matrix.cells == MISSING).any()))
        fit.learning = tuple(
            each._replace(uses_labels=each.uses_labels and fit.is_supervised) for each in learning
        )
    _note_model(call, estimator, fit)
    if call.name != "fit" and result is not estimator:
        is_pair = isinstance(result, tuple)  # with the labels, from a sampler or from PLS
        _note_output(call, estimator, fit, matrix, result[0] if is_pair else result)
    elif "labels_" in own:
        call.add_output(fit, matrix, own["labels_"])
    scores = own.get("scores_", own.get("coef_") if fit.is_supervised else None)
    ranking = best_first(scores, matrix) if isinstance(scores, np.ndarray) else None
    is_selector = is_a(estimator, "SelectorMixin") and matrix.cells.shape[1] == matrix.width
    if ranking is not None or is_selector:
        support = estimator.get_support(indices=True) if is_selector else None
        call.add_output(fit, matrix, support=support, ranking=ranking)


def _note_model(call: Call, estimator: Any, fit: Fit) -> None:
    log, own, model = call.log, attributes(estimator), final_step(estimator)
    fit.is_classifier |= "classes_" in attributes(model)
    if fit.labels and type(model).__module__.startswith("sklearn.semi_supervised"):
        fit.unlabelled = fit.labels.values[fit.matrix.positions] == -1
    fit.choice = estimators.choice_of(estimator)
    if estimators.is_search(estimator):
        fit.tries = len(own.get("cv_results_", {}).get("params", ()))
        fit.setting = estimators.setting_of(own.get("best_estimator_", model))
        folds = own.get("cv"), call["groups"]
        call.add_score("search", fit, fit.matrix, labels=fit.labels, is_measured=True, folds=folds)
        if "best_estimator_" in own:
            log.fits.set(own["best_estimator_"], replace(fit, search=fit, tries=0))
    if fit.tries or fit.choice:
        log.searches.append(fit)
    watched = []
    for data, y in _evaluation_sets(call):
        if (table := log.table(data)) is not None:
            matrix = log.model_input(call.site, table, fit.matrix)
            watched.append((matrix, labels_of(y, matrix.size)))
    if watched:
        last_only = is_a(model, "XGBModel")
        call.add_monitoring(fit, watched[-last_only:], estimators.stopped_early(estimator))


def _note_output(call: Call, estimator: Any, fit: Fit, given: Matrix, result: Any) -> Output:
    output = call.add_output(fit, given, result)
    if output.result and given is fit.matrix and call.name.endswith("predict"):
        guess = output.result.cells[:, 0]
        if is_a(final_step(estimator), "OutlierMixin"):
            output.kept = guess.view(np.float32) > 0
        elif fit.labels and fit.is_classifier:
            output.kept = guess == label_bits(fit.labels, given)
    return output


def _input(call: Call, fit: Fit | None) -> tuple[Matrix | None, Labels | None]:
    log = call.log
    if not log.follows(call.site):
        return None, None
    if dataset := log.datasets.of(call[1]):
        return dataset.matrix, dataset.labels
    if (table := log.table(call[1])) is None:
        return None, None
    if call.name == "transform":
        return log.matrix(call.site, table), None
    return log.model_input(call.site, table, fit.matrix if fit else None), None


def applying(call: Call) -> Observation:
    """Also `score`, whose result is no matrix."""
    log, estimator = call.log, call[0]
    if estimators.is_label_coder(estimator):
        return
    fit = log.fits.of(estimator)
    matrix, labels = _input(call, fit)
    started = log.time
    result = yield bool(fit) or not (
        estimators.is_wrapper(estimator) or is_a(estimator, "Pipeline")
    )
    if matrix is None or log.time > started:
        return
    if call.name == "score":
        if call[2] is not None:
            labels = labels_of(call[2], matrix.size)
            call.add_score("prediction", fit, matrix, labels=labels, is_measured=True)
        return
    output = _note_output(call, estimator, fit, matrix, result) if fit else None
    if call.name != "transform" and (table := as_table(result)) is not None:
        predicted = output.result if output else log.matrix(call.site, table, matrix)
        score = call.add_score("prediction", fit, matrix)
        score.predicted = predicted if table.shape[0] == matrix.size else None
        score.labels = labels or (labels_at_hand(log, score) if score.predicted else None)


def importances(call: Call) -> Observation:
    result = yield True
    if (fit := call.log.fits.of(call[0])) and call.log.follows(call.site):
        call.add_output(fit, fit.matrix, ranking=best_first(result, fit.matrix))
