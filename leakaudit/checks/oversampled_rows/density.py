"""The two scores for a table that is too large for every synthetic row to be traced."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from leakaudit.analysis.impact import Repair, measure
from leakaudit.analysis.impact.measure import MOST_ROWS
from leakaudit.dataset import Dataset
from leakaudit.results.findings import Impact
from leakaudit.stats.sampling import lowest

_THIN_SHARE, _FEWEST_ROWS = 0.02, 1500


def is_large(data: Dataset) -> bool:
    """Whether the rows that the reference model gets would lack most of their relatives."""
    return data.rows > 2 * MOST_ROWS


def dense_against_thin(made: np.ndarray, data: Dataset, rng: Generator) -> Impact | None:
    """Synthetic rows give each other away at the table's own density, but not in a thin sample."""
    near, frame = data.nearby.labelled, data.labelled
    priority = data.regions.priority(near, corners=1)
    dense = near.take(lowest(priority, MOST_ROWS))
    size = int(np.clip(_THIN_SHARE * data.rows, _FEWEST_ROWS, MOST_ROWS))
    thin = frame.take(lowest(rng.random(len(frame)), size))
    leaky = measure(data, Repair("", frame=dense), rng)
    honest = measure(
        data, Repair("on rows too far apart to share a source", frame=thin, discard=made), rng
    )
    if not (leaky and honest):
        return None
    return replace(honest.impact, leaky=leaky.impact.leaky, inflation_interval=None)
