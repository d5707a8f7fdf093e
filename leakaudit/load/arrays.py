"""X, y and other arrays, as scikit-learn takes them, joined into tables with named roles."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from leakaudit.errors import InputError
from leakaudit.load.inputs import rereadable
from leakaudit.load.readers.from_pandas import to_arrow

Table: TypeAlias = pd.DataFrame | pa.Table
_SIDES = ("data", "valid", "test")
_ROLES = ("target", "group", "time", "series", "label_end", "split", "predictions")
_REPEATABLE = ("group", "series")
_MOST_SPARSE_CELLS = 250_000_000


def with_arrays_joined(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options, with each side as a table and each role as the names of columns."""
    named = dict(options)
    sides = {key: named[key] for key in _SIDES if named.get(key) is not None}
    labels = {key: side[1] for key, side in sides.items() if _is_pair(side)}
    sides |= {key: sides[key][0] for key in labels}
    sides |= {key: _as_frame(side) for key, side in sides.items() if _is_matrix(side)}
    if labels and "data" not in labels and _is_array(named.get("target")):
        labels["data"] = named.pop("target")
    if labels and named.get("target") is not None:
        raise InputError("Give the labels either as (X, y) or as target, not both.")
    _share_names(sides, named)
    arrays = [("target", labels)] if labels else []
    for role in _ROLES:
        names, given = _names_and_arrays(role, named.get(role), sides)
        if given:
            named[role] = names
            arrays += [(role, _by_side(role, each, sides)) for each in given]
    for role, by_side in arrays:
        name = _join(role, by_side, sides)
        named[role] = [*named[role], name] if role in _REPEATABLE else name
    return named | sides


def _is_pair(side: object) -> bool:
    return isinstance(side, tuple) and len(side) == 2


def _is_matrix(side: object) -> bool:
    return isinstance(side, np.ndarray | list | pd.Series) or hasattr(side, "tocsr")


def _is_array(value: object) -> bool:
    return isinstance(value, Sized) and not isinstance(value, str | bytes | Mapping | set)


def _as_frame(matrix: Any) -> pd.DataFrame:
    if hasattr(matrix, "tocsr"):
        if (cells := matrix.shape[0] * matrix.shape[-1]) > _MOST_SPARSE_CELLS:
            raise InputError(
                f"The sparse matrix has {cells:,} cells, zeros included; the limit is "
                f"{_MOST_SPARSE_CELLS:,}. Pass its commonest columns."
            )
        matrix = matrix.toarray(order="F")
    try:
        frame = pd.DataFrame(matrix, copy=False)
    except ValueError as error:
        raise InputError(f"X must have rows and columns: {error}") from error
    if frame.columns.equals(pd.RangeIndex(frame.shape[1])):
        frame.columns = pd.Index([f"x{place}" for place in frame.columns])
    return frame.infer_objects() if any(each.kind == "O" for each in frame.dtypes) else frame


def _share_names(sides: dict[str, Any], given: Mapping[str, Any]) -> None:
    """An array takes the names of the training side, whose width it must have."""
    if not isinstance(first := sides.get("data"), pd.DataFrame):
        return
    for key, side in sides.items():
        if _is_matrix(given[key][0] if _is_pair(given[key]) else given[key]):
            if side.shape[1] != first.shape[1]:
                raise InputError(
                    f"{key} has {side.shape[1]:,} columns, but data {first.shape[1]:,}."
                )
            side.columns = first.columns


