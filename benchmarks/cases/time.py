"""Columns and splits that know the future."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
from numpy.random import Generator

from benchmarks.cases.base import Case, meters, shuffled

Recipe = Callable[[pd.Series], pd.Series]

AHEAD: dict[str, Recipe] = {
    "centered median": lambda x: x.rolling(11, center=True).median(),
    "centered mean of 24": lambda x: x.rolling(24, center=True, min_periods=1).mean().round(2),
    "ratio to a centered mean": lambda x: x / x.rolling(5, center=True).mean(),
    "forward minimum": lambda x: x[::-1].rolling(6).min()[::-1],
    "change 12 rows ahead": lambda x: x.shift(-12) - x,
    "back-filled": lambda x: x.where(np.arange(len(x)) % 6 == 0).bfill(),
    "interpolated": lambda x: x.where(np.arange(len(x)) % 8 == 0).interpolate(),
    "same day's maximum": lambda x: x.groupby(np.arange(len(x)) // 24).transform("max"),
}
BEHIND: dict[str, Recipe] = {
    "trailing median": lambda x: x.rolling(11).median(),
    "trailing z-score": lambda x: (x - x.rolling(24).mean()) / x.rolling(24).std(),
    "lag of 24": lambda x: x.shift(24),
    "change over 12 rows": lambda x: x.diff(12),
    "running maximum": lambda x: x.cummax(),
    "weighted past": lambda x: x.ewm(halflife=5).mean(),
    "forward-filled": lambda x: x.where(np.arange(len(x)) % 6 == 0).ffill(),
}


def windows(rng: Generator, count: int) -> Iterator[Case]:
    table, kind = meters(rng, count), "one series" if count == 1 else "panel"
    options = {"time": "at", "series": "meter"}

    def case(name: str, source: str, recipe: Recipe, rules: tuple[str, ...]) -> Case:
        made = table.assign(new=table.groupby("meter")[source].transform(recipe)).dropna()
        made = made.sample(frac=1, random_state=rng)
        return Case(f"{name}, {kind}", made, rules, "new", options=options)

    for name, recipe in AHEAD.items():
        yield case(name, "heat", recipe, ("future-window",))
    for name, recipe in BEHIND.items():
        yield case(name, "heat", recipe, ())
    yield case("label's own window", "y", lambda y: y.rolling(4).mean(), ("future-window",))
    yield case("label's past window", "y", lambda y: y.shift().rolling(4).mean(), ())


def splits(rng: Generator) -> Iterator[Case]:
    table, rule = meters(rng, 4), ("time-overlap",)
    options = {"time": "at", "series": "meter"}
    yield Case("split by time", table, options=options)
    yield Case("shuffled in time", shuffled(table, rng), rule, options=options)
    reaching = options | {"horizon": "12h"}
    half_day = table.groupby("meter").load.transform(lambda x: x.rolling(12).sum().shift(-12))
    table = table.assign(y=half_day.round(3)).dropna()
    yield Case("labels reach the test period", table, rule, options=reaching)
    start = table["at"][table.split == "test"].min()
    near = table["at"].between(start - pd.Timedelta("12h"), start, inclusive="left")
    yield Case("purged", table.assign(split=table.split.mask(near, "purged")), options=reaching)
    delay = pd.to_timedelta(rng.integers(1, 200, len(table)), "h")
    late = table.assign(new=table["at"] + delay)
    yield Case("read later", late, ("late-feature",), "new", "warning", options=options)
    yield Case("read earlier", table.assign(new=table["at"] - delay), options=options)


def cases(rng: Generator) -> Iterator[Case]:
    yield from windows(rng, 1)
    yield from windows(rng, 5)
    yield from splits(rng)
