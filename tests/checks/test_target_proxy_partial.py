"""Columns that settle the label in part: by a range, a pair, a code or their spelling."""

import numpy as np
import pandas as pd
import pytest
from imblearn.over_sampling import SMOTE

from leakaudit.stats.edges import abrupt_stop
from tests.tables import SEEDS, audit, loans, raised, with_split

RULE, ROWS = "target-proxy", 1200


def verdict(table, *rules, **options):
    found = raised(audit(table, RULE, *rules, **options))
    return [(severity, rule, set(columns)) for severity, rule, columns in found]


def some(rng, share):
    return rng.random(ROWS) < share


def money(rng):
    return rng.lognormal(5, 1, ROWS).round(2)


def letters(rng, length=8):
    return pd.Series(["".join(row) for row in rng.choice([*"abcdefgh"], (ROWS, length))])


def pair(first, change):
    return {"u": first, "v": change(first)}


def days(values):
    return pd.to_timedelta(values, "D")


def dates(rng):
    return pd.Timestamp("2020") + days(rng.integers(0, 900, ROWS))


# Each is given a mask of one class, or of the higher labels.
PARTIAL = {
    "ranges": lambda r, m: {"v": np.where(m, r.uniform(60, 100, ROWS), r.uniform(0, 80, ROWS))},
    "sentinel": lambda r, m: {"v": np.where(m & some(r, 0.5), -1, r.integers(0, 300, ROWS))},
    "fee": lambda r, m: {"v": money(r) * (m & some(r, 0.7))},
    "none for one class": lambda r, m: {"v": ~m * r.poisson(1.5, ROWS)},
    "changed": lambda r, m: pair(money(r), lambda u: u + (m & some(r, 0.7)) * r.normal(0, 9, ROWS)),
    "written off": lambda r, m: pair(money(r), lambda u: u * r.uniform(np.where(m, 0.3, 0.9), 1.1)),
    "two dates": lambda r, m: pair(dates(r), lambda u: u + days(r.integers(1, 31 + 60 * m))),
    "suffix": lambda r, m: {"v": letters(r) + np.where(m & some(r, 0.6), "-R", "")},
}
WHOLE = {
    "case": lambda r, m: np.where(m, letters(r).str.upper(), letters(r)),
    "substring": lambda r, m: letters(r, 4) + np.where(m, "=C", "=c") + letters(r, 4),
    "length": lambda r, m: np.where(m, letters(r, 24), letters(r, 22)),
    "decimals": lambda r, m: np.where(m, money(r).round(), money(r)),
    "midnight": lambda r, m: dates(r) + pd.to_timedelta(~m * r.integers(1, 86_400, ROWS), "s"),
}


@pytest.mark.parametrize("task", ["binary", "numeric"])
@pytest.mark.parametrize("name", PARTIAL)
def test_some_rows_are_settled(name, task):
    for seed in SEEDS[:2]:
        rng = np.random.default_rng(seed)
        table = loans(rng, ROWS, task)
        high = table.y > table.y.median() if task == "numeric" else table.y == 1
        added = pd.DataFrame(PARTIAL[name](rng, high.to_numpy() ^ some(rng, 0.003)))
        table = with_split(table, rng) if seed else table
        assert verdict(table.join(added)) == [("warning", RULE, set(added))]
        assert verdict(table.join(added[::-1].reset_index(drop=True))) == []


@pytest.mark.parametrize("name", WHOLE)
def test_how_a_value_is_written_gives_the_class(name):
    rng = np.random.default_rng(0)
    table = loans(rng, ROWS)
    written = np.asarray(WHOLE[name](rng, table.y.to_numpy() == 1))
    found = verdict(table.assign(v=written), "target-imputation")
    assert found == [("error", RULE, {"v"})]
    assert verdict(table.assign(v=written[::-1])) == []


def test_a_range_is_counted_as_pandas_would():
    rng = np.random.default_rng(0)
    table = loans(rng, ROWS, "multiclass")
    table["v"] = np.where(table.y == "mid", rng.integers(0, 100, ROWS), rng.integers(0, 50, ROWS))
    [finding] = audit(table, RULE).findings
    count = (table.v >= 50).sum()
    assert f"{count} of {count} rows have the same class" in finding.message
    assert list(finding.offenders.rows) == list(table.index[table.v >= 50])


def test_the_score_with_a_format_uses_that_format():
    rng = np.random.default_rng(0)
    table = loans(rng, ROWS)
    table = table.assign(v=WHOLE["length"](rng, table.y == 1))
    [finding] = audit(table, RULE, impact=True).findings
    assert finding.impact.leaky > finding.impact.honest + 0.1


