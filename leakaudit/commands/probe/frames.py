"""The kind of frame that the function gets: the one that it is annotated with, or was given."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from inspect import signature
from typing import Any, get_type_hints

import pandas as pd
import pyarrow as pa

Conversion = Callable[[pd.DataFrame], Any]


def _package(kind: object) -> str:
    return str(getattr(kind, "__module__", "")).partition(".")[0]


def collected(data: Any) -> Any:
    return data.collect() if _package(type(data)) == "polars" and hasattr(data, "collect") else data


def _annotation(function: Callable[..., Any], name: str | None) -> object:
    with suppress(Exception):  # no signature, or a name that only a type checker imports
        parameter = signature(function).parameters[
            name or next(iter(signature(function).parameters))
        ]
        if isinstance(parameter.annotation, str):
            return get_type_hints(getattr(function, "func", function))[parameter.name]
        return parameter.annotation
    return None


def _as_polars(types: Any, is_lazy: bool, table: pd.DataFrame) -> Any:
    import polars as pl

    frame = pl.from_pandas(table)
    frame = frame.cast({name: kind for name, kind in types.items() if name in frame.columns})
    return frame.lazy() if is_lazy else frame


def conversion(function: Callable[..., Any], given: Any, name: str | None = None) -> Conversion:
    """For the parameter of this name, by default the first."""
    wanted = _annotation(function, name)
    was_polars = _package(type(given)) == "polars"
    if _package(wanted) not in ("pandas", "polars", "pyarrow"):
        wanted = type(given) if was_polars else pd.DataFrame
    if _package(wanted) == "polars":
        types = given.collect_schema() if was_polars else {}  # pandas has no dates without times
        return partial(_as_polars, types, hasattr(wanted, "collect"))
    if _package(wanted) == "pyarrow":
        return partial(pa.Table.from_pandas, preserve_index=False)
    return lambda table: table
