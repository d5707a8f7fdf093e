"""The keyword arguments of the Python functions, for type checkers and editors."""

from collections.abc import Iterable, Mapping
from datetime import timedelta
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeAlias, TypedDict

from leakaudit.config.spec import DateOrder, Plan
from leakaudit.results.findings import Task

if TYPE_CHECKING:
    import pandas as pd


class ArrowStream(Protocol):
    """An Arrow table or reader, a Polars frame, a DuckDB relation and so on."""

    def __arrow_c_stream__(self, requested_schema: object = None) -> object: ...


class Splitter(Protocol):
    def split(self, X: Any, y: Any, groups: Any, /) -> Iterable[tuple[Any, Any]]: ...


Input: TypeAlias = "str | PathLike[str] | pd.DataFrame | ArrowStream"
Folds = Splitter | Iterable[tuple[Any, Any]]
FileName = str | PathLike[str]
Names = str | Iterable[str]


class AuditOptions(TypedDict, total=False):
    """What `watch` takes. Each key means what the flag or YAML key of that name does."""

    config: FileName | None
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


class TableOptions(AuditOptions, total=False):
    """What `split` takes."""

    target: str | None
    task: Task | None
    positive: str | float | None
    group: Names | None
    time: str | None
    series: Names | None
    horizon: str | float | timedelta | None
    label_end: str | None
    split: str | None
    exclude: Names | None
    available: Mapping[str, str]
    date_order: DateOrder | None
    decimal: Literal[".", ","] | None


class SideOptions(TableOptions, total=False):
    """What `scan` and `probe` both take."""

    valid: "Input | None"
    test: "Input | None"
    cv: Plan | Folds | None


class ProbeOptions(SideOptions, total=False):
    """What `probe` takes."""

    tables: Mapping[str, Mapping[str, Any]]


class ScanOptions(SideOptions, total=False):
    """What `scan` takes."""

    predictions: str | None
    reported_score: float | None
    models_tried: int | None
    scheduler: str | None
