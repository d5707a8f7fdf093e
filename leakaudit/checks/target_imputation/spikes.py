"""Values that many rows of one class share, and whether they sit at that class's centre."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from leakaudit.dataset.profile import FEWEST_FILLED_LEVELS
from leakaudit.stats.bands import cross_table
from leakaudit.stats.precision import SINGLE_PRECISION
from leakaudit.stats.tails import gamma_lower_tail, is_rare_count

_MANY_VALUES = 25
_TOWERS, _TOWERS_AMONG_FEW = 1.4, 3  # times the next commonest value
_NATURAL_SHARE = 0.12  # if the next commonest value holds more, the column is lumpy anyway
_FEWEST_FILLED = 3
_SPIKE_CHANCE = 0.01
_STANDARD_ERRORS = 3
_PRECISE = 0.01  # of a standard error
_ELSEWHERE = 0.3
_FEWEST_EXPECTED = 5  # rows for each class, as a chi-squared test needs


class Spike(NamedTuple):
    label: int
    value: float
    rows: np.ndarray  # positions
    statistic: str  # "mean" or "median" if it is one within sampling error, else "mode"
    precise: bool  # it equals the mean to so many digits that chance is out
    expected: float = 0  # held-out rows of the class that would hold the value anyway


def _rounding(value: float) -> float:
    """A fill may have been rounded more coarsely than its column."""
    decimals = next((d for d in range(12) if round(value, d) == value), 12)
    return 0.5 * 10.0**-decimals + 2 * SINGLE_PRECISION * abs(value)


def _statistic(value: float, rest: np.ndarray, natural: int) -> str:
    """`natural` of the rows with this value may be real, and are not in `rest`."""
    error = rest.std() / np.sqrt(len(rest))
    from_mean = max(abs(rest.mean() - value) - _rounding(value), 0) / error
    imbalance = abs(np.sign(rest - value).sum())
    from_median = max(imbalance - natural, 0) / np.sqrt(len(rest))
    if abs(np.median(rest) - value) <= _rounding(value):
        from_median = 0
    if min(from_mean, from_median) > _STANDARD_ERRORS:
        return "mode"
    return "mean" if from_mean < from_median or _is_precise_mean(value, rest) else "median"


def _is_precise_mean(value: float, rest: np.ndarray) -> bool:
    """Round numbers are common anyway, so only a value with decimals can be this exact."""
    if len(rest) < 2 or value == round(value):
        return False
    error = rest.std() / np.sqrt(len(rest))
    return bool(abs(rest.mean() - value) <= _rounding(value) <= _PRECISE * error)


def _lacks_spike(others: np.ndarray, value: float, share: float) -> bool:
    """Whether another class is without the excess of this value that one fill for all leaves."""
    levels, counts = np.unique(others, return_counts=True)
    at = int(np.searchsorted(levels, value))
    if at == len(levels) or levels[at] != value:
        return share * len(others) >= 1
    beside = np.delete(counts[max(at - 2, 0) : at + 3], min(at, 2)).max(initial=0)
    # A fill by a category that goes with the class is rarer here too, but still stands out.
    return counts[at] - beside <= min(_ELSEWHERE * share * len(others), 2 * np.sqrt(beside))


def class_spikes(values: np.ndarray, classes: np.ndarray, train: np.ndarray) -> Iterator[Spike]:
    """Each class's commonest inner value, if it towers over the next and is that class's own.

    Zeros and caps are extremes, so they are no candidates. Heaping at round numbers makes many
    tall values, so none of them towers.
    """
    known = ~np.isnan(values)
    members = {int(c): np.flatnonzero(known & (classes == c)) for c in np.unique(classes[known])}
    for label, rows in members.items():
        own = values[rows]
        levels, counts = np.unique(own, return_counts=True)
        if len(levels) < FEWEST_FILLED_LEVELS:
            continue
        natural, count = np.sort(counts[1:-1])[-2:].tolist()
        value = float(levels[1 + counts[1:-1].argmax()])
        if count < _FEWEST_FILLED:
            continue
        real = own != value
        precise = _is_precise_mean(value, own[real]) or _is_precise_mean(
            value, own[real & train[rows]]
        )
        towers = count >= natural * (_TOWERS if len(levels) >= _MANY_VALUES else _TOWERS_AMONG_FEW)
        spread_out = natural <= _NATURAL_SHARE * real.sum() + 1
        if not (
            precise or (towers and spread_out and is_rare_count(count, natural, _SPIKE_CHANCE))
        ):
            continue
        share = (count - natural) / len(own)
        if any(_lacks_spike(values[r], value, share) for c, r in members.items() if c != label):
            statistic = "mean" if precise else _statistic(value, own[real], natural)
            elsewhere = values[known & ~train & (classes != label)] == value
            rate = max(natural / len(own), elsewhere.sum() / max(len(elsewhere), 1))
            yield Spike(label, value, rows[~real], statistic, precise, rate * (~train[rows]).sum())


def inflated_modes(codes: np.ndarray, classes: np.ndarray) -> list[Spike]:
    """Categories alike in every class, but for each class's own much commoner mode."""
    # Rare categories say nothing, and ids would make the cross table huge.
    common = np.bincount(codes)[codes] >= _FEWEST_EXPECTED * len(np.unique(classes))
    if not common.any():
        return []
    levels, dense = np.unique(codes[common], return_inverse=True)
    table = cross_table(classes[common], dense)
    labels = np.flatnonzero(table.sum(axis=1))
    table = table[labels]
    modes, sizes = table.argmax(axis=1), table.sum(axis=1)
    rest = np.delete(table, modes, axis=1)
    if len(set(modes)) < 2 or rest.shape[1] < 3 or not rest.sum(axis=1).all():
        return []
    # A class's mode is as common elsewhere as its runner-up is, or it was not the mode before.
    odds = table / rest.sum(axis=1, keepdims=True)
    usual = np.array([odds[modes != mode, mode].mean() for mode in modes]) * rest.sum(axis=1)
    excess = table.max(axis=1) - usual
    shares = excess / sizes
    if (excess < 6 * np.sqrt(usual + 1)).any() or (usual < 0.6 * rest.max(axis=1)).any():
        return []
    if shares.max() > 2 * shares.min():  # values go missing about as often in every class
        return []
    expected = np.outer(rest.sum(axis=1), rest.sum(axis=0)) / rest.sum()
    freedom = (len(rest) - 1) * (rest.shape[1] - 1)
    if gamma_lower_tail(freedom / 2, ((rest - expected) ** 2 / expected).sum() / 2) > 0.99:
        return []  # the other categories differ by class too
    return [
        Spike(label, mode, np.flatnonzero((classes == label) & (codes == mode)), "mode", False)
        for label, mode in zip(labels.tolist(), levels[modes].tolist(), strict=True)
    ]
