"""Honest tables that resemble a look-ahead, and leaks that resemble an honest table."""

import numpy as np
import pandas as pd
import pytest

from tests.checks.test_future_window import (
    PANEL,
    RULE,
    TIMED,
    assert_blamed,
    by,
    centered,
    found,
    holed,
    market,
    shops,
    sparse,
)
from tests.tables import audit

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
ROWS = 300


def noise(seed, rows=ROWS):
    return pd.Series(np.random.default_rng(seed).normal(size=rows))


def walk(seed=0, rows=ROWS):
    return (100 + noise(seed, rows).cumsum()).round(3)


def daily(**columns):
    """The columns, with a date and a label that has nothing to do with them."""
    table = pd.DataFrame(columns)
    days = pd.date_range("2019-01-07", periods=len(table))
    return pd.DataFrame({"day": days, "y": noise(99, len(table))}).assign(**table)


def undated(**columns):
    return daily(**columns).drop(columns="day")


def cut_short(series, rows):
    return series.mask(series.index >= len(series) - rows)


def off_trend(series, width=5):
    return series - series.rolling(width).mean()


def z_score(series, width=10):
    return off_trend(series, width) / series.rolling(width).std()


def built_on(old):
    return {"old": old, "trend": old.rolling(8).mean(), "gap": off_trend(old)}


