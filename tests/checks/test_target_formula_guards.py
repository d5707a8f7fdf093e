"""Where `target-formula` draws its lines: close fits that prove nothing, and awkward tables."""

import numpy as np
import pandas as pd
import pytest

from leakaudit.checks.target_formula.fitting import robust_fit
from leakaudit.checks.target_formula.identity import Equation, _is_proof
from leakaudit.checks.target_formula.terms import PLAIN, Sum, Term
from tests.tables import audit, loans, raised

RULE = "target-formula"

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def parts(rng, rows=400, names="abc", decimals=2):
    return pd.DataFrame({name: rng.gamma(4, 20, rows).round(decimals) + 1 for name in names})


def blamed(table, **options):
    return [(severity, set(names)) for severity, _, names in raised(audit(table, RULE, **options))]


def run_of(table):
    return next(run for run in audit(table, RULE, "target-proxy").rules if run.rule == RULE)


def stay(rng, rows=300):
    admitted = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.permutation(rows), "D")
    days = rng.integers(1, 60, rows)
    return pd.DataFrame(
        {"admitted": admitted, "left": admitted + pd.to_timedelta(days, "D"), "y": days}
    )


def test_a_duration_between_two_dates_needs_no_time_column(rng):
    assert blamed(stay(rng)) == [("error", {"admitted", "left"})]


def test_whole_days_leave_no_room_for_rounding(rng):
    table = stay(rng)
    table["y"] += rng.uniform(-0.4, 0.4, 300)
    assert blamed(table) == [("warning", {"admitted", "left"})]


def test_counts_leave_no_room_for_rounding(rng):
    table = pd.DataFrame(rng.integers(0, 60, (400, 2)), columns=[*"ab"])
    table["y"] = table.a + table.b + rng.uniform(-0.8, 0.8, 400)
    assert blamed(table) == [("warning", {"a", "b"})]


def test_a_label_that_follows_from_the_time_alone_blames_no_feature(rng):
    table = stay(rng)
    table["y"] = (table.admitted - table.admitted.min()).dt.days
    table["left"] = rng.permutation(table.left)
    assert blamed(table, time="admitted") == []


def test_without_date_features_the_time_is_no_term(rng):
    table = parts(rng).assign(day=rng.permutation(400))
    assert blamed(table.assign(y=table.a + table.day), time="day") == []


def test_a_copy_of_a_binary_label_is_left_to_the_proxy_rule(rng):
    table = loans(rng, 400)
    assert blamed(table.assign(flag=table.y)) == []


def test_too_few_rows_for_thresholds(rng):
    binary, numeric = (run_of(loans(rng, 60, task)) for task in ("binary", "numeric"))
    assert (binary.status, binary.reason) == ("skipped", "fewer than 80 different rows")
    assert (numeric.status, numeric.left_out) == ("passed", ())


def test_a_rough_twin_of_a_blamed_term_adds_no_warning(rng):
    table = parts(rng)
    table = table.assign(y=3 * table.a + table.b, a=3 * table.a, c=rng.normal(3 * table.a, 2))
    assert blamed(table) == [("error", {"a", "b"})]


def test_a_partial_copy_does_not_hide_a_product(rng):
    table = parts(rng)
    y = table.a * table.b
    table = table.assign(y=y, c=y + np.where(table.index % 7, 0, rng.normal(0, 900, 400)))
    assert blamed(table) == [("error", {"a", "b"}), ("warning", {"c"})]


def test_an_intercept_of_one_is_printed(rng):
    table = parts(rng)
    (finding,) = audit(table.assign(y=2 * table.a + table.b + 1), RULE).findings
    assert finding.evidence["formula"] == "y = 2 * a + b + 1"


def test_a_total_of_more_than_sixteen_parts(rng):
    table = parts(rng, names="abcdefghijklmnopq")
    assert blamed(table.assign(y=table.sum(axis=1))) == [("error", set(table))]


def test_a_mostly_missing_column_does_not_hide_a_threshold(rng):
    table = parts(rng)
    table = table.assign(y=table.a > table.b, c=table.c[:40])
    assert blamed(table) == [("error", {"a", "b"})]


@pytest.mark.parametrize(("mistyped", "expected"), [(8, [("error", {"a", "b"})]), (25, [])])
def test_a_threshold_survives_one_mistyped_label_in_a_hundred(mistyped, expected, rng):
    table = parts(rng, 1000)
    margin = table.a - table.b
    wrong = table.index.isin(margin[margin.abs() > 20].index[:mistyped])
    assert blamed(table.assign(y=(margin > 0) ^ wrong)) == expected


@pytest.mark.parametrize(("weight", "expected"), [(1, [("error", {*"abc"})]), (2, [])])
def test_flags_make_a_formula_only_as_a_plain_count(weight, expected, rng):
    table = pd.DataFrame(rng.integers(0, [2, 4, 4], (400, 3)), columns=[*"abc"])
    table = table.assign(y=weight * table.a + table.b + table.c > 3, d=rng.random(400))
    assert blamed(table) == expected


@pytest.mark.parametrize("task", ["binary", "numeric"])
def test_columns_that_are_never_known_together(task, rng):
    y = rng.integers(0, 2, 400) if task == "binary" else rng.normal(size=400)
    reading, first = y + rng.normal(0, 0.2, 400), np.arange(400) < 200
    table = pd.DataFrame({"a": reading, "b": reading, "y": y})
    run = run_of(table.assign(a=table.a[first], b=table.b[~first]))
    said = ("Passed over thresholds with fewer than 80 complete rows.",)
    assert (run.status, run.left_out) == ("passed", said if task == "binary" else ())


