"""Features of time series: those that read ahead, and those that do not."""

import numpy as np
import pandas as pd
import pytest
from scipy import signal, stats
from sklearn.decomposition import PCA

from tests.commands.probe.recipes import bars, probed, rules, shuffled, training
from tests.tables import raised

FUTURE = ("error", "future-window")
FITTED = ("warning", "fitted-on-all-rows")
LOW_PASS = signal.butter(2, 0.2)


def hourly_close(table, lag):
    hour = table["at"].dt.floor("h")
    return hour.map(table.close.groupby(hour).last().shift(lag))


def peak(table):
    return table.close == table.close.rolling(21, center=True).max()


LEAKY = {
    "centered": lambda t: t.close.rolling(5, center=True).mean(),
    "centered maximum": lambda t: t.close.rolling(5, center=True, min_periods=1).max(),
    "lead": lambda t: t.close.shift(-26),
    "zero-phase": lambda t: signal.filtfilt(*LOW_PASS, t.close),
    "hourly close": lambda t: hourly_close(t, 0),
    "rank": lambda t: t.close.rank(),
    "percentile": lambda t: t.close.rank(pct=True),
    "backfill": lambda t: t.spread.bfill(),
    "interpolation": lambda t: t.spread.interpolate(),
    "rare peak": peak,
    "own label": lambda t: t.y.rolling(5).mean(),
    "next label": lambda t: t.y.shift(-1),
}
HONEST = {
    "trailing": lambda t: t.close.rolling(20).std() / t.close.ewm(span=9).mean(),
    "causal filter": lambda t: signal.lfilter(*LOW_PASS, t.close),
    "by FFT": lambda t: signal.fftconvolve(t.close, np.ones(5))[: len(t)],
    "last hour's close": lambda t: hourly_close(t, 1),
    "expanding rank": lambda t: t.close.expanding().rank(pct=True),
    "forward fill": lambda t: t.spread.ffill(),
    "lagged label": lambda t: t.y.shift(1).rolling(5).mean(),
    "past label mean": lambda t: t.y.shift(1).expanding().mean(),
    "seeded noise": lambda t: np.random.default_rng(0).normal(size=(2, len(t))).sum(axis=0),
}
FITS = {
    "scaler": lambda t, fit: (t.close - fit.close.mean()) / fit.close.std(),
    "Box-Cox": lambda t, fit: stats.boxcox(t.volume, stats.boxcox(fit.volume)[1]),
    "fill": lambda t, fit: t.spread.fillna(fit.spread.mean()),
    "clip": lambda t, fit: t.volume.clip(upper=fit.volume.quantile(0.95)),
    "PCA": lambda t, fit: PCA(1).fit(fit[["close", "volume"]]).transform(t[["close", "volume"]]),
}


def with_feature(recipe):
    return lambda table: table.assign(made=recipe(table))


@pytest.mark.parametrize("name", LEAKY)
def test_reading_ahead_is_an_error_on_that_column_alone(name):
    assert raised(probed(with_feature(LEAKY[name]), bars(), time="at")) == [(*FUTURE, ("made",))]


@pytest.mark.parametrize("name", HONEST)
def test_reading_the_past_passes(name):
    assert probed(with_feature(HONEST[name]), bars(), time="at").findings == ()


@pytest.mark.parametrize("name", FITS)
def test_fitting_is_told_from_reading_ahead(name):
    on_all = with_feature(lambda table: FITS[name](table, table))
    on_train = with_feature(lambda table: FITS[name](table, training(table)))
    assert rules(probed(on_all, bars(), time="at")) == [FITTED]
    assert rules(probed(on_train, bars(), time="at")) == []


@pytest.mark.parametrize(("name", "rows"), [("centered", 2), ("lead", 26), ("hourly close", 3)])
def test_the_reach_is_measured(name, rows):
    (finding,) = probed(with_feature(LEAKY[name]), bars(), time="at").findings
    assert finding.evidence["rows_ahead"] == {"made": rows}


