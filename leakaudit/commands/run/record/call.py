"""A watched call, and the events that an observer may note down for it."""

from collections.abc import Generator, Mapping
from dataclasses import dataclass
from typing import Any

from leakaudit.commands.run.record import estimators
from leakaudit.commands.run.record.estimators import final_step, is_a
from leakaudit.commands.run.record.events import Fit, Learning, Output, Score
from leakaudit.commands.run.record.labels import labels_of
from leakaudit.commands.run.record.log import Log
from leakaudit.commands.run.record.matrix import Matrix, as_table
from leakaudit.commands.run.record.places import Site

# Yields once: whether the calls made within this one belong to it. It is then sent the result.
Observation = Generator[bool, Any, None]
PREDICTION = (Learning("prediction", uses_labels=True),)


@dataclass(frozen=True)
class Call:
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
        model = final_step(estimator)
        y = None if is_a(model, "ClusterMixin", "DensityMixin", "OutlierMixin") else y  # ignored
        is_model = y is not None and estimators.predicts(estimator)
        matrix = log.model_input(site, table) if is_model else log.matrix(site, table)
        earlier = log.fits.of(estimator)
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
            search=earlier.search if earlier else None,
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
