"""Proxies of a numeric label: its bands, monotone maps of it, and slightly noisy copies."""

from collections.abc import Iterator

import numpy as np

from leakaudit.analysis.screening import miss_against_drift
from leakaudit.checks.target_proxy.search import (
    AMPLE_ROWS,
    CROWDED,
    FEW_LEVELS,
    Partition,
    ProxyCandidate,
    ProxySearch,
)
from leakaudit.dataset import Frame
from leakaudit.dataset.label import MISTYPED_SHARE
from leakaudit.results.findings import Severity
from leakaudit.stats.association import strongest_correlation
from leakaudit.stats.bands import balanced_error, changes, expected_crossings, guess_by_band
from leakaudit.stats.grouping import group_means
from leakaudit.stats.monotone import is_mostly_sorted, is_sorted, monotone_pairs

_SCREEN_CHANGES = 0.4  # as a share of what a shuffle would give
_SCREEN_CORRELATION = 0.8
_STRAY_COST = 10  # a cut with strays must have that many times more rows crowding it
_FEWEST_PAIRS = 30
_ON_CURVE = 0.95
_PERSISTENCE = 0.4
_DRIFT = 0.3
_KNOTS = 11


def bandings(search: ProxySearch) -> Iterator[ProxyCandidate]:
    by_label = search.probe[np.argsort(search.frame.y[search.probe])]
    for partition in search.partitions:
        if _keeps_to_bands(partition.codes[by_label]) and (
            candidate := _banding(search, partition)
        ):
            yield candidate


def maps(search: ProxySearch) -> Iterator[ProxyCandidate]:
    for name in _rising_with_label(search):
        if candidate := _monotone(search, name) or _noisy_copy(search, name):
            yield candidate


def _keeps_to_bands(codes: np.ndarray) -> bool:
    """A quick look at the probe, which saves fitting bands to most columns."""
    counts = np.bincount(codes)
    by_chance = len(codes) - (counts**2).sum() / len(codes)
    return 0 < changes(codes) <= _SCREEN_CHANGES * by_chance + np.count_nonzero(counts)


def _rising_with_label(search: ProxySearch) -> list[str]:
    values = np.vstack([search.probed[search.numbers], search.frame.y[search.probe]])
    ranks = np.array([np.searchsorted(np.sort(row), row) for row in values], float)
    known = ~np.isnan(values)
    correlation = strongest_correlation(np.where(known, ranks, np.nan)[:-1].T, ranks[-1], False)
    rising = correlation >= _SCREEN_CORRELATION * np.sqrt(known[:-1].mean(axis=1))
    return [search.names[i] for i in search.numbers[rising]]


def _structural(
    search: ProxySearch, candidate: ProxyCandidate, in_step_with_rows: bool
) -> ProxyCandidate | None:
    """Two columns that both only rise along a time series agree without either leaking."""
    if not in_step_with_rows:
        return candidate
    in_order = is_sorted(search.frame.y[search.order])
    if search.data.is_timed or len(search.frame) < AMPLE_ROWS or not in_order:
        return None
    doubt = " The rows are in that order too, so this may only be a shared trend."
    return candidate._replace(severity="warning", message=candidate.message + doubt)


def _banding(search: ProxySearch, partition: Partition) -> ProxyCandidate | None:
    name, by, codes, _ = partition
    known = search.frame[name].present if by == "levels" else np.ones(len(codes), bool)
    y, bands = search.frame.y[known], codes[known]
    guess = guess_by_band(y, bands)
    right = guess == bands
    if balanced_error(guess, bands) > MISTYPED_SHARE:
        return None
    crossings = expected_crossings(y[right], bands[right])
    surplus = crossings - _STRAY_COST * (~right).sum()
    if surplus * search.independent.mean() < CROWDED:
        return None
    message = (
        f"{partition.subject} follows from cutting {search.target} into "
        f"{len(np.unique(bands))} bands, in {search.matches(right)}. Bell-shaped groups this "
        f"close would overlap in about {crossings:,.0f} rows."
    )
    pattern, rows = "missing" if by == "missing" else "banding", search.frame.rows[known][right]
    severity: Severity = "error" if search.is_sharp(surplus) else "warning"
    candidate = ProxyCandidate(
        severity, pattern, (name,), message, rows, {"expected_overlap": round(crossings)}
    )
    return _structural(search, candidate, search.comes_in_spells(codes) and _drifts(search, codes))


