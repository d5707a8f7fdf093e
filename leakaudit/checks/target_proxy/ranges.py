"""Part of a column's range that settles the class, or that bounds a numeric label.

Any strong predictor has pure tails, so what counts is how sharply the other rows stop. An honest
rule, such as an age limit, stops them sharply too, so these are warnings.
"""

from collections.abc import Iterator

import numpy as np

from leakaudit.checks.target_proxy.search import (
    AMPLE_ROWS,
    EXPLAINED,
    FEWEST_IN_CLASS,
    STRAYS_IN_LEVEL,
    ProxyCandidate,
    ProxySearch,
)
from leakaudit.dataset.label import MISTYPED_SHARE
from leakaudit.stats.bands import changes, is_scattered
from leakaudit.stats.edges import Stop, abrupt_stop, emptiest_run
from leakaudit.stats.monotone import is_sorted

_EVIDENCE = 12  # as a log likelihood ratio; classes that thin out seldom reach half of it
_SCREEN_EVIDENCE = 15  # against the base rate, which is easier to beat than a smooth fall
_SMALLEST_CLASS = 0.01  # of the rows; the probe holds too few of a smaller one
_SMALLEST_RANGE = 0.1  # of the rows
_DIP = 1.5  # how many times wider apart the labels lie than on either side
_END = 0.3  # of a column's rows, taken as its high or its low values
_SHUFFLED_BREAKS = 0.15  # a bound that shuffled rows keep too is a matter of scale
_NEAR, _CROWD = 0.1, 0.04  # an even spread has 5% within a tenth of its median; a tail has 0.5%
_RUNNING_TOTAL = 0.8  # of a label's changes, in one direction


def _stop(search: ProxySearch, values: np.ndarray, marked: np.ndarray) -> Stop | None:
    """With masks over all the rows. Strays must be few enough to be mistyped labels."""
    known = ~np.isnan(values)
    counted = known & search.independent & search.natural
    stop = abrupt_stop(values[counted], marked[counted], _EVIDENCE)
    if stop is None:
        return None
    beyond, beside = (
        (values >= values[counted][part].min()) & (values <= values[counted][part].max())
        for part in (stop.beyond, stop.beside)
    )
    allowed = min(2 * MISTYPED_SHARE, STRAYS_IN_LEVEL * marked[beside].mean())
    return Stop(beyond, beside, stop.evidence) if marked[beyond].mean() <= allowed else None


def _matters(search: ProxySearch, marked: np.ndarray, label: np.ndarray) -> bool:
    return np.corrcoef(marked, label)[0, 1] ** 2 >= EXPLAINED and is_scattered(marked[search.order])


def candidates(search: ProxySearch) -> Iterator[ProxyCandidate]:
    frame, sizes = search.frame, np.bincount(search.classes)
    ordered = search.classes[search.probe][search.ascending[search.numbers]]
    for label in np.flatnonzero(sizes >= _SMALLEST_CLASS * sizes.sum()):
        others = search.classes != label
        for index in search.numbers[emptiest_run(ordered != label) > _SCREEN_EVIDENCE]:
            name = search.names[index]
            if frame[name].is_id or not (stop := _stop(search, frame[name].values, others)):
                continue
            hits = stop.beyond & ~others
            if hits.sum() < 2 * FEWEST_IN_CLASS or not _matters(search, stop.beyond, others):
                continue
            message = (
                f"Over one range of {name}, {hits.sum():,} of {search.rows(stop.beyond)} have the "
                f"same class. Just outside it, {(stop.beside & others).sum():,} of "
                f"{stop.beside.sum():,} have another, and they stop without thinning out."
            )
            evidence = {"log_likelihood_ratio": stop.evidence}
            yield ProxyCandidate("warning", "range", (name,), message, frame.rows[hits], evidence)


def _marks(search: ProxySearch) -> Iterator[tuple[str, str, np.ndarray, float, float]]:
    """Sets of rows: a column, a phrase, values, and the ends between which the rows' values lie."""
    for name, by, codes, states in search.partitions:
        phrases = {"missing": [f"is {state}" for state in states]}
        phrases["default"] = ["has its usual value", "is off its usual value"]
        for code in range(codes.max() + 1):
            yield name, phrases[by][code] if by in phrases else "has one value", codes, code, code
    for index in search.numbers:
        name, ascending = search.names[index], search.probed[index, search.ascending[index]]
        if known := np.count_nonzero(~np.isnan(ascending)):
            values, end = search.frame[name].values, int(_END * known)
            yield name, "is low", values, -np.inf, ascending[end]
            yield name, "is high", values, ascending[known - 1 - end], np.inf


