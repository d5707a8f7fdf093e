"""The sides that the user asked for, filled with rows; or why that cannot be done."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from leakaudit.commands.split.dealing import deal, strata_of
from leakaudit.commands.split.timeline import NO_SIDE, forward_folds, forward_holdout
from leakaudit.dataset import Frame
from leakaudit.dataset.sides import MOST_FOLDS
from leakaudit.errors import InputError
from leakaudit.wording import counted

DEFAULT_TEST_SIZE = 0.2
FEWEST_FOLDS = 3  # two numbers in a split column would read as a test flag
_LEAST_OF_DUE = 0.25  # a split whose smaller part has less of its due than this is no split
_NOTABLE_MISS = 0.05


class NoSplitError(InputError):
    """The rows cannot be divided as asked without a leak."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"No such split exists: {cause}")


@dataclass(frozen=True)
class Shape:
    """Train and test, or folds."""

    names: tuple[str, ...]
    shares: np.ndarray

    @classmethod
    def of(cls, test_size: float | None, folds: int | None) -> "Shape":
        if folds is None:
            share = DEFAULT_TEST_SIZE if test_size is None else test_size
            if not 0 < share < 1:
                raise InputError(f"--test-size must be between 0 and 1, as in 0.2, not {share:g}.")
            return cls(("train", "test"), np.array([1 - share, share]))
        if test_size is not None:
            raise InputError("Give either --test-size or --folds, not both.")
        if not FEWEST_FOLDS <= folds <= MOST_FOLDS:
            raise InputError(
                f"--folds must be from {FEWEST_FOLDS} to {MOST_FOLDS:,}. "
                "For two sides, use --test-size."
            )
        return cls(tuple(map(str, range(folds))), np.full(folds, 1 / folds))

    @property
    def has_folds(self) -> bool:
        return len(self.names) >= FEWEST_FOLDS

    def column(self, sides: np.ndarray) -> pa.Array:
        """The values of the split column. Fold numbers are integers unless rows are purged."""
        if self.has_folds and (sides != NO_SIDE).all():
            return pa.array(sides, pa.int64())
        codes = np.where(sides == NO_SIDE, len(self.names), sides)
        return pa.array([*self.names, "purged"]).take(codes)


@dataclass(frozen=True)
class Allocator:
    """Puts the rows of a frame on sides."""

    frame: Frame
    shape: Shape
    time: np.ndarray | None
    seed: int

    @cached_property
    def _strata(self) -> np.ndarray:
        return strata_of(self.frame)

    @property
    def _ends(self) -> np.ndarray:
        assert self.time is not None
        return self.frame.label_ends if self.frame.roles.horizon else self.time

    def sides(self, units: np.ndarray) -> np.ndarray:
        """Each row's position in the shape, or NO_SIDE."""
        shares, sizes = self.shape.shares, np.bincount(units)
        if len(sizes) < len(shares):
            raise NoSplitError(
                f"the rows form {counted(len(sizes), 'set')} that must stay together (groups, "
                f"copies and what links them), too few for {len(shares)} sides."
            )
        sides = self._placed(units)
        counts = np.bincount(sides[sides != NO_SIDE], minlength=len(shares))
        rest = counts.sum() - counts.max()
        if not counts.all() or rest < _LEAST_OF_DUE * (1 - shares.max()) * counts.sum():
            raise NoSplitError(self._obstacle(sizes))
        return sides

    def _placed(self, units: np.ndarray) -> np.ndarray:
        shares = self.shape.shares
        if self.time is None:
            return deal(units, self._strata, shares, self.seed)
        if self.shape.has_folds:
            return forward_folds(self.time, self._ends, units, len(shares), self.seed)
        return forward_holdout(self.time, self._ends, units, shares[1], self.seed)

    def _obstacle(self, sizes: np.ndarray) -> str:
        lump = (
            f"{sizes.max():,} of the {len(self.frame):,} rows must stay together (groups, copies "
            "and what links them)"
        )
        if self.time is None:
            return f"{lump}, which leaves too few for another side."
        causes = [f"there are {counted(len(np.unique(self.time)), 'different time')}"]
        causes += ["rows within the horizon of a cut are purged"] * bool(self.frame.roles.horizon)
        causes += [lump] * int(sizes.max() > 1)
        return f"time must run forward, which leaves a side too few rows: {'; '.join(causes)}."

    def remarks(self, sides: np.ndarray) -> list[str]:
        """Where the result differs from what was asked for."""
        return list(filter(None, (self._purged(sides), self._uneven(sides), self._lacking(sides))))

    def _purged(self, sides: np.ndarray) -> str:
        purged = sides == NO_SIDE
        if self.time is None or not purged.any():
            return ""
        starts = np.array([self.time[sides == side].min() for side in range(1, sides.max() + 1)])
        upcoming = np.append(starts, np.inf)[np.searchsorted(starts, self.time, side="right")]
        undated = np.isnan(self.time)
        reaching = purged & (self._ends >= upcoming)
        causes = {
            "within the horizon of a cut": reaching.sum(),
            "without a time": undated.sum(),
            "whose group or copy is on another side": (purged & ~reaching & ~undated).sum(),
        }
        parts = [f"{counted(int(rows), 'row')} {cause}" for cause, rows in causes.items() if rows]
        return f"Purged: {'; '.join(parts)}. Leave them out of training and scoring."

    def _uneven(self, sides: np.ndarray) -> str:
        counts = np.bincount(sides[sides != NO_SIDE])
        reached = counts / counts.sum()
        if abs(reached - self.shape.shares).max() <= _NOTABLE_MISS:
            return ""
        if self.shape.has_folds:
            return f"The folds are uneven, from {counts.min():,} to {counts.max():,} rows."
        return (
            f"The test side has {reached[1]:.0%} of the rows rather than "
            f"{self.shape.shares[1]:.0%}, the nearest found that does not leak."
        )

    def _lacking(self, sides: np.ndarray) -> str:
        label = self.frame.label
        if label is None or label.task == "numeric":
            return ""
        used = (sides != NO_SIDE) & ~np.isnan(self.frame.y)
        count = len(self.shape.names)
        cells = np.flatnonzero(np.bincount(self.frame.y[used].astype(int) * count + sides[used]))
        lacking = len(label.classes) - int((np.bincount(cells // count) == count).sum())
        return f"Not on every side: {counted(lacking, 'class', 'classes')}." if lacking else ""
