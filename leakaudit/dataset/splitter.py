"""A scikit-learn splitter, or pairs of indexes, as sides.

Rows that play the same part in every fold share a side code, so folds may overlap or leave gaps.
"""

from collections.abc import Collection, Iterable
from contextlib import suppress
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from leakaudit.config.keywords import Folds
from leakaudit.dataset.frame import Frame
from leakaudit.dataset.label import read_label
from leakaudit.dataset.sides import FIRST_FOLD, MOST_FOLDS, PURGED, Pair, Split
from leakaudit.errors import InputError
from leakaudit.results.findings import Task
from leakaudit.stats.grouping import joint_codes


def _group_values(frame: Frame, stored_as_text: Collection[str]) -> np.ndarray | None:
    """The ids as the user's own call would pass them, since folds depend on how they sort."""
    if not frame.roles.groups:
        return None
    column = frame[frame.roles.groups[0]]
    if not column.present.all():
        return frame.group_codes(column.name)
    ids = column.texts.to_pandas()
    if column.name not in stored_as_text:
        with suppress(ValueError):
            ids = pd.to_numeric(ids)
    return ids.to_numpy()[column.codes]


def _index_pairs(
    cv: Any, frame: Frame, groups: np.ndarray | None, task: Task | None
) -> Iterable[tuple[Any, Any]]:
    if not hasattr(cv, "split") and not isinstance(cv, Integral):
        return cv
    roles, y = frame.roles, None
    if roles.target:
        target = frame[roles.target]
        y = target.codes if target.kind == "text" else target.values
    if isinstance(cv, Integral):
        from sklearn.model_selection import check_cv

        # As `cross_val_score` takes it: unshuffled, stratified for classes, and blind to groups.
        has_classes = roles.target and read_label(frame[roles.target], task).task != "numeric"
        y = target.codes if has_classes else None
        cv = check_cv(cv, y, classifier=bool(has_classes))
    # A splitter that takes no groups warns when it is given some.
    routing: Any = cv.get_metadata_routing() if hasattr(cv, "get_metadata_routing") else None
    wanted = not hasattr(routing, "split") or routing.split.requests.get("groups")
    return cv.split(np.zeros((len(frame), 1)), y, groups if wanted else None)


def _masks(
    cv: Folds, frame: Frame, groups: np.ndarray | None, task: Task | None
) -> list[np.ndarray]:
    """For each fold, a mask of its training rows above a mask of its test rows."""
    folds = []
    try:
        for train, test in _index_pairs(cv, frame, groups, task):
            masks = np.zeros((2, len(frame)), bool)
            for mask, index in zip(masks, (train, test), strict=True):
                mask[np.asarray(index) if len(index) else []] = True
            folds.append(masks)
            if len(folds) > MOST_FOLDS:
                raise ValueError(f"it has more than the limit of {MOST_FOLDS} folds")
    except (ValueError, IndexError, TypeError) as error:
        raise InputError(f"cv does not give (train, test) row positions: {error}") from error
    if not folds:
        raise InputError("cv gives no folds. A generator can be used only once.")
    return folds


def splitter_sides(
    cv: Folds, frame: Frame, stored_as_text: Collection[str], task: Task | None
) -> tuple[np.ndarray, Split]:
    """The side code of every row, and the split that those codes stand for."""
    folds = _masks(cv, frame, _group_values(frame, stored_as_text), task)
    pattern, used = np.zeros(len(frame), np.int64), np.zeros(len(frame), bool)
    for train, test in folds:
        pattern = joint_codes(pattern, train + 2 * test)
        used |= train | test
    side = np.where(used, FIRST_FOLD + pattern, PURGED).astype(np.int32)

    pairs, sizes = [], {}
    for number, (train, test) in enumerate(folds):
        name = f"fold {number}" if len(folds) > 1 else "test"
        sizes[name] = int(test.sum())
        if train.any() and test.any():
            learnt, scored = (tuple(np.unique(side[mask]).tolist()) for mask in (train, test))
            pairs.append(Pair(("train", name), learnt, scored))
    source = type(cv).__name__ if hasattr(cv, "split") else "index pairs"
    source = str(cv) if isinstance(cv, Integral) else source
    return side, Split(f"cv {source}", sizes, tuple(pairs), tuple(pairs))
