"""Horizons, keys, planned columns and purged folds, through scan, split and init."""

import numpy as np
import pandas as pd
import pytest

from leakaudit import InputError, split
from tests.series import cut_in_time, demand, trading_days
from tests.shell import leakaudit
from tests.tables import SEEDS, audit, raised

PANEL = {"time": "date", "series": ["depot", "item"]}
AHEAD, OVERLAP = ("error", "future-window", ("x",)), ("error", "time-overlap", ("date",))


@pytest.fixture(params=SEEDS)
def rng(request):
    return np.random.default_rng(request.param)


def found(table, **options):
    return raised(audit(table, "future-window", "time-overlap", "late-feature", **options))


def test_a_lag_must_span_the_calendar_months_of_the_horizon(rng):
    table = cut_in_time(demand(rng), 2)
    sales = table.groupby(PANEL["series"]).y
    assert found(table.assign(x=sales.shift(3)), horizon="3mo", **PANEL) == []
    (finding,) = audit(
        table.assign(x=sales.shift(2)), "future-window", horizon="3mo", **PANEL
    ).findings
    assert finding.severity == "error"
    assert "2-row lag" in finding.message


def test_a_window_is_read_within_each_combination_of_the_keys(rng):
    table = cut_in_time(demand(rng))
    sales = table.groupby(PANEL["series"]).y
    assert found(table.assign(x=sales.transform(lambda y: y.rolling(4).mean())), **PANEL) == [AHEAD]
    assert (
        found(table.assign(x=sales.transform(lambda y: y.shift().rolling(4).mean())), **PANEL) == []
    )


def test_bars_are_purged_by_their_number(rng):
    table, options = trading_days(rng), {"time": "date", "horizon": "10bars"}
    assert found(cut_in_time(table, 8), **options) == [OVERLAP]
    purged = cut_in_time(table, 10)
    assert found(purged, **options) == []
    assert found(purged[purged.split != "purged"], **options) == []


def test_the_next_open_over_this_close(rng):
    table, options = cut_in_time(trading_days(rng), 10), {"time": "date", "horizon": "10bars"}
    assert found(table.assign(x=table.open.shift(-1) / table.close), **options) == [AHEAD]
    assert found(table.assign(x=table.open / table.close.shift()), **options) == []


def test_a_plan_is_known_ahead_once_declared_and_the_fix_says_how(rng):
    table = cut_in_time(demand(rng))
    table["offer"] = (rng.random(len(table)) < 0.2).astype(int)
    table["x"] = table.groupby(PANEL["series"]).offer.shift(-1)
    (finding,) = audit(table, "future-window", **PANEL).findings
    assert finding.severity == "error"
    assert "known-ahead" in finding.fix
    for declared in ({"off*": "known-ahead"}, {"x": "known-ahead"}, {"x": "date"}):
        assert found(table, available=declared, **PANEL) == []
    assert found(table, available={"offer": "date"}, **PANEL) == [AHEAD]


def test_the_label_is_never_known_ahead(rng):
    table = cut_in_time(demand(rng))
    table["x"] = table.groupby(PANEL["series"]).y.shift(-1)
    assert found(table, available={"y": "known-ahead"}, **PANEL) == [AHEAD]


def test_the_eve_of_a_holiday_needs_no_declaration(rng):
    table = cut_in_time(demand(rng, 1100, "D").query("item == 11"))
    table["holiday"] = table.date.dt.strftime("%m%d").isin(["0101", "0501", "0815", "1225"]) * 1
    assert found(table.assign(x=table.groupby("depot").holiday.shift(-1)), **PANEL) == []


@pytest.mark.parametrize(
    ("before", "after", "fails"), [(10, 10, 0), (0, 0, 1), (10, 0, 1), (6, 10, 1)]
)
def test_k_fold_must_be_purged_on_both_sides(before, after, fails):
    table = trading_days(np.random.default_rng(0))
    rows = np.arange(len(table))
    folds = [
        (rows[(rows < block[0] - before) | (rows > block[-1] + after)], block)
        for block in np.array_split(rows, 4)
    ]
    assert found(table, time="date", horizon="10bars", cv=folds) == [OVERLAP] * fails


def with_ends(rng):
    table = trading_days(rng)
    return table.assign(exit=table.date + pd.to_timedelta(rng.integers(1, 40, len(table)), "D"))


def test_each_label_ends_when_its_column_says(rng):
    table = cut_in_time(with_ends(rng))
    is_open = (table.split == "train") & (table.exit > table.date[table.split == "test"].min())
    (finding,) = audit(
        table, "time-overlap", "late-feature", time="date", label_end="exit"
    ).findings
    assert list(finding.offenders.rows) == np.flatnonzero(is_open).tolist()
    assert found(table[~is_open], time="date", label_end="exit") == []


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"time": "date", "label_end": "exit", "horizon": "3d"}, "not both"),
        ({"label_end": "exit"}, "needs --time"),
        ({"time": "date", "label_end": "close"}, "must hold dates"),
        ({"time": "date", "available": {"plan*": "known-ahead"}}, "plan"),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(InputError, match=cause):
        audit(with_ends(np.random.default_rng(0)), **options)


def written(table, **options):
    result = split(table, target="y", time="date", impact=False, select="time-overlap", **options)
    assert result.report.verdict == "pass"
    return result.table


def test_split_purges_by_bars_months_and_ends(rng):
    bars = written(trading_days(rng), horizon="10bars")
    assert (bars.split == "purged").sum() in (9, 10)
    months = written(demand(rng), horizon="3mo", series=PANEL["series"])
    assert months.date[months.split == "purged"].nunique() in (2, 3)
    trades = written(with_ends(rng), label_end="exit")
    start = trades.date[trades.split == "test"].min()
    assert trades.exit[trades.split == "train"].max() <= start
    assert trades.exit[trades.split == "purged"].min() >= start


def test_init_finds_both_keys_of_a_panel(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    demand(np.random.default_rng(0)).to_csv("demand.csv", index=False)
    assert leakaudit("init demand.csv --horizon 3mo").code == 0
    assert "series: [item, depot]" in (tmp_path / "leakaudit.yaml").read_text()
