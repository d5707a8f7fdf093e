"""Works out which input row each output row stands for, once sorting or dropping has mixed them.

The evidence, best first: an index that is carried through; columns that are passed through; and
a tracer, which alters scattered rows and looks for the same pattern in the output.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd

from leakaudit.commands.probe import matchers
from leakaudit.commands.probe.alterations import Alterer
from leakaudit.commands.probe.matchers import Given, Matcher, Order
from leakaudit.commands.probe.output import Output
from leakaudit.commands.probe.user_code import UserCodeError
from leakaudit.errors import InputError
from leakaudit.stats.association import standardised

Call = Callable[[pd.DataFrame], Output]
Matches = dict[Matcher, np.ndarray]
_INDEX_OFFSET = 10**9
_AGREEING = 0.98
_DISTINCT = 0.9
_LONGEST_WARM_UP = 300
_MOST_SORT_KEYS = 6
_MOST_COLUMNS = 40
_TRACED_SHARE = 0.08
_CLEAR_TRACE = 5.5  # standard errors, the best of all columns and lags
_ADVICE = "Keep the input's index, or return the time or an id column beside the features."


def _carries_index(call: Call, table: pd.DataFrame, baseline: Output) -> bool:
    if baseline.index is None or not baseline.rows:
        return False
    try:
        shifted = call(table.set_axis(table.index + _INDEX_OFFSET))
    except UserCodeError:
        return False  # it counts on the usual index, which the experiments all have
    carried = shifted.labels - _INDEX_OFFSET
    return np.array_equal(np.sort(carried), np.sort(baseline.index))


def _orders(alterer: Alterer) -> Iterator[Order]:
    roles = alterer.roles
    yield matchers.in_file_order
    if time := roles.order:
        yield lambda given: given.sorted_by([time])[::-1]
    if roles.order and len(roles.series) > 1:
        yield partial(Given.sorted_by, names=[*roles.series, roles.order])
        yield partial(Given.sorted_by, names=[roles.order, *roles.series])
    others = [name for name in alterer.numbers if roles.kinds.get(name) != "number"]
    others += [name for name in alterer.numbers if name not in alterer.alterable]
    keys = dict.fromkeys(filter(None, [roles.order, *roles.series, *roles.groups, *others]))
    for key in [name for name in keys if name != roles.target][:_MOST_SORT_KEYS]:
        yield partial(Given.sorted_by, names=[key])
        if roles.order and key != roles.order:
            yield partial(Given.sorted_by, names=[key, roles.order])
            yield partial(Given.sorted_by, names=[roles.order, key])


def _by_place(alterer: Alterer, baseline: Output, given: Given) -> Iterator[Matcher]:
    """Matchers that account for the number of rows without knowing which were dropped."""
    renumbered = np.array_equal(baseline.labels, np.arange(baseline.rows))
    if baseline.rows >= len(given.table) or not renumbered:
        yield from map(matchers.by_index, _orders(alterer))
    # In a time series, a few rows fewer is far more likely a warm-up than resampling.
    resampled = baseline.rows > given.training.sum() and not alterer.holdout.timeline
    if resampled or baseline.rows == given.training.sum() or baseline.rows >= len(given.table):
        yield matchers.training_first
    if baseline.rows == len(given.table.dropna()):
        yield matchers.by_position(lambda each: np.flatnonzero(each.table.notna().all(axis=1)))


def _by_warm_up(alterer: Alterer, baseline: Output, given: Given) -> Iterator[Matcher]:
    series = alterer.roles.series
    count = len(given.table[[*series]].drop_duplicates()) if series else 1
    lost, rest = divmod(len(given.table) - baseline.rows, count)
    if rest == 0 and 0 < lost <= _LONGEST_WARM_UP:
        for order in {each(given).tobytes(): each for each in _orders(alterer)}.values():
            for start in range(lost, -1, -1):
                yield matchers.after_warm_up(order, series, start, lost - start)


def _passed_through(alterer: Alterer, baseline: Output) -> dict[str, str]:
    """Output columns that may be input columns: by name or, in an array, by their values."""
    inputs = alterer.numbers
    found = {name: name for name in baseline.columns if name in inputs}
    if not baseline.named and not alterer.holdout.timeline:  # a lag holds the same values too
        for name, values in [*baseline.columns.items()][:_MOST_COLUMNS]:
            if source := matchers.source_of(values, inputs):
                found.setdefault(name, source)
    return found


def _by_keys(alterer: Alterer, baseline: Output, anchors: dict[str, str]) -> Iterator[Matcher]:
    roles, inputs = alterer.roles, alterer.numbers
    declared = [name for name in (roles.order, *roles.series, *roles.groups) if name in anchors]
    # Rows that resampling made up match no input row, so a key need not hold on all of the output.
    found = {
        name: np.isin(baseline.columns[name], inputs[source]).sum()
        for name, source in anchors.items()
        if source != roles.target
    }
    varied = max(found, key=lambda name: len(np.unique(inputs[anchors[name]])), default=None)
    intact = [name for name in found if varied and found[name] >= found[varied]]
    for names in (declared, [n for n in found if found[n] == baseline.rows], intact):
        keys = {name: anchors[name] for name in names if name}
        if keys and (~alterer.table.duplicated([*keys.values()])).mean() >= _DISTINCT:
            yield matchers.by_keys(keys)
    for name in roles.groups if not alterer.holdout.timeline else ():
        if name in anchors and len(np.unique(baseline.columns[name])) == baseline.rows:
            yield matchers.by_group(name)


def _agreement(
    positions: np.ndarray, alterer: Alterer, baseline: Output, anchors: dict[str, str]
) -> int:
    """How many cells of passed-through columns the match explains."""
    rows, cells = np.flatnonzero(positions >= 0), 0
    if (positions == matchers.EXTRA).any() and 2 * len(rows) < alterer.holdout.training.sum():
        return 0  # resampling keeps the training rows; these are summaries that equal a few
    for name, source in anchors.items():
        given = alterer.numbers[source][positions[rows]]
        known = ~np.isnan(given)  # the function may fill the missing values
        same = (baseline.columns[name][rows] == given)[known]
        if known.any() and np.ptp(given[known]) > 0 and same.mean() >= _AGREEING:
            cells += int(same.sum())
    return cells


def _best_agreeing(
    found: Matches, alterer: Alterer, baseline: Output, anchors: dict[str, str]
) -> list[Matcher]:
    scores = {m: _agreement(each, alterer, baseline, anchors) for m, each in found.items()}
    top = max(scores.values(), default=0)
    return [matcher for matcher, score in scores.items() if score == top > 0]


def _distinct(candidates: list[Matcher], found: Matches) -> list[Matcher]:
    """The first of each set of matchers that give the same match."""
    first: dict[bytes, Matcher] = {}
    for matcher in candidates:
        first.setdefault(found[matcher].tobytes(), matcher)
    return [*first.values()]


def _trace_strength(traced: np.ndarray, changes: np.ndarray) -> float:
    """The strongest correlation at any lag, in standard errors."""
    size = 2 * len(traced)
    pattern = np.fft.rfft(standardised(traced[:, None].astype(float)), size, axis=0)
    products = np.fft.irfft(pattern.conj() * np.fft.rfft(changes, size, axis=0), size, axis=0)
    return float(np.abs(products).max(initial=0) / np.sqrt(len(traced)))


def _reordered(before: np.ndarray, after: np.ndarray) -> bool:
    """Whether most of the values are still there, in other places. Ranks are always the same."""
    kept = len(np.intersect1d(before, after)) / len(before)
    measured = (before * 2 != (before * 2).round()).any()
    return measured and 0.5 < kept < 1 - _TRACED_SHARE / 2 and np.mean(before == after) < kept / 2


def _traced(call: Call, alterer: Alterer, baseline: Output, maps: list[np.ndarray]) -> int | None:
    """Which of these matches puts the altered rows where the output changed."""
    traced = alterer.rng.random(len(alterer.table)) < _TRACED_SHARE
    table, target = alterer.features(traced, "gently"), alterer.roles.target
    if target and baseline.rows <= len(table):
        table[target] = alterer.labels(traced)[target]
    try:
        output = call(table)
    except UserCodeError:
        return None  # the experiments proper will report it
    names = [name for name in baseline.columns if name in output.columns][:_MOST_COLUMNS]
    if output.rows != baseline.rows or not names:
        return None
    if any(_reordered(baseline.columns[name], output.columns[name]) for name in names):
        raise InputError(f"The function sorts rows by their values and renumbers them. {_ADVICE}")
    moves = np.nan_to_num([output.columns[name] - baseline.columns[name] for name in names]).T
    changes = standardised(np.abs(np.hstack([moves, np.diff(moves, axis=0, prepend=0)])))
    strengths = [_trace_strength(traced[each] & (each >= 0), changes) for each in maps]
    return int(np.argmax(strengths)) if max(strengths) >= _CLEAR_TRACE else None


def choose_matcher(call: Call, alterer: Alterer, baseline: Output) -> tuple[Matcher, bool]:
    """How to match rows, and whether anything bears that out."""
    given = Given(alterer.table, alterer.holdout.training)
    if _carries_index(call, alterer.table, baseline):
        return matchers.by_index(matchers.in_file_order), True
    anchors = _passed_through(alterer, baseline)
    keyed, placed = [*_by_keys(alterer, baseline, anchors)], [*_by_place(alterer, baseline, given)]
    tried = [*placed, *keyed]
    if anchors and not keyed:
        tried += [*_by_warm_up(alterer, baseline, given), matchers.training_first]
    found = {matcher: matcher(baseline, given) for matcher in tried}
    agreed = _best_agreeing(found, alterer, baseline, anchors)
    by_key = [matcher for matcher in agreed if matcher in keyed]
    if by_key and (baseline.named or agreed[0] in keyed):  # an array's columns may change places
        return by_key[0], True
    best = _distinct(agreed or placed, found)
    if agreed and len(best) == 1:
        return best[0], True
    chosen = _traced(call, alterer, baseline, [found[m] for m in best]) if best else None
    if chosen is not None and best[chosen] in placed:
        return best[chosen], True
    if baseline.rows == len(given.table):
        return best[0], False
    raise InputError(
        f"The function returned {baseline.rows:,} rows for {len(given.table):,}, and nothing in "
        f"them says which row is which. {_ADVICE}"
    )
