"""A batch or site that goes with the label, and that leaves its mark on the measurements.

An ordinary category shifts the label and a few features. A batch shifts most measurements, each
in its own way, also among rows with the same label. So may a natural kind: this is never certain.
"""

from collections.abc import Iterator

import numpy as np

from leakaudit.analysis.advice import splitting
from leakaudit.analysis.related.space import MOST_DIMENSIONS, as_points, measurements
from leakaudit.analysis.screening import strongest
from leakaudit.checks.hidden_group.grouping import Grouping
from leakaudit.dataset import Dataset
from leakaudit.stats.association import label_columns, standardised
from leakaudit.stats.grouping import dense_codes
from leakaudit.stats.sampling import thinned

_FEWEST_BATCHES, _MOST_BATCHES, _BATCH_ROWS = 3, 100, 5
_MOST_ROWS = 3000
_FEWEST_SHIFTED, _ENOUGH_SHIFTED = 5, 15
_SHIFT = 0.1  # of a measurement's variance among rows with the same label
_CONFOUNDED = 0.2  # of the label's variance


def _explained(codes: np.ndarray, scaled: np.ndarray) -> np.ndarray:
    """The share of each standardised column's variance that lies between codes, less chance."""
    members = (codes == np.arange(codes.max() + 1)[:, None]).astype(float)
    between = ((members @ scaled) ** 2 / members.sum(axis=1)[:, None]).sum(axis=0)
    return (between - codes.max()) / (len(codes) - codes.max())


def batches(data: Dataset, rows: np.ndarray) -> Iterator[Grouping]:
    frame, rows = data.labelled, thinned(rows, _MOST_ROWS)
    names = strongest(data, data.of_kind("text", "number", "date"), MOST_DIMENSIONS)
    labels = standardised(label_columns(frame.y[rows], data.has_classes))
    for name in (n for n in names if _FEWEST_BATCHES <= frame[n].distinct <= _MOST_BATCHES):
        codes = dense_codes(frame[name].codes[rows])
        if np.median(np.bincount(codes)) < _BATCH_ROWS:
            continue  # as in a count, whose large values occur once each
        if (confounded := _explained(codes, labels).mean()) < _CONFOUNDED:
            continue
        columns = measurements(data.without_columns([name]), frame)
        if len(columns) < _FEWEST_SHIFTED:
            continue
        # The label's own effect is no mark, and nor is a trend along a number.
        trend = [] if frame[name].kind == "text" else [standardised(frame.matrix([name])[rows])]
        known = np.column_stack([labels, *trend])
        points = standardised(as_points(columns[:, rows]).astype(float))
        residuals = standardised(points - known @ np.linalg.lstsq(known, points, rcond=None)[0])
        shifted = int((_explained(codes, residuals) >= _SHIFT).sum())
        if shifted >= np.clip(len(columns) / 2, _FEWEST_SHIFTED, _ENOUGH_SHIFTED):
            yield _grouping(data, name, float(confounded), shifted)


def _grouping(data: Dataset, name: str, confounded: float, shifted: int) -> Grouping:
    frame = data.labelled
    return Grouping(
        frame,
        frame.group_codes(name),
        seen=f"{name} explains {confounded:.0%} of the label's variance, and shifts {shifted:,} "
        "measurements among rows with the same label, as a batch or site does.",
        fix="If the model is meant for new batches or sites, declare the column with --group and "
        f"split by it: {splitting(data, [name])}. Dropping it leaves its mark on the measurements.",
        phrase=f"when split by {name}",
        likeness=confounded,
        certain=False,
        columns=(name,),
        together=lambda rows: rows.group_codes(name),
    )
