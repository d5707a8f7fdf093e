"""Re-rounded, jittered, re-cased or edited copies across sides.

Candidates are close pairs in a random projection tree, and rows that are equal in all but a block
of columns. The null hypothesis is that rows are independent; see `stats.coincidence`. Siblings and
repeated visits are alike beyond chance too, so the pairs must also behave as copies do.
"""

import numpy as np
from numpy.random import Generator

from leakaudit.analysis.related.claims import (
    blaming,
    by_chance,
    links_of,
    matching,
    require_sides,
    straddling_chance,
    weighed_unless_few,
)
from leakaudit.analysis.related.space import unclaimed
from leakaudit.checks import Claim, Outcome, Skip, Thresholds
from leakaudit.checks.near_duplicates.twins import Search, Twins
from leakaudit.dataset import Dataset
from leakaudit.results.findings import Finding, Severity
from leakaudit.stats.neighbours import components
from leakaudit.stats.tails import binomial_tail
from leakaudit.wording import listed

_FEWEST_ROWS = 20
_RANDOM_PAIRS = 2000
_FEWEST_PAIRS, _FEWEST_TIGHT_PAIRS = 5, 12
_SAME_LABEL = 0.05  # in standard deviations of a numeric label
_RELABELLED_SHARE = 0.1  # of the disagreement between unrelated rows


def check(data: Dataset, limits: Thresholds, rng: Generator) -> Outcome:
    require_sides(data)
    frame = data.sample
    usable = unclaimed(data, frame)
    if len(frame) < _FEWEST_ROWS:
        raise Skip("too few rows")
    twins = usable.sum() >= _FEWEST_ROWS and Search(data, frame, usable, limits["p_value"]).twins(
        rng
    )
    severity = twins and _severity(data, twins, int(usable.sum()), limits, rng)
    if not twins or not severity:
        return Outcome([], len(frame))
    return Outcome(_claims(data, twins, severity, rng), len(frame))


def _relabelled(data: Dataset, twins: Twins, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Where close neighbours are the rule, as in a price list, so are close numeric labels."""
    y, slack = data.sample.y, 0 if twins.usual else _SAME_LABEL
    room = slack * data.labelled.y.std() if data.task == "numeric" else 0
    return np.abs(y[first] - y[second]) > room


def _one_each(family: np.ndarray, among: np.ndarray) -> np.ndarray:
    """One of these pairs for each family, since the pairs of a family are not independent."""
    return np.flatnonzero(among)[np.unique(family[among], return_index=True)[1]]


def _severity(
    data: Dataset, twins: Twins, rows: int, limits: Thresholds, rng: Generator
) -> Severity | None:
    """Copies keep their label and differ by next to nothing, or lie just where they do harm."""
    frame, level, planned = data.sample, limits["p_value"], bool(data.split.plan)
    family = components(len(frame), twins.first, twins.second)[twins.first]
    across = frame.side[twins.first] != frame.side[twins.second]
    anywhere = across[_one_each(family, np.ones(len(family), bool))]
    tail = binomial_tail(int(anywhere.sum()), len(anywhere), straddling_chance(frame))
    straddles = not planned and tail < level

    leaking = _one_each(family, across | planned)
    count = len(leaking)
    if count < _FEWEST_PAIRS:
        return None
    relabelled = int(_relabelled(data, twins, twins.first[leaking], twins.second[leaking]).sum())
    anyhow = _relabelled(data, twins, *rng.integers(len(frame), size=(2, _RANDOM_PAIRS)))
    # Where the features predict the label well, any close rows share it.
    nearby = _relabelled(data, twins, twins.around[:, :1], twins.around[:, 1:])
    unrelated = float(min(anyhow.mean(), nearby.mean()))
    faithful = relabelled <= unrelated * (_RELABELLED_SHARE * count + twins.expected)
    tight = count >= _FEWEST_TIGHT_PAIRS and np.median(twins.ratio[leaking]) < limits["tight_ratio"]
    if len(np.union1d(twins.first, twins.second)) > limits["entity_share"] * rows:
        return "error" if faithful and (tight or straddles) else None
    if twins.usual and not straddles:
        return None
    telling = binomial_tail(count - relabelled, count, 1 - unrelated) < level
    if straddles or (faithful and (tight or telling)):
        return "error"
    return "warning" if faithful and not planned else None


def _difference(twins: Twins) -> str:
    names = [name for name, share in twins.differing.items() if share]
    names.sort(key=lambda name: -twins.differing[name])
    return f"in {listed(names, 3)}" if names else "in letter case or padding"


def _claims(data: Dataset, twins: Twins, severity: Severity, rng: Generator) -> list[Claim]:
    frame = data.sample
    links = links_of(frame, components(len(frame), twins.first, twins.second))
    counterparts, _ = links.crossings(data.split)
    at = np.flatnonzero(counterparts >= 0)
    if not len(at):
        return []
    finding = Finding(
        rule="near-duplicates",
        severity=severity,
        columns=(),
        message=(
            f"{matching(data, len(at), 'nearly equal', sampled=data.sampled)}, with differences "
            f"only {_difference(twins)}. {by_chance(twins.expected)}"
        ),
        fix=(
            "Round or normalise the features and call drop_duplicates before splitting, or use "
            "leakaudit split. Augment only the training rows."
        ),
        evidence={"near_copies": len(at), "expected_by_chance": twins.expected},
    )
    claim = blaming(data, finding, links, at, counterparts[at], "with near copies on one side")
    return [weighed_unless_few(data, claim, rng)]
