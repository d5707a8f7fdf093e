"""Random oversampling: proven copies fill the small classes and spare a large one."""

import numpy as np

from leakaudit.analysis.candidate import Candidate, Thresholds
from leakaudit.analysis.related.candidates import RESAMPLE_AFTER_SPLIT, as_copies, blaming, matching
from leakaudit.analysis.related.chance import TESTS
from leakaudit.analysis.related.exact import exact_copies
from leakaudit.dataset import Dataset
from leakaudit.results.findings import Finding
from leakaudit.stats.tails import binomial_tail
from leakaudit.wording import counted

_CONTRAST = 4  # how many times the repeat rate of the largest class


def _padded_classes(data: Dataset, limits: Thresholds) -> tuple[np.ndarray, np.ndarray, float]:
    """The classes that repeat far more than the largest; each class's rate; that of the largest."""
    frame = data.labelled
    y = frame.y.astype(int)
    rows, distinct = np.bincount(y), np.bincount(y, frame.originals).astype(int)
    repeats, largest = rows - distinct, distinct.argmax()
    rates = repeats / np.maximum(rows, 1)
    natural = (repeats[largest] + 1) / rows[largest]
    candidates = np.flatnonzero(rates >= max(limits["repeat_share"], _CONTRAST * natural))
    padded = [
        c
        for c in candidates
        if binomial_tail(repeats[c], rows[c], natural) < limits["alpha"] / TESTS
    ]
    return np.array(padded, int), rates, float(rates[largest])


def repeated(data: Dataset, limits: Thresholds) -> Candidate | None:
    key = next(iter(data.copies))
    padded, rates, natural = _padded_classes(data, limits)
    matches = exact_copies(data, key, limits["alpha"]) if len(padded) else None
    if matches is None:
        return None
    blamed = np.isin(matches.y, padded) & ~matches.other_label & ~matches.other_time
    if not (blamed & matches.proven).any():
        return None
    at, counterparts = matches.at[blamed], matches.counterparts[blamed]
    classes = counted(len(padded), "class", "classes")
    finding = Finding(
        rule="oversampled-rows",
        severity="error",
        columns=(),
        message=(
            f"In {classes}, {matching(data, len(at), 'equal')} with the same label. There, "
            f"{rates[padded].mean():.0%} of the {'sampled ' * data.sampled}rows are repeats, as "
            f"after oversampling, against {natural:.0%} in the class with most different rows."
        ),
        fix=RESAMPLE_AFTER_SPLIT,
        evidence={
            "copied_rows": len(at),
            "classes": len(padded),
            "repeat_rate": float(rates[padded].mean()),
        },
    )
    phrase = "with copies on one side"
    return as_copies(blaming(data, finding, matches.equal, at, counterparts, phrase))
