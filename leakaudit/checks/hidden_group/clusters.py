"""Entities with no key: many tight clusters, at whose edge the shared label stops at once."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from leakaudit.analysis.related.claims import blamed_by
from leakaudit.analysis.related.space import as_points, finest, spaced, without_ids
from leakaudit.checks import Thresholds
from leakaudit.checks.hidden_group.suspect import FEWEST_GROUPS, Suspect, Trait, fine_columns
from leakaudit.dataset import Dataset, Frame
from leakaudit.stats.grouping import dense_codes
from leakaudit.stats.neighbours import components, leaves, squared_distances, successive

_FEWEST_COLUMNS, _MOST_COLUMNS = 3, 60
_SCREEN_PROBES, _PROBES, _MOST_NEIGHBOURS = 48, 300, 400
_LEAF, _TREES = 400, 4
_CONTRAST = 0.25  # how much of the label's likeness is lost across the edge
_CLUSTERED_SHARE, _LARGEST_SHARE = 0.3, 0.17
_SURE = 3.3  # standard errors
_FEWEST_CLUSTERS, _MANY_CLUSTERS, _CLUSTERS_PER_CLASS = 15, 18, 4
_COPIED_SHARE = 0.01
_REACHES = (1, 0.85, 0.7)  # tried in turn, since a few stray links chain clusters together


def _edges(points: np.ndarray, probes: np.ndarray) -> tuple[np.ndarray, ...]:
    """For each probe: its nearest row, the first row past its widest gap, and that gap's ends."""
    squared = squared_distances(points[probes], points)
    each = np.arange(len(probes))
    squared[each, probes] = np.inf
    count = min(_MOST_NEIGHBOURS, len(points) // FEWEST_GROUPS + 1)
    distances = np.sqrt(np.maximum(np.sort(np.partition(squared, count)[:, : count + 1]), 0))
    last = np.diff(distances).argmax(axis=1)
    inner, outer = distances[each, last], distances[each, last + 1]
    beyond = np.where(squared > ((inner + outer)[:, None] / 2) ** 2, squared, np.inf).argmin(axis=1)
    return squared.argmin(axis=1), beyond, inner, outer


def _nearest_share_labels(points: np.ndarray, label: Trait, floor: float) -> bool:
    probes = np.argsort(label.values, kind="stable")[spaced(len(points), _SCREEN_PROBES)]
    squared = squared_distances(points[probes], points)
    squared[np.arange(len(probes)), probes] = np.inf
    return label.likeness(probes, squared.argmin(axis=1)) >= floor


def _short_links(points: np.ndarray, reach: float, rng: Generator) -> tuple[np.ndarray, ...]:
    """Links within reach, and their lengths: from each row to its nearest and to its first."""
    found = []
    for _ in range(_TREES if len(points) > _LEAF else 1):
        members, squared = leaves(points, _LEAF, rng)
        for other in (squared.argmin(axis=2), (squared < reach**2).argmax(axis=2)):
            length = np.take_along_axis(squared, other[..., None], axis=2)[..., 0]
            found.append(
                (members, np.take_along_axis(members, other, axis=1), np.sqrt(length.clip(0)))
            )
    return tuple(np.concatenate(part, axis=None) for part in zip(*found, strict=True))


def clusters(
    data: Dataset, rows: np.ndarray, limits: Thresholds, rng: Generator
) -> Iterator[Suspect]:
    frame = data.labelled
    if blamed_by(data, ("near-duplicates",), frame.rows).mean() > _COPIED_SHARE:
        return  # the clusters would be the rest of those copies
    names = finest(frame, without_ids(data, data.of_kind("number")), _MOST_COLUMNS)
    columns = fine_columns(frame, names)
    if len(columns) < _FEWEST_COLUMNS:
        return
    whole = Trait.label(data, frame)
    points, label = as_points(columns[:, rows]), Trait(whole.values[rows], whole.nominal)
    if not _nearest_share_labels(points, label, limits["label_likeness"]):
        return
    probes = rng.permutation(len(rows))[:_PROBES]
    nearest, beyond, inner, outer = _edges(points, probes)
    contrast = label.likeness(probes, nearest) - max(label.likeness(probes, beyond), 0)
    if contrast < _CONTRAST or np.median(outer / inner) < limits["cluster_gap"]:
        return

    reach = float(np.median(inner + outer) / 2)
    first, second, length = _short_links(points, reach, rng)
    for scale in _REACHES:
        short = length < scale * reach
        found = components(len(rows), first[short], second[short])
        if _are_entities(found, label) and _shared(data, found, frame.side[rows], label, limits):
            yield _suspect(frame, rows, found, label)
            return


def _are_entities(found: np.ndarray, label: Trait) -> bool:
    sizes = np.bincount(found)
    kinds = len(np.unique(label.values)) if label.nominal else 1
    return bool(
        (sizes > 1).sum() >= max(_FEWEST_CLUSTERS, _CLUSTERS_PER_CLASS * kinds)
        and sizes.max() <= _LARGEST_SHARE * len(found)
        and sizes[sizes > 1].sum() >= _CLUSTERED_SHARE * len(found)
    )


def _shared(
    data: Dataset, found: np.ndarray, side: np.ndarray, label: Trait, limits: Thresholds
) -> bool:
    """Whether labels are alike across the split too. Strangers joined by mistake would not be."""
    first, second = successive(found)
    across = (side[first] != side[second]) | bool(data.split.plan)
    likeness = label.likeness(first[across], second[across])
    count = len(np.unique(found[first[across]]))
    return bool(likeness >= limits["certain_likeness"] and likeness * np.sqrt(count) >= _SURE)


def _suspect(frame: Frame, rows: np.ndarray, found: np.ndarray, label: Trait) -> Suspect:
    count = int((np.bincount(found) > 1).sum())
    family = len(rows) + np.arange(len(frame))
    family[rows] = found
    return Suspect(
        frame,
        dense_codes(family),
        seen=f"The rows form {count:,} tight clusters that each share a label, "
        "as repeated records of an entity do.",
        fix="Restore the id of the entity, declare it with --group and split by it, for "
        "example with GroupKFold. Without one, use leakaudit split.",
        phrase="when split by cluster",
        likeness=label.likeness(*successive(found)),
        certain=count >= _MANY_CLUSTERS,
    )
