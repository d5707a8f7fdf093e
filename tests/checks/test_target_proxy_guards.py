"""Tables on either side of each line that target-proxy draws for a label of classes."""

import re
from string import ascii_lowercase

import numpy as np
import pandas as pd
import pytest

from leakaudit.checks.target_proxy.search import ProxySearch
from leakaudit.commands.job import prepare
from tests.tables import audit, raised

RULE = "target-proxy"
ERROR, WARNING = ["error"], ["warning"]
STRONG = 2.5  # a rival this many deviations apart is wrong in a tenth of the rows


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def study(rng, rows=600, share=0.5, rival=0.5):
    """Two classes of exact sizes, and one honest measurement."""
    y = rng.permutation(np.arange(rows) < share * rows).astype(int)
    return pd.DataFrame({"y": y, "rival": rng.normal(rival * y)})


def species(rng, rows=600, kinds=3):
    y = rng.permutation(rows) % kinds
    return pd.DataFrame({"y": y, "size": rng.normal(size=rows)})


def severities(table, **options):
    return [severity for severity, *_ in raised(audit(table, RULE, **options))]


def left_out(table):
    return next(run.left_out for run in audit(table, RULE).rules if run.rule == RULE)


def some(rng, table, share):
    return rng.random(len(table)) < share


def first(mask, count):
    return mask & (mask.cumsum() <= count)


def mistype(table, count):
    return table.assign(y=table.y.mask(table.index < count, (table.y + 1) % table.y.nunique()))


def cut(rng, table):
    """Values that crowd a threshold at 0."""
    return (2 * table.y - 1) * np.abs(rng.normal(size=len(table)))


def two_ranges(rng, table):
    return 12 * table.y + rng.random(len(table))


def apart(rng, table, deviations=12):
    return rng.normal(deviations * table.y)


def with_flags(rng, table, count):
    cause = rng.integers(count, size=len(table))
    return table.assign(**{f"f{k}": table.y * (cause == k) for k in range(count)})


def days(table):
    return pd.date_range("2020", periods=len(table))


@pytest.mark.parametrize(("wrong", "fails"), [(0, True), (9, True), (12, False)])
@pytest.mark.parametrize(
    "leak",
    [
        pytest.param(lambda r, t: t.assign(x=t.y), id="copy"),
        pytest.param(lambda r, t: with_flags(r, t, 3), id="flags"),
        pytest.param(
            lambda r, t: t.assign(x=cut(r, t) + 3 * (2 * t.y - 1) * (t.index < 12)), id="cut"
        ),
    ],
)
def test_one_label_in_a_hundred_may_be_mistyped(rng, leak, wrong, fails):
    table = leak(rng, study(rng, 1000, rival=STRONG))
    assert (severities(mistype(table, wrong)) == ERROR) == fails


def test_mistyped_labels_may_gather_under_one_flag(rng):
    table = with_flags(rng, study(rng, 1000, rival=STRONG), 3)
    [finding] = audit(table.assign(y=table.y.mask(first(table.f0, 3) == 1, 0)), RULE).findings
    assert (finding.severity, sorted(finding.columns)) == ("error", ["f0", "f1", "f2"])
    assert finding.message.endswith("is set gives y in 997 of 1,000 rows.")
    assert finding.rows_affected == 997


@pytest.mark.parametrize(("wrong", "fails"), [(9, True), (12, False)])
def test_one_hot_labels_may_be_mistyped_too(rng, wrong, fails):
    table = species(rng, 1000, kinds=3)
    table = table.assign(a=table.y == 0, b=table.y == 1)
    table.loc[first(table.y == 0, wrong), "y"] = 1
    assert ("error" in severities(table.assign(y=table.y.map({0: "p", 1: "q", 2: "r"})))) == fails


@pytest.mark.parametrize(("wrong", "expected"), [(0, ERROR), (1, WARNING)])
def test_a_small_table_allows_no_mistyped_label(rng, wrong, expected):
    table = study(rng, 90, share=0.3)
    assert severities(table.assign(x=table.y | first(table.y == 0, wrong))) == expected


