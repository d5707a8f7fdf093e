"""Statistics of a moving window, as recipes."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from leakaudit.checks.future_window.measures import (
    DIFFERENCE,
    LAST_VALUE,
    PICKED,
    Measure,
    Reducer,
    Statistics,
    completed,
)
from leakaudit.checks.future_window.proof import Compute, Recipe, Shape, own_value
from leakaudit.checks.future_window.signals import Signal
from leakaudit.checks.future_window.timeline import Timeline
from leakaudit.wording import counted

_ROUND_WIDTHS = (70, 72, 75, 80, 84, 90, 96, 100, 120, 126, 150, 168, 180, 200, 252, 365)
WIDTHS = np.unique([*range(1, 65), *_ROUND_WIDTHS, *np.add(_ROUND_WIDTHS, 1)])
_WIDEST_MEDIAN = 65  # when many widths are wanted


def growing_statistics(values: np.ndarray, widths: np.ndarray) -> Statistics:
    """Of the first `widths` values of each row, missing values aside."""

    def running(ufunc: np.ufunc, of: np.ndarray) -> np.ndarray:
        if len(widths) == 1:
            return ufunc.reduce(of, axis=1, keepdims=True)
        return ufunc.accumulate(of, axis=1)[:, widths - 1]

    def variance() -> np.ndarray:
        near = np.where(known, values - np.fmax.reduce(values, axis=1, keepdims=True), 0)
        squares = running(np.add, near**2) - running(np.add, near) ** 2 / get("count")
        return squares / (get("count") - 1)

    def median() -> np.ndarray:
        medians, counts = np.full((len(values), len(widths)), np.nan), get("count")
        narrow = np.flatnonzero((widths <= _WIDEST_MEDIAN) | (len(widths) == 1))
        rows, low, high = np.arange(len(values)), (counts - 1) // 2, counts // 2
        for index in narrow:
            ordered = np.sort(values[:, : widths[index]], axis=1)
            medians[:, index] = ordered[rows, low[:, index]] + ordered[rows, high[:, index]]
        return medians / 2

    known = ~np.isnan(values)
    basic = {
        "count": lambda: running(np.add, known.astype(int)),
        "sum": lambda: running(np.add, np.where(known, values, 0)),
        "minimum": lambda: running(np.fmin, values),
        "maximum": lambda: running(np.fmax, values),
        "last value": lambda: values[:, widths - 1],
        "variance": variance,
        "median": median,
    }
    get = completed(lambda name: basic[name]())
    return get


def _computed(
    line: Timeline, measure: Reducer, offsets: np.ndarray, values: np.ndarray, at: np.ndarray
) -> np.ndarray:
    statistics = growing_statistics(line.around(values, at, offsets), np.array([len(offsets)]))
    return measure(values[at, None], statistics)[:, 0]


def _one_row(
    compute: Callable[..., np.ndarray],
    offsets: np.ndarray,
    place: int,
    values: np.ndarray,
    at: np.ndarray,
) -> np.ndarray:
    """From one row of the window or, where that is missing, from all of them."""
    one = compute(offsets[[place]], values, at)
    return np.where(np.isnan(one), compute(offsets, values, at), one)


def _weights(measure: Measure, offsets: np.ndarray, used: np.ndarray) -> tuple[float, ...]:
    """The weight of each row that is used, if the measure is linear."""
    if measure.statistic not in ("mean", "sum"):
        return ()
    window = np.isin(used, offsets) / (len(offsets) if measure.statistic == "mean" else 1)
    if measure.template == DIFFERENCE:
        return tuple(((used == 0) - window).tolist())
    return () if measure.uses_own_row else tuple(window.tolist())


def window_recipe(source: Signal, measure: Measure, offsets: np.ndarray) -> Recipe:
    single = measure.statistic == "last value" or len(offsets) == 1
    offsets = offsets[-1:] if single else np.sort(offsets)
    first, last = int(offsets[0]), int(offsets[-1])
    used = np.union1d(offsets, [0]) if measure.uses_own_row else offsets
    shape, statistic = described(first, last, measure.statistic)
    if shape == "forward" and (
        last == 1 or (source.differenced and measure.statistic in ("mean", "sum"))
    ):
        shape = "shift"  # the mean of an opening and a closing value, or the change between them
    compute = partial(_computed, source.line, measure)
    past = offsets[offsets <= min(0, last - 1)]
    rivals: list[Compute] = [own_value, *([partial(compute, past)] if len(past) else [])]
    if measure.uses_own_row:
        rivals.append(partial(_computed, source.line, measure.held_still, offsets))
    picks = measure.statistic in (*PICKED, "range") and not single
    if picks:  # of a column that only rises, any of these is a plain lead or lag
        places = {0, (len(offsets) - 1) // 2, len(offsets) // 2, len(offsets) - 1}
        rivals += [partial(_one_row, compute, offsets, place) for place in places]
    return Recipe(
        source,
        measure.text(source.phrase, statistic),
        shape,
        partial(compute, offsets),
        tuple(rivals),
        offsets=tuple(used.tolist()),
        weights=_weights(measure, offsets, used),
        uses_own_row=measure.uses_own_row,
        picks=picks,
    )


def lead_recipe(source: Signal, distance: int) -> Recipe:
    return window_recipe(source, LAST_VALUE, np.array([distance]))


def leads_against(source: Signal, other: Signal, distance: int) -> Iterator[Recipe]:
    """A later value of the source, over or minus the present one of another level."""
    for phrase, combine in (("over", np.divide), ("minus", np.subtract)):

        def compute(
            offset: int, values: np.ndarray, at: np.ndarray, combine: np.ufunc = combine
        ) -> np.ndarray:
            return combine(source.line.ahead(values, offset)[at], other.values[at])

        text = f"the {distance}-row lead of {source.phrase} {phrase} {other.name}"
        rivals = (partial(compute, 0),)
        ahead = partial(compute, distance)
        yield Recipe(source, text, "shift", ahead, rivals, (distance,), uses_own_row=True)


def described(first: int, last: int, statistic: str) -> tuple[Shape, str]:
    sized = f"{last - first + 1}-row {statistic}"
    if first == last:
        return "shift", f"{abs(last)}-row {'lead' if last > 0 else 'lag'}"
    if last > 0 and abs(first + last) <= 1 and first < 0:
        return "centered", f"centered {sized}"
    if first in (0, 1):
        return "forward", f"forward {sized}"
    if last == 0:
        return "shift", f"trailing {sized}"
    return "shift", f"{sized} (ending {counted(abs(last), 'row')} {'on' if last > 0 else 'back'})"
