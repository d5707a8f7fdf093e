"""The events of a run, within bounds that no loop can exceed."""

import weakref
from collections import Counter
from collections.abc import Callable
from typing import Any

from leakaudit.commands.run.record.events import Fit, Output, Score
from leakaudit.commands.run.record.matrix import Matrices, Matrix, Table, as_table, take
from leakaudit.commands.run.record.places import Site

MOST_CALLS = 200  # from one place in the program
_MOST_BYTES = 64 << 20  # of their matrices
_MOST_HELD = 3  # large matrices: one model's training rows, and two sets that it predicts


class Fits:
    """Each estimator's latest fit. Nothing is stored on the estimator, nor keeps it alive."""

    def __init__(self) -> None:
        self._by_id: dict[int, tuple[Callable[[], object], Fit]] = {}

    def of(self, estimator: object) -> Fit | None:
        reference, fit = self._by_id.get(id(estimator), (lambda: None, None))
        return fit if reference() is estimator else None

    def set(self, estimator: object, fit: Fit) -> None:
        is_weak = hasattr(type(estimator), "__weakref__")
        self._by_id[id(estimator)] = weakref.ref(estimator) if is_weak else lambda: estimator, fit

    def forget(self, estimator: object) -> None:
        self._by_id.pop(id(estimator), None)


class Log:
    def __init__(self) -> None:
        self.fits = Fits()
        self.datasets = Fits()  # XGBoost's and LightGBM's own, as the fit that they would make
        self.outputs: list[Output] = []
        self.scores: list[Score] = []
        self.searches: list[Fit] = []
        self.calls: Counter[Site] = Counter()
        self.followed: Counter[Site] = Counter()
        self.cut_at: dict[Site, int] = {}  # the time from which a place was no longer followed
        self.unread: dict[str, None] = {}  # the types of input that could not be followed
        self.time = 0
        self._matrices = Matrices()
        self._bytes: Counter[Site] = Counter()
        self.held: list[Matrix] = []

    def tick(self) -> int:
        self.time += 1
        return self.time

    def follows(self, site: Site) -> bool:
        """Count a call from this place, and say whether there is still room for it."""
        self.calls[site] += 1
        if self.followed[site] >= MOST_CALLS or self._bytes[site] >= _MOST_BYTES:
            self.cut_at.setdefault(site, self.time)
            return False
        self.followed[site] += 1
        return True

    def table(self, data: Any) -> Table:
        table = as_table(data)
        if table is None and data is not None:
            self.unread[type(data).__name__] = None
        return table

    def matrix(self, site: Site, table: Table, made_from: Matrix | None = None) -> Matrix:
        before = self._matrices.bytes
        matrix = self._matrices.of(table, made_from)
        self._bytes[site] += self._matrices.bytes - before
        return matrix

    def model_input(self, site: Site, table: Table, training: Matrix | None = None) -> Matrix:
        """With its values, for the rules about tables. Large ones are held, and never copied."""
        matrix = self.matrix(site, table)
        if matrix.values is None:
            matrix.values = take(table, matrix.positions)
            matrix.values = matrix.values.copy() if hasattr(table, "iloc") else matrix.values
            self._bytes[site] += 2 * matrix.cells.nbytes
        is_next = not self.held or (self.held[0] is training and len(self.held) < _MOST_HELD)
        if matrix.rate < 1 and matrix.whole is None and is_next:
            matrix.whole = table
            self.held.append(matrix)
        return matrix
