"""Marked rows that all have one class: a field that is filled in, an amount, a raised flag.

Rule-like honest tables have these too, so alone they are warnings. The tails of a measurement are
left to `ranges`, since any strong predictor has pure tails.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from leakaudit.checks.target_proxy.codes import are_codes
from leakaudit.checks.target_proxy.search import (
    AMPLE_ROWS,
    EXPLAINED,
    FEWEST_IN_CLASS,
    STRAYS_IN_LEVEL,
    Partition,
    ProxyCandidate,
    ProxySearch,
)
from leakaudit.checks.target_proxy.verdicts import Classifier, by_strength, is_exact
from leakaudit.dataset import Frame
from leakaudit.stats.bands import balanced_error, changes, cross_table, is_scattered
from leakaudit.stats.tails import binomial_tail
from leakaudit.wording import listed

_IMPURITY = 0.02  # as a share of what the base rate would give
_MARGIN = 1e-4  # strong honest predictors beat the base rate too, so demand far more than luck
_FEWEST_RUNS = 3  # of pure numbers; fewer are the ends of a scale
_STATUS_LEVELS = 8
_MOST_FLAGS = 8
_MOST_EXACT_FLAGS = 4  # with more, an honest rule-like table can be covered too
_SEEN_ENOUGH = 25
_MOST_FETCHED = 50


class Region(NamedTuple):
    name: str
    where: str  # completes "rows where ..."
    inside: np.ndarray
    label: int
    is_event: bool  # a filled field, or a mark of the rarer class: worth a warning however rare
    is_pure: bool = True  # else nearly so, as mistyped labels may leave it


def candidates(search: ProxySearch) -> Iterator[ProxyCandidate]:
    rates = np.bincount(search.classes) / len(search.classes)
    regions = [r for partition in search.partitions for r in _regions(search, partition, rates)]
    if search.data.task == "binary":
        for label in (0, 1):
            if candidate := _union(search, [r for r in regions if r.label == label], label):
                yield candidate
    for region in [*regions, *_pure_codes(search)]:
        rate, share = rates[region.label], region.inside.mean()
        explained = share / (1 - share) * (1 - rate) / rate
        matters = explained >= EXPLAINED and is_scattered(region.inside[search.order])
        if region.is_pure and (region.is_event or matters):
            # A stretch of neighbouring rows may be one entity or one spell, so it counts once.
            stretches = changes(region.inside[search.order]) // 2 + 1
            units = min(stretches, int((region.inside & search.independent).sum()))
            if candidate := _pure(search, search.frame, region, rate, units):
                yield candidate


def _pure_levels(table: np.ndarray, rates: np.ndarray, impurity: float = _IMPURITY) -> np.ndarray:
    sizes, commonest = table.sum(axis=1), table.argmax(axis=1)
    strays = sizes - table.max(axis=1)
    return (sizes >= FEWEST_IN_CLASS) & (strays <= impurity * sizes * (1 - rates[commonest]))


def _regions(search: ProxySearch, partition: Partition, rates: np.ndarray) -> Iterator[Region]:
    name, by, codes, _ = partition
    if by == "levels" and search.frame[name].distinct > 2:
        return
    table = cross_table(codes, search.classes)
    pure = _pure_levels(table, rates)
    for level in np.flatnonzero(_pure_levels(table, rates, STRAYS_IN_LEVEL)):
        label = int(table[level].argmax())
        where = {
            "missing": f"is {partition.states[bool(level)]}",
            "default": "is off its usual value",
        }
        is_event = search.data.task == "binary" and rates[label] < 0.5
        if level or by != "default":
            phrase = f"{name} {where.get(by, 'has one of its values')}"
            is_event |= by == "missing" and bool(level)
            yield Region(name, phrase, codes == level, label, is_event, pure[level])


def _pure_codes(search: ProxySearch) -> Iterator[Region]:
    """For each class, all the levels of a category that keep to it."""
    rates = np.bincount(search.classes, search.independent) / search.independent.sum()
    for name, levels in zip(search.names, search.levels_probed, strict=True):
        column = search.frame[name]
        if not (2 < levels < len(search.probe) / 4 and column.is_discrete):
            continue
        table = cross_table(column.codes, search.classes, search.independent)
        # A level of the commoner class is pure by luck, unless it is large.
        is_pure = _pure_levels(table, rates) & (rates[table.argmax(1)] ** table.sum(1) < _MARGIN)
        labels = np.where(is_pure, table.argmax(axis=1), -1)
        for label in np.unique(labels[is_pure]).tolist():
            own = labels == label
            if column.kind != "text" and changes(np.pad(own, 1)) < 2 * _FEWEST_RUNS:
                continue
            is_status = column.distinct <= _STATUS_LEVELS
            if is_status or are_codes(search, name):
                where = (
                    f"{name} has {'one' if own.sum() == 1 else f'any of {own.sum()}'} of its values"
                )
                is_event = is_status and search.data.task == "binary" and rates[label] < 0.5
                yield Region(name, where, own[column.codes], label, is_event)


def _pure(
    search: ProxySearch, frame: Frame, region: Region, rate: float, units: int
) -> ProxyCandidate | None:
    hits = region.inside & (frame.y == region.label)
    size, count = int(region.inside.sum()), int(hits.sum())
    chance = binomial_tail(units * count // size, units, rate)
    if not search.is_rare(chance / _MARGIN):
        return None
    sampled = "sampled " if search.data.sampled else ""
    message = (
        f"{count:,} of the {size:,} {sampled if frame is search.frame else ''}rows where "
        f"{region.where} have the same class, which "
        f"{rate:.0%} of all {sampled}rows have. Chance would give about {size * rate:,.0f}."
    )
    evidence = {"rows_marked": size, "class_share": float(rate), "p_value": chance}
    return ProxyCandidate(
        "warning", "pure-region", (region.name,), message, frame.rows[hits], evidence
    )


def _union(search: ProxySearch, flags: Sequence[Region], label: int) -> ProxyCandidate | None:
    """A few flags, any one of which means the class, and none of which means the other."""
    members = search.classes == label
    pure = _any_of([flag for flag in flags if flag.is_pure], members)
    ample = search.independent.sum() >= AMPLE_ROWS and (~members).sum() >= FEWEST_IN_CLASS
    for union in filter(None, (pure, _any_of(flags, members))):
        if ample and len(union.columns) <= _MOST_EXACT_FLAGS and is_exact(search, union):
            exactly = "" if union.error else " exactly,"
            matches, rows = search.matches(union.right), search.frame.rows[union.right]
            message = f"{union.subject} gives {search.target}{exactly} in {matches}."
            return ProxyCandidate("error", "flags", union.columns, message, rows)
    if pure is None or pure.error > search.limits["strong_error"]:
        return None  # saves fitting the rivals
    return by_strength(search, pure, search.rival_error(search.classes, pure.columns))


def _any_of(flags: Sequence[Region], members: np.ndarray) -> Classifier | None:
    """The flags that cover the most rows, as one. A single flag is left to `classes`."""
    covered = np.zeros(len(members), bool)
    used: list[str] = []
    while flags and len(used) < _MOST_FLAGS:
        best = max(flags, key=lambda flag: ((flag.inside & ~covered).sum(), flag.name))
        if (best.inside & ~covered).sum() < FEWEST_IN_CLASS / 2:
            break
        covered |= best.inside
        used.append(best.name)
    if len(used) < 2:
        return None
    subject = f"Whether any of {listed(used, _MOST_FLAGS)} is set"
    error = balanced_error(covered.astype(int), members.astype(int))
    return Classifier(tuple(used), "flags", subject, covered == members, error, levels=2)


def rare_candidates(search: ProxySearch) -> Iterator[ProxyCandidate]:
    """Fields too seldom filled in for the sample to judge, read again from every row."""
    data = search.data
    if not data.sampled:
        return
    usual = dict(_seldom_filled(search))
    names = data.coverage.first([*usual], _MOST_FETCHED, "columns that are seldom filled in")
    if not names:
        return  # saves a second pass

    def filled(frame: Frame, name: str) -> np.ndarray:
        column = frame[name]
        return column.present & (column.kind == "text" or column.values != usual[name])

    frame = data.fetch(names, lambda f: f.is_labelled() & np.any([filled(f, n) for n in names], 0))
    rates = np.bincount(search.classes) / len(search.classes)
    for name in names:
        inside = filled(frame, name)
        counts = np.bincount(frame.y[inside].astype(int), minlength=len(rates))[: len(rates)]
        if _pure_levels(counts[None], rates)[0]:
            where = f"{name} is {'filled in' if np.isnan(usual[name]) else 'off its usual value'}"
            region = Region(name, where, inside, int(counts.argmax()), True)
            if candidate := _pure(search, frame, region, rates[region.label], int(counts.sum())):
                yield candidate


def _seldom_filled(search: ProxySearch) -> Iterator[tuple[str, float]]:
    """Each column that is nearly always empty or one number, with that number or NaN.

    A second pass is saved where the sample has enough exceptions, or they differ in class.
    """
    frame = search.frame
    for name in search.data.features:
        column = frame[name]
        if len(frame) - column.array.null_count < _SEEN_ENOUGH:
            usual, seen = np.nan, column.present
        elif column.kind == "number":
            head = np.sort(column.values[: 2 * _SEEN_ENOUGH])  # mostly the usual value, if any is
            usual = head[len(head) // 2]
            seen = column.values != usual
        else:
            continue
        if np.count_nonzero(seen) >= _SEEN_ENOUGH or len(np.unique(frame.y[seen])) > 1:
            continue
        if seen.any() or column.kind == "text" or _varies(search, name, usual):
            yield name, usual


def _varies(search: ProxySearch, name: str, usual: float) -> bool:
    moments = search.data.moments.over([name])
    return bool(moments.count[0] if np.isnan(usual) else moments.low[0] < moments.high[0])
