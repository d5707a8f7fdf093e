"""Tables as forecasters and quants keep them."""

import numpy as np
import pandas as pd


def grid(**keys):
    return pd.MultiIndex.from_product(keys.values(), names=keys).to_frame(index=False)


def cut_in_time(table, purged=0):
    """The last quarter of the dates is the test, and so many before it are on neither side."""
    step = table.date.rank(method="dense")
    first = int(0.75 * step.max())
    sides = np.select([step >= first, step >= first - purged], ["test", "purged"], "train")
    return table.assign(split=sides)


def demand(rng, periods=96, frequency="MS"):
    """Three items in three depots, each with a level that wanders."""
    dates = pd.date_range("2011", periods=periods, freq=frequency)
    table = grid(date=dates, depot=[*"nsw"], item=[11, 12, 13])
    level = 500 + rng.normal(0, 9, (periods, 9)).cumsum(axis=0) + rng.normal(0, 60, 9)
    return table.assign(y=rng.normal(level, 20).round().ravel())


def trading_days(rng, bars=10):
    """With holidays. The label is the return over the next bars."""
    dates = pd.bdate_range("2016", periods=900)
    dates = dates[rng.random(900) > 0.04]
    close = pd.Series(50 * np.exp(rng.normal(0, 0.02, len(dates)).cumsum())).round(2)
    opening = (close.shift() * rng.lognormal(0, 0.005, len(dates))).round(2)
    table = pd.DataFrame({"date": dates, "open": opening, "close": close})
    return table.assign(y=close.pct_change(bars).shift(-bars))[:-bars]
