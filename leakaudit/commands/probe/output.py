"""Whatever a feature function returns, as one matrix of numbers that can be compared."""

import re
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from leakaudit.commands.probe.frames import collected
from leakaudit.dataset.column import Column
from leakaudit.dataset.sides import FIRST_FOLD, TEST, VALID, read_sides
from leakaudit.errors import InputError

_HASH_SHIFT = np.uint64(12)  # leaves as many bits as a float holds
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_MICROSECONDS = 1e6
_NUMBERS = {"integer", "floating", "mixed-integer-float", "boolean", "decimal", "empty"}


def as_numbers(column: pd.Series) -> np.ndarray:
    """Numbers as they are, times in seconds, anything else by its hash, and NaN if missing."""
    if column.dtype.kind in "biuf":
        return column.to_numpy(float, na_value=np.nan)
    if column.dtype.kind in "Mm":
        times = column.to_numpy(f"{column.dtype.kind}8[us]")
        return np.where(np.isnat(times), np.nan, times.view(np.int64) / _MICROSECONDS)
    cells = column.astype(object).to_numpy()  # to_numpy alone respells intervals beside NaN
    known = pd.notna(cells)
    numbers = np.full(len(cells), np.nan)
    numbers[known] = _known_as_numbers(cells[known])
    return numbers


def _known_as_numbers(cells: np.ndarray) -> np.ndarray:
    if pd.api.types.infer_dtype(cells) in _NUMBERS:
        return cells.astype(float)
    texts = np.array([*map(str, cells)], object)
    if _ISO_DATE.match(texts[0]):  # code often parses a date that it got as text; both must match
        with suppress(ValueError):
            return as_numbers(pd.to_datetime(pd.Series(texts), format="ISO8601", utc=True))
    return pd.util.hash_array(texts, categorize=False) >> _HASH_SHIFT


@dataclass(frozen=True)
class Output:
    columns: dict[str, np.ndarray]
    index: np.ndarray | None  # None where the result has no index of whole numbers
    rows: int
    named: bool  # False for an array, whose columns are known only by position
    single_precision: frozenset[str]
    held_out: np.ndarray | None  # a mask of its rows, if the function has told the sides apart

    @property
    def labels(self) -> np.ndarray:
        return np.arange(self.rows) if self.index is None else self.index


def _as_frame(result: Any) -> pd.DataFrame:
    result = collected(result)
    if hasattr(result, "toarray"):
        result = result.toarray()
    elif hasattr(result, "to_pandas"):
        result = result.to_pandas()
    if isinstance(result, pd.Series):
        return result.to_frame()
    is_array = isinstance(result, np.ndarray) and result.ndim in (1, 2)
    if not is_array and not isinstance(result, pd.DataFrame):
        what = "None" if result is None else f"a {type(result).__name__}"
        raise InputError(
            f"The function returned {what}. Return the features as a DataFrame, a Series or an "
            "array of rows, or as (X, y)."
        )
    return pd.DataFrame(result)


def _is_table(part: Any) -> bool:
    return len(getattr(collected(part), "shape", ())) > 1


def _joined(result: Any, target: str | None) -> tuple[pd.DataFrame, int | None]:
    """Also reads (X, y) and (X_train, X_test, ...), whose training rows it then counts."""
    if isinstance(result, pd.Series) and target and result.name == target:
        result = result.rename(f"{target} (returned)")  # a lag of the label keeps its name
    if not isinstance(result, tuple | list) or len(result) < 2:
        return _as_frame(result), None
    if len(result) == 4 and not _is_table(result[1]):
        result = [*result[::2], *result[1::2]]  # each side came with its labels
    first, second = _as_frame(result[0]), _as_frame(result[1])
    if list(first.columns) == list(second.columns) and _is_table(result[1]):
        both = pd.concat([first, second])
        if target and len(result) == 4 and all(np.ndim(part) == 1 for part in result[2:]):
            labels = np.concatenate(result[2:])
            both = both.assign(**{target: labels}) if len(labels) == len(both) else both
        return both, len(first)
    if len(result) > 2 or len(first) != len(second) or second.shape[1] != 1:
        raise InputError("The function returned several tables. Return the features, or (X, y).")
    return first.assign(**{target: second.iloc[:, 0].array}) if target else first, None


def _held_out(frame: pd.DataFrame, training_rows: int | None, split: str) -> np.ndarray | None:
    if training_rows is not None:
        return np.arange(len(frame)) >= training_rows
    if [*frame.columns].count(split) == 1:
        with suppress(InputError):
            sides = read_sides(
                Column(split, pa.array(frame[split].astype(str), pa.string())),
                np.arange(len(frame)),
            )
            return (
                np.isin(sides, [VALID, TEST, FIRST_FOLD + 1])
                if sides.max(initial=0) <= FIRST_FOLD + 1
                else None
            )
    return None


def _unique_names(labels: pd.Index, inputs: Collection[str]) -> list[str]:
    seen: Counter[str] = Counter()
    names = []
    for label in labels:
        by_position = isinstance(label, int | np.integer) and str(label) not in inputs
        name = f"column {label}" if by_position else str(label)
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names


def read_output(result: Any, inputs: Collection[str], target: str | None, split: str) -> Output:
    frame, training_rows = _joined(result, target)
    parts = dict(
        zip(_unique_names(frame.columns, inputs), (c for _, c in frame.items()), strict=True)
    )
    for level in frame.index.names:
        if isinstance(level, str) and level in inputs and level not in parts:
            parts[level] = frame.index.get_level_values(level).to_series()
    last_level = frame.index.get_level_values(-1)  # groupby().rolling() puts the old index there
    numbered = last_level.dtype.kind in "iu" and last_level.name is None
    return Output(
        columns={name: as_numbers(column).copy() for name, column in parts.items()},
        index=last_level.to_numpy() if numbered else None,
        rows=len(frame),
        named=any(isinstance(label, str | tuple) and label != target for label in frame.columns),
        single_precision=frozenset(name for name, c in parts.items() if c.dtype == np.float32),
        held_out=_held_out(frame, training_rows, split),
    )
