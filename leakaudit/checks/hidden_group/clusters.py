"""Entities with no key: many tight clusters, at whose edge the shared label stops at once."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from leakaudit.analysis.advice import splitting
from leakaudit.analysis.candidate import Thresholds
from leakaudit.analysis.related.clusters import (
    FEWEST_DIMENSIONS,
    FEWEST_GROUPS,
    cluster_edges,
    clusters_within,
)
from leakaudit.analysis.related.space import as_points, measurements
from leakaudit.checks.hidden_group.grouping import SURE, Grouping, Trait, whole_families
from leakaudit.dataset import Dataset
from leakaudit.stats.grouping import successive
from leakaudit.stats.neighbours import exact_neighbours
from leakaudit.stats.sampling import spaced, thinned

_SCREEN_PROBES, _PROBES = 48, 300
_CONTRAST = 0.25  # how much of the label's likeness is lost across the edge
_LARGEST_SHARE = 0.17  # of the rows; stray links chain a continuum into one large cluster
_FEWEST_CLUSTERS, _MANY_CLUSTERS, _CLUSTERS_PER_CLASS = 15, 18, 4
_REACHES = np.array([1, 0.85, 0.7])  # tried in turn, since a few stray links chain clusters


def clusters(
    data: Dataset, rows: np.ndarray, limits: Thresholds, rng: Generator
) -> Iterator[Grouping]:
    frame = data.labelled
    columns = measurements(data, frame)
    if len(columns) < FEWEST_DIMENSIONS:
        return  # on a line or a plane, rounding alone makes clusters
    whole = Trait.label(data, frame)
    points, label = as_points(columns[:, rows]), Trait(whole.values[rows], whole.nominal)
    screened = exact_neighbours(points, thinned(np.argsort(label.values), _SCREEN_PROBES), 1)
    if label.likeness(screened.rows, screened.positions[:, 0]) < limits["label_likeness"]:
        return  # a few probes spare most tables the search for edges
    probes = spaced(len(rows), _PROBES)
    nearest, beyond, inner, outer, _ = cluster_edges(points, probes)
    contrast = label.likeness(probes, nearest) - max(label.likeness(probes, beyond), 0)
    if contrast < _CONTRAST or np.median(outer / inner) < limits["cluster_gap"]:
        return
    for found in clusters_within(points, _REACHES * np.median(inner + outer) / 2, rng):
        if _are_entities(found, label) and _shared(data, found, frame.side[rows], label, limits):
            yield _grouping(data, rows, found, label)
            return


def _are_entities(found: np.ndarray, label: Trait) -> bool:
    sizes = np.bincount(found)
    kinds = len(np.unique(label.values)) if label.nominal else 1
    return bool(
        (sizes > 1).sum() >= max(_FEWEST_CLUSTERS, _CLUSTERS_PER_CLASS * kinds)
        and sizes.max() <= _LARGEST_SHARE * len(found)
    )


def _shared(
    data: Dataset, found: np.ndarray, side: np.ndarray, label: Trait, limits: Thresholds
) -> bool:
    """Without a key, the labels must agree in many clusters that lie across the split."""
    first, second = successive(found)
    across = data.split.separates(side[first], side[second])
    likeness = label.likeness(first[across], second[across])
    count = len(np.unique(found[first[across]]))
    return bool(likeness >= limits["certain_likeness"] and likeness * np.sqrt(count) >= SURE)


def _grouping(data: Dataset, rows: np.ndarray, found: np.ndarray, label: Trait) -> Grouping:
    frame, sizes = data.labelled, np.bincount(found)
    sizes = sizes[sizes > 1]
    # A few natural kinds and some stray pairs are many clusters only by count.
    count, effective = len(sizes), sizes.sum() ** 2 / (sizes @ sizes)
    return Grouping(
        frame,
        whole_families(data, rows, found),
        seen=f"The rows form {count:,} tight clusters whose labels are alike, "
        "as repeated records of an entity do.",
        fix="Restore the id of the entity, declare it with --group and split by it. Without one, "
        f"keep the clusters whole: {splitting(data)}.",
        phrase="when split by cluster",
        likeness=label.likeness(*successive(found)),
        certain=count >= _MANY_CLUSTERS and effective >= FEWEST_GROUPS,
    )
