"""What people compute from a stretch of rows: a statistic, alone or set against the row's value."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

Statistics = Callable[[str], np.ndarray]
Reducer = Callable[[np.ndarray, Statistics], np.ndarray]  # a Measure, or its `held_still`
PICKED = ("minimum", "maximum", "median")
_LEVELS = ("mean", *PICKED, "last value")


@dataclass(frozen=True)
class Measure:
    statistic: str
    template: str  # with {source}, and {of} for the statistic of the window
    apply: Callable[[np.ndarray, np.ndarray, Statistics], np.ndarray]
    uses_own_row: bool = True

    def __call__(self, own: np.ndarray, statistics: Statistics) -> np.ndarray:
        return self.apply(own, statistics(self.statistic), statistics)

    def held_still(self, own: np.ndarray, statistics: Statistics) -> np.ndarray:
        """With one usual value for each statistic, which leaves a function of the row alone."""

        def usual(name: str) -> np.ndarray:
            known = statistics(name)[np.isfinite(statistics(name))]
            return np.full(own.shape, np.median(known) if len(known) else np.nan)

        return self(own, usual)

    def text(self, source: str, statistic: str) -> str:
        """`statistic` is a phrase such as "centered 5-row mean"."""
        return self.template.format(source=source, of=statistic)


_alone = partial(
    Measure, template="the {of} of {source}", apply=lambda own, it, _: it, uses_own_row=False
)
DIFFERENCE = "{source} minus its {of}"
_AGAINST = {
    DIFFERENCE: lambda own, it, _: own - it,
    "{source} over its {of}": lambda own, it, _: own / it,
    "the {of} of {source} over its present value": lambda own, it, _: it / own,
    "the log ratio of {source} to its {of}": lambda own, it, _: np.log(own / it),
}
_SIGNS = {
    "whether {source} is below its {of}": lambda own, it, _: np.sign(it - own).clip(0),
    "whether {source} is above its {of}": lambda own, it, _: np.sign(own - it).clip(0),
    "the sign of the step from {source} to its {of}": lambda own, it, _: np.sign(it - own),
}

LAST_VALUE = _alone("last value")
ALONE = (*map(_alone, ("mean", "sum", *PICKED, "standard deviation", "variance", "range")),)
AMOUNTS = (
    LAST_VALUE,
    *ALONE,
    *(Measure(level, *form) for level in _LEVELS for form in _AGAINST.items()),
    Measure("mean", "the distance of {source} from its {of}", lambda own, it, _: np.abs(own - it)),
    Measure("sum", "{source} as a share of its {of}", lambda own, it, _: own / it),
    Measure(
        "mean",
        "the z-score of {source} about its {of}",
        lambda own, it, get: (own - it) / get("standard deviation"),
    ),
    Measure(
        "range",
        "the position of {source} in its {of}",
        lambda own, it, get: (own - get("minimum")) / it,
    ),
)
FLAGS = (
    *map(_alone, ("last value", "minimum", "maximum")),
    *(Measure(level, *form) for level in _LEVELS if level != "median" for form in _SIGNS.items()),
    Measure(
        "last value",
        "whether the {of} of {source} is positive",
        lambda own, it, _: np.sign(it).clip(0),
        uses_own_row=False,
    ),
    Measure("last value", "the sign of the {of} of {source}", lambda o, it, _: np.sign(it), False),
)


def completed(basic: Statistics) -> Statistics:
    """Adds the statistics that follow from others, and computes each once."""
    known: dict[str, np.ndarray] = {}
    derived: dict[str, Callable[[], np.ndarray]] = {
        "mean": lambda: get("sum") / get("count"),
        "range": lambda: get("maximum") - get("minimum"),
        "standard deviation": lambda: np.sqrt(get("variance").clip(0)),
    }

    def get(name: str) -> np.ndarray:
        if name not in known:
            known[name] = derived[name]() if name in derived else basic(name)
        return known[name]

    return get
