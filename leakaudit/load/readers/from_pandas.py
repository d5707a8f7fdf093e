"""pandas frames as Arrow tables."""

from collections.abc import Sequence

import pandas as pd
import pyarrow as pa


def from_pandas(frame: pd.DataFrame) -> tuple[pa.Table, Sequence[str]]:
    """The columns, followed by the levels of the index that have a name or hold times."""
    names = [_label(label) for label in frame.columns]
    columns = [to_arrow(column) for _, column in frame.items()]
    indexes = []
    for level, label in enumerate(frame.index.names):
        values = frame.index.get_level_values(level)
        unnamed = "index" if frame.index.nlevels == 1 else f"level_{level}"
        name = unnamed if label is None else _label(label)
        holds_times = values.inferred_type in ("datetime64", "date", "period")
        if name not in names and (label is not None or holds_times):
            indexes.append(name)
            columns.append(to_arrow(values.to_series()))
    return pa.Table.from_arrays(columns, names + indexes), indexes


def _label(label: object) -> str:
    return "_".join(filter(None, map(str, label))) if isinstance(label, tuple) else str(label)


def to_arrow(column: pd.Series) -> pa.Array | pa.ChunkedArray:
    if isinstance(column.dtype, pd.SparseDtype):
        column = pd.Series(column.to_numpy())
    elif isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    elif isinstance(getattr(column.dtype, "categories", column).dtype, pd.IntervalDtype):
        return _as_text(column)
    try:
        return pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):  # mixed types, or no Arrow type
        return _as_text(column)


def _as_text(column: pd.Series) -> pa.Array | pa.ChunkedArray:
    """The cells as a CSV file would hold them."""
    return pa.array([str(cell) for cell in column], pa.string(), mask=column.isna().to_numpy())
