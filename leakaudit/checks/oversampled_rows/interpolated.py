"""SMOTE and its kin: rows of some classes lie between two others, and those of another do not."""

from dataclasses import dataclass
from functools import partial
from itertools import compress

import numpy as np

from leakaudit.analysis.candidate import Candidate, Thresholds, offenders
from leakaudit.analysis.impact import Repair
from leakaudit.analysis.related.candidates import RESAMPLE_AFTER_SPLIT, whole_classes
from leakaudit.analysis.related.chance import TESTS
from leakaudit.checks.oversampled_rows.columns import free_columns, mixed_columns
from leakaudit.checks.oversampled_rows.density import dense_against_thin, is_large
from leakaudit.checks.oversampled_rows.unrounded import is_unrounded, unrounded_in_one_class
from leakaudit.dataset import Dataset, Frame, RelatedRows
from leakaudit.dataset.sides import PURGED
from leakaudit.results.findings import Finding
from leakaudit.stats.grouping import components
from leakaudit.stats.sampling import lowest, spaced, thinned
from leakaudit.stats.segments import segment_ends
from leakaudit.stats.tails import binomial_tail
from leakaudit.wording import counted

_MOST_CLASSES, _FEWEST_ROWS = 30, 8
_SCREEN_PROBES, _FEWEST_PROBES, _SCREEN_ROWS, _SCREEN_TRIES = 48, 10, 2000, 4
_CONTROL_PROBES, _MOST_ROWS, _TRIES = 400, 6000, 10
_CONTRAST = 5  # how many times the rate of the least affected class


@dataclass(frozen=True)
class _Class:
    """The distinct rows of a class, as positions in a frame, and their values."""

    at: np.ndarray
    points: np.ndarray

    def distances(self, points: np.ndarray) -> np.ndarray:
        offsets = points - np.median(thinned(self.points, 200), axis=0)
        return np.einsum("ij,ij->i", offsets, offsets)

    def core(self, most: int) -> "_Class":
        """The rows nearest the middle. Unlike a random sample, they keep their neighbours."""
        if len(self.at) <= most:
            return self
        keep = lowest(self.distances(self.points), most)
        return _Class(self.at[keep], self.points[keep])

    def triples(self, tolerance: np.ndarray, probes: int, tries: int) -> np.ndarray:
        """Of some rows, those that lie between two others: (row, one end, the other end)."""
        tried = spaced(len(self.at), probes)
        found = np.column_stack([tried, segment_ends(self.points, tolerance, tried, tries)])
        return self.at[found[found[:, 1] >= 0]]


def _classes(frame: Frame, names: list[str], labels: list[int]) -> list[_Class]:
    values = np.ascontiguousarray(frame.matrix(names))
    usable = frame.originals & (frame.side != PURGED) & ~np.isnan(values.sum(axis=1))
    members = (np.flatnonzero(usable & (frame.y == label)) for label in labels)
    return [_Class(at, values[at]) for at in members if len(at) >= _FEWEST_ROWS]


def _fetched_cores(data: Dataset, names: list[str], classes: list[_Class]) -> Frame:
    """The middle of each class from all rows, where the sample has lost the neighbours."""
    frame = data.labelled
    reach = []
    for each in classes:
        share = min(1, _MOST_ROWS * len(frame) / data.rows / len(each.at))
        reach.append((each, frame.y[each.at[0]], np.quantile(each.distances(each.points), share)))

    def keep(chunk: Frame) -> np.ndarray:
        values = chunk.matrix(names)
        inside = [(chunk.y == y) & (each.distances(values) <= far) for each, y, far in reach]
        return np.any(inside, axis=0)

    return data.fetch(names, keep)


def _across(data: Dataset, frame: Frame, triples: np.ndarray) -> np.ndarray:
    side = frame.side[triples]
    separates = data.split.separates
    return separates(side[:, 0], side[:, 1]) | separates(side[:, 0], side[:, 2])


