"""Columns that follow from a multiclass label without giving all of it.

Such a trait is usually honest (feathers, among animals). It is not if the traits are the label in
one-hot form, if it is a pattern of gaps, or if it is a cut of a numbered label that nothing else
explains.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from leakaudit.checks.target_proxy.search import AMPLE_ROWS, Clue, Partition, Search
from leakaudit.results.findings import Severity
from leakaudit.stats.bands import changes, cross_table

_FEWEST_MARKED = 20
_ROWS_PER_CLASS = 15


def clues(search: Search) -> Iterator[Clue]:
    kinds = int(np.count_nonzero(np.bincount(search.classes)))
    if kinds < 3:
        return
    traits = [p for p in search.partitions if _follows_from_label(search, p, kinds)]
    if clue := _one_hot(search, traits, kinds):
        yield clue
    elif search.independent.sum() >= max(AMPLE_ROWS, _ROWS_PER_CLASS * kinds):
        suspects = {trait.name for trait in traits}
        yield from filter(None, (_coarse_copy(search, trait, suspects) for trait in traits))


def _follows_from_label(search: Search, partition: Partition, kinds: int) -> bool:
    used = cross_table(partition.codes, search.classes) > 0
    return 1 < used.any(axis=1).sum() < kinds and used.sum() == kinds


def _one_hot(search: Search, traits: Sequence[Partition], kinds: int) -> Clue | None:
    flags: dict[str, int] = {}
    for trait in traits:
        used = cross_table(trait.codes, search.classes) > 0
        if used.any(axis=1).sum() == 2 and (sole := used[used.sum(axis=1) == 1]).size:
            flags[trait.name] = int(sole.argmax())
    rows = int(search.independent.sum())
    if len(set(flags.values())) < kinds - 1 or rows < _ROWS_PER_CLASS * kinds:
        return None
    everywhere = search.matches(np.ones(len(search.frame), bool))
    message = (
        f"{len(flags)} columns each mark exactly one class, so together they give "
        f"{search.target} in {everywhere}."
    )
    return Clue("error", "flags", tuple(flags), message, search.frame.rows)


def _coarse_copy(search: Search, trait: Partition, suspects: set[str]) -> Clue | None:
    if np.sort(np.bincount(trait.codes[search.independent], minlength=2))[-2] < _FEWEST_MARKED:
        return None
    if trait.by != "gaps" and (
        search.comes_in_spells(trait.codes)
        or search.rival_error(trait.codes, suspects) < search.limits["rival_error"]
    ):
        return None
    by_class = trait.codes[np.argsort(search.classes)]
    is_cut = search.frame[search.target].kind == "number" and (
        changes(by_class) < len(np.unique(by_class))
    )
    everywhere = search.matches(np.ones(len(search.frame), bool))
    message = (
        f"{trait.subject} follows from {search.target} in {everywhere}, "
        "so it rules some classes out."
    )
    severity: Severity = "error" if is_cut or trait.by == "gaps" else "warning"
    pattern = "gaps" if trait.by == "gaps" else "banding"
    return Clue(severity, pattern, (trait.name,), message, search.frame.rows)
