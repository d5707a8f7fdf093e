"""Columns that read ahead are named with their recipe; their backward-looking twins pass."""

import numpy as np
import pandas as pd
import pytest

from tests.tables import SEEDS, audit, loans, raised

RULE = "future-window"
TIMED = {"time": "day", "split": "split"}
PANEL = TIMED | {"series": "shop"}


def cut(table):
    return table.assign(split=np.where(table.day > table.day.quantile(0.7), "test", "train"))


def market(seed=0, rows=700):
    """A random walk, whose label is the direction of its next step."""
    rng = np.random.default_rng(seed)
    close = pd.Series(150 * np.exp(rng.normal(0, 0.01, rows).cumsum())).round(3)
    table = pd.DataFrame({"day": pd.bdate_range("2016-03-01", periods=rows), "close": close})
    table = table.assign(move=close.diff(), volume=rng.gamma(5, 200, rows).round())
    return cut(table.assign(y=(close.shift(-1) > close).astype(int)))


def shops(seed=0, count=6, days=150):
    """A panel with a numeric label, a calendar column and a static one."""
    rng = np.random.default_rng(seed)
    index = pd.MultiIndex.from_product([range(count), pd.date_range("2021-05-03", periods=days)])
    table = index.to_frame(index=False, name=["shop", "day"])
    table["area"] = rng.uniform(80, 400, count).round(1)[table.shop]
    table["weekday"] = table.day.dt.day_of_week
    table["traffic"] = (table.area + rng.normal(0, 3, (count, days)).cumsum(1).ravel()).round(2)
    table["y"] = (table.traffic / 2 + rng.normal(0, 9, len(table))).round(2)
    return cut(table.assign(shop="shop " + table.shop.astype(str)))


def found(table, **options):
    return audit(table, RULE, **options).findings


def assert_blamed(table, words, **options):
    (finding,) = found(table, **options)
    assert (finding.severity, finding.columns) == ("error", ("x",))
    assert words in finding.message


def centered(series, width, **options):
    return series.rolling(width, center=True, **options)


def by(table, period):
    return table.close.groupby(table.day.dt.to_period(period))


def sparse(series, every=5):
    return series.where(series.index % every == 0)


def holed(series):
    return series.mask(np.random.default_rng(3).random(len(series)) < 0.2)


MARKET_LEAKS = {
    "centered 4-row mean": lambda t: centered(t.close, 4).mean(),
    "centered 41-row mean": lambda t: centered(t.close, 41, min_periods=1).mean().round(2),
    "centered 11-row median": lambda t: centered(t.close, 11).median(),
    "centered 3-row minimum": lambda t: centered(t.close, 3).min(),
    "centered 6-row sum of volume": lambda t: centered(t.volume, 6).sum(),
    "9-row standard deviation of volume": lambda t: centered(t.volume, 9).std(),
    "of the returns of close": lambda t: centered(t.close.pct_change(), 10).std() * 252**0.5,
    "close over its centered 21-row mean": lambda t: t.close / centered(t.close, 21).mean(),
    "z-score": lambda t: (t.close - centered(t.close, 15).mean()) / centered(t.close, 15).std(),
    "two-sided filter of close": lambda t: centered(t.close, 9, win_type="triang").mean(),
    "forward 5-row maximum": lambda t: t.close.rolling(5).max().shift(-5),
    "forward 10-row mean": lambda t: t.close[::-1].rolling(10).mean(),
    "ending 3 rows on": lambda t: t.close.rolling(12).mean().shift(-3),
    "137-row lead": lambda t: t.close.shift(-137),
    "reads 5 rows ahead": lambda t: np.log(t.close.shift(-5) / t.close).round(5),
    "reads 3 rows ahead": lambda t: (t.close.shift(-3) > t.close).astype(int),
    "whole-month maximum": lambda t: by(t, "M").transform("max"),
    "minus its whole-week mean": lambda t: t.close - by(t, "W").transform("mean"),
    "whole-month last value": lambda t: by(t, "M").transform("last"),
    "whole-series rank": lambda t: t.close.rank(pct=True),
    "rest of the series": lambda t: t.volume[::-1].expanding().mean(),
    "interpolated between values of close": lambda t: holed(t.close).interpolate().round(3),
    "back-filled": lambda t: sparse(t.close).bfill(),
    "5-row mean of y": lambda t: t.y.rolling(5).mean(),
    "3-row maximum of y": lambda t: t.y.rolling(3).max(),
    "running statistic of y": lambda t: t.y.ewm(span=10).mean().round(3),
    "centered 5-row maximum": lambda t: (t.close == centered(t.close, 5).max()).astype(int),
    "680 of 680 compared steps": lambda t: t.y.expanding(20).mean(),
}
PANEL_LEAKS = {
    "centered 7-row mean of traffic": lambda g: g.traffic.transform(
        lambda s: centered(s, 7).mean()
    ),
    "whole-series mean of traffic": lambda g: g.traffic.transform("mean"),
    "z-score of traffic": lambda g: g.traffic.transform(lambda s: (s - s.mean()) / s.std()),
    "2-row lead of y": lambda g: g.y.shift(-2),
    "own label": lambda g: g.y.diff(),
    "running statistic of y": lambda g: g.y.transform(lambda s: s.ewm(span=8).mean().round(2)),
    "moves like a running": lambda g: g.y.cumsum(),
}


