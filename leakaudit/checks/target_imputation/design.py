"""What an imputer may have been given, as a matrix, and the columns that it may have filled."""

import numpy as np
from numpy.random import Generator

from leakaudit.analysis.screening import natural_rows, probe_rows, shortlist
from leakaudit.dataset import Dataset
from leakaudit.stats.association import label_columns, standardised, strongest_correlation
from leakaudit.stats.precision import SIX_DIGITS

SIGMAS = 4
FEWEST_VALUES = 25  # on a plane, beyond its terms
ROWS_PER_TERM = 6  # with fewer, a fit finds a tight part in any column
_PROBE_ROWS = 2000
_MOST_COLUMNS, _MOST_FITTED = 60, 8
_ONE_HOT_LEVELS = 12
_COPY = 0.9  # a column that goes this closely with the label would stand in for it
_PEAKED = 0.635  # the median residual, in standard deviations; a normal's is 0.674
_OFF_GRID = 0.05, 0.7  # of the rows; one decimal more puts 0.9 of any column off the grid


class Design:
    """Probe rows as standardised terms: numbers, codes and small categories, then the label."""

    def __init__(self, data: Dataset, rng: Generator) -> None:
        self.data, frame = data, data.labelled
        probe = np.sort(probe_rows(data, _PROBE_ROWS, rng))
        self.rows = rows = probe[(frame.originals & natural_rows(data))[probe]]
        most = min(_MOST_COLUMNS, len(rows) // ROWS_PER_TERM)
        self.names = shortlist(data, data.features, most, "as an imputer's inputs")
        terms = [frame[name].values[rows] for name in self.names]
        for column in (frame[name] for name in self.names):
            if column.array.null_count:
                terms.append(column.present[rows])
            if column.kind == "text" and 2 < column.distinct <= _ONE_HOT_LEVELS:
                terms += [column.codes[rows] == code for code in range(2, column.distinct)]
        values = np.array(terms[: len(rows) // ROWS_PER_TERM], float).T
        self.terms = standardised(values)
        self.terms[:, strongest_correlation(values, frame.y[rows], data.has_classes) > _COPY] = 0
        labels = label_columns(frame.y[rows], data.has_classes)
        self.labels = standardised(labels[:, int(data.has_classes) :])

    def suspects(self) -> list[int]:
        """Numbers that go with the label given all else, and have a peak or extra decimals."""
        frame, width = self.data.labelled, self.terms.shape[1]
        whole = np.hstack([self.terms, self.labels])
        inverse = np.linalg.inv(whole.T @ whole + 1e-3 * np.eye(whole.shape[1]))
        scale = np.sqrt(np.diag(inverse))
        partial = np.abs(inverse[:width, width:] / np.outer(scale[:width], scale[width:])).max(1)
        found = []
        for index in np.argsort(-partial[: len(self.names)]).tolist():
            column = frame[self.names[index]]
            if partial[index] * np.sqrt(len(whole)) < SIGMAS:
                break
            if column.kind == "number" and column.distinct >= 2 * FEWEST_VALUES:
                residuals = whole @ inverse[index]
                is_peaked = np.median(np.abs(residuals)) < _PEAKED * residuals.std()
                if is_peaked or off_grid(column.values[self.rows]) is not None:
                    found.append(index)
        return self.data.coverage.first(found, _MOST_FITTED, "columns that a model may have filled")


def off_grid(values: np.ndarray) -> np.ndarray | None:
    """The rows with more decimals than the rest, where far more than a tenth have few."""
    masks = (np.abs(values.round(d) - values) > SIX_DIGITS / 10 * np.abs(values) for d in range(4))
    mask = next((mask for mask in masks if mask.mean() < _OFF_GRID[1]), None)
    return mask if mask is not None and mask.mean() > _OFF_GRID[0] else None
