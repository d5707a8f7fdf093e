"""A column regressed on the earlier and later rows of a source."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from leakaudit.checks.future_window.signals import Signal
from leakaudit.stats.association import standardised
from leakaudit.stats.sampling import thinned

MOST_ROWS, ROWS_PER_WEIGHT, _FOLDS = 1500, 8, 4
_SINGLE_ROWS, _WIDEST_DENSE, _WIDEST, _GROWTH = 16, 96, 400, 1.25
_TRIMMED = 0.9  # the ends of a series, and windows that lost a row, fit worst
_NOISE = 1e-4  # added to the source, so that no weights can undo a smoother
_FAINT = 0.02  # a weight, as a share of the largest
_LOPSIDED = 2.5  # times as much explained by one side as by the other


@dataclass(frozen=True)
class Fit:
    """Variances that are left: by all the rows, or by those up to, from, or at the present."""

    slots: np.ndarray
    offsets: np.ndarray
    weights: np.ndarray
    both: float
    past: float
    future: float
    present: float
    known: float  # a label is not known in its own row

    @property
    def used(self) -> tuple[int, ...]:
        return tuple(
            self.offsets[np.abs(self.weights) >= _FAINT * np.abs(self.weights).max()].tolist()
        )

    @property
    def is_centered(self) -> bool:
        ahead, behind = self.past - self.both, self.future - self.both
        return 0 < ahead / _LOPSIDED < behind < ahead * _LOPSIDED


class Design:
    """The source's means over blocks of rows around each slot, which widen with the distance."""

    def __init__(self, source: Signal, dense: bool) -> None:
        line = source.line
        room, length = np.minimum(line.slots - line.first, line.last - line.slots), line.lengths
        self.slots = thinned(np.flatnonzero(room >= np.maximum(length // 16, 1)), MOST_ROWS)
        most = (len(self.slots) // ROWS_PER_WEIGHT - 1) // 2
        edges, longest = [1], min(_WIDEST, int(np.median(length)) // 4 + 1)
        while len(edges) <= min(most, _WIDEST_DENSE) and edges[-1] <= longest:
            widens = not dense and edges[-1] > min(_SINGLE_ROWS, most // 2)
            edges.append(max(edges[-1] + 1, int(edges[-1] * _GROWTH * widens)))
        bounds = np.concatenate([1 - np.array(edges[::-1]), edges])
        self.offsets = np.where(bounds[:-1] < 0, bounds[1:] - 1, bounds[:-1])  # the nearest row
        known = ~np.isnan(source.values)
        latest = np.maximum.accumulate(np.where(known, line.slots, known.argmax()))
        self._values = source.values[latest] - np.nanmean(source.values)
        self._bounds, self._line, self._matrices = bounds, line, dict[bool, np.ndarray]()
        self._last: dict[bool, tuple[bytes, np.ndarray, list[np.ndarray]]] = {}
        self.noise = _NOISE * np.nanvar(source.changes) / np.diff(bounds)

    def _means(self, at: np.ndarray) -> np.ndarray:
        """Beyond the ends of a series, its first and last values go on."""
        first, last = self._line.first[at, None], self._line.last[at, None]
        wanted = at[:, None] + self._bounds
        inside = wanted.clip(first, last)
        totals = (np.cumsum(self._values) - self._values)[inside]
        return np.diff(totals + (wanted - inside) * self._values[inside]) / np.diff(self._bounds)

    def matrix(self, differenced: bool) -> np.ndarray:
        if differenced not in self._matrices:
            means = self._means(self.slots)
            self._matrices[differenced] = means - (differenced and self._means(self.slots - 1))
        return self._matrices[differenced]

    def left_by_all(self, columns: Sequence[Signal], differenced: bool, known: int) -> np.ndarray:
        """A first look at all the columns: the share left of what the known rows leave."""
        x = self.matrix(differenced) - self.matrix(differenced).mean(axis=0)
        y = np.column_stack([(c.changes if differenced else c.values)[self.slots] for c in columns])
        y = standardised(y)
        factor = np.linalg.cholesky(x.T @ x + np.diag(len(x) * self.noise))
        gains = np.linalg.solve(factor, x.T @ y) ** 2  # of each offset, beyond the earlier ones
        return (len(y) - gains.sum(axis=0)) / (len(y) - gains[self.offsets <= known].sum(axis=0))

    def _folded(self, differenced: bool, rows: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
        """The design for these rows and each fold's Gram matrix, which most columns share."""
        if self._last.get(differenced, (b"",))[0] != rows.tobytes():
            x = self.matrix(differenced)[rows]
            x = np.column_stack([x - x.mean(axis=0), np.ones(len(x))])
            self._last[differenced] = (
                rows.tobytes(),
                x,
                [a.T @ a for a in np.array_split(x, _FOLDS)],
            )
        return self._last[differenced][1:]

    def fit(self, column: Signal, differenced: bool, known: int) -> Fit | None:
        """All the rows are scored out of sample and the rivals are not, which favours those."""
        y = (column.changes if differenced else column.values)[self.slots]
        rows = np.flatnonzero(~np.isnan(y))
        if len(rows) < ROWS_PER_WEIGHT * len(self.offsets) * 0.75:
            return None
        (x, grams), y = self._folded(differenced, rows), y[rows] - y[rows].mean()
        ridge = np.diag(len(y) * np.append(self.noise, 0))
        gram, products = np.sum(grams, axis=0), x.T @ y
        misses = np.abs(y - x @ np.linalg.solve(gram + ridge, products))
        kept = misses <= 3 * np.quantile(misses, _TRIMMED)
        folds = [*zip(*(np.array_split(each, _FOLDS) for each in (x, y, kept)), strict=True)]
        grams = [g - a[~used].T @ a[~used] for g, (a, _, used) in zip(grams, folds, strict=True)]
        gram, products = np.sum(grams, axis=0), x.T @ (y * kept)

        def left_by(used: np.ndarray) -> float:
            used = np.append(used, True)
            inner = (gram + _NOISE * ridge)[np.ix_(used, used)]
            weights = np.zeros(len(used))
            weights[used] = np.linalg.solve(inner, products[used])
            return trimmed_variance((y - x @ weights)[kept])

        held_out = [
            (b - a @ np.linalg.solve(gram - own + ridge, products - a.T @ (b * used)))[used]
            for own, (a, b, used) in zip(grams, folds, strict=True)
        ]
        offsets, weights = self.offsets, np.linalg.solve(gram + ridge, products)[:-1]
        rivals = map(left_by, (offsets <= 0, offsets >= 0, offsets == 0, offsets <= known))
        both = trimmed_variance(np.concatenate(held_out))
        return Fit(self.slots[rows[kept]], offsets, weights, both, *rivals)


def trimmed_variance(misses: np.ndarray) -> float:
    squares = misses**2
    rank = int(_TRIMMED * len(squares))
    return float(np.minimum(squares, np.partition(squares, rank)[rank]).mean()) if rank else np.nan
