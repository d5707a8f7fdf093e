"""Encoders with a known formula: recompute the code from the labels, and compare.

Null hypothesis: the scored rows' labels played no part, so each category's mean has their
sampling noise, and matches the formula only as often as that noise allows.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from leakaudit.checks.target_encoding.tally import Match, Tally
from leakaudit.stats.sampling import thinned

_PROBE, _PROBED_SHARE = 48, 0.4
_MATCHED_SHARE = 0.75
_TIE_PROBE, _MOST_TIED = 5000, 0.1
_MISS_RATE = 0.02  # rare categories and missing values spoil a few matches
_BEST_HONEST_PURITY, _PURE_PER_MIXED = 0.9, 3
_SMALL_SIZES, _COLLIDING_SIZES = np.arange(1, 41), 7
_FINE_TOLERANCE, _LARGE_CATEGORY = 1e-5, 50


@dataclass(frozen=True)
class Stats:
    """Columns of per-category statistics; `size` has one column for each size to try."""

    mean: np.ndarray
    size: np.ndarray
    variance: np.ndarray


Formula = Callable[[Stats], np.ndarray]


def _blend(weight: np.ndarray, stats: Stats, prior: float) -> np.ndarray:
    return weight * stats.mean + (1 - weight) * prior


def _smoothed(stats: Stats, prior: float, strength: float) -> np.ndarray:
    return _blend(stats.size / (stats.size + strength), stats, prior)


def _sigmoid(stats: Stats, prior: float, midpoint: float, width: float) -> np.ndarray:
    return _blend(1 / (1 + np.exp((midpoint - stats.size) / width)), stats, prior)


def _empirical_bayes(stats: Stats, prior: float, spread: float) -> np.ndarray:
    return _blend(stats.size * spread / (stats.size * spread + stats.variance), stats, prior)


def _odds(stats: Stats, added: float) -> np.ndarray:
    return (stats.mean * stats.size + added) / ((1 - stats.mean) * stats.size + added)


def _log_odds(stats: Stats, added: float, offset: float) -> np.ndarray:
    return np.log(_odds(stats, added)) - offset


def _strengths(tally: Tally, prior: float, probe: np.ndarray) -> list[float]:
    """Solve for the smoothing. Pooled categories give a multiple of it, so favour small ones."""
    code = tally.code[probe]
    solved = tally.size[probe] * (tally.mean[probe] - code) / (code - prior)
    solved = solved[np.isfinite(solved) & (solved > 0.01)]
    if len(solved) < _MATCHED_SHARE * len(probe):
        return []
    whole, counts = np.unique(np.rint(solved), return_counts=True)
    guesses = {*whole[np.argsort(-counts, kind="stable")[:2]], whole[0], np.round(solved.min(), 6)}
    return sorted(float(guess) for guess in guesses if guess)


def _formulas(tally: Tally, probe: np.ndarray) -> Iterator[tuple[str, Formula]]:
    form, (prior, spread, rows) = tally.outcomes.form, tally.overall
    yield f"the mean {form}", lambda stats: stats.mean
    if tally.keyed:  # with the size left to guess, any small whole number would be some sum
        yield f"the summed {form}", lambda stats: stats.mean * stats.size
    for centre in (prior, 0.5) if tally.outcomes.is_indicator else (prior,):
        for strength in _strengths(tally, centre, probe):
            name = f"the smoothed mean {form} (m = {strength:g})"
            yield name, partial(_smoothed, prior=centre, strength=strength)
    name = f"the smoothed mean {form}"
    yield name, partial(_empirical_bayes, prior=prior, spread=spread)  # scikit-learn
    for midpoint, width in ((20, 10), (1, 1)):  # category_encoders, now and formerly
        yield name, partial(_sigmoid, prior=prior, midpoint=midpoint, width=width)
    if not tally.outcomes.is_indicator:
        return
    yield f"the mean {form}, in percent,", lambda stats: 100 * stats.mean
    overall = Stats(np.array(prior), np.array(rows), np.array(0))
    for added in (0, 0.5, 1):
        yield "the probability ratio", partial(_odds, added=added)
        for offset in (0, _log_odds(overall, 0, 0), _log_odds(overall, 2 * added, 0)):
            yield "the log-odds", partial(_log_odds, added=added, offset=float(offset))


def _stats(tally: Tally, which: np.ndarray) -> Stats:
    size = tally.size[which, None]
    tried = size.astype(float)
    if not tally.keyed:  # equal codes pool categories of one size, which divides the total
        small = np.broadcast_to(_SMALL_SIZES, (len(size), len(_SMALL_SIZES)))
        tried = np.hstack([size, size / 2, size / 3, small])
        tried = np.where((size % tried == 0) & (tried % 1 == 0), tried, np.nan)
    return Stats(tally.mean[which, None], tried, tally.variance[which, None])


def _chance(tally: Tally, which: np.ndarray, width: np.ndarray, tolerance: float) -> np.ndarray:
    """The chance that an honest code matches, given the range of means that would match."""
    # Means of few rows lie on a coarse grid, and so may an honest column of rates.
    coarse = (tolerance > _FINE_TOLERANCE) | (tally.size < _LARGE_CATEGORY)
    coarse |= (tally.code % 1 == 0).all()
    widths = np.where(coarse, tally.outcomes.step / tally.size, 0)
    widths[which] = np.fmax(widths[which], width)
    chance = tally.chance_within(widths)
    if tally.outcomes.is_indicator:
        rate = tally.overall.mean
        purity = np.maximum(np.where(tally.mean > 0.5, rate, 1 - rate), _BEST_HONEST_PURITY)
        chance = np.where(tally.variance > 0, chance, purity**tally.scored)
    return chance[which].clip(1e-6, 1 - _MISS_RATE)


def _judged(
    tally: Tally, recipe: str, which: np.ndarray, hit: np.ndarray, chance: np.ndarray
) -> Match | None:
    mixed = tally.variance[which] > 0
    if hit[mixed].sum() < 2 or min(hit.mean(), hit[mixed].mean()) < _MATCHED_SHARE:
        return None
    evidence = np.log(np.where(hit, (1 - _MISS_RATE) / chance, _MISS_RATE / (1 - chance)))
    # An honest probability may be exactly 0 or 1, so pure categories only add to other evidence.
    from_mixed = evidence[mixed].sum()
    neg_log_p = from_mixed + min(evidence[~mixed].sum(), _PURE_PER_MIXED * from_mixed)
    reproduced = np.isin(tally.category, which[hit])
    sizes = tally.unpooled_size()[tally.category]
    return Match(recipe, float(neg_log_p), reproduced, sizes)


def _hits(formula: Formula, stats: Stats, code: np.ndarray, tolerance: float) -> np.ndarray:
    return np.abs(formula(stats) - code[:, None]) <= tolerance


def _collides(tally: Tally, formula: Formula, code: np.ndarray, tolerance: float) -> np.ndarray:
    """Codes that small categories with different rates share, so that their pool tests nothing."""
    if tally.keyed or not tally.outcomes.is_indicator:
        return np.zeros(len(code), bool)
    size, total = (part[1:] for part in np.tril_indices(_COLLIDING_SIZES + 1))
    rate = total / size
    hits = _hits(formula, Stats(rate, size, rate * (1 - rate)), code, tolerance)
    spread = np.where(hits, rate, 0).max(axis=1) - np.where(hits, rate, 1).min(axis=1)
    return spread > 2 * tolerance + 1e-9


def known_recipes(tally: Tally, tolerance: float) -> Iterator[Match]:
    """Every formula that reproduces the codes of most categories with scored rows."""
    which = np.flatnonzero(tally.scored)
    probe = thinned(which, _PROBE)
    probed = _stats(tally, probe)
    for recipe, formula in _formulas(tally, probe):
        if _hits(formula, probed, tally.code[probe], tolerance).any(axis=1).mean() < _PROBED_SHARE:
            continue  # a few categories rule out most formulas, which saves time
        stats = _stats(tally, which)
        hits = _hits(formula, stats, tally.code[which], tolerance)
        nudge = 1e-3 * tally.noise[which, None]
        moved = formula(Stats(stats.mean + nudge, stats.size, stats.variance)) - formula(stats)
        width = np.nansum(2 * tolerance * nudge / np.abs(moved), axis=1)
        chance = _chance(tally, which, width, tolerance)
        hit = hits.max(axis=1)
        tested = hit | ~_collides(tally, formula, tally.code[which], tolerance)
        if match := _judged(tally, recipe, which[tested], hit[tested], chance[tested]):
            yield match
    # The median of much-repeated values seldom moves, so an honest rating often equals it.
    labels = thinned(tally.outcomes.values, _TIE_PROBE)
    if np.unique(labels, return_counts=True)[1].max() < _MOST_TIED * len(labels):
        hit = np.abs(tally.median - tally.code)[which] <= tolerance
        width = np.full(len(which), max(2 * tolerance, tally.outcomes.step))
        chance = _chance(tally, which, width, tolerance)
        if match := _judged(tally, f"the median {tally.outcomes.form}", which, hit, chance):
            yield match
