"""The columns in which rows are compared, and the rows as points."""

from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from leakaudit.dataset import Column, Dataset, Frame
from leakaudit.stats.association import label_columns, standardised
from leakaudit.stats.grouping import group_means
from leakaudit.stats.hashing import uniform
from leakaudit.stats.sampling import spaced

MOST_DIMENSIONS = 60
_SCALE_ROWS = 400
_FINE_LEVELS = 15  # a column with fewer holds settings rather than measurements
_LABEL_EXPLAINED = 0.2  # of its variance
_FARTHEST = 6.0  # in standard deviations; also where a missing value is put


def _ascending(frame: Frame, names: Sequence[str]) -> np.ndarray:
    """A few hundred values of each column, sorted."""
    probe = spaced(len(frame), _SCALE_ROWS)
    return np.sort(np.reshape([frame[name].values[probe] for name in names], (-1, len(probe))))


def highest_cardinality(data: Dataset, names: Sequence[str], most: int, purpose: str) -> list[str]:
    """At most `most` of the columns. `purpose` completes "Examined 60 of 90 columns ..."."""
    if len(names) <= most:
        return list(names)
    ordered = _ascending(data.sample, names)
    commonest = (ordered == ordered[:, [ordered.shape[1] // 2]]).mean(axis=1)
    spread = (np.diff(ordered) > 0).sum(axis=1) - commonest
    ranked = [names[i] for i in np.lexsort((ordered[:, -1], -spread))]
    return data.coverage.first(ranked, most, f"columns {purpose}, those with most values")


def measurements(data: Dataset, frame: Frame) -> np.ndarray:
    """The finely measured numbers, as an array of columns."""
    names = data.without_ids(data.of_kind("number"))
    is_fine = (np.diff(_ascending(frame, names)) > 0).sum(axis=1) >= _FINE_LEVELS
    fine = [name for name, kept in zip(names, is_fine, strict=True) if kept]
    return frame.matrix(highest_cardinality(data, fine, MOST_DIMENSIONS, "for distances")).T


def entity_keys(data: Dataset) -> list[str]:
    """The declared keys that can account for rows being alike, labels included.

    A hospital cannot, so the patients and copies within it are still looked for.
    """
    frame = data.labelled
    if not len(frame):
        return data.declared_keys
    labels = standardised(label_columns(frame.y, data.has_classes))

    def explained(name: str) -> float:
        codes = frame.group_codes(name)
        return float(np.mean([group_means(codes, each)[codes] ** 2 for each in labels.T]))

    series = data.roles.series
    return [n for n in data.declared_keys if n in series or explained(n) >= _LABEL_EXPLAINED]


def comparable(column: Column) -> np.ndarray:
    """The column as numbers. A text gets the same one in any frame, case or padding."""
    if column.kind != "text":
        return column.values
    plain = Column(column.name, pc.utf8_lower(pc.utf8_trim_whitespace(column.texts)))
    return np.append(uniform(plain.hashes), np.nan)[column.codes]


def is_free_text(column: Column) -> bool:
    """Text that mostly differs from row to row, and so has no bearing on distance."""
    return column.kind == "text" and 2 * column.distinct > len(column.array)


def as_points(columns: np.ndarray) -> np.ndarray:
    """Rows in standard units, from an array of columns. Outliers are drawn in."""
    probe = columns[:, spaced(columns.shape[1], _SCALE_ROWS)]
    count = np.maximum((~np.isnan(probe)).sum(axis=1, keepdims=True), 1)
    centre = np.nansum(probe, axis=1, keepdims=True) / count
    spread = np.nansum(np.abs(probe - centre), axis=1, keepdims=True) / count
    points = (columns - centre).astype(np.float32)
    points /= np.where(spread > 0, spread, 1).astype(np.float32)
    return np.ascontiguousarray(np.fmax(np.arcsinh(points), -_FARTHEST).T)
