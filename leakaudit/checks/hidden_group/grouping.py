"""A grouping of rows into what may be entities, and the measure of how alike their rows are."""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from leakaudit.analysis.related.space import entity_keys
from leakaudit.dataset import Dataset, Frame
from leakaudit.results.catalog import ALPHA
from leakaudit.stats.association import standardised
from leakaudit.stats.grouping import dense_codes, joint_codes, merged_codes

SURE = NormalDist().inv_cdf(1 - ALPHA / 2)  # standard errors


@dataclass(frozen=True)
class Grouping:
    frame: Frame
    family: np.ndarray  # a dense code for each row of the frame
    seen: str  # the first sentence of the message
    fix: str
    phrase: str  # completes the honest score
    likeness: float  # of the labels within a group: 0 as for unrelated rows, 1 if always equal
    certain: bool  # whether an ordinary category or a natural cluster is ruled out
    columns: tuple[str, ...] = ()
    together: Callable[[Frame], np.ndarray] | None = None  # the same codes in any frame, if known
    is_runs: bool = False  # it ties each row to the next in the file


@dataclass(frozen=True)
class Trait:
    """A label or a feature, on a scale where two unrelated rows differ by 1 on average."""

    values: np.ndarray
    nominal: bool

    @classmethod
    def label(cls, data: Dataset, frame: Frame) -> "Trait":
        if data.has_classes:
            return cls(frame.y, True)
        return cls.feature(frame, str(data.roles.target))

    @classmethod
    def feature(cls, frame: Frame, name: str) -> "Trait":
        column = frame[name]
        if column.kind == "text" or column.distinct <= 2:
            return cls(column.codes, True)
        return cls(standardised(column.ranks[:, None])[:, 0], False)

    def differences(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        one, other = self.values[first], self.values[second]
        if not self.nominal:
            return (one - other) ** 2 / 2
        shares = np.bincount(self.values.astype(int)) / len(self.values)
        return (one != other) / (1 - shares @ shares)

    def likeness(self, first: np.ndarray, second: np.ndarray) -> float:
        """1 if the rows of each pair are equal; 0 if they differ as much as unrelated rows do."""
        return 1 - float(self.differences(first, second).mean()) if len(first) else 0.0


def whole_families(
    data: Dataset, rows: np.ndarray, found: np.ndarray, with_copies: bool = False
) -> np.ndarray:
    """Codes for the labelled sample, from those of the rows at these positions."""
    frame = data.labelled
    family = len(rows) + np.arange(len(frame))
    family[rows] = found
    # Copies, and the other rows of a declared entity, belong with the row that stood for them.
    copies = [] if with_copies else [joint_codes(frame.copy_codes, dense_codes(frame.y))]
    return merged_codes([family, *copies, *map(frame.group_codes, entity_keys(data))], len(frame))