def interpolated(data: Dataset, limits: Thresholds) -> Candidate | None:
    frame = data.labelled
    names, tolerance = mixed_columns(data)
    by_size = np.argsort(-np.bincount(frame.y.astype(int)), kind="stable").tolist()
    labels = data.coverage.first(by_size, _MOST_CLASSES, "classes for synthetic rows")
    mixed = unrounded_in_one_class(frame, names, labels)
    if hinted := mixed.sum() > 1:  # the others were added afterwards, and would line up nowhere
        names, tolerance = list(compress(names, mixed)), tolerance[mixed]
    classes = _classes(frame, names, labels) if len(names) > 1 else []
    if len(classes) < 2:
        data.coverage.leave_out("Had too few measurements to look for synthetic rows.")
        return None
    probes = max(_FEWEST_PROBES, 2 * _SCREEN_PROBES // len(classes))
    near = data.nearby.labelled
    if not (data.sampled and (near_classes := _classes(near, names, labels))):
        near, near_classes = frame, classes
    cores = (each.core(_SCREEN_ROWS) for each in near_classes)
    screened = np.concatenate([core.triples(tolerance, probes, _SCREEN_TRIES) for core in cores])
    if not hinted and not _across(data, near, screened).any():
        return None  # which spares a clean table the full search
    # One row in line may be chance, and is not worth reading a large file again.
    if data.sampled and (hinted or len(screened) > 1):
        frame = _fetched_cores(data, names, classes)
        classes = _classes(frame, names, labels)
    triples, rate = _synthetic(data, frame, classes, tolerance, limits)
    if not len(triples) or not _stay_in_line(data, frame, names, tolerance, triples, limits):
        return None

    made = frame.rows[triples[:, 0]]
    if hinted:
        made = np.union1d(
            made, data.labelled.rows[is_unrounded(data.labelled.matrix(names)).any(axis=1)]
        )
    complete = not data.sampled and all(len(each.at) <= _MOST_ROWS for each in classes)
    if not complete:
        data.coverage.leave_out("Traced synthetic rows only near the middle of each large class.")
    is_whole = complete and not is_large(data)
    repair = Repair("without the synthetic rows", discard=made) if is_whole else None
    impact = None if is_whole else partial(dense_against_thin, made)
    related = whole_classes(data, frame.y[triples[:, 0]])
    return Candidate(
        _finding(data, frame, triples, rate),
        repair,
        surplus_rows=made,
        related=related,
        impact=impact,
    )


def _synthetic(
    data: Dataset, frame: Frame, classes: list[_Class], tolerance: np.ndarray, limits: Thresholds
) -> tuple[np.ndarray, float]:
    """The triples of each class in which too many cross the split; the rate that is natural."""
    cores = [each.core(_MOST_ROWS) for each in classes]
    trials = [core.triples(tolerance, _CONTROL_PROBES, _TRIES) for core in cores]
    counts = [min(len(core.at), _CONTROL_PROBES) for core in cores]
    rates = np.array([len(trial) + 1 for trial in trials]) / counts
    sizes = np.array([len(each.at) for each in classes])
    found = [np.zeros((0, 3), int)]
    for core, trial, count, size in zip(cores, trials, counts, sizes, strict=True):
        # Rows line up by chance more often in a larger class, so a much smaller one is no control.
        natural = rates[2 * sizes >= size].min()
        crossing = int(_across(data, frame, trial).sum())
        tail = binomial_tail(crossing, count, 2 * natural)
        if crossing >= _CONTRAST * natural * count and tail < limits["alpha"] / TESTS / len(cores):
            found.append(core.triples(tolerance, _MOST_ROWS, _TRIES))
    return np.concatenate(found), float(rates.min(initial=1))


def _stay_in_line(
    data: Dataset,
    frame: Frame,
    names: list[str],
    tolerance: np.ndarray,
    triples: np.ndarray,
    limits: Thresholds,
) -> bool:
    """Rows in a subspace line up more easily, so all classes are compared again within it."""
    labels = np.argsort(-np.bincount(frame.y.astype(int)), kind="stable")[:_MOST_CLASSES].tolist()
    while len(triples):
        free = free_columns(frame.matrix(names)[triples[:, 0]], tolerance)
        if len(free) == len(names) or len(free) < 2:
            return len(free) == len(names)
        names, tolerance = [names[i] for i in free], tolerance[free]
        triples, _ = _synthetic(data, frame, _classes(frame, names, labels), tolerance, limits)
    return False


def _finding(data: Dataset, frame: Frame, triples: np.ndarray, natural: float) -> Finding:
    crossing = triples[_across(data, frame, triples)]
    side = frame.side[crossing]
    source = np.where(side[:, 1] != side[:, 0], crossing[:, 1], crossing[:, 2])
    family = components(len(frame), crossing[:, 0], source)
    classes = counted(len(np.unique(frame.y[triples[:, 0]])), "class", "classes")
    sides = RelatedRows.of(frame.rows, family, frame.side).crossed_sides(data.split)
    where = f", {len(crossing):,} of them with an end on another side" if sides else ""
    return Finding(
        rule="oversampled-rows",
        severity="error",
        columns=(),
        message=(
            f"At least {counted(len(triples), 'row')} in {classes} lie on a line between two other "
            f"rows of their class, as SMOTE places them{where}. In the least affected class, "
            f"at most about {max(natural, 0.01):.0%} do."
        ),
        fix=RESAMPLE_AFTER_SPLIT,
        evidence={"interpolated_rows": len(triples), "across_sides": len(crossing)},
        sides=sides,
        rows_affected=len(crossing),
        offenders=offenders(frame.rows[crossing[:, 0]], frame.rows[source]),
    )
