"""The keyword arguments of the Python functions, for type checkers and editors."""

from collections.abc import Iterable, Mapping
from datetime import timedelta
from os import PathLike
from typing import Any, Literal, TypedDict

from leakaudit.dataset.splitter import Folds
from leakaudit.findings import Task
from leakaudit.load import Input
from leakaudit.spec import DateOrder, Plan

FileName = str | PathLike[str]
Names = str | Iterable[str]


class TableOptions(TypedDict, total=False):
    """What `split` takes. Each key means what the flag or YAML key of that name does."""

    config: FileName | None
    target: str | None
    task: Task | None
    group: Names | None
    time: str | None
    series: str | None
    horizon: str | float | timedelta | None
    split: str | None
    exclude: Names | None
    available: Mapping[str, str]
    date_order: DateOrder | None
    decimal: Literal[".", ","] | None
    select: Names | None
    ignore: Names | None
    rules: Mapping[str, Mapping[str, Any]]
    accept: Iterable[Mapping[str, Any]]
    fail_on: Literal["error", "warning"]
    metric: str | None
    impact: bool
    seed: int
    output: FileName | Iterable[FileName] | None
    rows_out: FileName | None
    info_sheet: FileName | None
    show_values: bool


class ProbeOptions(TableOptions, total=False):
    """What `probe` takes."""

    valid: "Input | None"
    test: "Input | None"
    cv: Plan | Folds | None


class ScanOptions(ProbeOptions, total=False):
    """What `scan` takes."""

    predictions: str | None
    reported_score: float | None
    models_tried: int | None
    scheduler: str | None