def _is_sound(search: ProxySearch, stop: Stop) -> bool:
    """Not if the label visits the range in a few spells, or thins out at its edge itself."""
    y, visits = search.frame.y, changes(stop.beyond[search.order]) / 2
    independent = 1 if is_sorted(y) else visits / len(y) / stop.beyond.var()
    if stop.beyond.mean() < _SMALLEST_RANGE or stop.evidence * independent < _EVIDENCE:
        return False
    edge = y[stop.beyond][np.abs(y[stop.beyond] - y[stop.beside][0]).argmin()]
    places = (y < edge).mean() + _SMALLEST_RANGE * np.array([-1.5, -0.5, 0.5, 1.5])
    below, across, above = np.diff(np.quantile(y, places.clip(0, 1)))
    return bool(across <= _DIP * max(below, above))


def label_ranges(search: ProxySearch) -> Iterator[ProxyCandidate]:
    """The same test with the roles swapped: the rows that a column marks stop along the label."""
    frame, by_label = search.frame, search.probe[np.argsort(search.frame.y[search.probe])]
    for name, phrase, values, low, high in _marks(search):
        probed = values[by_label]
        if emptiest_run(((probed >= low) & (probed <= high))[None])[0] <= _SCREEN_EVIDENCE:
            continue
        marked = (values >= low) & (values <= high)
        if frame[name].is_id or not _matters(search, marked, frame[search.target].ranks):
            continue
        stop = _stop(search, np.where(np.isnan(values), np.nan, frame.y), marked)
        if stop and _is_sound(search, stop):
            message = (
                f"Over one range of {search.target}, {name} {phrase} in "
                f"{(marked & stop.beyond).sum():,} of {search.rows(stop.beyond)}. Just outside it, "
                f"that holds in {(marked & stop.beside).sum():,} of {stop.beside.sum():,}, and "
                "they stop without thinning out."
            )
            rows, evidence = frame.rows[marked], {"log_likelihood_ratio": stop.evidence}
            yield ProxyCandidate("warning", "range", (name,), message, rows, evidence)


def bounds(search: ProxySearch) -> Iterator[ProxyCandidate]:
    """A column that the label comes right up to, and does not pass."""
    probed, y = search.probed[search.numbers], search.frame.y[search.probe]
    known = np.count_nonzero(~np.isnan(probed), axis=1)
    for sign, phrase in ((1, "at most"), (-1, "at least")):
        breaks, shuffled = ((sign * (each - probed) > 0).sum(axis=1) for each in (y, np.roll(y, 1)))
        holds = (breaks <= 2 * MISTYPED_SHARE * known) & (shuffled > _SHUFFLED_BREAKS * known)
        for index in search.numbers[holds]:
            if candidate := _bound(search, search.names[index], sign, phrase):
                yield candidate


def _bound(search: ProxySearch, name: str, sign: int, phrase: str) -> ProxyCandidate | None:
    x, y = search.frame[name].values, search.frame.y
    gaps, known = sign * (x - y), ~np.isnan(x)
    # Rows at the label's own floor or cap touch any bound.
    counted = (gaps >= 0) & search.independent & ((gaps > 0) | ((y > y.min()) & (y < y.max())))
    steps = np.sign(np.diff(y[search.order]))
    if counted.sum() < AMPLE_ROWS or (
        sign * steps.sum() < (1 - 2 * _RUNNING_TOTAL) * np.count_nonzero(steps)
    ):
        return None  # a running total never falls below its own lag
    relative = np.nan_to_num(gaps / (np.abs(x) + np.abs(y)))  # or small rows would all seem near
    near = min(np.mean(g[counted] <= _NEAR * np.median(g[counted])) for g in (gaps, relative))
    if near < _CROWD or near * counted.sum() < _SCREEN_EVIDENCE:
        return None
    message = (
        f"{search.target} is {phrase} {name} in {search.matches(gaps[known] >= 0)}, and they "
        "come right up to that bound without thinning out."
    )
    return ProxyCandidate("warning", "bound", (name,), message, search.frame.rows[gaps >= 0])
