"""The rows and columns in which rows are compared."""

from collections.abc import Sequence

import numpy as np

from leakaudit.analysis.related.claims import blamed_by
from leakaudit.dataset import Dataset, Frame
from leakaudit.dataset.sides import PURGED

_SCALE_ROWS = 400
_FARTHEST = 6.0  # in standard deviations; also where a gap is put


def content_key(data: Dataset) -> tuple[str, ...]:
    """The key of `data.copies` that leaves out id-like columns."""
    return min(data.copies, key=len)


def without_ids(data: Dataset, names: Sequence[str]) -> list[str]:
    content = set(content_key(data))
    return [name for name in names if name in content]


def spaced(count: int, most: int) -> np.ndarray:
    """At most `most` evenly spaced positions."""
    return np.arange(min(count, most)) * count // max(min(count, most), 1)


def finest(frame: Frame, names: Sequence[str], most: int) -> list[str]:
    """At most `most` of the columns, those with most values first."""
    if len(names) <= most:
        return list(names)
    probe = spaced(len(frame), _SCALE_ROWS)
    ordered = np.sort([frame[name].values[probe] for name in names], axis=1)
    commonest = (ordered == ordered[:, [len(probe) // 2]]).mean(axis=1)
    spread = (np.diff(ordered, axis=1) > 0).sum(axis=1) - commonest
    return [names[i] for i in np.lexsort((ordered[:, -1], -spread))[:most]]


def synthetic_classes(data: Dataset) -> np.ndarray:
    """The classes that were filled by interpolation, which leaves copies and clusters behind."""
    if not any("interpolated_rows" in finding.evidence for finding in data.earlier):
        return np.zeros(0)
    return np.unique(data.sample.y[blamed_by(data, ("oversampled-rows",), data.sample.rows)])


def unclaimed(data: Dataset, frame: Frame) -> np.ndarray:
    """A mask of the rows in use, less exact repeats and any class that holds synthetic rows."""
    keep = frame.originals & (frame.side != PURGED) & ~np.isin(frame.y, synthetic_classes(data))
    return keep & ~blamed_by(data, ("duplicate-rows",), frame.rows)


def declared_keys(data: Dataset) -> list[str]:
    """The columns whose entities the user has already told us about."""
    return [*data.roles.groups, *filter(None, [data.roles.series])]


def as_points(columns: np.ndarray) -> np.ndarray:
    """Rows in standard units, from an array of columns. Outliers are drawn in."""
    probe = columns[:, spaced(columns.shape[1], _SCALE_ROWS)]
    known = ~np.isnan(probe)
    count = np.maximum(known.sum(axis=1, keepdims=True), 1)
    centre = np.nansum(probe, axis=1, keepdims=True) / count
    spread = np.nansum(np.abs(probe - centre), axis=1, keepdims=True) / count
    points = (columns - centre).astype(np.float32)
    points /= np.where(spread > 0, spread, 1).astype(np.float32)
    return np.ascontiguousarray(np.fmax(np.arcsinh(points), -_FARTHEST).T)
