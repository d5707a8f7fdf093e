"""Count, mean, spread and range of every number and date column, on each side, over all rows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from leakaudit.dataset.frame import Frame
from leakaudit.dataset.roles import Roles
from leakaudit.dataset.sides import PURGED


@dataclass(frozen=True)
class Moments:
    """One entry for each column. NaN is left out; with no values the range is (inf, -inf)."""

    count: np.ndarray
    mean: np.ndarray
    squares: np.ndarray  # summed squared distance from the mean
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def of(cls, columns: Iterable[np.ndarray]) -> "Moments":
        return cls(*np.array([_describe(values) for values in columns]).reshape(-1, 5).T)

    def merged(self, other: "Moments") -> "Moments":
        count = self.count + other.count
        share, gap = other.count / np.maximum(count, 1), other.mean - self.mean
        return Moments(
            count,
            self.mean + gap * share,
            self.squares + other.squares + gap**2 * self.count * share,
            np.minimum(self.low, other.low),
            np.maximum(self.high, other.high),
        )

    def std(self, ddof: int = 0) -> np.ndarray:
        return np.sqrt(self.squares / np.maximum(self.count - ddof, 1))


def _describe(values: np.ndarray) -> tuple[float, ...]:
    total = values.sum()
    if total != total:
        values = values[~np.isnan(values)]
        total = values.sum()
    if not len(values):
        return 0, 0, 0, np.inf, -np.inf
    centred = values - total / len(values)
    squares = np.einsum("i,i", centred, centred)
    return len(values), total / len(values), squares, values.min(), values.max()


def measured_columns(roles: Roles) -> list[str]:
    return [name for name, kind in roles.kinds.items() if kind != "text"]


@dataclass(frozen=True)
class SideMoments:
    """Row counts and moments by side code. Those of different rows merge exactly."""

    positions: dict[str, int]
    rows: dict[int, int]
    by_side: dict[int, Moments]

    @classmethod
    def of(cls, frame: Frame) -> "SideMoments":
        names = measured_columns(frame.roles)
        rows, by_side = {}, {}
        for side in np.flatnonzero(np.bincount(frame.side)).tolist():
            members = np.flatnonzero(frame.side == side)
            which = slice(None) if len(members) == len(frame) else members
            rows[side] = len(members)
            by_side[side] = Moments.of(frame[name].values[which] for name in names)
        return cls({name: index for index, name in enumerate(names)}, rows, by_side)

    def merged(self, other: "SideMoments") -> "SideMoments":
        rows, by_side = dict(self.rows), dict(self.by_side)
        for side, moments in other.by_side.items():
            rows[side] = rows.get(side, 0) + other.rows[side]
            by_side[side] = by_side[side].merged(moments) if side in by_side else moments
        return SideMoments(self.positions, rows, by_side)

    @property
    def has_sides(self) -> bool:
        return len(self.rows.keys() - {PURGED}) > 1

    def over(self, names: Sequence[str], sides: Iterable[int] | None = None) -> Moments:
        """The moments of these number or date columns over these sides; by default, all."""
        chosen = self.by_side if sides is None else sides
        total = reduce(Moments.merged, (self.by_side[side] for side in chosen))
        index = [self.positions[name] for name in names]
        return Moments(*(part[index] for part in vars(total).values()))
