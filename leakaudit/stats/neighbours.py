"""The neighbour graph: each row's nearest rows, exactly for a few rows or roughly for all."""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator


class Neighbours(NamedTuple):
    """For each of `rows`, the positions of its neighbours and their distances, nearest first."""

    rows: np.ndarray
    positions: np.ndarray
    distances: np.ndarray


def squared_distances(some: np.ndarray, others: np.ndarray) -> np.ndarray:
    """From each row of `some` to each row of `others`. Leading axes are batches."""
    squared = (-2 * some) @ others.swapaxes(-1, -2)
    squared += np.einsum("...i,...i", some, some)[..., None]
    squared += np.einsum("...i,...i", others, others)[..., None, :]
    return squared


def _smallest(squared: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The places of each row's smallest entries, and their roots. One entry is the row's own."""
    count = min(count, squared.shape[-1] - 1)
    places = np.argpartition(squared, count - 1)[..., :count]
    smallest = np.take_along_axis(squared, places, -1)
    order = np.argsort(smallest)
    return np.take_along_axis(places, order, -1), np.sqrt(np.sort(smallest).clip(0))


def exact_neighbours(points: np.ndarray, rows: np.ndarray, count: int) -> Neighbours:
    """Compares these rows with all the others."""
    squared = squared_distances(points[rows], points)
    squared[np.arange(len(rows)), rows] = np.inf
    return Neighbours(rows, *_smallest(squared, count))


def neighbour_graph(points: np.ndarray, count: int, leaf: int, rng: Generator) -> Neighbours:
    """Compares each row with those in its leaf of a random projection tree.

    A few rows appear twice, which makes the leaves equally large.
    """
    size, width = points.shape
    depth = max(0, math.ceil(math.log2(size / leaf)))
    members = np.resize(np.arange(size), (1, -(-size // 2**depth) * 2**depth))
    for along in rng.standard_normal((depth, width), np.float32) @ points.T:
        half = members.shape[1] // 2
        order = np.argpartition(along[members], half, axis=1)
        members = np.take_along_axis(members, order, axis=1).reshape(-1, half)
    squared = squared_distances(points[members], points[members])
    squared[members[:, :, None] == members[:, None, :]] = np.inf
    places, distances = _smallest(squared, count)
    positions = np.take_along_axis(members[:, None, :], places, -1)
    shape = members.size, -1
    return Neighbours(members.ravel(), positions.reshape(shape), distances.reshape(shape))


def bounded_components(count: int, first: np.ndarray, second: np.ndarray, most: int) -> np.ndarray:
    """Codes for `count` rows, joined link by link unless more than `most` would share one."""
    members = [[row] for row in range(count)]
    for one, other in zip(first.tolist(), second.tolist(), strict=True):
        kept, joining = members[one], members[other]
        if kept is not joining and len(kept) + len(joining) <= most:
            kept += joining
            for row in joining:
                members[row] = kept
    return np.array([family[0] for family in members])