@pytest.mark.parametrize("words", MARKET_LEAKS)
def test_names_the_recipe(words):
    table = market()
    assert_blamed(table.assign(x=MARKET_LEAKS[words](table)).dropna(), words, **TIMED)


@pytest.mark.parametrize("words", PANEL_LEAKS)
def test_reads_a_shuffled_panel_within_its_series(words):
    table = shops()
    table = table.assign(x=PANEL_LEAKS[words](table.groupby("shop"))).dropna()
    assert_blamed(table.sample(frac=1, random_state=0), words, **PANEL)


@pytest.mark.parametrize("options", [TIMED, TIMED | {"group": ["shop"]}, {}])
def test_finds_the_series_and_the_order_unasked(options):
    table = shops()
    table["x"] = table.groupby("shop").traffic.transform(lambda s: centered(s, 5).max())
    assert_blamed(table.sort_values("day", ascending=False), "within each shop", **options)


def test_falls_back_on_file_order():
    table = market().drop(columns="day")
    assert_blamed(table.assign(x=centered(table.close, 5).mean()), "order of the file")


@pytest.mark.parametrize("edge", [lambda s: s, lambda s: s.fillna(0), lambda s: s.ffill()])
def test_the_last_rows_give_a_lead_away(edge):
    table = market()
    assert_blamed(table.assign(x=edge(table.volume.shift(-2))), "2-row lead of volume", **TIMED)


def test_a_lead_that_could_be_a_lag_passes():
    table = shops()
    assert not found(table.assign(x=table.groupby("shop").traffic.shift(-1)).dropna(), **PANEL)


def test_other_columns_show_that_the_source_is_on_time():
    table = market().assign(y=np.random.default_rng(5).normal(size=700))
    table = table.assign(trend=table.close.rolling(10).mean(), x=table.close.shift(-6))
    assert_blamed(table.dropna(), "6-row lead of close", **TIMED)


@pytest.mark.parametrize(
    "leak",
    [
        lambda t: t.close - centered(t.close, 6).mean(),
        lambda t: centered(t.close, 7).std(),
        lambda t: sparse(t.close).interpolate(),
        lambda t: sparse(t.close).bfill(),
    ],
)
def test_the_source_may_be_gone(leak):
    table = market()
    assert_blamed(table.assign(x=leak(table)).drop(columns="close"), "ahead", **TIMED)


def test_a_fill_shows_without_any_source():
    table = market()[["day", "close", "y", "split"]].rename(columns={"close": "x"})
    assert_blamed(table.assign(x=holed(table.x).interpolate()), "interpolated", **TIMED)
    assert_blamed(table.assign(x=sparse(table.x).bfill()), "back-filled", **TIMED)
    assert not found(table.assign(x=sparse(table.x).ffill()), **TIMED)
    (slight,) = found(table.assign(x=table.x.mask(table.index % 17 == 5).interpolate()), **TIMED)
    assert slight.severity == "warning"


