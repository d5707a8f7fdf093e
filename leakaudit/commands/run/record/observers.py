"""What to note down around each kind of call. Inputs are read first, as a call may alter them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from leakaudit.commands.run.record import estimators
from leakaudit.commands.run.record.estimators import attributes, final_step, is_a
from leakaudit.commands.run.record.events import Fit, Labels, Learning, Output, Score
from leakaudit.commands.run.record.labels import label_bits, labels_at_hand, labels_of, note_metric
from leakaudit.commands.run.record.log import Log
from leakaudit.commands.run.record.matrix import MISSING, Matrix, as_table
from leakaudit.commands.run.record.places import Site, current_site
from leakaudit.commands.run.record.recorder import Observation

_PREDICTION = (Learning("prediction", uses_labels=True),)


@dataclass(frozen=True)
class _Call:
    log: Log
    site: Site
    name: str
    arguments: Mapping[Any, Any]  # by name and by position

    def __getitem__(self, key: str | int) -> Any:
        return self.arguments.get(key)

    def new_fit(self, estimator: Any, data: Any, y: Any) -> Fit | None:
        log, site = self.log, self.site
        if not log.follows(site) or (table := log.table(data)) is None:
            return None
        is_model = y is not None and estimators.predicts(estimator)
        matrix = log.model_input(site, table) if is_model else log.matrix(site, table)
        model = final_step(estimator)
        return Fit(
            log.tick(),
            site,
            type(estimator).__name__,
            matrix,
            labels_of(y, matrix.size),
            is_supervised=y is not None,
            is_classifier=is_a(model, "ClassifierMixin"),
            model=type(model).__name__,
            setting=estimators.setting_of(estimator),
            search=_search_behind(log.fits.of(estimator)),
            columns=estimators.read_columns(estimator, table) if is_model else None,
        )

    def add_output(self, fit: Fit, given: Matrix, result: Any = None, **more: Any) -> Output:
        output = Output(self.log.tick(), self.site, fit, given, **more)
        if (table := as_table(result)) is not None:
            output.is_resampled = self.name == "fit_resample" or table.shape[0] != given.size
            output.result = self.log.matrix(
                self.site, table, None if output.is_resampled else given
            )
        self.log.outputs.append(output)
        return output

    def add_score(self, kind: Any, fit: Fit | None, matrix: Matrix, **more: Any) -> Score:
        self.log.scores.append(Score(self.log.tick(), self.site, kind, fit, matrix, **more))
        return self.log.scores[-1]

    def add_monitoring(
        self, fit: Fit, watched: list[tuple[Matrix, Any]], has_stopped: bool
    ) -> None:
        watched = [(matrix, labels) for matrix, labels in watched if matrix is not fit.matrix]
        fit.stopped_on = tuple(matrix for matrix, _ in watched) if has_stopped else ()
        for matrix, labels in watched:
            self.add_score("monitoring", fit, matrix, labels=labels, is_measured=True)


def _search_behind(fit: Fit | None) -> Fit | None:
    return fit.search if fit else None


def _best_first(importance: Any, matrix: Matrix) -> np.ndarray | None:
    sizes = np.abs(np.nan_to_num(np.atleast_2d(np.asarray(importance, float)))).sum(axis=0)
    return np.argsort(-sizes, kind="stable") if sizes.shape == (matrix.cells.shape[1],) else None


def _evaluation_sets(call: _Call) -> list[tuple[Any, Any]]:
    given = {str(key).rpartition("__")[2]: value for key, value in call.arguments.items()}
    if (data := given.get("X_val", given.get("eval_X"))) is not None:
        labels: Any = given.get("y_val", given.get("eval_y"))
        return [*zip(data, labels, strict=False)] if isinstance(data, tuple) else [(data, labels)]
    pairs = given.get("eval_set")
    pairs = [pairs] if isinstance(pairs, tuple) and not isinstance(pairs[0], tuple) else pairs
    pairs = pairs if isinstance(pairs, list | tuple) else []
    return [(pair[0], pair[1]) for pair in pairs if isinstance(pair, list | tuple)]


def _fit(call: _Call) -> Observation:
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
    if fit.is_supervised and fit.matrix.values is not None and not hasattr(estimator, "transform"):
        fit.learning = _PREDICTION
    else:
        learning = estimators.learning_of(estimator, before, bool((matrix.cells == MISSING).any()))
        fit.learning = tuple(
            each._replace(uses_labels=each.uses_labels and fit.is_supervised) for each in learning
        )
    _note_model(call, estimator, fit)
    if call.name != "fit" and result is not estimator:
        is_pair = call.name == "fit_resample"
        _note_output(call, estimator, fit, matrix, result[0] if is_pair else result)
    elif "labels_" in own:
        call.add_output(fit, matrix, own["labels_"])
    scores = own.get("scores_", own.get("coef_") if fit.is_supervised else None)
    ranking = _best_first(scores, matrix) if isinstance(scores, np.ndarray) else None
    is_selector = is_a(estimator, "SelectorMixin") and matrix.cells.shape[1] == matrix.width
    if ranking is not None or is_selector:
        support = estimator.get_support(indices=True) if is_selector else None
        call.add_output(fit, matrix, support=support, ranking=ranking)


def _note_model(call: _Call, estimator: Any, fit: Fit) -> None:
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


def _note_output(call: _Call, estimator: Any, fit: Fit, given: Matrix, result: Any) -> Output:
    output = call.add_output(fit, given, result)
    if output.result and given is fit.matrix and call.name.endswith("predict"):
        guess = output.result.cells[:, 0]
        if is_a(final_step(estimator), "OutlierMixin"):
            output.kept = guess.view(np.float32) > 0
        elif fit.labels and fit.is_classifier:
            output.kept = guess == label_bits(fit.labels, given)
    return output


def _input(call: _Call, fit: Fit | None) -> tuple[Matrix | None, Labels | None]:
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


def _apply(call: _Call) -> Observation:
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


def _importances(call: _Call) -> Observation:
    result = yield True
    if (fit := call.log.fits.of(call[0])) and call.log.follows(call.site):
        call.add_output(fit, fit.matrix, ranking=_best_first(result, fit.matrix))


def _column_scores(call: _Call) -> Observation:
    fit = call.new_fit(None, call[0], call[1])
    result = yield True
    if fit:
        fit.name, fit.learning = call.name, (Learning("selection", uses_labels=True),)
        scores = result[0] if isinstance(result, tuple) else result
        call.add_output(fit, fit.matrix, ranking=_best_first(scores, fit.matrix))


def _cross_validation(call: _Call) -> Observation:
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
            fit.name, fit.learning = call.name, _PREDICTION
            is_right = score.predicted.cells[:, 0] == label_bits(fit.labels, fit.matrix)
            call.add_output(fit, fit.matrix, kept=is_right)


def _metric(call: _Call) -> Observation:
    yield True
    if call.log.follows(call.site):
        note_metric(call.log, call.site, call[0], call[1])


def _native_data(call: _Call) -> Observation:
    log, site = call.log, call.site
    if log.follows(site) and (table := log.table(call[1])) is not None:
        matrix = log.model_input(site, table, next(iter(log.held), None))
        labels, columns = labels_of(call["label"], matrix.size), np.arange(matrix.width)
        fit = Fit(0, site, "", matrix, labels, True, learning=_PREDICTION, columns=columns)
        log.datasets.set(call[0], fit)
    yield True


def _native_fit(call: _Call) -> Fit | None:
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


def _native_train(call: _Call) -> Observation:
    fit = _native_fit(call)
    booster = yield True
    if fit:
        call.log.fits.set(booster, fit)
        given = call["valid_sets"] or [each[0] for each in call["evals"] or ()][-1:]
        datasets = map(call.log.datasets.of, given if isinstance(given, list | tuple) else [given])
        watched = [(each.matrix, each.labels) for each in datasets if each]
        call.add_monitoring(fit, watched, estimators.stopped_early(booster))


def _native_cv(call: _Call) -> Observation:
    fit = _native_fit(call)
    yield True
    if fit:
        call.add_score("cross-validation", fit, fit.matrix, labels=fit.labels, is_measured=True)


def _nothing(call: _Call) -> Observation:
    """The many scores within such a call are none of the program's."""
    yield True


_OBSERVERS = {
    "fit": _fit,
    "apply": _apply,
    "score": _apply,
    "importances": _importances,
    "column_scores": _column_scores,
    "cross_validation": _cross_validation,
    "metric": _metric,
    "native_data": _native_data,
    "native_train": _native_train,
    "native_cv": _native_cv,
    "nothing": _nothing,
}


def observe(
    log: Log, observer: str, function: Callable[..., Any], args: tuple, kwargs: Mapping[str, Any]
) -> Observation:
    arguments = estimators.arguments_of(function, args, kwargs)
    return _OBSERVERS[observer](_Call(log, current_site(), function.__name__, arguments))
