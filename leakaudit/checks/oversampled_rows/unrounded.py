"""Synthetic rows that show by their digits: they lie between the values of a rounded column."""

from dataclasses import replace
from functools import partial

import numpy as np

from leakaudit.analysis.candidate import Candidate, offenders
from leakaudit.analysis.impact import Repair
from leakaudit.analysis.related.candidates import RESAMPLE_AFTER_SPLIT, whole_classes
from leakaudit.analysis.screening import probe_values
from leakaudit.checks.oversampled_rows.density import dense_against_thin, is_large
from leakaudit.dataset import Dataset, Frame
from leakaudit.results.findings import Finding
from leakaudit.stats.sampling import thinned
from leakaudit.wording import counted

_DECIMALS = 6
_ARITHMETIC = 1e-13  # what adding two rounded numbers leaves
_FEWEST_ROWS = 8
_FILLED = 0.9  # of the largest class
_FEWEST_VALUES = 20  # a mean that fills missing cells is one value


def is_unrounded(points: np.ndarray, decimals: int = _DECIMALS) -> np.ndarray:
    return np.abs(np.round(points, decimals) - points) > _ARITHMETIC * (1 + np.abs(points))


def unrounded_in_one_class(
    frame: Frame, names: list[str], labels: list[int], decimals: int = _DECIMALS
) -> np.ndarray:
    """A mask of the columns that only some classes have rounded, which needs no neighbours."""
    members = (thinned(np.flatnonzero(frame.y == label), 100) for label in labels)
    probes = [probe_values(frame, names, at) for at in members if len(at) >= _FEWEST_ROWS]
    shares = [is_unrounded(values, decimals).mean(axis=1) for values in probes] or [
        np.zeros(len(names))
    ]
    # A class that has one value throughout, such as 0, was not rounded.
    varies = np.all([np.ptp(values, axis=1) > 0 for values in probes], axis=0)
    return varies & (np.min(shares, axis=0) == 0) & (np.max(shares, axis=0) > 0.1)


def unrounded(data: Dataset) -> Candidate | None:
    """One measurement shows no line, so its unrounded values must just fill their class up."""
    frame = data.labelled
    y, names = frame.y.astype(int), data.of_kind("number")
    sizes = np.bincount(y)
    labels = np.flatnonzero(sizes >= _FILLED * sizes.max()).tolist()
    if len(labels) < 2 or not names:
        return None
    # Whole numbers show a mixture even after it was rounded to a few decimals.
    masks = {each: unrounded_in_one_class(frame, names, labels, each) for each in (_DECIMALS, 0)}
    for decimals, at in ((each, at) for each in masks for at in np.flatnonzero(masks[each])):
        values = frame[names[at]].values
        made = is_unrounded(values, decimals)
        grown = np.unique(y[made]).tolist()
        scored = made & data.split.held_out(frame.side)
        if (
            set(grown) < set(labels)
            and len(np.unique(values[scored])) >= _FEWEST_VALUES
            and all(_are_within(values[y == label], made[y == label]) for label in grown)
        ):
            return _candidate(data, names[at], made, scored)
    return None


def _are_within(values: np.ndarray, made: np.ndarray) -> bool:
    """A mixture is never beyond its sources."""
    sources = values[~made & ~np.isnan(values)]
    return sources.min(initial=np.inf) < values[made].min() <= values[made].max() < sources.max()


def _candidate(data: Dataset, name: str, made: np.ndarray, scored: np.ndarray) -> Candidate:
    frame, count = data.labelled, int(scored.sum())
    related = whole_classes(data, frame.y[made])
    finding = Finding(
        rule="oversampled-rows",
        severity="error",
        columns=(),
        message=(
            f"In {counted(count, data.split.nouns[0])}{' in a sample' * data.sampled}, {name} lies "
            f"between the rounded values of other rows, as after SMOTE. Such rows are only in "
            f"{counted(related.families, 'class', 'classes')}, which they make about as large as "
            "the largest."
        ),
        fix=RESAMPLE_AFTER_SPLIT,
        evidence={"unrounded_rows": count, "classes": related.families},
        sides=related.crossed_sides(data.split),
        rows_affected=count,
        offenders=offenders(frame.rows[scored]),
    )
    candidate = Candidate(finding, surplus_rows=(rows := frame.rows[made]), related=related)
    if is_large(data):
        return replace(candidate, impact=partial(dense_against_thin, rows))
    return replace(candidate, repair=Repair("without the unrounded rows", discard=rows))
