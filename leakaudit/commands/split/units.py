"""Units: sets of rows that must be on one side, as a dense code for each row."""

from collections.abc import Iterable

import numpy as np

from leakaudit.analysis.candidate import Candidate
from leakaudit.analysis.related.exact import exact_copies
from leakaudit.commands.split.likeness import alike_rows
from leakaudit.dataset import Dataset, Frame
from leakaudit.results.catalog import ALPHA
from leakaudit.stats.grouping import merged_codes

_LUMP_SHARE = 0.02  # copies alone may not build a unit with more of the rows than this
_SMALL_UNIT = 4  # times the largest declared group


@np.errstate(all="ignore")
def declared_units(data: Dataset) -> np.ndarray:
    """Declared groups and proven copies. What is in doubt is left for the audit."""
    rows = np.arange(data.rows)
    grouped = merged_codes((group.codes(rows) for group in data.groups.values()), data.rows)
    found = filter(None, (exact_copies(data, key, ALPHA) for key in data.copies))
    copies = [each.equal.families_at(each.at[each.proven]).codes(rows) for each in found]
    units = merged_codes([grouped, *copies], data.rows) if copies else grouped
    allowed = max(_LUMP_SHARE * data.rows, _SMALL_UNIT * np.bincount(grouped).max())
    return units if np.bincount(units).max() <= allowed else grouped


def tied(
    units: np.ndarray, candidates: Iterable[Candidate], data: Dataset, whole: Frame
) -> np.ndarray:
    """The units, joined wherever the repair of a candidate keeps rows together."""
    groupings = [units]
    for candidate in candidates:
        repair, related = candidate.repair, candidate.related
        if repair and related and repair.is_partial:
            rng = np.random.default_rng([data.spec.seed, units.max()])
            groupings.append(alike_rows(whole, data.without_ids(data.features), related, rng))
        elif repair and repair.together:
            groupings.append(repair.together(whole))
    return merged_codes(groupings, len(units))