@pytest.mark.parametrize(
    ("design", "column", "expected"),
    [
        pytest.param({}, two_ranges, ERROR, id="far apart, no rival"),
        pytest.param({"rival": STRONG}, two_ranges, WARNING, id="far apart, a rival"),
        pytest.param(
            {"rival": STRONG, "rows": 2400}, two_ranges, ERROR, id="flawless on many rows"
        ),
        pytest.param(
            {"rival": STRONG, "rows": 2400},
            lambda r, t: apart(r, t, 5),
            WARNING,
            id="overlapping on many rows",
        ),
        pytest.param({"rows": 2400}, apart, WARNING, id="bell-shaped and far apart"),
        pytest.param({"rows": 80}, two_ranges, WARNING, id="few rows"),
        pytest.param({"rows": 40}, two_ranges, [], id="very few rows"),
        pytest.param({"share": 0.01}, two_ranges, [], id="very few cases"),
        pytest.param({"rows": 60}, cut, ERROR, id="few rows that crowd the cut"),
        pytest.param(
            {"rows": 60},
            lambda r, t: 5 * t.y + t.index % 5,
            WARNING,
            id="few rows on a short scale",
        ),
        pytest.param({"rows": 2000}, lambda r, t: apart(r, t, 3.8), WARNING, id="strong"),
        pytest.param(
            {"rows": 2000, "rival": STRONG}, lambda r, t: apart(r, t, 3.8), [], id="strong, a rival"
        ),
        pytest.param(
            {}, lambda r, t: t.y.where(some(r, t, 0.8)), ERROR, id="a copy with missing values"
        ),
        pytest.param(
            {"share": 0.3},
            lambda r, t: t.rival.where(t.y == 0),
            ERROR,
            id="filled in for the commoner class",
        ),
    ],
)
def test_how_much_a_good_predictor_proves(rng, design, column, expected):
    table = study(rng, **design)
    assert severities(table.assign(x=column(rng, table))) == expected


def test_classes_that_were_collected_at_different_times_only_warn(rng):
    table = study(rng)
    seen = pd.Timestamp("2020") + pd.to_timedelta(apart(rng, table), "D")
    assert severities(table.assign(seen=seen, born=days(table))) == WARNING


def test_a_sole_feature_has_no_rival_to_beat(rng):
    table = study(rng)
    assert severities(table.assign(x=apart(rng, table)).drop(columns="rival")) == WARNING


def test_a_marker_measured_on_few_rows_is_passed_over(rng):
    table = study(rng, 1000, share=0.04)
    measured = first(table.y == 1, 34) | first(table.y == 0, 20)
    table["x"] = pd.Series(apart(rng, table)).where(measured)
    assert severities(table) == []
    assert left_out(table) == ("Passed over cuts of x, which is mostly missing.",)
    assert left_out(table.assign(x=table.x.where(table.y == 1))) == ()


def test_a_class_without_values_hides_no_cut(rng):
    table = species(rng, kinds=2)
    table.loc[:11, "y"] = 2
    assert severities(table.assign(x=cut(rng, table).where(table.y < 2))) == ERROR


@pytest.mark.parametrize(
    ("rows", "column"),
    [
        pytest.param(600, lambda y, i: 600 * y + i, id="id ranges"),
        pytest.param(600, lambda y, i: "a" + (600 * y + i + 1000).astype(str), id="numbered ids"),
        pytest.param(48, lambda y, i: "plot" + (2 * (i % 6) + y).astype(str), id="small plots"),
        pytest.param(600, lambda y, i: (2 * (i % 40) + y) * 37 % 83, id="many people"),
    ],
)
def test_ids_and_entities_are_left_to_other_rules(rng, rows, column):
    table = study(rng, rows)
    assert severities(table.assign(x=column(table.y, table.groupby("y").cumcount()))) == []


def test_a_cut_in_time_is_a_trend_only_if_the_classes_come_in_spells(rng):
    table = study(rng)
    table["x"] = cut(rng, table)
    assert severities(table.assign(day=days(table)), time="day") == ERROR
    assert severities(table.sort_values("x").assign(day=days(table)), time="day") == []


