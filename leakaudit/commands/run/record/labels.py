"""Which predictions a metric measured, and the labels of the rows that were predicted."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from leakaudit.commands.run.record.events import Fit, Labels, Score
from leakaudit.commands.run.record.log import Log
from leakaudit.commands.run.record.matrix import Matrix, as_table, bits_of, row_keys
from leakaudit.commands.run.record.places import Site, users_frames

_RECENT = 500  # predictions among which a metric's are sought
_FEWEST_ROWS = 10  # any short list might pass for the labels of fewer


def labels_of(data: Any, rows: int) -> Labels | None:
    """None unless it is one value for each row."""
    table = as_table(data)
    if table is None or table.shape != (rows, 1) or hasattr(table, "toarray"):
        return None
    name = getattr(table, "columns", [""])[0]
    return Labels(np.array(table)[:, 0], name if isinstance(name, str) else "")


def label_bits(labels: Labels, matrix: Matrix) -> np.ndarray:
    """As the cells of a column of the matrix would be."""
    return bits_of(labels.values[matrix.positions, None])[:, 0]


def _is_prediction(labels: Labels, score: Score) -> bool:
    if not score.predicted or score.matrix.size != len(labels.values):
        return False
    return bool((label_bits(labels, score.matrix) == score.predicted.cells.T).all(axis=1).any())


def _could_label(labels: Labels, fit: Fit) -> bool:
    """Whether they are of the kind, and on the scale, that the model learnt."""
    if not fit.labels:
        return False
    values, learnt = pd.Series(labels.values), pd.Series(fit.labels.values)
    if fit.is_classifier or learnt.dtype.kind not in "biuf":
        return bool(values.isin(learnt.unique()).all())
    if values.dtype.kind not in "biuf":
        return False
    low, high = float(learnt.min()), float(learnt.max())
    return bool(2 * low - high <= values.astype(float).median() <= 2 * high - low)


def _measured_by(log: Log, given: Sequence[Labels], rows: int) -> list[Score]:
    """The predictions that reached a metric, perhaps after thresholds, averages or joins."""
    recent = [score for score in log.scores[-_RECENT:] if score.predicted]
    for score in reversed(recent):
        if any(_is_prediction(each, score) for each in given):
            return [score]
    waiting = [score for score in recent if not score.is_measured]
    # Those of a loop over folds or days, put end to end.
    by_site = defaultdict(list)
    for score in waiting:
        by_site[score.site].append(score)
    pieces = [
        scores
        for site, scores in by_site.items()
        if scores[0].matrix.size < rows
        and (site in log.cut_at or sum(score.matrix.size for score in scores) % rows == 0)
    ]
    alike = [score for score in recent if score.matrix.size == rows]
    if alike and (not pieces or pieces[-1][-1].time < alike[-1].time):
        return alike[-1:]
    return [score for scores in pieces for score in scores] or waiting[-1:]


def note_metric(log: Log, site: Site, truth: Any, guess: Any) -> None:
    table = as_table(truth)
    if table is None:
        return
    rows = table.shape[0]
    given = [*filter(None, (labels_of(guess, rows), labels_of(truth, rows)))]
    for score in _measured_by(log, given, rows):
        if not score.is_measured:
            score.site, score.is_measured = site, True
        # The two arguments are often swapped.
        others = [each for each in given if not _is_prediction(each, score)] or given
        if not (others and score.fit and score.matrix.size == rows):
            continue
        # Amounts that were turned back into their units are no longer the labels that it learnt.
        if (len(others) == 1 or score.fit.is_classifier) and _could_label(others[-1], score.fit):
            score.labels = others[-1]


def _vectors(rows: int, name: str) -> Iterator[Any]:
    """The caller's variables that hold one value for each of so many rows."""
    for frame in users_frames():
        for value in [*frame.f_locals.values(), *frame.f_globals.values()]:
            if type(value) in (np.ndarray, pd.Series, pd.DataFrame) and value.shape[:1] == (rows,):
                is_named = isinstance(value, pd.DataFrame) and name in value.columns
                yield value[name] if is_named else value


def _agreement(labels: Labels, score: Score) -> float:
    assert score.predicted
    bits = label_bits(labels, score.matrix), score.predicted.cells[:, -1]
    truth, guess = (np.nan_to_num(each.view(np.float32)).astype(float) for each in bits)
    return (
        float(np.nan_to_num(np.corrcoef(truth, guess)[0, 1])) if guess.std() and truth.std() else 0
    )


def labels_at_hand(log: Log, score: Score) -> Labels | None:
    """Labels that the program holds for the predicted rows, as it must to score them by hand."""
    fit, rows = score.fit, score.matrix.size
    if not fit or not fit.labels or rows < _FEWEST_ROWS:
        return None
    if score.matrix is fit.matrix:
        return fit.labels
    earlier = log.scores[-_RECENT:]
    for other in reversed(earlier):
        if other.matrix is score.matrix and other.labels and _could_label(other.labels, fit):
            return other.labels
    features = {*score.matrix.column_keys.tolist()}
    vectors = {id(each): each for each in _vectors(rows, fit.labels.name)}.values()
    found = [
        labels
        for labels in filter(None, (labels_of(each, rows) for each in vectors))
        if _could_label(labels, fit)
        and int(row_keys(label_bits(labels, score.matrix)[None])[0]) not in features
        and not any(_is_prediction(labels, other) for other in earlier)
    ]
    return max(found, key=lambda labels: _agreement(labels, score), default=None)