def _drifts(search: ProxySearch, codes: np.ndarray) -> bool:
    """Whether neighbouring rows are alike even within a band: more than a sort by band gives."""
    ranks = search.frame[search.target].ranks
    within = (ranks - group_means(codes, ranks)[codes])[search.order]
    return bool(within[1:] @ within[:-1] > _PERSISTENCE * (within @ within))


def _monotone(search: ProxySearch, name: str) -> ProxyCandidate | None:
    frame = search.frame
    known = ~np.isnan(frame[name].values)
    x, y = frame[name].values[known], frame.y[known]
    on_curve, pairs = monotone_pairs(x, y)
    levels = len(np.unique(x)), len(np.unique(y))
    if pairs < _FEWEST_PAIRS or levels[0] <= FEW_LEVELS // 2:
        return None  # a few points, or a few groups, keep their order by nature
    if on_curve < (pairs * _ON_CURVE if min(levels) >= 2 * AMPLE_ROWS else pairs):
        return None
    if levels[1] <= FEW_LEVELS // 2:
        label_bands = frame[search.target].codes[known]
        if not search.is_sharp(expected_crossings(x, label_bands)):
            return None
    message = (
        f"{name} sorts the rows as {search.target} does: {on_curve:,} of {pairs:,} different "
        f"pairs of values, in {search.counted(len(x))}, lie on one monotone curve."
    )
    evidence = {"pairs": pairs, "pairs_on_curve": on_curve}
    # Few points, far apart, can keep their order under honest noise: times against distances.
    severity: Severity = "error" if pairs >= 2 * _FEWEST_PAIRS or frame[name].is_id else "warning"
    candidate = ProxyCandidate(severity, "monotone", (name,), message, frame.rows[known], evidence)
    # Trends do not pause together, so ties that the two share show a real map.
    shared_ties = levels == (pairs, pairs) and search.independent[known].sum() >= pairs + 10
    trending = is_mostly_sorted(frame.y[search.order]) and not shared_ties
    # A rank starts at 0 or 1; years and serial numbers do not.
    is_calendar = frame[name].kind == "date" or (x.min() > 1 and frame[name].is_id)
    return None if trending and is_calendar else _structural(search, candidate, trending)


def _noisy_copy(search: ProxySearch, name: str) -> ProxyCandidate | None:
    frame = search.frame
    known = ~np.isnan(frame[name].values) & search.independent
    x, y = frame[name].values[known], frame.y[known]
    if len(np.unique(x)) < AMPLE_ROWS / 2 or len(x) < AMPLE_ROWS:
        return None
    # Ranks as well, so that a few huge rows cannot make the fit by themselves.
    ranks = frame[name].ranks[known], frame[search.target].ranks[known]
    fits = [float(np.corrcoef(*pair)[0, 1] ** 2) for pair in ((x, y), ranks)]
    allowed = search.limits["copy_unexplained"]
    if not (1 - max(fits) <= allowed and 1 - fits[1] <= 3 * allowed):
        return None
    knots = np.linspace(0, 1, _KNOTS)
    curve = (
        np.quantile(x, knots),
        np.quantile(y, knots if np.corrcoef(*ranks)[0, 1] > 0 else 1 - knots),
    )

    def miss(run: Frame) -> tuple[np.ndarray, np.ndarray]:
        return run.y - np.interp(run[name].values, *curve), run.y

    if miss_against_drift(search.data, miss) > _DRIFT:
        return None
    label = search.target if fits[0] >= fits[1] else f"the rank of {search.target}"
    rows = "" if len(x) == search.data.rows else f" in {len(x):,} of the rows"
    message = (
        f"{name} alone explains {max(fits):.2%} of the variance of {label}{rows}, and follows "
        "it from row to row, as a slightly noisy copy would."
    )
    return ProxyCandidate(
        "warning", "near-copy", (name,), message, frame.rows[known], {"r2": max(fits)}
    )
