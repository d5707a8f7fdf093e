"""Re-rounded, jittered, re-cased or edited copies across sides.

Candidates are close pairs in a random projection tree, and rows that are equal in all but a block
of columns. The null hypothesis is that rows are independent; see `related.chance`. Siblings and
repeated visits are alike beyond chance too, so the pairs must also behave as copies do.
"""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from leakaudit.analysis.candidate import Candidate, Outcome, Skip, Thresholds
from leakaudit.analysis.related.candidates import (
    as_copies,
    blaming,
    by_chance,
    matching,
    with_fix_for_copies,
    within_sample,
)
from leakaudit.analysis.related.chance import RELABELLED_SHARE, TESTS
from leakaudit.analysis.related.near import Twins, TwinSearch
from leakaudit.analysis.related.space import MOST_DIMENSIONS, highest_cardinality
from leakaudit.dataset import ColumnProfile, Dataset, Frame, RelatedRows
from leakaudit.dataset.sides import FIRST_FOLD, PURGED
from leakaudit.results.findings import Finding, Severity, Task
from leakaudit.stats.grouping import components, determines
from leakaudit.stats.tails import binomial_tail
from leakaudit.wording import listed

_FEWEST_ROWS = 20
_RANDOM_PAIRS = 2000
_FEWEST_PAIRS, _FEWEST_TIGHT_PAIRS = 5, 12
_SAME_LABEL = 0.05  # in standard deviations of a numeric label


def check(data: Dataset, limits: Thresholds, rng: Generator) -> Outcome:
    data = data.nearby
    frame = data.sample.take(data.sample.originals & (data.sample.side != PURGED))
    if len(frame) < _FEWEST_ROWS:
        raise Skip(f"fewer than {_FEWEST_ROWS} different rows")
    sides = np.minimum(frame.side, FIRST_FOLD + 1)  # a fold may be a single row
    names = [n for n in data.without_ids(data.features) if not _marks_side(frame[n], sides)]
    names = highest_cardinality(data, names, MOST_DIMENSIONS, "for distances")
    if not names:
        raise Skip("no features but ids and constants")
    if data.sampled:
        data.coverage.leave_out("Saw only the pairs within one part of the feature space.")
    twins = TwinSearch(data, frame, names, limits["alpha"]).twins(rng)
    if twins and (severity := _severity(data, frame, twins, limits, rng)):
        return Outcome([_candidate(data, frame, twins, severity)], len(data.sample))
    return Outcome([], len(data.sample))


def _marks_side(column: ColumnProfile, sides: np.ndarray) -> bool:
    """Such a column would set every copy apart from its source."""
    return determines(sides, column.values)


def _label_tolerance(frame: Frame, task: Task | None, usual: bool) -> float:
    """Where close neighbours are the rule, as in a price list, so are close numeric labels."""
    return _SAME_LABEL * float(np.nanstd(frame.y)) if task == "numeric" and not usual else 0


def _one_each(family: np.ndarray, among: np.ndarray) -> np.ndarray:
    """One of these pairs for each family, since the pairs of a family are not independent."""
    return np.flatnonzero(among)[np.unique(family[among], return_index=True)[1]]


def _severity(
    data: Dataset, frame: Frame, twins: Twins, limits: Thresholds, rng: Generator
) -> Severity | None:
    """Copies keep their label and differ by next to nothing, or lie just where they do harm."""
    level = limits["alpha"] / TESTS
    family = components(len(frame), twins.first, twins.second)[twins.first]
    across = data.split.separates(frame.side[twins.first], frame.side[twins.second])
    anywhere = across[_one_each(family, np.ones(len(family), bool))]
    rate = data.split.straddling_chance(frame.side)
    straddles = binomial_tail(int(anywhere.sum()), len(anywhere), rate) < level
    leaking = _one_each(family, across)
    count = len(leaking)
    if count < _FEWEST_PAIRS:
        return None
    tolerance = _label_tolerance(frame, data.task, twins.usual)

    def differ(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return np.abs(frame.y[first] - frame.y[second]) > tolerance

    relabelled = int(differ(twins.first[leaking], twins.second[leaking]).sum())
    anyhow = differ(*rng.integers(len(frame), size=(2, _RANDOM_PAIRS)))
    # Where the features predict the label well, any close rows share it.
    nearby = differ(twins.around[:, :1], twins.around[:, 1:])
    unrelated = float(min(anyhow.mean(), nearby.mean()))
    faithful = relabelled <= unrelated * (RELABELLED_SHARE * count + twins.expected)
    tight = count >= _FEWEST_TIGHT_PAIRS and np.median(twins.ratio[leaking]) < limits["tight_ratio"]
    if len(np.union1d(twins.first, twins.second)) > limits["entity_share"] * len(frame):
        return "error" if faithful and (tight or straddles) else None
    if twins.usual and not straddles:
        return None
    keeps_label = binomial_tail(count - relabelled, count, 1 - unrelated) < level
    if straddles or (faithful and (tight or keeps_label)):
        return "error"
    return "warning" if faithful else None


def _difference(twins: Twins) -> str:
    names = [name for name, share in twins.differing.items() if share]
    names.sort(key=lambda name: -twins.differing[name])
    return (
        f"in {listed(names, 3)}"
        if names
        else "in letter case, padding or columns that are set aside"
    )


def _candidate(data: Dataset, frame: Frame, twins: Twins, severity: Severity) -> Candidate:
    related = RelatedRows.of(
        frame.rows, components(len(frame), twins.first, twins.second), frame.side
    )
    counterparts = related.counterparts(data.split)
    at = np.flatnonzero(counterparts >= 0)
    finding = Finding(
        rule="near-duplicates",
        severity=severity,
        columns=(),
        message=(
            f"At least {matching(data, len(at), 'nearly equal', sampled=data.sampled)}, with "
            f"differences {_difference(twins)}. {by_chance(twins.expected)}"
        ),
        fix="",
        evidence={"near_copies": len(at), "expected_by_chance": twins.expected},
    )
    phrase = "with near copies on one side"
    candidate = as_copies(blaming(data, finding, related, at, counterparts[at], phrase))
    candidate = within_sample(data, candidate)
    return replace(with_fix_for_copies(data, candidate), needs_many_rows=True)
