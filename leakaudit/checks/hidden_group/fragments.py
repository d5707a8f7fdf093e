"""Groupings that hold only part of each entity. A split by one would leave the rest leaking."""

import numpy as np

from leakaudit.checks.hidden_group.grouping import Grouping, Trait
from leakaudit.dataset import Dataset
from leakaudit.stats.grouping import dense_codes, joint_codes, representatives, successive

_FEWEST_PAIRS = 20
_TORN = 0.05  # of the pairs of the whole entity
_AS_ALIKE = 0.9


def tears(part: np.ndarray, whole: np.ndarray, label: Trait, likeness: float) -> bool:
    """Whether the codes `part` separate rows of `whole` whose labels are as alike as their own."""
    pieces = representatives(joint_codes(whole, part))
    first, second = (pieces[at] for at in successive(whole[pieces]))
    many = len(first) >= max(_FEWEST_PAIRS, _TORN * len(successive(whole)[0]))
    return many and label.likeness(first, second) >= _AS_ALIKE * likeness


def _cuts_runs(data: Dataset, part: Grouping) -> bool:
    """A recording wanders through many clusters, and keeps its label from one to the next."""
    cuts = np.flatnonzero((np.diff(part.family) != 0) & (np.diff(part.frame.rows) == 1))
    likeness = Trait.label(data, part.frame).likeness(cuts, cuts + 1)
    return len(cuts) >= _FEWEST_PAIRS and likeness >= _AS_ALIKE * part.likeness


def _is_fragment(data: Dataset, part: Grouping, whole: Grouping) -> bool:
    if whole.is_runs and not part.together:
        return _cuts_runs(data, part)
    if not (whole.certain and whole.together):
        return False
    codes = dense_codes(whole.together(part.frame))
    both = joint_codes(codes, part.family)
    has_mate = np.bincount(both)[both] > 1
    is_within = has_mate[np.bincount(part.family)[part.family] > 1].mean() > 0.5
    return is_within and tears(part.family, codes, Trait.label(data, part.frame), part.likeness)


def whole_entities(data: Dataset, groupings: list[Grouping]) -> list[Grouping]:
    """Of two that each tear the other, the earlier stays."""
    kept = groupings
    for part in groupings[::-1]:
        others = [each for each in kept if each is not part]
        if any(_is_fragment(data, part, whole) for whole in others):
            kept = others
    return kept
