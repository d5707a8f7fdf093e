"""Columns that follow from a multiclass label without giving all of it.

Such a trait is usually honest (feathers, among animals). It is not if the traits are the label in
one-hot form, if it is a pattern of missing values, or if it is a cut of a numbered label that
nothing else explains.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from leakaudit.checks.target_proxy.search import (
    AMPLE_ROWS,
    STRAYS_IN_LEVEL,
    Partition,
    ProxyCandidate,
    ProxySearch,
)
from leakaudit.dataset.label import MISTYPED_SHARE
from leakaudit.results.findings import Severity
from leakaudit.stats.bands import changes, cross_table

_FEWEST_MARKED = 20
_ROWS_PER_CLASS = 15


def candidates(search: ProxySearch) -> Iterator[ProxyCandidate]:
    kinds = int(np.count_nonzero(np.bincount(search.classes)))
    traits = [p for p in search.partitions if _follows_from_label(search, p, kinds)]
    if candidate := _one_hot(search, traits, kinds):
        yield candidate
    elif search.independent.sum() >= max(AMPLE_ROWS, _ROWS_PER_CLASS * kinds):
        names = {trait.name for trait in traits}
        yield from filter(None, (_coarse_copy(search, trait, names) for trait in traits))


def _level_of_each_class(search: ProxySearch, partition: Partition) -> np.ndarray:
    return cross_table(search.classes, partition.codes).argmax(axis=1)


def _as_its_class(search: ProxySearch, partition: Partition) -> np.ndarray:
    """A mask of the rows that have their class's usual level."""
    return _level_of_each_class(search, partition)[search.classes] == partition.codes


def _follows_from_label(search: ProxySearch, partition: Partition, kinds: int) -> bool:
    """Mistyped labels aside, which must be few beside the rows of every level."""
    sizes = np.bincount(partition.codes)
    if not 1 < np.count_nonzero(sizes) < kinds:
        return False  # with a level for each class, it is a relabelling
    strays = np.bincount(partition.codes, ~_as_its_class(search, partition))
    return strays.sum() <= MISTYPED_SHARE * sizes.sum() and all(strays <= STRAYS_IN_LEVEL * sizes)


def _one_hot(search: ProxySearch, traits: Sequence[Partition], kinds: int) -> ProxyCandidate | None:
    """Classes with hardly any rows need no column of their own."""
    sizes = np.bincount(search.classes)
    main = np.flatnonzero(
        np.cumsum(np.sort(sizes))[sizes.argsort().argsort()] > MISTYPED_SHARE * sizes.sum()
    )
    flags: dict[str, int] = {}
    right = np.isin(search.classes, main)
    for trait in traits:
        levels = _level_of_each_class(search, trait)[main]
        sole = main[np.bincount(levels)[levels] == 1]
        if len(np.unique(trait.codes)) == 2 and len(sole):
            flags[trait.name] = int(sole[0])
            right &= _as_its_class(search, trait)
    rows = int(search.independent.sum())
    if len(set(flags.values())) < max(len(main) - 1, 1) or rows < _ROWS_PER_CLASS * kinds:
        return None
    subject = f"{len(flags)} columns each mark" if len(flags) > 1 else f"{next(iter(flags))} marks"
    message = f"{subject} one class, which gives {search.target} in {search.matches(right)}."
    return ProxyCandidate("error", "flags", tuple(flags), message, search.frame.rows[right])


def _coarse_copy(search: ProxySearch, trait: Partition, names: set[str]) -> ProxyCandidate | None:
    if np.sort(np.bincount(trait.codes[search.independent], minlength=2))[-2] < _FEWEST_MARKED:
        return None
    if trait.by != "missing" and (
        search.comes_in_spells(trait.codes)
        or not search.rival_error(trait.codes, names) >= search.limits["rival_error"]
    ):
        return None
    by_class = _level_of_each_class(search, trait)[np.unique(search.classes)]
    is_cut = search.frame[search.target].kind == "number" and (
        changes(by_class) < len(np.unique(by_class))
    )
    follows = _as_its_class(search, trait)
    message = (
        f"{trait.subject} follows from {search.target} in {search.matches(follows)}, "
        "so it rules some classes out."
    )
    severity: Severity = "error" if is_cut or trait.by == "missing" else "warning"
    pattern = "missing" if trait.by == "missing" else "banding"
    return ProxyCandidate(severity, pattern, (trait.name,), message, search.frame.rows[follows])