def draws(choices, each, seed=0):
    return pd.Series(np.random.default_rng(seed).choice(choices, ROWS // each).repeat(each))


PRICE = walk()
OLD = PRICE.shift(3)
STEP = sparse(PRICE).ffill()
RAMP = STEP.rolling(5).mean()

# With their first rows dropped, nothing but the other columns tells these from a lead.
TRIMMED_LAGS = {
    "features start from yesterday": built_on(PRICE.shift(1)),
    "a lag lies between": built_on(PRICE.shift(4)) | {"between": PRICE.shift(2)},
    "one feature on the lag": {"old": OLD, "gap": off_trend(OLD)},
    "only plain means of the lag": {"old": OLD, "a": OLD.rolling(4).mean(), "b": OLD.shift(2)},
    "a feature on the present too": built_on(OLD) | {"z": z_score(PRICE)},
}


@pytest.mark.parametrize("name", TRIMMED_LAGS)
def test_features_built_on_a_lag_do_not_make_the_present_a_lead(name):
    assert not found(daily(price=PRICE, **TRIMMED_LAGS[name]).dropna(), time="day")


HONEST = {
    "features on the changes of a lag": lambda: daily(
        move=PRICE.diff(), old=OLD, spread=OLD.diff().rolling(5).std(), z=z_score(OLD.diff())
    ).dropna(),
    "the latest values are not in yet": lambda: daily(price=cut_short(PRICE, 3), old=OLD),
    "a feed that stopped": lambda: daily(price=cut_short(PRICE, 30), old=OLD)[3:],
    "the label follows the mean of a filled column": lambda: daily(
        step=STEP, ramp=RAMP, y=RAMP.shift(-1) > RAMP
    ).dropna(),
    "a maximum of old labels, around a lag of the label": lambda: daily(
        y=PRICE, old=PRICE.shift(7), best=PRICE.shift(5).rolling(5).max()
    ).dropna(),
    "the day on which each term ends": lambda: daily(
        count=(count := pd.Series(range(ROWS))),
        due=count.groupby((noise(1) > 1.2).cumsum()).transform("max"),
    ),
    "a flag is the only candidate": lambda: daily(a=noise(1), flag=draws([0, 1], 5)),
    "only counters": lambda: daily(count=range(ROWS), twice=2 * np.arange(ROWS)),
    "a column that is nearly always zero": lambda: daily(
        price=walk(0, 4000), rare=(3 + noise(1, 4000)).where(lambda s: s.index // 6 == 41, 0)
    ),
    "the percentile of a few grades": lambda: daily(
        grade=(grade := draws(range(9), 3)), percentile=grade.rank(pct=True)
    ),
    # Where a total only rises, its centered median is the mean of this row and the last.
    "two units of a mostly positive amount": lambda: daily(
        celsius=(heat := 8 + 3 * noise(1)), fahrenheit=32 + 1.8 * heat
    ),
    "a mostly positive amount": lambda: daily(heat=10 + 3 * noise(1) + 2 * noise(1).shift(1)),
    "a lag of a column that rests for a row": lambda: daily(
        price=(price := PRICE.mask(PRICE.index % 3 == 1).ffill()), old=price.shift(1)
    ).sample(frac=0.8, random_state=0),
}


@pytest.mark.parametrize("name", HONEST)
def test_honest_tables_pass(name):
    assert not found(HONEST[name](), time="day")


def invoices():
    """Sorted by their total, which is the last of each invoice's subtotals."""
    lines = noise(1).abs().groupby(np.arange(ROWS) // 6)
    table = undated(subtotal=lines.cumsum(), total=lines.transform("sum"))
    return table.sort_values("total", kind="stable")


def label_lag():
    return undated(year=range(ROWS), y=noise(1), before=noise(1).shift(1))[::-1]


HONEST_IN_FILE_ORDER = {
    "a lag of the label, newest first": label_lag,
    "a forward fill, newest first": lambda: undated(x=sparse(PRICE).shift(2).ffill())[::-1],
    "what remains of a plan of payments": lambda: undated(
        due=(due := 0.3 + noise(1)), owed=due[::-1].cumsum()
    ),
    "a rank": lambda: undated(price=PRICE, rank=PRICE.rank()),
    "invoices": invoices,
    "a few straight stretches": lambda: undated(x=PRICE.mask(PRICE.index % 12 == 5).interpolate()),
}


@pytest.mark.parametrize("name", HONEST_IN_FILE_ORDER)
def test_file_order_needs_more_proof(name):
    assert not found(HONEST_IN_FILE_ORDER[name]())


def irregular(series):
    return series.where(noise(4, len(series)) > 0.8).ffill().bfill()


NO_FILLS = {
    "accrues at changing rates": draws(np.linspace(1, 9, 999), 6).cumsum(),
    "a pump with a few speeds": draws([-2.31, -1.13, 0.77, 1.57, 2.93], 4)
    .where(draws([True, False, False], 4, seed=1), noise(2))
    .cumsum(),
    "live, with the last value missing": cut_short(PRICE.round(1), 1),
    "a reading is missing midway": cut_short(STEP.mask(STEP.index == 102), 2),
    "few steps": cut_short(sparse(PRICE, 40).ffill(), 2),
    "few levels": cut_short(draws(range(25), 5), 2),
    "discontinued": cut_short(STEP, 20),
    "irregular updates": cut_short(irregular(PRICE), 2),
    "a count of periods": cut_short(pd.Series(np.arange(ROWS) // 5), 2),
}


@pytest.mark.parametrize("name", NO_FILLS)
def test_straight_or_flat_stretches_need_not_be_fills(name):
    assert not found(daily(x=NO_FILLS[name]), time="day")


def test_a_new_series_without_a_reading_is_no_back_fill():
    table = pd.concat([daily(x=STEP, shop="old"), daily(x=[np.nan] * 2, shop="new")])
    assert not found(table, time="day", series="shop")


def one_class():
    y = pd.Series(np.random.default_rng(0).choice(["a", "b", "c", "d"], ROWS))
    return daily(y=y, x=(y == "b").rolling(8).mean())


def pages():
    page = pd.Series(np.random.default_rng(0).permutation(ROWS) % 60).map("p{}".format)
    return daily(page=page, x=page.shift(-1))


def monthly(series, statistic):
    return series.groupby(daily(a=series).day.dt.to_period("M")).transform(statistic)


LEAKS = {
    # A countdown does not turn a dated table round.
    "2-row lead of price": lambda: daily(price=PRICE, left=range(ROWS, 0, -1), x=PRICE.shift(-2)),
    # In these two the label lies further ahead than the window, which does not make price a lag.
    "price minus its centered 5-row mean": lambda: daily(
        price=PRICE, y=PRICE.diff().shift(-3) > 0, x=PRICE - centered(PRICE, 5).mean()
    ).dropna(),
    "whole-week mean": lambda: daily(
        price=PRICE, y=PRICE.shift(-10), x=PRICE.groupby(PRICE.index // 7).transform("mean")
    ).dropna(),
    "whole-period mean of price": lambda: daily(
        price=PRICE, x=PRICE.groupby(PRICE.index // 10).transform("mean")
    ),
    "whole-month standard deviation of the changes in price": lambda: daily(
        price=PRICE, x=monthly(PRICE.diff(), "std")
    ),
    "8-row mean of one class of y": one_class,
    "1-row lead of page": pages,
    # The source is no blend of x, although it can be worked out from it.
    "x follows a two-sided filter of load": lambda: daily(
        load=(load := noise(1, 900)), x=5 + 0.2 * load.shift(1) + 0.6 * load + 0.2 * load.shift(-1)
    ).dropna(),
    "is the centered 3-row mean of price, so": lambda: daily(
        price=PRICE, x=centered(PRICE, 3).mean()
    ),
    "interpolated between values of price": lambda: daily(
        other=walk(1), x=holed(PRICE).interpolate(), price=PRICE
    ),
}


@pytest.mark.parametrize("words", LEAKS)
def test_leaks_that_resemble_honest_tables(words):
    assert_blamed(LEAKS[words](), words, time="day")


def test_a_falling_stock_does_not_turn_the_file_round():
    stock = 9000 - (5 * noise(1).abs()).round().cumsum()
    assert_blamed(undated(stock=stock, load=noise(2), x=noise(2).shift(-2)), "2-row lead of load")


def test_one_leak_does_not_excuse_another():
    table = daily(price=PRICE, lead=PRICE.shift(-6), x=PRICE[::-1].rolling(4, min_periods=1).max())
    assert {name for each in found(table, time="day") for name in each.columns} == {"lead", "x"}


def test_a_mean_of_the_month_leaks_though_only_training_rows_are_in_it():
    table = market(rows=ROWS)
    known = table.assign(close=table.close.where(table.split == "train"))
    assert_blamed(table.assign(x=by(known, "M").transform("mean")), "mean of close", **TIMED)


@pytest.mark.parametrize("options", [PANEL, {"time": "day", "series": "shop"}])
def test_the_mean_of_each_of_a_few_series(options):
    table = shops(count=3, days=60)
    table = table.assign(x=table.groupby("shop").traffic.transform("mean"))
    columns = ["shop", "day", "traffic", "y", "x", *(["split"] if "split" in options else [])]
    assert_blamed(table[columns], "whole-series mean", **options)


def test_series_that_are_no_longer_than_the_window():
    table = shops(count=80, days=5).drop(columns=["area", "weekday"])
    table["x"] = table.groupby("shop").traffic.transform(
        lambda s: centered(s, 5, min_periods=1).std()
    )
    assert_blamed(table, "ahead", **PANEL)


def test_only_a_window_of_several_rows_has_a_chart():
    (window,) = found(daily(price=PRICE, x=centered(PRICE, 3).mean()), time="day")
    (lead,) = found(daily(price=PRICE, x=PRICE.shift(-2)), time="day")
    assert window.chart and not lead.chart


LONG = noise(1, 26_000)


@pytest.mark.parametrize(
    "now",
    [
        LONG,
        np.sign(LONG).map({-1: "down", 1: "up"}),
        LONG.mask(LONG.index.isin([900, 25_500, 25_600, 25_700])),
    ],
    ids=["numbers", "text", "missing here and there"],
)
def test_a_trimmed_lag_passes_in_a_series_beyond_the_sample(now):
    table = undated(tick=LONG.index, now=now, old=now.shift(3))[3:]
    assert not found(table, time="tick")


def left_out(table, **options):
    (run,) = (run for run in audit(table, RULE, **options).rules if run.rule == RULE)
    return " ".join(run.left_out)


def test_says_what_it_passed_over():
    levels = daily(**{f"price{seed}": walk(seed) for seed in range(5)})
    assert "changes, returns and running totals" in left_out(levels, time="day")
    pairs = daily(shop=np.arange(ROWS).clip(5), load=noise(1))
    assert "within each shop" in left_out(pairs, time="day", series="shop")
    ordinary = daily(price=PRICE, **{f"load{seed}": noise(seed) for seed in range(1, 8)})
    assert not left_out(ordinary, time="day")