def _names_and_arrays(
    role: str, value: Any, sides: Mapping[str, Any]
) -> tuple[list[Any], list[Any]]:
    if not _is_array(value):
        return [], []
    if role not in _REPEATABLE:
        return [], [value]
    if isinstance(value, list | tuple) and len(value) and any(map(_is_array, value)):
        if isinstance(value, tuple) and len(value) == len(sides) > 1:
            return [], [value]
        return [v for v in value if not _is_array(v)], [v for v in value if _is_array(v)]
    table = sides.get("data")
    if not hasattr(table, "shape"):
        return [], [value] * isinstance(value, np.ndarray | pd.Series)
    columns = {*map(str, _column_names(table))}
    are_names = len(value) < min(table.shape[0], len(columns) + 1)  # type: ignore[union-attr]
    return [], [] if are_names or all(str(each) in columns for each in value) else [value]


def _column_names(table: Any) -> Iterable[Any]:
    return table.column_names if isinstance(table, pa.Table) else table.columns


def _in_memory(role: str, sides: dict[str, Any], key: str) -> Table:
    if key not in sides or isinstance(sides[key], str | os.PathLike):
        raise InputError(f"{role} must name a column, unless the data is in memory.")
    sides[key] = rereadable(sides[key])
    return sides[key]


def _by_side(role: str, values: Any, sides: dict[str, Any]) -> dict[str, Any]:
    """One array for each side: as given in a tuple, or cut from one that runs through them all."""
    sizes = [len(_in_memory(role, sides, key)) for key in sides or _SIDES]
    if isinstance(values, tuple) and len(values) == len(sides) and all(map(_is_array, values)):
        return dict(zip(sides, values, strict=True))
    if len(sides) > 1 and len(values) == sum(sizes):
        whole, ends = _as_series(role, values).reset_index(drop=True), np.cumsum(sizes)
        parts = (whole.iloc[end - size : end].array for size, end in zip(sizes, ends, strict=True))
        return dict(zip(sides, parts, strict=True))
    if len(sides) > 1 and role not in ("target", "split"):
        raise InputError(f"{role} needs values for every side: a tuple, with an array for each.")
    return {"data": values}


def _as_series(role: str, values: Any) -> pd.Series:
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        return values.iloc[:, 0]
    if not isinstance(values, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        values = np.asarray(values, object if isinstance(values, list | tuple) else None)
        values = values[:, 0] if values.shape[1:] == (1,) else values
    if values.ndim != 1:
        raise InputError(
            f"{role} must have one value for each row, but its shape is {values.shape}."
        )
    return pd.Series(values).infer_objects()


def _free_names(role: str, first: Any) -> Iterator[str]:
    """A column of X that has the label's name is still a feature, and must be audited."""
    if isinstance(own := getattr(first, "name", None), str) and own.strip():
        yield own.strip()
    name = "y" if role == "target" else role
    while True:
        yield name
        name += "_"


def _is_reordered(values: Any, table: Table) -> bool:
    """Position decides, as in scikit-learn; but the same labels in two orders are a doubt."""
    if not (isinstance(values, pd.Series | pd.DataFrame) and isinstance(table, pd.DataFrame)):
        return False
    ours, theirs = values.index, table.index
    return not ours.equals(theirs) and len(ours) == len(theirs) and bool(ours.isin(theirs).all())


def _join(role: str, by_side: Mapping[str, Any], sides: dict[str, Any]) -> str:
    tables: Sequence[Table] = [_in_memory(role, sides, key) for key in by_side]
    taken = {str(name).strip().casefold() for each in tables for name in _column_names(each)}
    name = next(
        n for n in _free_names(role, next(iter(by_side.values()))) if n.casefold() not in taken
    )
    for table, (key, given) in zip(tables, by_side.items(), strict=True):
        values = _as_series(role, given)
        if _is_reordered(given, table):
            raise InputError(
                f"{role} has the index of {key} in another order. Align them, or pass an array."
            )
        if len(values) != len(table):
            raise InputError(
                f"{role} has {len(values):,} values for the {len(table):,} rows of {key}."
            )
        if isinstance(table, pa.Table):
            sides[key] = table.append_column(name, to_arrow(values))
            continue
        sides[key] = pd.concat([table, values.set_axis(table.index).rename(name)], axis=1)
    return name