@pytest.mark.parametrize("noise", ["normal", "logistic", "uniform", "exponential"])
@pytest.mark.parametrize("step", [1e-6, 0.5])
def test_classes_that_thin_out_do_not_stop_abruptly(noise, step):
    rng = np.random.default_rng(0)
    for rows in (300, 3000, 20_000):
        for slope in (1, 3, 10):
            x = rng.normal(size=rows)
            marked = slope * x + getattr(rng, noise)(size=rows) > 1
            for side in (marked, ~marked) if noise != "exponential" else (marked,):
                assert abrupt_stop((x / step).round(), side, needed=12) is None


def test_rows_of_one_entity_count_once_at_an_edge():
    rng = np.random.default_rng(0)
    x = np.arange(60.0)
    marked = (x < 30) & (x % 2 == 0)
    assert abrupt_stop(x.repeat(30), marked.repeat(30), needed=12) is None
    assert abrupt_stop(x.repeat(30), (x.repeat(30) < 30) & (rng.random(1800) < 0.5), needed=12)


def test_a_region_that_the_other_columns_settle_too_is_quiet():
    rng = np.random.default_rng(0)
    table = loans(rng, ROWS)
    table = table.assign(**PARTIAL["fee"](rng, table.y == 1))
    table[[f"m{k}" for k in range(20)]] = rng.normal(table[["y"]], 1, (ROWS, 20))
    assert verdict(table) == []


@pytest.mark.parametrize(
    ("column", "is_bound"),
    [
        pytest.param(lambda r, y: y * (1 + r.exponential(0.6, ROWS)), True, id="a ceiling"),
        pytest.param(lambda r, y: y * r.random(ROWS), True, id="a part"),
        pytest.param(lambda r, y: y * r.beta(5, 5, ROWS), False, id="thins out first"),
        pytest.param(lambda r, y: np.zeros(ROWS) + r.random(ROWS), False, id="another scale"),
    ],
)
def test_bounds_of_a_numeric_label(column, is_bound):
    rng = np.random.default_rng(0)
    table = loans(rng, ROWS).assign(y=money(rng))
    found = audit(table.assign(v=column(rng, table.y)), RULE).findings
    assert bool(found) == is_bound


def test_the_lag_of_a_running_total_is_no_bound():
    rng = np.random.default_rng(0)
    y = pd.Series(rng.exponential(size=ROWS)).groupby(np.arange(ROWS) // 8).cumsum()
    assert verdict(pd.DataFrame({"y": y, "lag": y.groupby(np.arange(ROWS) // 8).shift()})) == []


def coded(seed, levels=24):
    rng = np.random.default_rng(seed)
    table = loans(rng, ROWS)
    level = 2 * rng.integers(levels // 2, size=ROWS) + table.y
    return rng, table.assign(v=rng.permutation(levels)[level])


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", [int, "K{}".format])
def test_many_codes_of_one_class_each_are_a_proxy_and_no_group(seed, kind):
    rng, table = coded(seed, levels=50)
    table = table.assign(v=table.v.map(kind), y=table.y ^ some(rng, 0.005))
    assert verdict(with_split(table, rng), "hidden-group") == [("error", RULE, {"v"})]


def test_a_second_name_for_the_codes_hides_neither():
    _, table = coded(0)
    table = table.assign(u="K" + table.v.astype(str), w="about " + table.v.astype(str))
    assert verdict(table) == [("error", RULE, {"u", "v", "w"})]


@pytest.mark.parametrize(
    "sign",
    [
        pytest.param(lambda t: t.assign(a=np.sin(t.v), b=np.cos(7 * t.v)), id="alike"),
        pytest.param(lambda t: t.sort_values("v"), id="together"),
        pytest.param(lambda t: t.assign(split=np.where(t.v < 7, "test", "train")), id="one side"),
    ],
)
def test_entities_of_one_class_each_are_no_codes(sign):
    table = sign(coded(0)[1])
    assert not any("v" in columns for *_, columns in verdict(table))


@pytest.mark.parametrize("seed", SEEDS)
def test_oversampling_the_training_rows_is_neither_a_range_nor_a_fill(seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(ROWS, 4)).round(1)).add_prefix("m")
    table["y"] = (2 * table.m0 + rng.logistic(size=ROWS) > 3.5).astype(int)
    grown, y = SMOTE(random_state=seed).fit_resample(table[:800].drop(columns="y"), table.y[:800])
    table = pd.concat([grown.assign(y=y, split="train"), table[800:].assign(split="test")])
    assert verdict(table, "target-imputation") == []
