"""Look-ahead that no recipe describes, each beside its honest twin."""

import numpy as np
import pandas as pd
import pytest
from scipy import interpolate, ndimage, signal

from tests.checks.test_future_window import TIMED, assert_blamed, centered, found, holed, market
from tests.checks.test_future_window_guards import daily, left_out, noise, undated, walk
from tests.fixes.pasting import pasted
from tests.series import grid
from tests.tables import SEEDS, audit, raised

BY_KEY = {"time": "day", "series": "key"}
BUTTER = signal.butter(3, 0.1)


def band(series, low, high):
    frequency = np.fft.rfftfreq(2 * len(series))
    spectrum = np.fft.rfft(np.r_[series, series[::-1]])
    return np.fft.irfft(spectrum * ((low <= frequency) & (frequency < high)))[: len(series)]


def spline(series):
    rows = series.index.to_numpy()
    return interpolate.LSQUnivariateSpline(rows, series, rows[10:-10:10])(rows)


FILTERS = {
    "filtfilt": lambda s: signal.filtfilt(*BUTTER, s),
    "Savitzky-Golay slope": lambda s: signal.savgol_filter(s, 15, 2, deriv=1),
    "Fourier band": lambda s: band(s, 0.04, 0.2),
    "ratio to a smoothed log": lambda s: s / np.exp(ndimage.gaussian_filter1d(np.log(s), 5)),
    "regression spline": spline,
}


@pytest.mark.parametrize(("seed", "name"), list(enumerate(FILTERS)))
def test_any_two_sided_filter(seed, name):
    table = market(seed)
    assert_blamed(table.assign(x=FILTERS[name](table.close)), "two-sided filter", **TIMED)


def test_a_loose_fit_is_a_warning_and_hides_no_proof():
    table = market().drop(columns="move")
    curve = table.close.where(table.index % 5 == 0).interpolate("cubic")
    (finding,) = found(table.assign(x=curve), **TIMED)
    assert finding.severity == "warning"
    assert "leakaudit probe" in finding.fix
    table = daily(a=walk(0, 900), y=(walk(0, 900) + noise(1, 900)).shift(-1))
    assert_blamed(table.assign(x=centered(table.a, 24).mean()), "24-row mean of a", time="day")


@pytest.mark.parametrize("with_source", [True, False])
def test_trailing_filters_with_one_delay_pass(with_source):
    price = walk(1, 600)
    table = daily(
        causal=signal.lfilter(*BUTTER, price - price[0]),
        median=price.rolling(9).median(),
        ewm=price.ewm(span=9).mean().round(2),
        lag=price.shift(4),
        macd=price.ewm(span=12).mean() - price.ewm(span=26).mean(),
        bend=price.diff().diff(),
    )
    assert not found((table.assign(price=price) if with_source else table).dropna(), time="day")


SMOOTH = pd.Series(8 * ndimage.gaussian_filter1d(noise(1, 900), 6))
RESONANT = signal.lfilter([1], [1, -1.8, 0.95], noise(1, 900))
WAVES = 5 * np.sin(SMOOTH.index / 9) + 0.05 * walk(3, 900)
DRIVERS = {
    "measured with noise": (SMOOTH, SMOOTH + noise(2, 900)),
    "under a season": (SMOOTH, SMOOTH + noise(2, 900) + 4 * np.sin(SMOOTH.index / 2)),
    "as changes": (SMOOTH.diff(), (SMOOTH + noise(2, 900)).diff()),
    "waves in much noise": (WAVES, WAVES + 4 * noise(2, 900)),
    "an oscillation": (RESONANT, RESONANT + noise(2, 900)),
    "a leading indicator": (walk(1, 900), walk(1, 900).shift(2) + 0.2 * noise(2, 900)),
}


@pytest.mark.parametrize("name", DRIVERS)
def test_what_drives_the_label_is_no_filter_of_it(name):
    x, y = DRIVERS[name]
    assert not found(daily(x=x, y=y).dropna(), time="day")


