"""Whether the many levels of a column are codes, such as closing reasons, or entities.

Either can fix the label. An entity has few rows, which lie together, keep to one side of the split
or resemble each other in other columns too. The rows of a code share only their class.
"""

import numpy as np

from leakaudit.analysis.screening import strongest
from leakaudit.checks.target_proxy.search import ProxySearch
from leakaudit.stats.bands import changes, guess_by_level
from leakaudit.stats.grouping import joint_codes, successive

_ROWS_PER_CODE = 15
_MOST_CODES = 200  # of equal size; a long tail of rare ones counts for less
_RARE_SHARE = 0.05  # of the rows, in levels too small to test
_MOST_COMPARED = 100
_ALIKE = 0.2  # how much less two rows of a level differ than two of a class
_MARKS = 2  # one column may follow from the code, as a fee does


def are_codes(search: ProxySearch, name: str) -> bool:
    column = search.frame[name]
    counts = np.bincount(column.codes[search.independent])
    # The commonest level may stand for "nothing happened".
    rest = np.sort(counts)[:-1]
    squares = max(int(rest @ rest), 1)
    return bool(
        column.is_discrete
        and squares >= _ROWS_PER_CODE * rest.sum() > 0
        and rest.sum() ** 2 <= _MOST_CODES * squares
        and (counts == 1).sum() <= _RARE_SHARE * counts.sum()
        and not _keep_together(search, column.codes)
        and not _resemble(search, name)
    )


def _keep_together(search: ProxySearch, codes: np.ndarray) -> bool:
    if changes(codes) <= 2 * len(np.unique(codes)) or search.comes_in_spells(codes):
        return True
    sides = (pair.masks(search.frame.side) for pair in search.data.split.fits)
    return any(np.isin(codes[test], codes[train]).sum() < test.sum() / 2 for train, test in sides)


def _resemble(search: ProxySearch, name: str) -> bool:
    """Other columns that give the class are further leaks, and do not count."""
    frame, classes, probe = search.frame, search.classes[search.probe], search.probe
    pairs = successive(joint_codes(frame[name].codes[probe], classes)), successive(classes)
    others = [other for other in search.rivals if other != name]
    marks = 0
    for other in strongest(search.data, others, _MOST_COMPARED):
        column = frame[other]
        ranks = column.ranks[probe]
        gaps = [np.abs(ranks[first] - ranks[second]) for first, second in pairs]
        gaps = [gap[~np.isnan(gap)] for gap in gaps]
        within, between = (gap > 0 if column.kind == "text" else gap for gap in gaps)
        noise = 4 * between.std() / np.sqrt(len(within)) if len(within) else np.inf
        if len(within) and between.mean() - within.mean() > max(_ALIKE * between.mean(), noise):
            is_pure = (guess_by_level(column.codes, search.classes) == search.classes).mean() > 0.98
            marks += not (
                is_pure and column.is_discrete and column.distinct <= frame[name].distinct
            )
    return marks >= min(_MARKS, len(others) / 2)