def test_a_rare_class_in_a_wide_table_of_noise(rng):
    table = pd.DataFrame(rng.normal(size=(120, 150))).add_prefix("f")
    assert blamed(table.assign(y=np.arange(120) == 0)) == []


@pytest.mark.parametrize(("slope", "power"), [(0, 3), (0.5, 1)])
def test_a_fit_of_nothing_or_far_off_is_dropped(slope, power, rng):
    values = rng.normal(size=(100, 90))
    terms = [Term(PLAIN, (f"f{i}",)) for i in range(90)]
    assert robust_fit(terms, values, slope * values[:, 0] + rng.normal(size=100) ** power) is None


@pytest.mark.parametrize(("names", "mistyped"), [("a", 0), ("ab", 3)])
def test_a_slow_series_is_a_formula_although_its_rounding_jitters(names, mistyped, rng):
    table = pd.DataFrame({name: rng.normal(0.3, 0.5, 600).cumsum() for name in names})
    table["y"] = table.sum(axis=1).round() + 20 * (table.index < mistyped)
    assert blamed(table) == [("error", set(names))]


def test_a_whole_total_of_rounded_parts(rng):
    y = rng.integers(10, 40, 400)
    a, b, c = rng.dirichlet([1, 1, 1], 400).T * y
    table = pd.DataFrame({"a": a, "b": b, "c": c, "y": y}).round(1)
    assert blamed(table, task="numeric") == [("error", {*"abc"})]


def test_many_class_numbers_that_round_a_total(rng):
    table = coarse_label(rng, 400, "ab", 3)
    assert blamed(table, task="multiclass") == [("error", {"a", "b"})]


def weighted(rng, rows, noise, names="abc", decimals=2):
    table = parts(rng, rows, names)
    total = table @ np.linspace(0.3, 0.7, len(names))
    return table.assign(y=(total + noise).round(decimals))


def few_designs(rng):
    """Ten settings, each run six times: enough products pass through any ten points."""
    designs = parts(rng, 10, decimals=0)
    designs["y"] = (designs.a / 10 + rng.normal(0, 0.5, 10)).round(1)
    return designs.loc[designs.index.repeat(6)].assign(humidity=rng.random(60))


def coarse_label(rng, rows, names, spread):
    table = parts(rng, rows, names)
    total = table.sum(axis=1)
    return table.assign(y=(spread * total / total.std()).round() + 0.0)


def most_rows_of_a_coarse_label(rng):
    table = coarse_label(rng, 400, "ab", 6)
    return table.assign(y=table.y + np.resize([8, -8] + [0] * 12, 400))


def drifting_parts(rng):
    """Two smooth series track the label's level closely, and none of its moves."""
    table = pd.DataFrame(rng.normal(size=(400, 2)).cumsum(axis=0), columns=[*"ab"])
    return table.assign(y=table.a + table.b + rng.normal(0, 0.8, 400))


CLOSE_FITS = {
    "eleven rows": lambda r: weighted(r, 11, 0, "ab", decimals=6),
    "a few designs": few_designs,
    "noise just over the rounding": lambda r: weighted(r, 60, r.normal(0, 0.008, 60)),
    "most of a few rows": lambda r: weighted(r, 54, 9 * (np.arange(54) < 6), "abcd"),
    "most rows of a coarse label": most_rows_of_a_coarse_label,
    "a rough fit of sixty rows": lambda r: weighted(r, 60, r.normal(0, 0.3, 60)),
    "a rough fit of many terms": lambda r: weighted(r, 400, r.normal(0, 0.5, 400), "abcdefg"),
    "a coarse label on few rows": lambda r: coarse_label(r, 100, "ab", 5),
    "a coarse label from one column": lambda r: coarse_label(r, 400, "a", 5),
    "series that drift together": drifting_parts,
}


@pytest.mark.parametrize("name", CLOSE_FITS)
def test_a_close_fit_that_noise_could_give_passes(name, rng):
    assert blamed(CLOSE_FITS[name](rng), task="numeric") == []


@pytest.mark.parametrize(("share", "expected"), [(0, False), (0.55, False), (0.65, True)])
def test_a_refitted_formula_must_still_hold_on_enough_rows(share, expected):
    # Large slopes that cancel leave much room for rounding, which goes when they are pruned.
    terms = (Term(PLAIN, ("a",)), Term(PLAIN, ("b",)))
    equation = Equation(Term(PLAIN, ("y",)), Sum(terms, np.ones(2)))
    y = np.arange(200.0)
    holds = y < 200 * share
    assert _is_proof(None, equation, 50.0 * ~holds, holds, y, {"row_share": 0.6}) == expected


def test_rows_that_a_join_repeats_crowd_a_boundary_once():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(90, 2))).add_prefix("m")
    table = table.assign(y=table.m0 + table.m1 > 0, m0=table.m0 + 0.4 * (table.m0 + table.m1 > 0))
    joined = table.loc[table.index.repeat(20)].assign(item=rng.random(1800))
    assert raised(audit(table, "target-formula")) == raised(audit(joined, "target-formula")) == []
