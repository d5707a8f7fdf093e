"""The matrices that a model was fitted and scored on, as a table for the rules of `scan`."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from msgspec.structs import replace
from scipy import sparse

from leakaudit.commands.job import Job
from leakaudit.commands.run.record.events import Labels, Score
from leakaudit.commands.run.record.matrix import Matrix, is_unchanged
from leakaudit.commands.user_code import seeded
from leakaudit.config.spec import SPLIT_COLUMN, Spec
from leakaudit.dataset.sides import TRAIN

_MOST_SPARSE_COLUMNS, _MOST_FOLDS = 500, 50
_FOLDS = 5  # scikit-learn's default


@dataclass(frozen=True)
class ModelTable:
    job: Job
    names: Sequence[str]  # of the matrix's columns
    rows: np.ndarray  # for each of the table's, its number among the training and then scored rows
    is_sampled: bool


def is_scannable(score: Score) -> bool:
    values = score.matrix.values
    if not score.fit or not score.fit.labels or values is None or score.fit.matrix.values is None:
        return False
    is_too_wide = sparse.issparse(values) and score.matrix.width > _MOST_SPARSE_COLUMNS
    return not is_too_wide and score.matrix.width == score.fit.matrix.width


def _frame(matrix: Matrix, whole: bool) -> tuple[pd.DataFrame, np.ndarray]:
    values, rows = (
        (matrix.whole, np.arange(matrix.size)) if whole else (matrix.values, matrix.positions)
    )
    values = values.toarray() if sparse.issparse(values) else values
    frame = pd.DataFrame(values, copy=False)
    return frame.infer_objects() if any(each.kind == "O" for each in frame.dtypes) else frame, rows


def _distinct(names: Sequence[str]) -> Iterator[str]:
    taken: set[str] = set()
    for name in map(str.strip, names):
        while name in taken or not name:
            name += "_"
        taken.add(name)
        yield name


def _labels_at(labels: Labels | None, rows: np.ndarray) -> pd.Series:
    return pd.Series(labels.values[rows] if labels else np.full(len(rows), np.nan))


def _folds(score: Score, rows: np.ndarray, seed: int) -> list[tuple[np.ndarray, np.ndarray]] | None:
    """Those of the program, as positions among the rows; None where they cannot be had again."""
    from sklearn.model_selection import check_cv

    if not score.folds or not score.fit or not score.labels or isinstance(score.folds[0], Iterator):
        return None
    (given, groups), y = score.folds, score.labels.values
    splitter = check_cv(deepcopy(given) or _FOLDS, y, classifier=score.fit.is_classifier)
    if not 0 < splitter.get_n_splits(y, y, groups) <= _MOST_FOLDS:
        return None
    with seeded(seed):  # one that shuffles without a seed of its own draws from NumPy's
        folds = [*splitter.split(y, y, groups)]
    positions: Any = [[np.flatnonzero(np.isin(rows, side)) for side in fold] for fold in folds]
    return positions


def model_table(score: Score, spec: Spec) -> ModelTable:
    fit = score.fit
    assert fit is not None and fit.labels is not None
    sides = [(fit.matrix, fit.labels), *([(score.matrix, score.labels)] if score.training else [])]
    whole = all(m.rate == 1 or (m.whole is not None and is_unchanged(m)) for m, _ in sides)
    frames, rows = zip(*(_frame(m, whole and m.rate < 1) for m, _ in sides), strict=True)
    given = fit.matrix.names or [f"x{number}" for number in range(fit.matrix.width)]
    *names, target, split = _distinct([*given, fit.labels.name or "label", SPLIT_COLUMN])
    # Column by column, so that Arrow can take each without another copy.
    columns = {
        names[at]: pd.concat([each.iloc[:, at] for each in frames], ignore_index=True)
        for at in (range(len(names)) if fit.columns is None else fit.columns)
    }
    labels = [_labels_at(each, at) for (_, each), at in zip(sides, rows, strict=True)]
    columns[target] = pd.concat(labels, ignore_index=True).infer_objects()
    numbers = np.concatenate([at + fit.matrix.size * side for side, at in enumerate(rows)])
    if score.training:
        columns[split] = pd.Series(numbers >= fit.matrix.size)
    table, folds = pd.DataFrame(columns, copy=False), None
    if score.training:
        # A shuffled split keeps the index, which tells the order that windows were taken in.
        index = frames[0].index.append(frames[1].index)
        if index.dtype.kind in "iuM" and fit.matrix.rate == 1 and index.is_unique:
            order = index.argsort()
            table, numbers = table.iloc[order], numbers[order]
    else:
        folds = _folds(score, rows[0], spec.seed)
    spec = replace(spec, target=target, split=split if score.training else None)
    job = Job(spec, {TRAIN: table}, folds)
    return ModelTable(job, names, numbers, not whole)
