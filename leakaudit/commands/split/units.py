"""Units: sets of rows that must be on one side, as a dense code for each row."""

from collections.abc import Iterator, Sequence

import numpy as np

from leakaudit.dataset import Dataset, Frame, Links
from leakaudit.results.findings import Finding
from leakaudit.stats.grouping import representatives

Ties = tuple[np.ndarray, np.ndarray]  # row numbers: each of the first goes with its second

LINKING_RULES = ("oversampled-rows", "duplicate-rows", "near-duplicates", "hidden-group")
_COINCIDENCE_SHARE = 0.05  # equal rows are taken for copies if chance explains at most this share
_PROBE_ROWS, _PROBE_COLUMNS = 2000, 200
_LUMP_SHARE = 0.02  # unproven ties may not build a unit with more of the rows than this
_SMALL_UNIT = 4  # times the largest declared group


def declared_units(data: Dataset) -> np.ndarray:
    """Declared groups and plain copies. What is in doubt is left for the audit to prove."""
    grouped = tied(np.arange(data.rows), [_ties(links) for links in data.groups.values()])
    copies = [
        _ties(links) for key, links in data.copies.items() if _are_copies(data.sample, key, links)
    ]
    units = tied(grouped, copies)
    allowed = max(_LUMP_SHARE * data.rows, _SMALL_UNIT * np.bincount(grouped).max())
    return units if np.bincount(units).max() <= allowed else grouped


def tied(units: np.ndarray, ties: Sequence[Ties]) -> np.ndarray:
    """The connected components, numbered in the order of their first rows."""
    if not ties:
        return units
    first, second = (units[np.concatenate(rows)] for rows in zip(*ties, strict=True))
    root = np.arange(units.max() + 1)
    # Each round hooks roots onto lower ones, then shortens every path to one step.
    while (apart := root[first] != root[second]).any():
        first, second = root[first[apart]], root[second[apart]]
        np.minimum.at(root, np.maximum(first, second), np.minimum(first, second))
        while ((above := root[root]) != root).any():
            root = above
    return (np.cumsum(root == np.arange(len(root))) - 1)[root[units]]


def proven_ties(finding: Finding, data: Dataset, whole: Frame) -> Iterator[Ties]:
    """What a finding of one of the `LINKING_RULES` shows must stay together."""
    rows = np.asarray(finding.offenders.rows, np.int64)
    counterparts = np.asarray(finding.offenders.counterparts, np.int64)
    if finding.rule in ("duplicate-rows", "oversampled-rows"):
        for links in data.copies.values():
            blamed = np.isin(links.cluster, links.cluster[np.isin(links.rows, rows)])
            members, firsts = _ties(links)
            yield members[blamed], firsts[blamed]
    # No split makes a synthetic row real, so it is not tied to its parents.
    if len(counterparts) and finding.rule != "oversampled-rows":
        yield rows, counterparts
    for name in finding.columns if finding.rule == "hidden-group" else ():
        key = whole.group_codes(name)
        if not len(counterparts) or (key[rows] == key[counterparts]).all():
            yield whole.rows, representatives(key)[key]


def _ties(links: Links) -> Ties:
    return links.rows, links.rows[representatives(links.cluster)][links.cluster]


def _are_copies(sample: Frame, key: Sequence[str], links: Links) -> bool:
    """Whether the columns vary so much that independent rows would hardly ever be equal."""
    repeats = links.keyed_rows - links.keys
    if not repeats:
        return False
    probe = sample.take(np.arange(0, len(sample), -(-len(sample) // _PROBE_ROWS)))
    shares = (probe[name].counts / len(probe) for name in key[:_PROBE_COLUMNS])
    chance = np.prod([share @ share for share in shares])
    return bool(chance * links.keyed_rows**2 / 2 <= _COINCIDENCE_SHARE * repeats)