@pytest.mark.parametrize("order", ["x", "y"])
def test_sorting_a_file_does_not_turn_a_score_into_a_counter(rng, order):
    table = study(rng)
    table["x"] = (cut(rng, table) * 1e6).round()
    assert severities(table.sort_values(order, kind="stable")) == ERROR
    assert severities(table.assign(x=(table.x // 5e4)).sort_values("y", kind="stable")) == ERROR


def test_people_numbered_in_class_order_are_no_error_whatever_their_dates(rng):
    table = study(rng).sort_values("y").assign(x=np.arange(600) // 5)
    assert severities(table.assign(day=rng.permutation(days(table))), time="day") == WARNING


@pytest.mark.parametrize(
    ("share", "column", "expected"),
    [
        pytest.param(0.3, lambda r, m: m, WARNING, id="flag of the rarer class"),
        pytest.param(0.7, lambda r, m: m, WARNING, id="flag of the commoner class"),
        pytest.param(0.7, lambda r, m: first(m, 100), [], id="rare flag of the commoner class"),
        pytest.param(0.4, lambda r, m: first(m, 12), [], id="flag on a few rows"),
        pytest.param(0.3, lambda r, m: m | first(~m, 6), [], id="flag with exceptions"),
        pytest.param(0.7, lambda r, m: m * r.gamma(2, 9, len(m)), WARNING, id="amount"),
        pytest.param(0.7, lambda r, m: m * r.integers(1, 5, len(m)), WARNING, id="small count"),
        pytest.param(0.3, lambda r, m: ~m * r.gamma(2, 9, len(m)), WARNING, id="usual value"),
        pytest.param(
            0.3, lambda r, m: np.where(m, "lost", r.choice([*"abc"], len(m))), WARNING, id="status"
        ),
        pytest.param(
            0.3,
            lambda r, m: np.where(m, 9, r.integers(3, size=len(m))),
            WARNING,
            id="end of a scale",
        ),
        pytest.param(
            0.3,
            lambda r, m: np.where(m, "z", r.choice([*"abcdefghijkl"], len(m))),
            WARNING,
            id="one of many places",
        ),
    ],
)
def test_marked_rows_of_one_class(rng, share, column, expected):
    table = study(rng, 1000, share)
    marked = first(table.y == 1, 220)
    assert severities(table.assign(x=column(rng, marked))) == expected


def test_a_field_filled_in_for_one_stretch_of_rows_counts_once(rng):
    table = study(rng, share=0.1)
    table.loc[:19, "y"] = 1
    assert severities(table.assign(x=table.rival.where(table.index < 20))) == []


def test_a_rare_amount_is_found_even_if_it_is_in_the_first_sampled_row(rng):
    table = study(rng, 60_000)
    with prepare({"data": table, "target": "y"}).dataset() as data:
        sampled = data.labelled.rows
    alike = table.index[table.y == table.y[sampled[0]]]
    rows = np.union1d(sampled[:1], alike.difference(sampled)[:39])
    [finding] = audit(table.assign(x=5 * table.index.isin(rows)), RULE).findings
    assert list(finding.offenders.rows) == list(rows)


@pytest.mark.parametrize(
    ("design", "flags", "expected"),
    [
        pytest.param({"rival": STRONG}, 4, ERROR, id="four"),
        pytest.param({"rival": STRONG}, 6, WARNING, id="six, a rival"),
        pytest.param({}, 6, ERROR, id="six, no rival"),
        pytest.param({"share": 0.3, "rows": 2000}, 12, WARNING, id="twelve"),
        pytest.param({"rows": 80}, 2, WARNING, id="few rows"),
    ],
)
def test_flags_that_cover_a_class(rng, design, flags, expected):
    [finding] = audit(with_flags(rng, study(rng, **design), flags), RULE).findings
    assert [finding.severity] == expected
    assert sorted(finding.columns) == sorted(f"f{k}" for k in range(flags))


def test_flags_that_cover_all_but_a_handful_of_rows_prove_nothing(rng):
    assert severities(with_flags(rng, study(rng, share=0.99), 2)) == []


def test_a_flag_of_the_other_class_does_not_join_the_union(rng):
    table = with_flags(rng, study(rng, share=0.4), 3)
    table["cleared"] = (table.y == 0) & some(rng, table, 0.5)
    found = [(severity, sorted(columns)) for severity, _, columns in raised(audit(table, RULE))]
    assert found == [("error", ["f0", "f1", "f2"]), ("warning", ["cleared"])]


def test_a_rule_on_the_levels_of_categories_is_no_union_of_flags(rng):
    table = study(rng).assign(safety=rng.integers(5, size=600), seats=rng.integers(5, size=600))
    assert severities(table.assign(y=(table.safety == 2) | (table.seats == 3))) == WARNING


@pytest.mark.parametrize(
    ("design", "columns", "expected"),
    [
        pytest.param(
            {"rows": 30},
            lambda t: {"milk": t.y == 0, "fins": t.y == 1},
            [],
            id="a trait for each of a few animals",
        ),
        pytest.param(
            {"rows": 150, "kinds": 10},
            lambda t: {"x": t["size"].mask(t.y == 0)},
            WARNING,
            id="missing for a small class",
        ),
        pytest.param({"kinds": 5}, lambda t: {"x": t.y % 2}, WARNING, id="no cut of the label"),
        pytest.param(
            {"kinds": 4},
            lambda t: {"x": t.y.clip(upper=2)},
            ERROR,
            id="three bands",
        ),
    ],
)
def test_traits_of_classes(rng, design, columns, expected):
    table = species(rng, **design)
    assert severities(table.assign(**columns(table))) == expected


def test_two_classes_have_no_traits(rng):
    """Under 1% of the rows differ, but they are a tenth of the rare class."""
    table = study(rng, 1000, share=0.05)
    assert severities(table.assign(x=table.y - first(table.y == 1, 5))) == WARNING


def test_rare_missing_values_in_every_class_are_no_trait(rng):
    table = species(rng, 4000)
    assert severities(table.assign(x=table["size"].mask(table.index < 30))) == []


def test_traits_with_several_levels_are_no_one_hot_form(rng):
    table = species(rng, kinds=4)
    levels = {"legs": [0, 1, 2, 2], "skin": [2, 0, 1, 2], "diet": [2, 2, 0, 1]}
    table = table.assign(**{name: np.take(each, table.y) for name, each in levels.items()})
    assert severities(table.assign(y=np.take([*"abcd"], table.y))) == WARNING


def notes(rng, words, padding=""):
    return [f"Ticket {rng.integers(10**6)} was {word} {padding}." for word in words]


@pytest.mark.parametrize(
    ("rows", "words", "expected"),
    [
        pytest.param(600, ["sent back"], ("error", 1), id="a phrase counts once"),
        pytest.param(80, ["void"], ("warning", 1), id="few texts"),
        pytest.param(
            900, [3 * letter for letter in "bdfghjlmnp"], ("warning", 12), id="a vocabulary"
        ),
    ],
)
def test_words_of_one_class(rng, rows, words, expected):
    table = study(rng, rows)
    used = rng.choice(words, rows)
    scrambled = [re.sub(r"\w", lambda _: rng.choice([*ascii_lowercase]), word) for word in used]
    table["x"] = notes(rng, np.where(table.y, used, scrambled))
    [finding] = audit(table, RULE).findings
    assert (finding.severity, finding.evidence["words"]) == expected


def test_texts_that_are_not_read_are_named(rng):
    table = species(rng, 300, kinds=60).assign(x=notes(rng, ["seen"] * 300))
    assert left_out(table.assign(y="c" + table.y.astype(str))) == (
        "Read no words, with more than 50 classes.",
    )
    assert left_out(table.assign(y=table.y % 2)) == ()
    long = table.assign(y=table.y % 2, x=notes(rng, ["seen"] * 300, "z" * 10_000))
    assert left_out(long) == ("Examined 100 of 300 texts in x.",)


def test_notes_on_later_visits_only_leave_no_words_to_count(rng):
    person = np.arange(300) // 3
    table = study(rng, 300).assign(p=person, y=person % 2, x=notes(rng, ["seen"] * 300))
    assert severities(table.assign(x=table.x.mask(table.index % 3 == 0)), group="p") == []


def test_each_column_is_binned_only_in_ways_that_say_something(rng):
    table = study(rng, 5000)
    table = table.assign(
        flag=table.index % 2,
        grade=table.index % 9,
        fee=table.rival.clip(0),
        tip=table.rival.where(table.index < 60, 0),
        partial=table.rival.where(table.index % 2 == 0),
        constant=1,
        empty=np.nan,
    )
    with prepare({"data": table, "target": "y"}).dataset() as data:
        found = [partition[:2] for partition in ProxySearch(data, {}, rng).partitions]
    assert found == [
        ("flag", "levels"),
        ("grade", "levels"),
        ("fee", "default"),
        ("tip", "default"),
        ("partial", "missing"),
    ]
