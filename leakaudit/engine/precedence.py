"""One cause gives one finding: which candidates only say again what another has said."""

from typing import NamedTuple

import numpy as np

from leakaudit.analysis.candidate import Candidate
from leakaudit.results import catalog
from leakaudit.results.findings import SEVERITIES, Finding

_NEARLY_ALL, _MOST = 0.9, 0.5  # of the pairs; a few of those that are blamed are coincidences


class Judged(NamedTuple):
    """A candidate, and the finding that the engine made of it."""

    candidate: Candidate
    finding: Finding
    is_waived: bool = False  # by an acceptance, or by a lower severity in the YAML


def contains(wider: Candidate, candidate: Candidate, share: float = _NEARLY_ALL) -> bool:
    """Whether the pairs of rows that `candidate` blames are related in `wider` too."""
    blamed = candidate.finding.offenders
    if wider.related is None or not len(blamed.counterparts):
        return False
    one, other = (wider.related.codes(np.asarray(rows)) for rows in vars(blamed).values())
    return bool((one == other).mean() >= share)


def _are_one_grouping(first: Candidate, second: Candidate) -> bool:
    """A patient's id, her birth date and the cluster of her records are one cause."""
    are_guesses = first.needs_gain and second.needs_gain
    return are_guesses and (contains(first, second, _MOST) or contains(second, first, _MOST))


def covers(first: Judged, second: Judged) -> bool:
    """Whether `second` adds nothing to `first`. A waived leak covers no other cause."""
    if SEVERITIES.index(first.finding.severity) > SEVERITIES.index(second.finding.severity):
        return False
    rule, other_rule = (catalog.rule(each.finding.rule) for each in (first, second))
    if rule.blames == other_rule.blames == "columns":
        columns = set(second.finding.columns)
        is_repeat = rule is other_rule or second.finding.severity != "error"
        return is_repeat and bool(columns) and columns <= set(first.finding.columns)
    if _are_one_grouping(first.candidate, second.candidate):
        return True
    is_about_rows = other_rule.blames == "rows" and not first.is_waived
    return is_about_rows and contains(first.candidate, second.candidate)