def test_the_end_of_a_long_series_counts_though_it_is_beyond_the_sample():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(30_000, 2)), columns=["load", "y"]).reset_index()
    assert_blamed(table.assign(x=table.load.shift(-3)), "3-row lead of load", time="index")
    assert not found(table.assign(x=table.load.shift(3)), time="index")


@pytest.mark.parametrize("seed", SEEDS)
def test_survives_dropped_rows_and_rounding(seed):
    table = market(seed)
    table = table.assign(x=table.close - centered(table.close, 5).mean()).round(
        {"x": 2, "close": 2}
    )
    assert_blamed(table.dropna().sample(frac=0.92, random_state=seed), "centered 5-row", **TIMED)


def test_lags_of_the_label_must_clear_the_horizon():
    table = shops()
    for lag, leaks in ((1, True), (4, True), (7, False)):
        lagged = table.groupby("shop").y.transform(lambda s, k=lag: s.shift(k).rolling(5).mean())
        assert bool(found(table.assign(x=lagged), horizon="7d", **PANEL)) == leaks


def test_columns_with_one_source_are_one_finding():
    table = market()
    table = table.assign(a=centered(table.close, 5).mean(), b=centered(table.close, 9).max())
    findings = found(table.assign(c=centered(table.volume, 3).mean()).dropna(), **TIMED)
    assert sorted(finding.columns for finding in findings) == [("a", "b"), ("c",)]


def indicators(t):
    close = t.close
    return t.assign(
        **{f"lag{k}": close.shift(k) for k in (1, 2, 7)},
        mean3=close.rolling(3).mean(),
        mean7=close.shift(1).rolling(7).mean(),
        low=close.rolling(5).min(),
        smooth=close.rolling(3).apply(lambda w: w @ [0.2, 0.6, 0.2], raw=True),
        ewm=close.ewm(span=6).mean().shift(1),
        filled=sparse(close).ffill(),
        bought=t.volume.cumsum().shift(1),
        hits=t.y.shift(1).expanding().mean(),
    )


def calendar(t):
    angle = 2 * np.pi * t.day.dt.day_of_year / 365
    count = np.arange(len(t))
    return t.assign(
        count=count,
        left=count[::-1],
        square=count**2,
        sin=np.sin(angle),
        cos=np.cos(angle),
        weekday=t.day.dt.day_of_week,
        next_weekday=t.day.dt.day_of_week.shift(-1),
        month_end=t.day.dt.days_in_month - t.day.dt.day,
    )


HONEST = {
    "indicators": indicators,
    "trimmed indicators": lambda t: indicators(t).dropna(),
    "label is the next value": lambda t: indicators(t).assign(y=t.close.shift(-1)).dropna(),
    "label is a forward mean": lambda t: t.assign(y=t.close.rolling(4).mean().shift(-4)).dropna(),
    "last month's mean": lambda t: t.assign(
        x=t.day.dt.to_period("M").map(by(t, "M").mean().shift())
    ),
    "mean of a filled column": lambda t: t.assign(
        step=sparse(t.close).ffill(), ramp=sparse(t.close).ffill().rolling(5).mean()
    ),
    "calendar": calendar,
    "an id in a sorted file": lambda t: t.sort_values("close").assign(id=range(len(t))),
    "coarse lags that lost rows": lambda t: t.assign(
        close=t.close.round(), lag=t.close.round().shift(1), mean=t.close.round().rolling(3).mean()
    ).sample(frac=0.8, random_state=0),
    "two trends": lambda t: t.assign(
        y=np.random.default_rng(2).random(len(t)).cumsum(),
        total=t.volume.cumsum(),
        before=t.volume.cumsum().shift(3),
    ).dropna(),
}


@pytest.mark.parametrize("name", HONEST)
def test_looking_back_passes(name):
    assert not found(HONEST[name](market(1)), **TIMED)


@pytest.mark.parametrize("options", [PANEL, {}])
def test_an_honest_panel_passes(options):
    table = shops(1)
    y, training = table.groupby("shop").y, table[table.split == "train"]
    table = table.assign(
        week_ago=y.shift(7),
        last_week=y.transform(lambda s: s.shift(1).rolling(7).mean()),
        best=y.transform(lambda s: s.shift(1).rolling(7).max()),
        standing=table.groupby("day").traffic.rank(),
        peak=table.shop.map(training.groupby("shop").traffic.max()),
    )
    assert not found(table.dropna(), **options)


