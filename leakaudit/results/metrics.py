"""The scores that an audit can speak of. `stats.scores` computes them."""

from dataclasses import dataclass

from leakaudit.errors import InputError, unknown_name
from leakaudit.results.findings import Task

_CLASSES: tuple[Task, ...] = ("binary", "multiclass")


@dataclass(frozen=True)
class Metric:
    name: str
    title: str
    tasks: tuple[Task, ...]
    higher_is_better: bool = True


METRICS = {
    metric.name: metric
    for metric in (
        Metric("roc_auc", "ROC AUC", _CLASSES),
        Metric("balanced_accuracy", "balanced accuracy", _CLASSES),
        Metric("accuracy", "accuracy", _CLASSES),
        Metric("f1", "F1", _CLASSES),
        Metric("average_precision", "average precision", ("binary",)),
        Metric("r2", "R²", ("numeric",)),
        Metric("rmse", "RMSE", ("numeric",), higher_is_better=False),
        Metric("mae", "MAE", ("numeric",), higher_is_better=False),
    )
}
_DEFAULTS = {"binary": "roc_auc", "multiclass": "balanced_accuracy", "numeric": "r2"}


def chance_score(task: Task, classes: int) -> float:
    """What a guess reaches in the task's usual metric."""
    return {"binary": 0.5, "multiclass": 1 / classes, "numeric": 0.0}[task]


def metric_for(task: Task, name: str | None = None) -> Metric:
    """The named metric, or the task's usual one."""
    spelt = (name or _DEFAULTS[task]).lower().replace("-", "_")
    spelt = "roc_auc" if spelt == "auc" else spelt
    if spelt not in METRICS:
        raise unknown_name("metric", str(name), METRICS)
    if task not in METRICS[spelt].tasks:
        fitting = ", ".join(key for key, metric in METRICS.items() if task in metric.tasks)
        raise InputError(f"Metric '{name}' does not fit a {task} target. Choose from: {fitting}.")
    return METRICS[spelt]