def test_a_centered_quantile_moves_like_its_window():
    table = market()
    leaky = table.assign(x=centered(table.volume, 13).quantile(0.3) ** 2)
    assert_blamed(leaky, "moves like the centered 13-row window of volume", **TIMED)
    assert not found(leaky.assign(x=leaky.x.shift(6)), **TIMED)


def test_a_curved_fill_heads_for_the_next_value_but_the_true_values_do_not():
    price = walk(0, 600)
    table = daily(price=holed(price))
    assert_blamed(table.assign(x=holed(price).interpolate("cubic")), "interpolated", time="day")
    assert not found(table.assign(x=price), time="day")
    assert not found(daily(price=holed(SMOOTH), x=SMOOTH), time="day")


def test_the_same_few_steps_in_every_series_prove_nothing():
    """Countries by year, in an order that never changes."""
    rng = np.random.default_rng(0)
    a, b = np.tile(rng.normal(size=(2, 12)), 60) + 1e-3 * rng.normal(size=(2, 720))
    x = np.tile(pd.Series(a[:12]).rolling(7, center=True).mean(), 60) + 1e-4 * rng.random(720)
    assert not found(undated(year=np.arange(720) // 12, a=a, b=b, x=x))


def test_a_price_is_not_blamed_for_the_label_that_it_makes_inside_a_long_horizon():
    assert not found(market().drop(columns="move"), horizon="7d", **TIMED)


def sales(seed):
    index = pd.MultiIndex.from_product([range(8), pd.date_range("2020", periods=70)])
    table = index.to_frame(index=False, name=["key", "day"])
    rng = np.random.default_rng(seed)
    return table.assign(y=rng.poisson(np.exp(4 + 0.2 * table.key + rng.normal(0, 0.4, 560))))


def each(recipe):
    return lambda table: table.groupby("key").y.transform(recipe)


LABEL_FORMS = {
    "window of its root": each(lambda y: np.sqrt(y).rolling(6).mean() ** 2),
    "weighted mean of its log": each(lambda y: np.log1p(y).ewm(span=7).mean()),
    "highest yet": each(lambda y: y.cummax()),
    "share of the day": lambda t: t.y / t.groupby("day").y.transform("sum"),
    "rank in the day": lambda t: t.groupby("day").y.rank(),
}


@pytest.mark.parametrize(("seed", "name"), list(enumerate(LABEL_FORMS)))
def test_a_transform_of_the_label_and_its_fix(seed, name):
    table = sales(seed)
    table["x"] = LABEL_FORMS[name](table)
    (finding,) = found(table, **BY_KEY)
    assert (finding.severity, finding.columns) == ("error", ("x",))
    assert "own label" in finding.message
    assert not found(pasted(finding, table), **BY_KEY)


@pytest.mark.parametrize("seed", SEEDS[1:])
def test_a_rating_after_the_match_of_players_on_either_side(seed):
    rng = np.random.default_rng(seed)
    pairs = np.array([rng.choice(40, 2, replace=False) for _ in range(600)])
    y, rating, before, after = rng.integers(2, size=600), np.zeros(40), [], []
    for (home, away), won in zip(pairs, y, strict=True):
        before.append(rating[away])
        step = 30 * (won - 1 / (1 + 10 ** ((rating[away] - rating[home]) / 400)))
        rating[[home, away]] += step, -step
        after.append(rating[away])
    table = daily(home=[f"p{k}" for k in pairs[:, 0]], away=[f"p{k}" for k in pairs[:, 1]], y=y)
    assert_blamed(table.assign(x=after), "running statistic of y within each away", time="day")
    assert not found(table.assign(x=before), time="day")


def test_a_lag_that_repeats_the_same_answer():
    rng = np.random.default_rng(0)
    answers = sales(0).assign(y=rng.integers(2, size=560))
    answers["x"] = answers.groupby("key").y.shift()
    honest = answers.loc[answers.index.repeat(rng.integers(1, 4, 560))].reset_index(drop=True)
    leaky = honest.assign(x=honest.groupby("key").y.shift())
    (finding,) = found(leaky, **BY_KEY)
    assert "at the same time" in finding.message
    np.testing.assert_array_equal(pasted(finding, leaky).sort_index().x, honest.x)
    assert not found(honest, **BY_KEY)
    others = honest.assign(y=rng.integers(2, size=len(honest)))  # several answers on one day
    assert not found(others.assign(x=others.groupby("key").y.shift()), **BY_KEY)


def orders(seed):
    """Most customers buy once."""
    rng = np.random.default_rng(seed)
    key = np.where(rng.random(700) < 0.5, np.arange(100, 800), rng.integers(100, size=700))
    return daily(key=key, amount=rng.lognormal(3, 1, 700).round(2))


ALL_TIME = {
    "sum": (lambda g: g.amount.transform("sum"), lambda g: g.amount.cumsum()),
    "log of the maximum": (
        lambda g: np.log(g.amount.transform("max")),
        lambda g: np.log(g.amount.transform("first")),
    ),
    "count": (lambda g: g.amount.transform("size"), lambda g: g.cumcount()),
    "days to the next": (lambda g: -g.day.diff(-1).dt.days, lambda g: g.day.diff().dt.days),
}


@pytest.mark.parametrize(("seed", "name"), list(enumerate(ALL_TIME)))
def test_all_time_statistics_where_most_entities_have_one_row(seed, name):
    table = orders(seed)
    leaky, honest = (make(table.groupby("key")) for make in ALL_TIME[name])
    assert_blamed(table.assign(x=leaky), "within each key", **BY_KEY)
    assert not found(table.assign(x=honest), **BY_KEY)


def test_a_flag_of_those_who_return_may_be_their_kind():
    table = orders(0)
    (finding,) = found(table.assign(x=table.key.duplicated(keep=False) * 1), **BY_KEY)
    assert finding.severity == "warning"


def test_newcomers_of_the_last_year_have_had_no_time_to_return():
    rows = [(key, day) for key in range(400) for day in range(key % 6, 6)]
    table = pd.DataFrame(rows, columns=["key", "day"])
    assert not found(table.assign(x=2000 + table.day, y=noise(0, len(table))), **BY_KEY)


def test_a_leak_is_found_among_many_smooth_columns_and_the_cap_is_told():
    table = daily(**{f"s{seed}": walk(seed, 400) for seed in range(24)})
    assert_blamed(table.assign(x=centered(table.s3, 7).std()), "deviation of s3", time="day")
    assert "likeliest sources" in left_out(table, time="day")


def test_the_number_of_a_cell_gives_its_levels_without_looking_ahead():
    rng = np.random.default_rng(0)
    cells = grid(area=range(30), visit=range(80))
    cells["band"] = rng.choice([15, 25], len(cells))
    cells["cell"] = 2 * cells.area + (cells.band == 25)
    table = cells.drop(columns="visit").assign(y=rng.integers(2, size=len(cells)))
    assert raised(audit(table, "future-window", series="area")) == []


@pytest.mark.parametrize("seed", range(3))
def test_a_ratio_whose_divisor_crosses_zero(seed):
    rng = np.random.default_rng(seed)
    level = pd.Series(rng.normal(0, 0.4, 2000).cumsum())
    level = (level - level.quantile(0.1)).round(2)
    table = pd.DataFrame({"t": range(2000), "level": level, "y": rng.normal(size=2000)})
    for center in (True, False):
        made = table.assign(x=level / level.rolling(5, center=center).mean()).dropna()
        expected = [("error", "future-window", ("x",))] * center
        assert raised(audit(made, "future-window", time="t")) == expected