def test_an_encoding_on_all_rows_is_an_encoding_also_in_time():
    build = with_feature(lambda t: t.y.groupby(t.volume // 20).transform("mean"))
    assert rules(probed(build, bars(), time="at")) == [("error", "target-encoding")]


def test_a_lagged_label_must_clear_the_horizon():
    options = {"time": "at", "horizon": "1h"}
    assert rules(probed(with_feature(lambda t: t.y.shift(3)), bars(), **options)) == [FUTURE]
    assert rules(probed(with_feature(lambda t: t.y.shift(4)), bars(), **options)) == []


@pytest.mark.parametrize(
    ("recipe", "expected"),
    [
        (lambda t: t.groupby("at").close.rank(), []),
        (lambda t: t.groupby("ticker").close.pct_change(), []),
        (lambda t: t.groupby("ticker").y.shift(), []),
        (lambda t: t.groupby("ticker").close.shift(-1), [FUTURE]),
        (lambda t: t.close - t.groupby("ticker").close.transform("mean"), [FUTURE]),
    ],
)
def test_a_panel(recipe, expected):
    table = bars(steps=120, tickers=4)
    assert rules(probed(with_feature(recipe), table, time="at", series="ticker")) == expected


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (bars(), {}),
        (bars().drop(columns="split"), {"time": "at"}),
        (bars().drop(columns=["split", "at"]), {"cv": "time"}),
        (bars().assign(split=shuffled(bars()).split), {"time": "at"}),
        (bars().assign(split=np.arange(400) // 80), {"time": "at", "split": "split"}),
    ],
    ids=["a sole date", "no split", "file order", "shuffled split", "folds"],
)
def test_every_way_of_giving_the_order(table, options):
    def build(rows):
        return rows.assign(ahead=LEAKY["centered"](rows), past=HONEST["lagged label"](rows))

    assert raised(probed(build, table, **options)) == [(*FUTURE, ("ahead",))]


def test_calendar_columns_are_not_altered():
    table = bars().assign(day=lambda t: t["at"].dt.day, hour=lambda t: t["at"].dt.hour)

    def build(rows):
        previous = rows.groupby(["day", "hour"]).close.mean().shift().rename("previous")
        return rows.join(previous, on=["day", "hour"])

    assert probed(build, table, time="at").findings == ()


def test_without_any_order_the_time_experiment_is_skipped():
    report = probed(lambda rows: rows[["close"]], bars().drop(columns="at"))
    (run,) = (run for run in report.rules if run.rule == "future-window")
    assert (run.status, run.enable_with) == ("skipped", "--time")


def test_a_frame_keeps_its_index_of_dates():
    def build(rows):
        means = {"past": rows.close.rolling("1h"), "ahead": rows.close.rolling("1h", center=True)}
        return pd.DataFrame({name: window.mean() for name, window in means.items()}).iloc[4:]

    assert raised(probed(build, bars().set_index("at"), time="at")) == [(*FUTURE, ("ahead",))]


def monthly_panel():
    table = bars(steps=60, tickers=4)
    return table.assign(at=np.tile(pd.date_range("2015", periods=60, freq="MS"), 4), y=table.close)


@pytest.mark.parametrize(
    ("recipe", "rule"),
    [
        (lambda t: t.y.shift(3).rolling(2).mean(), "future-window"),
        (lambda t: t.groupby("ticker").y.shift(2), "future-window"),
        (lambda t: t.groupby("ticker").y.transform("mean"), "target-encoding"),
    ],
    ids=["across series", "inside the horizon", "encoding"],
)
def test_the_fix_for_a_label_names_the_series_and_the_horizon(recipe, rule):
    options = {"time": "at", "series": "ticker", "horizon": "3mo"}
    (finding,) = probed(with_feature(recipe), monthly_panel(), **options).findings
    assert finding.rule == rule
    assert "df.groupby('ticker')['y'].shift(3)" in finding.fix
    assert "--time" not in finding.fix
    assert "TargetEncoder" not in finding.fix
    advised = with_feature(lambda t: t.groupby("ticker").y.shift(3))
    assert probed(advised, monthly_panel(), **options).findings == ()
