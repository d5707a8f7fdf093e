"""Each Fix of future-window, pasted as printed, leaves a table that passes and scores honestly."""

import numpy as np
import pandas as pd
import pytest

from tests.checks.test_future_window import PANEL, TIMED, centered, cut, found, market, sparse
from tests.fixes.pasting import held_out_score, pasted


def panel():
    """The label is the next step of each shop's random walk."""
    parts = [market(seed, 200).assign(shop=f"s{seed}") for seed in range(4)]
    table = pd.concat(parts, ignore_index=True)
    return table.drop(columns="move")


def within(table, name, recipe):
    return table.groupby("shop")[name].transform(recipe)


def mended(table, **options):
    table = table.sample(frac=1, random_state=0)
    (finding,) = found(table, **options)
    table = pasted(finding, table.set_axis(table.index % 50))
    assert not found(table, **options)
    return table.sort_values(["shop", "day"], ignore_index=True)


def score(table):
    """On x as a distance from the price, where it is a price."""
    if "x" in table and table.x.mean() > 50:
        table = table.assign(x=table.x - table.close)
    return held_out_score(table, without=["day", "shop", "close"])


LEAKS = {
    "window": ("close", lambda s: s - centered(s, 5).mean()),
    "lead": ("close", lambda s: s.shift(-1)),
    "period": ("close", lambda s: s.groupby(np.arange(len(s)) // 4).transform("mean")),
    "fill": ("close", lambda s: sparse(s, 3).interpolate()),
    "label": ("y", lambda s: s.rolling(3).mean()),
}


@pytest.mark.parametrize("name", LEAKS)
def test_the_score_falls_to_the_honest_one(name):
    honest = panel()
    leaky = honest.assign(x=within(honest, *LEAKS[name]))
    assert score(leaky) > 0.62
    assert score(mended(leaky, **PANEL)) == pytest.approx(score(honest), abs=0.09)


@pytest.mark.parametrize(
    ("source", "leaky", "honest"),
    [
        ("close", lambda s: centered(s, 7).max(), lambda s: s.rolling(7).max()),
        ("volume", "mean", lambda s: s.expanding().mean()),
        ("y", lambda s: s.shift().rolling(4).mean(), lambda s: s.shift(5).rolling(4).mean()),
        ("y", lambda s: s[::-1].expanding().mean(), lambda s: s.shift(5).expanding().mean()),
    ],
)
def test_it_gives_the_honest_twin_within_the_series_and_past_the_horizon(source, leaky, honest):
    table = panel()
    fixed = mended(table.assign(x=within(table, source, leaky)), horizon="7d", **PANEL)
    np.testing.assert_allclose(fixed.x, within(table, source, honest))


def test_dates_as_text_are_sorted_as_dates_and_each_column_gets_its_own_delay():
    table = market(rows=300)
    table = table.assign(a=centered(table.close, 3).mean(), b=centered(table.close, 9).mean())
    table = table.assign(c=table.close.shift(-4), day=table.day.dt.strftime("%m/%d/%Y"))
    (finding,) = found(table, **TIMED)
    fixed = pasted(finding, table[::-1])
    assert "c" not in fixed
    np.testing.assert_allclose(fixed.a, table.close.rolling(3).mean())
    np.testing.assert_allclose(fixed.b, table.close.rolling(9).mean())


def test_a_horizon_of_months_spans_as_many_monthly_rows():
    y = pd.Series(np.random.default_rng(0).normal(size=200))
    table = cut(pd.DataFrame({"day": pd.date_range("2001", periods=200, freq="MS"), "y": y}))
    (finding,) = found(table.assign(x=y.shift().rolling(2).sum()), horizon="3mo", **TIMED)
    assert "spans 3 rows" in finding.fix