def test_trailing_windows_pass_in_an_undated_file_that_runs_backwards():
    table = market().assign(day=np.arange(700))
    table = table.assign(x=table.close.rolling(5).mean(), lag=table.close.shift(1))
    assert not found(table[::-1])


def test_sorted_and_gridded_tables_pass():
    rng = np.random.default_rng(0)
    grid = pd.MultiIndex.from_product([range(4), [0.5, 1, 2, 4], range(5), [10, 20, 40]])
    grid = grid.to_frame(index=False, name=list("abcd"))
    assert not found(grid.assign(y=grid.a * grid.b + grid.c, block=grid.a * 4 + grid.c))
    for column in ("y", "amount", "branch"):
        assert not found(loans(rng, 400, "numeric").sort_values(column))


def test_functions_of_the_row_alone_pass_in_a_table_of_households():
    rng = np.random.default_rng(0)
    size = np.repeat(rng.lognormal(size=120), 5).round(4)
    age = (np.repeat(rng.integers(0, 25, 120), 5) + np.tile(np.arange(5), 120)) % 25
    table = pd.DataFrame({"size": size, "log": np.log(size), "age": age, "child": age < 18})
    assert not found(table.assign(y=rng.normal(size=600)))


def test_a_lag_that_catches_up_with_a_resting_column_is_no_back_fill():
    rng = np.random.default_rng(0)
    spend = pd.DataFrame(rng.normal(size=(7, 150))).mask(rng.random((7, 150)) < 0.2).ffill()
    table = pd.DataFrame(
        {"now": spend[2:].T.values.ravel(), "before": spend[1:-1].T.values.ravel()}
    )
    assert not found(table.assign(y=rng.normal(size=len(table))))


def test_odd_tables_do_not_crash():
    table = market(rows=40).assign(empty=np.nan, flat=1.0, wild=[np.inf, 1, 2, -np.inf] * 10)
    assert not found(table, **TIMED)
    assert not found(table[["day", "y"]], time="day")
    assert not found(table, target=None)
    assert audit(table[:10], RULE).verdict == "incomplete"


def test_a_centered_mean_of_a_random_walk_inflates_the_score():
    impacts = []
    for seed in range(4):
        table = market(seed, 1000)
        table = table.assign(x=table.close - centered(table.close, 5).mean()).dropna()
        report = audit(table, RULE, impact=True, **TIMED)
        assert raised(report) == [("error", RULE, ("x",))]
        impacts.append(report.findings[0].impact)
    assert min(impact.leaky for impact in impacts) > 0.75
    assert np.mean([impact.honest for impact in impacts]) == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize("leak", ["forward return", "month's mean"])
def test_many_honest_indicators_do_not_hide_the_price_as_a_source(leak):
    days = pd.date_range("2020-01-01", periods=900)
    price = pd.Series(200 + np.random.default_rng(0).normal(size=900).cumsum())
    table = pd.DataFrame({"day": days, "price": price, "y": price.shift(-1) > price})
    for k in (2, 3, 5, 8, 10, 15, 20):
        made = {"lag": price.shift(k), "mean": price.rolling(k).mean(), "gain": price.pct_change(k)}
        table = table.assign(**{f"{name}{k}": values for name, values in made.items()})
    table["x"] = {
        "forward return": price.shift(-4) / price - 1,
        "month's mean": price.groupby(days.to_period("M")).transform("mean"),
    }[leak]
    report = audit(table.dropna(), "future-window", time="day", cv="time")
    assert raised(report) == [("error", "future-window", ("x",))]


def test_smooth_forecasts_are_no_windows_over_each_other():
    year = np.arange(60)
    curves = {f"f{k}": 100 * (1 + k / 100) ** year + k * year**1.5 for k in range(1, 6)}
    table = pd.DataFrame(curves).assign(year=year, y=np.random.default_rng(0).normal(size=60))
    assert raised(audit(table, "future-window", time="year", cv="time")) == []
