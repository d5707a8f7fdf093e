"""Close rows without comparing every pair, and the sets that links between rows form."""

import math

import numpy as np
from numpy.random import Generator

from leakaudit.stats.grouping import dense_codes


def squared_distances(some: np.ndarray, others: np.ndarray) -> np.ndarray:
    """From each row of `some` to each row of `others`. Leading axes are batches."""
    squared = (-2 * some) @ others.swapaxes(-1, -2)
    squared += np.einsum("...i,...i", some, some)[..., None]
    squared += np.einsum("...i,...i", others, others)[..., None, :]
    return squared


def leaves(points: np.ndarray, most: int, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    """Halve the rows along random directions until at most `most` are left in each leaf.

    Gives the members of each leaf, and their squared distances, infinite from a row to itself.
    A few rows appear twice, which makes the leaves equally large.
    """
    count, width = points.shape
    depth = max(0, math.ceil(math.log2(count / most)))
    members = np.resize(np.arange(count), (1, -(-count // 2**depth) * 2**depth))
    for along in rng.standard_normal((depth, width), np.float32) @ points.T:
        half = members.shape[1] // 2
        order = np.argpartition(along[members], half, axis=1)
        members = np.take_along_axis(members, order, axis=1).reshape(-1, half)
    grouped = points[members]
    squared = squared_distances(grouped, grouped)
    squared[members[:, :, None] == members[:, None, :]] = np.inf
    return members, squared


def components(count: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Dense codes for `count` rows, shared by those that the links connect."""
    root = np.arange(count)
    while len(first):
        np.minimum.at(root, np.maximum(first, second), np.minimum(first, second))
        while ((above := root[root]) != root).any():
            root = above
        first, second = root[first], root[second]
        first, second = first[first != second], second[first != second]
    return dense_codes(root)


def successive(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The positions of each row, and of the next one that has the same code."""
    order = np.argsort(codes, kind="stable")
    tied = np.flatnonzero(codes[order[1:]] == codes[order[:-1]])
    return order[tied], order[tied + 1]
