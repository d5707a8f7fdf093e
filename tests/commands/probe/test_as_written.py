"""Functions that read further tables, make the label or the split, filter rows, or use Polars."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import train_test_split

from leakaudit import InputError
from tests.commands.probe.recipes import bars, probed, rules, survey
from tests.series import cut_in_time, demand, grid
from tests.shell import leakaudit
from tests.tables import SEEDS

AHEAD = [("error", "future-window")]
MEMBERS = {"time": "date", "series": "member"}


def snapshots(seed):
    """A row for each member and quarter, and the visits that their features come from."""
    rng = np.random.default_rng(seed)
    rows = cut_in_time(grid(date=pd.date_range("2021-04", periods=6, freq="QS"), member=range(80)))
    when = pd.Timestamp("2021") + pd.to_timedelta(rng.integers(0, 700 * 24, 2000), "h")
    visits = pd.DataFrame({"member": rng.integers(0, 80, 2000), "when": when})
    return rows.assign(y=rng.integers(2, size=len(rows))), visits.assign(paid=rng.gamma(2, 9, 2000))


def spend_until(days):
    def build(rows, visits):
        joined = rows.merge(visits, on="member")
        seen = joined[joined.when < joined.date + pd.Timedelta(days=days)]
        return rows.join(seen.groupby(["date", "member"]).paid.sum(), on=["date", "member"])

    return build


@pytest.mark.parametrize("seed", SEEDS)
def test_events_past_the_cut_off(seed):
    rows, visits = snapshots(seed)
    options = MEMBERS | {"tables": {"visits": {"data": visits, "time": "when"}}}
    assert rules(probed(spend_until(0), rows, **options)) == []
    report = probed(spend_until(5), rows, **options)
    assert (rules(report), report.findings[0].columns) == (AHEAD, ("paid",))


def test_a_figure_joined_on_its_period_and_not_its_release():
    rows, rng = cut_in_time(demand(np.random.default_rng(0))), np.random.default_rng(1)
    figures = pd.DataFrame({"period": rows.date.unique(), "prices": rng.normal(size=96)})
    figures["released"] = figures.period + pd.Timedelta("45D")
    options = {"time": "date", "tables": {"figures": {"data": figures, "time": "released"}}}

    def joined_on(key):
        return lambda rows, figures: pd.merge_asof(rows, figures, left_on="date", right_on=key)[
            ["prices"]
        ]

    assert rules(probed(joined_on("period"), rows, **options)) == AHEAD
    assert rules(probed(joined_on("released"), rows, **options)) == []


def test_a_feature_that_nothing_moves_is_called_untested():
    rows, visits = snapshots(0)
    report = probed(lambda table: spend_until(5)(table, visits), rows, **MEMBERS)
    assert any("paid" in note and "untested" in note for note in report.notes)


def test_a_further_table_on_the_command_line(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, table in zip(("rows", "visits"), snapshots(0), strict=True):
        table.to_csv(f"{name}.csv", index=False)
    code = "def build(t, visits): return t.member.map(visits.groupby('member').paid.sum())"
    (tmp_path / "totals.py").write_text(code)
    line = "probe totals.py:build rows.csv --target y --time date --no-impact --table visits="
    assert leakaudit(line + "visits.csv:when").code == 1
    for wrong in ("visits.csv", "visits.csv:paid", "absent.csv:when"):
        assert leakaudit(line + wrong).code == 2


def test_a_further_table_needs_a_time():
    rows, visits = snapshots(0)
    with pytest.raises(InputError, match="needs --time"):
        probed(spend_until(0), rows, tables={"visits": {"data": visits, "time": "when"}})


@pytest.mark.parametrize("seed", SEEDS)
def test_lags_of_a_monthly_label_with_two_keys(seed):
    table, keys = cut_in_time(demand(np.random.default_rng(seed)), 2), ["depot", "item"]
    options = {"time": "date", "series": keys, "horizon": "3mo"}
    assert rules(probed(lambda t: t.assign(x=t.groupby(keys).y.shift(3)), table, **options)) == []
    assert (
        rules(probed(lambda t: t.assign(x=t.groupby(keys).y.shift(2)), table, **options)) == AHEAD
    )


def test_what_is_built_from_a_planned_column_is_known_too():
    def build(table):
        return table.assign(coming=table.volume.shift(-2).rolling(2).sum())

    assert rules(probed(build, bars(), time="at")) == AHEAD
    assert rules(probed(build, bars(), time="at", available={"vol*": "known-ahead"})) == []


@pytest.mark.parametrize("center", [False, True])
def test_the_function_makes_the_label(center):
    def build(table):
        smooth = table.close.rolling(5, center=center).mean()
        return table.assign(smooth=smooth, y=table.close.diff().shift(-1)).dropna(subset="y")

    assert rules(probed(build, bars().drop(columns="y"), time="at")) == AHEAD * center


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("leaks", [False, True])
def test_the_function_makes_the_split(leaks, seed):
    def build(table):
        train, test = train_test_split(table, random_state=seed)
        means = (table if leaks else train).groupby("town").y.mean()
        return tuple(side[["m0"]].assign(rate=side.town.map(means)) for side in (train, test))

    report = probed(build, survey(seed).drop(columns="split"))
    assert rules(report) == [("error", "target-encoding")] * leaks


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("keep", "verdict"),
    [
        (lambda t: t.close.shift(-3) > t.close - 1, "fail"),
        (lambda t: (t.y == 1) | (t.volume > 400), "fail"),
        (lambda t: t.close.shift(3) > t.close - 1, "pass"),
        (lambda t: t.volume > t.volume.median(), "pass"),
    ],
    ids=["later rows", "the label", "earlier rows", "a fitted limit"],
)
def test_a_row_filter(keep, verdict, seed):
    assert probed(lambda t: t[keep(t)], bars(seed), time="at").verdict == verdict


@pytest.mark.parametrize("rows", [1, -1])
def test_polars_code_gets_the_frame_that_it_was_given_or_asks_for(rows):
    pl = pytest.importorskip("polars")

    def given(table):
        return table.with_columns(moved=pl.col("close").shift(rows))

    def annotated(table: pl.LazyFrame):
        assert isinstance(table, pl.LazyFrame)
        return given(table)

    assert rules(probed(given, pl.from_pandas(bars()), time="at")) == AHEAD * (rows < 0)
    assert rules(probed(annotated, bars(), time="at")) == AHEAD * (rows < 0)
