"""What is noted down: fits, what they were applied to, and scores."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from leakaudit.commands.run.record.matrix import Matrix
from leakaudit.commands.run.record.places import Site

Setting = frozenset[tuple[str, str]]  # parameters, and their values as written


class Learning(NamedTuple):
    kind: Literal["encoding", "imputation", "selection", "resampling", "prediction"]
    uses_labels: bool = False
    mixes_columns: bool = False  # so that a label among its inputs reaches the other columns


class Labels(NamedTuple):
    values: np.ndarray  # for all the rows that the program had
    name: str = ""


@dataclass(eq=False)
class Fit:
    """An estimator was fitted, or handed to a cross-validation."""

    time: int
    site: Site
    name: str
    matrix: Matrix
    labels: Labels | None = None
    is_supervised: bool = False
    is_classifier: bool = False
    model: str = ""  # the name of its last step
    setting: Setting = frozenset()
    learning: tuple[Learning, ...] = ()
    unlabelled: np.ndarray | None = None  # a mask of the kept rows, in semi-supervised learning
    stopped_on: tuple[Matrix, ...] = ()
    tries: int = 0  # the settings that a search compared
    choice: Setting = frozenset()  # and those that it chose
    search: "Fit | None" = None  # whose best estimator this is
    columns: np.ndarray | None = None  # those that the model reads; None if that is unknown


@dataclass(eq=False)
class Output:
    """What a fitted estimator made of a matrix, which may become part of another."""

    time: int
    site: Site
    fit: Fit
    given: Matrix
    result: Matrix | None = None
    is_resampled: bool = False  # else `result` has the rows of `given`
    support: np.ndarray | None = None  # the positions of the columns that it chose
    ranking: np.ndarray | None = None  # the positions of all columns, best first
    kept: np.ndarray | None = None  # a mask of the kept rows that it would not clean away


@dataclass(eq=False)
class Score:
    """Rows were predicted. Whether that was to score them may show only later."""

    time: int
    site: Site  # of the call that measured it, once one has
    kind: Literal["prediction", "cross-validation", "search", "monitoring"]
    fit: Fit | None  # None for a model that was fitted out of sight
    matrix: Matrix
    labels: Labels | None = None
    is_measured: bool = False
    predicted: Matrix | None = None
    folds: Any = field(default=None, repr=False)  # the `cv` and `groups` that were given

    @property
    def training(self) -> Matrix | None:
        """The model's training rows, unless folds of these very rows were."""
        return self.fit.matrix if self.fit and self.kind in ("prediction", "monitoring") else None
