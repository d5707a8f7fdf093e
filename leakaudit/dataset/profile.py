"""What kind of thing a column is. Every rule and command takes these definitions from here."""

from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from leakaudit.dataset.column import Column, as_floats
from leakaudit.stats.hashing import scramble
from leakaudit.stats.monotone import is_sorted
from leakaudit.stats.precision import SINGLE_PRECISION
from leakaudit.stats.sampling import spaced

FEWEST_FILLED_LEVELS = 8  # with fewer, one value is often far the commonest by nature
_GLANCE = 200  # rows that settle most questions, which spares a wide table the rest
_MOST_DECIMALS = 10
_PROSE_SPACES, _PROSE_BYTES = 2, 120  # on average; a name has less, and so has a digest
_NAMED_SIDES = 4  # more sides are folds, in which ids do not start again
_TEXT_REPEATS, _NUMBER_REPEATS = 0.1, 0.01  # shares of the rows; measurements nearly differ too
_EXPECTED_TIES, _TIES_PER_REPEAT = 8, 10
_FEWEST_COUNTED = 10
# Among thousands of values some tie a few times by chance, so a rare fill must stand out more.
_FILLED_SHARE, _SIGMAS, _RARE_SIGMAS = 0.002, 3, 10


def on_main_side(side: np.ndarray) -> np.ndarray:
    """A mask of the rows that one numbering runs through: each side may count from the start."""
    sizes = np.bincount(side)
    return (side == sizes.argmax()) | (np.count_nonzero(sizes) > _NAMED_SIDES)


_YEARS = 1800, 2200


class ColumnProfile(Column):
    """A column in its table. `side` and `content` are those of its Frame."""

    def __init__(
        self,
        name: str,
        array: pa.Array | pa.ChunkedArray,
        side: np.ndarray,
        content: np.ndarray | None,
    ) -> None:
        super().__init__(name, array)
        self._side, self._content = side, content

    def _is_on_grid(self, decimals: int) -> bool:
        parts = (self.values[:_GLANCE], self.values)
        return not any((np.abs(part.round(decimals) - part) > 0).any() for part in parts)

    @cached_property
    def step(self) -> float:
        """The decimal grid that the values lie on (1, 0.1, ...); 0 if they are not rounded."""
        return next((10.0**-d for d in range(_MOST_DECIMALS + 1) if self._is_on_grid(d)), 0.0)

    @cached_property
    def tolerance(self) -> float:
        """How far rounding, or single precision, can have moved a value."""
        largest = float(np.nanmax(np.abs(self.values), initial=0))
        return self.step / 2 + (0 if self.kind == "date" else SINGLE_PRECISION * largest)

    @cached_property
    def is_whole(self) -> bool:
        return self.kind == "number" and self._is_on_grid(0)

    @property
    def is_discrete(self) -> bool:
        """Whether its values could be names: text or whole numbers."""
        return self.kind == "text" or self.is_whole

    @cached_property
    def is_prose(self) -> bool:
        if self.kind != "text" or not len(cells := self._glance.drop_null()):
            return False
        spaces, sizes = (
            as_floats(pc.count_substring(cells, " ")),
            as_floats(pc.binary_length(cells)),
        )
        return bool(spaces.mean() >= _PROSE_SPACES or sizes.mean() > _PROSE_BYTES)

    @property
    def _glance(self) -> pa.Array:
        return self.array.take(spaced(len(self.array), _GLANCE))

    @cached_property
    def _main_rows(self) -> np.ndarray:
        return np.flatnonzero(on_main_side(self._side) & self.present)

    @cached_property
    def _repeats(self) -> int:
        """How many rows have another's value, although they are no copies of it."""
        codes = self.codes[self._main_rows]
        rows = len(codes)
        if self._content is not None:
            rows = len(np.unique(scramble(codes) + self._content[self._main_rows]))
        return rows - int(np.count_nonzero(np.bincount(codes)))

    @cached_property
    def is_unique(self) -> bool:
        """Names, whole numbers or times that all but never repeat. Prose is content instead."""
        if not (self.is_discrete or self.kind == "date"):
            return False
        glance = self._glance
        if 2 * len(glance.unique().drop_null()) < len(glance) or self.is_prose:
            return False
        allowed = _TEXT_REPEATS if self.kind == "text" else _NUMBER_REPEATS
        return self._repeats <= allowed * len(self._main_rows)

    @cached_property
    def is_id(self) -> bool:
        """Unique text, or unique numbers so tightly packed that measurements would have tied."""
        if not self.is_unique or self.kind != "number":
            return self.is_unique and self.kind == "text"
        steps = np.diff(np.unique(self.values[self._main_rows]))
        expected_ties = len(steps) / (2 * np.median(steps)) if len(steps) else 0
        return bool(expected_ties >= _EXPECTED_TIES + _TIES_PER_REPEAT * self._repeats)

    @cached_property
    def is_sorted(self) -> bool:
        """Whether it rises, or falls, through the file."""
        return is_sorted(self.values[self._main_rows])

    @property
    def holds_years(self) -> bool:
        return self.is_whole and bool(_YEARS[0] <= self.levels[0] <= self.levels[-1] <= _YEARS[1])

    @cached_property
    def is_counter(self) -> bool:
        """Whole numbers that count rows, periods or entities through the file."""
        return self.is_whole and self.is_sorted and self.distinct >= _FEWEST_COUNTED

    @cached_property
    def fill_values(self) -> np.ndarray:
        """Values far commoner than those beside them. Zeros and caps, at the ends, are none."""
        ascending = np.sort(self.values[~np.isnan(self.values)])
        starts = np.flatnonzero(np.diff(ascending, prepend=-np.inf))
        if self.kind != "number" or len(starts) < FEWEST_FILLED_LEVELS:
            return ascending[:0]
        counts = np.diff(starts, append=len(ascending))
        padded = np.concatenate([counts[:1], counts, counts[-1:]])
        # Two fills may be neighbours, so the rarer of two values stands for each flank.
        left, right = np.minimum(padded[:-4], padded[1:-3]), np.minimum(padded[3:-1], padded[4:])
        beside = np.maximum(left, right)
        excess = (counts[1:-1] - beside) / np.sqrt(beside)
        is_common = counts[1:-1] >= _FILLED_SHARE * len(ascending)
        return ascending[starts[1:-1][excess >= np.where(is_common, _SIGMAS, _RARE_SIGMAS)]]
