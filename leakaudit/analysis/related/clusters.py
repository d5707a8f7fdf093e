"""Tight clusters of rows, as the records of entities form where no column names them."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from leakaudit.stats.grouping import components
from leakaudit.stats.neighbours import exact_neighbours, neighbour_graph

FEWEST_DIMENSIONS = 3
FEWEST_GROUPS = 12
_MOST_NEIGHBOURS = 400
_LEAF, _TREES, _LINKS = 400, 4, 8


class Edges(NamedTuple):
    """For some rows, where the distance to their neighbours takes its widest step."""

    nearest: np.ndarray  # the position of the nearest row
    beyond: np.ndarray  # and of the first past the step
    inner: np.ndarray  # the distances before and after it
    outer: np.ndarray
    size: np.ndarray  # how many rows lie inside, the row itself included


def cluster_edges(points: np.ndarray, rows: np.ndarray) -> Edges:
    count = min(_MOST_NEIGHBOURS, len(points) // FEWEST_GROUPS + 1) + 1
    _, positions, distances = exact_neighbours(points, rows, count)
    each, last = np.arange(len(rows)), np.diff(distances).argmax(axis=1)
    inner, outer = distances[each, last], distances[each, last + 1]
    return Edges(positions[:, 0], positions[each, last + 1], inner, outer, last + 2)


def clusters_within(points: np.ndarray, reaches: np.ndarray, rng: Generator) -> list[np.ndarray]:
    """For each reach, the codes of the clusters that shorter links form."""
    trees = range(_TREES if len(points) > _LEAF else 1)
    graphs = [neighbour_graph(points, _LINKS, _LEAF, rng) for _ in trees]
    rows, positions, distances = map(np.concatenate, zip(*graphs, strict=True))
    links = (np.nonzero(distances < reach) for reach in reaches)
    return [components(len(points), rows[at[0]], positions[at]) for at in links]
