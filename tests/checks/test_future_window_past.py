"""What the past alone explains is not accused, and what is accused is described as it is."""

import numpy as np
import pandas as pd
import pytest

from tests.checks.test_future_window import TIMED, assert_blamed, centered, found, market, shops
from tests.checks.test_future_window_guards import daily, noise, walk
from tests.tables import SEEDS


def visits(seed, people=150):
    rng = np.random.default_rng(seed)
    person = np.repeat(np.arange(people), rng.integers(1, 9, people))
    steps = pd.Series(rng.normal(0, 3, len(person))).groupby(person).cumsum()
    lab = (steps + rng.normal(90, 15, people)[person]).round(1)
    table = pd.DataFrame({"person": person, "lab": lab, "y": rng.integers(2, size=people)[person]})
    return table.assign(before=lab.groupby(person).shift())


HISTORIES = {
    "baseline": lambda lab: lab.transform("first"),
    "running maximum": lambda lab: lab.cummax(),
    "a lag that starts from the baseline": lambda lab: lab.transform(lambda s: s.shift().bfill()),
}


@pytest.mark.parametrize("seed", SEEDS[1:])
@pytest.mark.parametrize("name", HISTORIES)
def test_a_history_beside_a_lag_is_no_back_fill(name, seed):
    table = visits(seed)
    assert not found(table.assign(x=HISTORIES[name](table.groupby("person").lab)), group="person")


def test_a_fill_keeps_the_known_values_of_its_source():
    table = visits(0)
    table = table.assign(x=table.groupby("person").lab.cummax()).drop(columns="lab")
    assert not found(table, group="person")


def test_a_back_filled_reading_is_still_found_beside_a_lag():
    table = visits(0)
    table["lab"] = table.lab.mask(noise(1, len(table)) > 0.3)
    table["x"] = table.groupby("person").lab.bfill()
    assert_blamed(table, "lab back-filled", group="person")


@pytest.mark.parametrize("seed", SEEDS[1:])
def test_a_straight_stretch_is_no_weighted_mean_of_its_next_value(seed):
    x = pd.Series(np.repeat(noise(seed, 24).to_numpy(), 25).cumsum()).round(3)
    findings = found(daily(x=x, y=x.shift(-1)).dropna(), time="day")
    assert not [finding for finding in findings if finding.evidence["source"] == "y"]


@pytest.mark.parametrize("seed", SEEDS[1:])
def test_a_window_over_short_series_does_not_blame_its_source(seed):
    table = shops(seed, count=200, days=5).drop(columns=["area", "weekday", "split"])
    mean = table.groupby("shop").traffic.transform(lambda s: centered(s, 5, min_periods=1).mean())
    assert_blamed(table.assign(x=mean), "centered 5-row mean", time="day", series="shop")


def test_each_recipe_is_described_up_to_a_few():
    table = market(rows=300)
    means = {f"m{k}": centered(table.close, k).mean() for k in (3, 5, 7, 9, 11)}
    (finding,) = found(table.assign(lead=table.close.shift(-9), **means), **TIMED)
    assert "lead is the 9-row lead of close" in finding.message
    assert "m5 is the centered 5-row mean of close, so it reads 2 rows" in finding.message
    assert "how m9 and m11 can be rebuilt" in finding.message


def test_a_count_says_when_it_is_of_a_sample():
    price = walk(0, 2500)
    table = daily(price=price, x=centered(price, 3).mean())
    assert_blamed(table, "2,000 of 2,000 sampled rows", time="day")


@pytest.mark.parametrize("seed", [1, 20])
def test_a_coarse_column_is_no_window_over_its_own_trailing_maximum(seed):
    level = (walk(seed, 1200) / 12).round()
    assert not found(daily(level=level, highest=level.rolling(4).max()).dropna(), time="day")
