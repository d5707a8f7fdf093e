"""Whether one array rises or falls with another."""

from bisect import bisect_right

import numpy as np


def one_way_share(values: np.ndarray) -> float:
    """Of the steps from row to row that move at all, the share that go the usual way."""
    steps = np.diff(values[~np.isnan(values)])
    up, down = int((steps > 0).sum()), int((steps < 0).sum())
    return max(up, down) / max(up + down, 1)


def _longest_rise(values: np.ndarray) -> int:
    ends: list[float] = []
    for value in values.tolist():
        length = bisect_right(ends, value)
        ends[length : length + 1] = [value]
    return len(ends)


def monotone_pairs(x: np.ndarray, y: np.ndarray) -> tuple[int, int]:
    """How many distinct (x, y) pairs one monotone curve can join, and how many there are."""
    rising, falling = np.unique(x + 1j * y).imag, np.unique(x - 1j * y).imag
    return max(_longest_rise(rising), _longest_rise(falling)), len(rising)
