"""The one model of chance for related rows: how likely strangers are to be as alike as a pair.

A pair is one of its rows and, for each column, the `slack` by which the other differs from it.
Exact copies are pairs with no slack.
"""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow.compute as pc

from leakaudit.analysis.related.space import comparable, is_free_text
from leakaudit.dataset import Frame
from leakaudit.dataset.column import as_floats
from leakaudit.stats.coincidence import MISSING, Background, beyond_chance, unseen_count
from leakaudit.stats.sampling import spaced

JUDGED = 120  # the pairs that the full model judges; the rest are scaled from them
TESTS = 10  # a rule about rows tests its pairs in several ways, which share its `alpha`
RELABELLED_SHARE = 0.1  # copies disagree in their label at most this share as often as strangers
_BACKGROUND_ROWS = 4000
_PROSE_BYTES = 40
_LOG_PROSE_CHANCE = -14.0


class ChanceModel:
    """Learnt from the `ordinary` rows, which hold no exact repeats."""

    def __init__(self, ordinary: Frame, names: Sequence[str]) -> None:
        self._names = names
        self._is_text = np.array([ordinary[name].kind == "text" for name in names])
        self._free_texts = [at for at, name in enumerate(names) if is_free_text(ordinary[name])]
        self._ordinary = ordinary
        self.values = self.values_of(ordinary)
        self._ascending = np.sort(self.values.T)
        self._unseen = [unseen_count(_run_lengths(column)) for column in self._ascending]

    def values_of(self, frame: Frame) -> np.ndarray:
        """Rows by columns."""
        columns = np.array([comparable(frame[name]) for name in self._names])
        return np.nan_to_num(columns, nan=MISSING).T

    def slack(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Between the ordinary rows at these positions. Two texts are equal or have no bound."""
        apart = np.abs(self.values[first] - self.values[second])
        return np.where(self._is_text & (apart > 0), np.inf, apart)

    def _prose(self, rows: Frame, slack: np.ndarray) -> np.ndarray:
        """Nobody writes the same long text twice by chance, however few rows show that."""
        shared = np.zeros(len(rows), bool)
        for at in self._free_texts:
            is_long = as_floats(pc.binary_length(rows[self._names[at]].array)) >= _PROSE_BYTES
            shared |= is_long & (slack[:, at] == 0)
        return shared * _LOG_PROSE_CHANCE

    def _or_none(self, rows: Frame, slack: np.ndarray | None) -> np.ndarray:
        return np.zeros((len(rows), len(self._names))) if slack is None else slack

    def quick(self, rows: Frame, slack: np.ndarray | None = None) -> np.ndarray:
        """Log chances if the columns were independent, which are usually too small."""
        slack = self._or_none(rows, slack)
        total = self._prose(rows, slack)
        parts = zip(self._ascending, self._unseen, self.values_of(rows).T, slack.T, strict=True)
        for column, unseen, value, room in parts:
            close = np.searchsorted(column, value + room, "right")
            close -= np.searchsorted(column, value - room)
            total += np.log(np.maximum(close - 1, np.where(room > 0, 0.5, unseen)) / len(column))
        return total

    def judged(
        self, rows: Frame, family_of: Callable[[Frame], np.ndarray], slack: np.ndarray | None = None
    ) -> np.ndarray:
        """Log chances that allow for dependence. Rows of one family are no strangers."""
        slack, some = self._or_none(rows, slack), spaced(len(self.values), _BACKGROUND_ROWS)
        background = Background(self.values[some], family_of(self._ordinary)[some])
        pairs = zip(self.values_of(rows), slack, family_of(rows), strict=True)
        return np.array([background.log_chance(*pair) for pair in pairs]) + self._prose(rows, slack)


def _run_lengths(ascending: np.ndarray) -> np.ndarray:
    return np.diff(np.flatnonzero(np.diff(ascending, prepend=-np.inf, append=np.inf)))


def proven_pairs(
    quick: np.ndarray, judged_at: np.ndarray, judged: np.ndarray, pairs: float, alpha: float
) -> tuple[np.ndarray, float]:
    """A mask of the pairs that chance cannot explain, and how many such it would give.

    The quick chances are raised by as much as those at `judged_at` had to be.
    """
    raised = quick + max(float(np.median(judged - quick[judged_at])), 0)
    logs = np.maximum(raised, np.median(judged))
    logs[judged_at] = judged
    return beyond_chance(logs, pairs, alpha)
