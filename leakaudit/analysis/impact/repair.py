"""How a leak is undone, so that its effect can be scored."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from leakaudit.dataset import Frame
from leakaudit.stats.grouping import merged_codes

Values = Mapping[str, np.ndarray]


def _merged(groupings: Sequence[Callable[[Frame], np.ndarray]], frame: Frame) -> np.ndarray:
    return merged_codes([codes(frame) for codes in groupings], len(frame))


@dataclass(frozen=True)
class Repair:
    """Set whichever parts apply. Functions are given the rows that are being scored."""

    phrase: str  # completes "0.50 ...": "without it"
    # Only the leaky model sees these columns...
    drop: tuple[str, ...] = ()
    # ...in this form, where a tree could not use them as they are (a word within a text).
    exposed: Callable[[Frame], Values] | None = None
    # Columns for the honest model, computed from the training rows under the mask.
    refit: Callable[[Frame, np.ndarray], Values] | None = None
    # Columns that neither model sees, such as a key that its code stands in for.
    unused: tuple[str, ...] = ()
    # A non-negative code for each row; rows that share one must be on the same side.
    together: Callable[[Frame], np.ndarray] | None = None
    # Training must end before scoring starts, by at least the horizon.
    in_time_order: bool = False
    # Row numbers that should not exist at all.
    discard: Sequence[int] | np.ndarray = ()
    # The rows to score on, where the dataset's labelled sample would not show the leak.
    frame: Frame | None = None
    # Set where `together` knows only the rows of a sample.
    is_partial: bool = False

    @property
    def is_between_rows(self) -> bool:
        return bool(self.together or self.in_time_order or len(self.discard))

    def along_with(self, other: "Repair") -> "Repair":
        """This repair, with the rows also placed as the other would have them."""
        groupings = [each.together for each in (self, other) if each.together]
        return replace(
            self,
            phrase=f"{self.phrase} and {other.phrase}",
            together=partial(_merged, groupings) if groupings else None,
            in_time_order=self.in_time_order or other.in_time_order,
            discard=np.union1d(self.discard, other.discard),
        )

    @classmethod
    def dropping(cls, columns: Sequence[str]) -> "Repair":
        return cls("without it" if len(columns) == 1 else "without them", tuple(columns))
