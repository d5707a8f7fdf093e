"""Any filter, found by regressing the column on a source's earlier and later rows.

Later rows say something about an honest column too, if the source measures it with noise or follows
it. But they then explain only part of what the earlier rows leave, and the noise adds up over time.
A filter leaves next to nothing, or splits its source into a slow part and one that cancels out.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from leakaudit.checks.future_window.proof import Match, Recipe, Shape
from leakaudit.checks.future_window.signals import Signal
from leakaudit.stats.association import standardised
from leakaudit.stats.sampling import thinned
from leakaudit.stats.serial import asymmetry, autocorrelation, unpredicted_share

_MOST_ROWS, _ROWS_PER_WEIGHT, _FOLDS = 1500, 8, 4
_WIDEST_DENSE, _WIDEST, _GROWTH = 96, 400, 1.25
_TRIMMED = 0.9  # the ends of a series, and windows that lost a row, fit worst
_NOISE = 1e-4  # added to the source, so that no weights can undo a smoother
# Shares of what the known rows leave unexplained that the later rows leave too.
_EXACT, _ALMOST, _CLOSE, _LOOSE, _HOPELESS = 0.002, 0.01, 0.2, 0.65, 0.85
_FAINT = 0.02  # a weight, as a share of the largest
_LOPSIDED, _SKEWED, _LAGS = 2.5, 0.1, 16
_CANCELS = 0.15
# Shares of a source's steps that its own past does not predict.
_SMOOTHED, _RANDOM_WALK = 0.02, 0.93
# Autocorrelations of steps: below the first they are mostly noise, above the second a smooth curve.
_NOISY, _SMOOTH = -0.3, 0.45


@dataclass(frozen=True)
class _Fit:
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


class _Design:
    """The source's means over blocks of rows around each slot, which widen with the distance."""

    def __init__(self, source: Signal, dense: bool) -> None:
        line = source.line
        room, length = np.minimum(line.slots - line.first, line.last - line.slots), line.lengths
        self.slots = thinned(np.flatnonzero(room >= np.maximum(length // 16, 1)), _MOST_ROWS)
        most = (len(self.slots) // _ROWS_PER_WEIGHT - 1) // 2
        edges, longest = [1], min(_WIDEST, int(np.median(length)) // 4 + 1)
        while len(edges) <= min(most, _WIDEST_DENSE) and edges[-1] <= longest:
            widens = not dense and edges[-1] > min(_LAGS, most // 2)
            edges.append(max(edges[-1] + 1, int(edges[-1] * _GROWTH * widens)))
        bounds = np.concatenate([1 - np.array(edges[::-1]), edges])
        self.offsets = np.where(bounds[:-1] < 0, bounds[1:] - 1, bounds[:-1])  # the nearest row
        known = ~np.isnan(source.values)
        latest = np.maximum.accumulate(np.where(known, line.slots, known.argmax()))
        self._values = source.values[latest] - np.nanmean(source.values)
        self._bounds, self._line, self._matrices = bounds, line, dict[bool, np.ndarray]()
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

    def fit(self, column: Signal, differenced: bool, known: int) -> _Fit | None:
        """All the rows are scored out of sample and the rivals are not, which favours those."""
        y = (column.changes if differenced else column.values)[self.slots]
        rows = np.flatnonzero(~np.isnan(y))
        if len(rows) < _ROWS_PER_WEIGHT * len(self.offsets) * 0.75:
            return None
        x, y = self.matrix(differenced)[rows], y[rows] - y[rows].mean()
        x = np.column_stack([x - x.mean(axis=0), np.ones(len(y))])
        ridge = np.diag(len(y) * np.append(self.noise, 0))
        gram, products = x.T @ x, x.T @ y
        misses = np.abs(y - x @ np.linalg.solve(gram + ridge, products))
        kept = misses <= 3 * np.quantile(misses, _TRIMMED)
        gram, products = gram - x[~kept].T @ x[~kept], products - x[~kept].T @ y[~kept]
        x, y = x[kept], y[kept]

        def left_by(used: np.ndarray) -> float:
            used = np.append(used, True)
            inner = (gram + _NOISE * ridge)[np.ix_(used, used)]
            return _variance(y - x[:, used] @ np.linalg.solve(inner, products[used]))

        held_out = [
            b - a @ np.linalg.solve(gram - a.T @ a + ridge, products - a.T @ b)
            for a, b in zip(np.array_split(x, _FOLDS), np.array_split(y, _FOLDS), strict=True)
        ]
        offsets, weights = self.offsets, np.linalg.solve(gram + ridge, products)[:-1]
        rivals = map(left_by, (offsets <= 0, offsets >= 0, offsets == 0, offsets <= known))
        both = _variance(np.concatenate(held_out))
        return _Fit(self.slots[rows[kept]], offsets, weights, both, *rivals)


def _variance(misses: np.ndarray) -> float:
    squares = misses**2
    return float(np.minimum(squares, np.quantile(squares, _TRIMMED)).mean())


def filtered(source: Signal, columns: Sequence[Signal], known: int) -> Iterator[Match]:
    """The columns that are a filter of rows of the source after the offset `known`."""
    if not np.nanvar(source.changes) > 0 or not columns:
        return
    designs = [_Design(source, dense=False), _Design(source, dense=True)]
    if len(designs[0].offsets) < 3:
        return
    left = np.array([designs[0].left_by_all(columns, each, known) for each in (False, True)])
    for column, shares in zip(columns, left.T, strict=True):
        ways = np.flatnonzero(shares < _HOPELESS)
        if not len(ways) or not (shares.min() < _CLOSE or _is_symmetric(column, source)):
            continue
        fits = (design.fit(column, bool(way), known) for design in designs for way in ways)
        best = None
        for fit in filter(None, fits):
            match = _judged(column, source, fit)
            if match and (best is None or match.merit > best.merit):
                best = match
            if fit.both < _ALMOST * fit.known or fit.past < _ALMOST * fit.future:
                break  # saves time: it is settled
        if best and not _undoes_a_filter(column, source, best):
            yield best


def trailing(source: Signal, columns: Sequence[Signal], known: int) -> Iterator[Match]:
    """The columns that the source's rows up to the offset `known` give back."""
    design = _Design(source, dense=True) if np.nanvar(source.changes) > 0 else None
    for column in columns:
        fit = design.fit(column, True, known) if design else None
        if fit and len(fit.used) > 1 and fit.known < _ALMOST * _variance(column.changes[fit.slots]):
            recipe = Recipe(source, "", "shift", offsets=(min(fit.used[-1], known),))
            yield Match(column, recipe, fit.slots, len(fit.slots))


def _judged(column: Signal, source: Signal, fit: _Fit) -> Match | None:
    rival = min(fit.known, fit.present)
    if rival < _ALMOST * np.nanvar(column.changes):
        return None  # smooth curves, such as forecasts, are sums of any of each other's rows
    centered = fit.is_centered and fit.both < _LOOSE * fit.past
    left, sure = fit.both / rival, True
    if left < (_ALMOST if centered else _EXACT):
        if not centered and (len(fit.used) < 2 or (fit.used[-1] <= 0 and not source.is_label)):
            return None  # a plain lead has its own proof
        if _surprise(source) < _SMOOTHED:
            return None  # it is a filter's output itself, and may lag by any number of rows
    elif centered and autocorrelation(source.changes) < _SMOOTH and _is_symmetric(column, source):
        # Two trailing filters with one delay are symmetric too, but neither is rough.
        left = fit.both / fit.past
        slow, fast = _cancelling_parts(column, source)
        is_noisy = autocorrelation(source.changes) < _NOISY
        sure = (slow or fast) if left < _CLOSE else slow and not is_noisy
        if not (sure or slow or _surprise(source) > _RANDOM_WALK):
            return None
    else:
        return None
    text = f"a {'two-sided ' * centered}filter of {source.phrase}"
    shape: Shape = "centered" if centered else "shift"
    recipe = Recipe(
        source, text, shape, offsets=(-1, 0, 1) if centered else fit.used, kind="filter"
    )
    return Match(column, recipe, fit.slots, len(fit.slots), explained=1 - left, sure=sure)


def _is_symmetric(column: Signal, source: Signal) -> bool:
    return asymmetry(column.changes, source.changes, _LAGS) < _SKEWED


def _surprise(source: Signal) -> float:
    """The share of its steps' variance that the steps before do not predict."""
    line = source.line
    steps = line.around(source.changes, thinned(line.slots, _MOST_ROWS), -np.arange(_LAGS + 1))
    steps = steps[np.isfinite(steps).all(axis=1)]
    return unpredicted_share(steps) if len(steps) >= _ROWS_PER_WEIGHT * _LAGS else np.nan


def _cancelling_parts(column: Signal, source: Signal) -> tuple[bool, bool]:
    """Whether it is the source's slow part, and whether a fast one: what is fast adds up to 0."""
    line, both = source.line, ~np.isnan(source.values + column.values)
    x, s = (np.where(both, each.values - each.values[both].mean(), 0) for each in (column, source))
    widths = np.unique(np.geomspace(1, max(np.median(line.lengths) / 6, 1), _LAGS).astype(int))

    def cancels(part: np.ndarray) -> bool:
        totals = np.cumsum(part)
        spread = [np.nanvar(line.ahead(totals, width) - totals) / width for width in widths]
        # The changes of any noise cancel too, but from one row to the next.
        return spread[-1] < _CANCELS * max(spread) and autocorrelation(part) > _NOISY

    return _is_smoother(column, source) and cancels(s - x * (x @ s) / (x @ x)), cancels(
        x
    ) and not cancels(s)


def _is_smoother(column: Signal, source: Signal) -> bool:
    return autocorrelation(column.changes) > autocorrelation(source.changes)


def _undoes_a_filter(column: Signal, source: Signal, match: Match) -> bool:
    """Whether the source is as much a filter of the column, and is the smoother of the two."""
    if _is_smoother(column, source):
        return False
    design = _Design(column, dense=True)
    fits = filter(None, (design.fit(source, way, 0) for way in (False, True)))
    return any(fit.both < max(_ALMOST, 1 - match.explained) * fit.present for fit in fits)
