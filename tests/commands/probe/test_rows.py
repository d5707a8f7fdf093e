"""Functions that sort, drop and renumber rows, and the shapes that they return."""

import pandas as pd
import pytest

from leakaudit.errors import InputError
from tests.commands.probe.recipes import MEASURES, bars, probed, rules, shuffled, survey

PANEL = {"time": "at", "series": "ticker"}


def windows(table, center):
    table = table.drop(columns="spread").sort_values(["ticker", "at"])
    closes = table.groupby("ticker").close
    return table.assign(
        change=closes.diff(),
        mean=closes.transform(lambda close: close.rolling(5, center=center).mean()),
    )


MADE = ["change", "mean"]
ENDINGS = {
    "index kept": lambda t: t[MADE].dropna(),
    "keys kept": lambda t: t[["at", "ticker", *MADE]].dropna().reset_index(drop=True),
    "keys as index": lambda t: t.set_index(["ticker", "at"])[MADE].dropna(),
    "a value kept": lambda t: t[["close", *MADE]].dropna().reset_index(drop=True),
    "renumbered": lambda t: t[MADE].reset_index(drop=True),
    "renumbered, then dropped": lambda t: t[MADE].reset_index(drop=True).dropna(),
    "array": lambda t: t[MADE].to_numpy(),
    "series": lambda t: t["mean"],
    "arrays with labels": lambda t: (t.dropna()[MADE].to_numpy(), t.dropna().y.to_numpy()),
}


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("center", [False, True])
def test_rows_are_followed_through_sorting_and_dropping(ending, center):
    table = shuffled(bars(steps=120, tickers=3))
    report = probed(lambda rows: ENDINGS[ending](windows(rows, center)), table, **PANEL)
    reaches = [[*finding.evidence["rows_ahead"].values()] for finding in report.findings]
    assert reaches == ([[2]] if center else [])


def test_a_column_overwritten_by_its_lead_is_not_taken_for_a_key():
    report = probed(lambda rows: rows[["close"]].shift(-1).dropna(), bars(), time="at")
    assert rules(report) == [("error", "future-window")]


def test_rows_that_cannot_be_identified_are_refused():
    # These very numbers would be honest or leaky, depending on which rows were dropped.
    with pytest.raises(InputError, match="which row is which"):
        probed(lambda rows: rows.close.rolling(5).mean().dropna().to_numpy(), bars(), time="at")


@pytest.mark.parametrize(
    "build",
    [
        lambda t: t.sort_values("income").reset_index(drop=True),
        lambda t: t.dropna()[MEASURES].to_numpy() * 2,
        lambda t: t.sample(frac=1).reset_index(drop=True),
        lambda t: t.merge(pd.DataFrame({"plan": ["max", "plus", "basic"], "fee": [3, 2, 1]})),
        lambda t: tuple(t.loc[t.split == side, MEASURES] for side in ("train", "test")),
        lambda t: tuple(t.loc[t.split == side, MEASURES].to_numpy() for side in ("train", "test")),
        lambda t: (t[MEASURES], t.y),
        lambda t: t.merge(pd.DataFrame({"plan": ["max", "max", "basic"]}), how="left"),
    ],
)
def test_moving_rows_about_is_no_leak(build):
    assert probed(build, survey()).findings == ()


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda t: None, "returned None"),
        (lambda t: t[["y", "split"]], "no features"),
        (lambda t: t.iloc[:0], "no features"),
        (lambda t: (t[["m0"]], t[["m1", "m2"]]), "several tables"),
    ],
)
def test_a_result_that_is_no_table_of_features_is_refused(build, message):
    with pytest.raises(InputError, match=message):
        probed(build, survey())


def test_rows_sorted_by_their_values_with_nothing_to_name_them_are_refused():
    with pytest.raises(InputError, match="sorts rows by their values"):
        probed(lambda rows: rows.sort_values("income")[MEASURES].to_numpy() * 2, survey())


def test_one_row_for_each_declared_group_is_followed():
    table = survey().assign(split=lambda rows: rows.town < "t2")

    def build(rows):
        means = rows.groupby("town")[MEASURES].mean()
        return means.assign(m1=means.m1 - means.m1.mean())

    (finding,) = probed(build, table, split="split", group=["town"]).findings
    assert (finding.rule, finding.columns) == ("fitted-on-all-rows", ("m1",))


def test_dates_given_as_text_match_the_parsed_ones():
    def build(rows):
        rows = rows.assign(at=pd.to_datetime(rows["at"])).sort_values("at")
        return rows[["at"]].assign(mean=rows.close.rolling(5).mean())[4:].reset_index(drop=True)

    assert probed(build, shuffled(bars().astype({"at": str})), time="at").findings == ()


def test_an_undeclared_series_is_not_altered():
    table = bars(steps=120, tickers=4)
    assert probed(lambda rows: rows.groupby("ticker").close.diff(), table, time="at").findings == ()


def test_an_array_with_the_latest_row_first_is_followed():
    report = probed(lambda rows: rows.close.rolling(3).mean().to_numpy()[::-1], bars(), time="at")
    assert report.findings == ()


def test_a_frame_keeps_column_labels_that_are_numbers():
    table = survey().rename(columns={"m0": 0, "m1": 1})
    (finding,) = probed(lambda rows: rows[[0, 1]] - [0, rows[1].mean()], table).findings
    assert finding.columns == ("1",)
