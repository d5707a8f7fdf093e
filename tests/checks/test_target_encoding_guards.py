"""Where `target-encoding` draws its lines, and how it words each kind of finding."""

import numpy as np
import pandas as pd
import pytest

from leakaudit.checks.target_encoding import proofs
from leakaudit.checks.target_encoding.leave_one_out import resembles_mean
from leakaudit.checks.target_encoding.ordering import orderings
from leakaudit.checks.target_encoding.recipes import known_recipes
from leakaudit.checks.target_encoding.tally import Outcomes, Overall, Tally
from leakaudit.dataset import Dataset
from tests.tables import audit, loans, raised, with_split

RULE = "target-encoding"
BLAMED = [("error", RULE, ("code",))]

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(autouse=True)
def as_under_the_engine():
    with np.errstate(all="ignore"):
        yield


def brokers(rng, count=300, task="binary", rows=1500):
    table = with_split(loans(rng, rows, task), rng)
    return table.assign(broker=[f"k{i}" for i in rng.integers(0, count, rows)])


def mean_code(table, key="broker"):
    return table.groupby(key).y.transform("mean")


def leave_one_out(table):
    by_key = table.groupby("broker").y
    return (by_key.transform("sum") - table.y) / (by_key.transform("size") - 1)


def on_training_rows(table):
    return table.broker.map(table[table.split == "train"].groupby("broker").y.mean())


def tally(sizes, positives, codes, keyed=True):
    """Categories of a binary label, with every row scored."""
    category = np.repeat(np.arange(len(sizes)), sizes)
    y = np.concatenate([np.arange(n) < k for n, k in zip(sizes, positives, strict=True)]) * 1.0
    overall, scored = Overall(y.mean(), y.var(), len(y)), np.ones(len(y), bool)
    return Tally(category, np.array(codes)[category], Outcomes(y, 1, True), overall, scored, keyed)


@pytest.mark.parametrize(
    ("count", "encode", "ending"),
    [
        (500, mean_code, "scored rows, the category holds no label but their own."),
        (60, mean_code, "Each scored row's code holds part of its own label."),
        (9, mean_code, "a row's own label is a small part of its code."),
        (60, leave_one_out, "which gives that label away."),
        (300, on_training_rows, "a model can learn to trust the column too much."),
    ],
)
def test_the_message_ends_with_the_consequence(count, encode, ending, rng):
    table = brokers(rng, count, "numeric")
    (finding,) = audit(table.assign(code=encode(table)), RULE).findings
    assert finding.message.endswith(ending)
    # Leave-one-out codes differ within a category, so no one point could stand for it.
    assert (finding.chart is None) == (encode is leave_one_out)


@pytest.mark.parametrize(
    ("sides", "dropped", "repair"),
    [
        (["train", "test"], [], "when encoded within the folds"),
        (["train", "test"], ["broker"], "without it"),
        (["test"], [], "without it"),
    ],
)
def test_only_a_keyed_code_of_all_rows_is_encoded_again(sides, dropped, repair, rng):
    table = brokers(rng, 50, "numeric", rows=400)[["rate", "broker", "split", "y"]]
    means = table[table.split.isin(sides)].groupby("broker").y.mean()
    table = table.assign(code=table.broker.map(means)).drop(columns=dropped)
    assert audit(table, RULE, impact=True).findings[0].impact.repair == repair


def test_a_column_that_falls_with_the_label_in_only_some_categories_passes(rng):
    table = brokers(rng, 40)
    some = table.broker.str[1:].astype(int) < 30
    # Constant elsewhere, where the label is nearly constant too.
    table["y"] = table.y.where(some, table.groupby("broker").cumcount() == 5).astype(int)
    table["code"] = leave_one_out(table).where(some, 0.5)
    assert raised(audit(table.drop(columns="split"), RULE)) == []


def test_rates_of_a_few_earlier_trials_are_not_leave_one_out():
    # By chance, the wins at 1/4 and the losses at 2/4 look like categories of 2 wins in 5.
    rows = [20, 61, 31, 30, 59, 22, 1, 1]
    rate = np.repeat([0.25, 0.25, 0.5, 0.5, 0.75, 0.75, 0.125, 0.375], rows)
    y = np.repeat([1, 0] * 4, rows)
    table = pd.DataFrame({"rate": rate, "y": y}).sample(frac=1, random_state=0)
    assert raised(audit(table, RULE)) == []


@pytest.mark.parametrize(
    ("codes", "expected"),
    [
        pytest.param([4, 5, 5, 6], True, id="means"),
        pytest.param([-1, 7, 7, 7], False, id="below every label"),
        pytest.param([3, 3, 3, 11], False, id="above every label"),
        pytest.param([0, 0, 10, 10], False, id="wider than the label"),
        pytest.param([7, 8, 8, 9], False, id="another centre"),
    ],
)
def test_what_could_be_a_mean_of_the_label(codes, expected):
    assert resembles_mean(np.tile(codes, 100), np.tile([0, 4, 6, 10], 100)) == expected


def test_leave_one_out_is_not_lost_by_the_trial_on_a_few_codes(rng, monkeypatch):
    monkeypatch.setattr(proofs, "_TRIAL_ROWS", 100)
    table = brokers(rng, task="numeric")
    assert raised(audit(table.assign(code=leave_one_out(table)), RULE)) == BLAMED


def test_the_level_of_a_shop_with_seasonal_sales_is_no_noisy_mean(rng):
    shop = np.repeat(range(80), 4 * rng.integers(2, 7, 80))
    level = rng.normal(100, 5, 80).round(1)[shop]
    y = level + np.resize([-20, 0, 20, 0], len(shop)) + rng.normal(0, 2, len(shop))
    assert raised(audit(pd.DataFrame({"shop": shop, "level": level, "y": y}), RULE)) == []


@pytest.mark.parametrize(("mistyped", "expected"), [(3, True), (60, False)])
def test_a_rank_code_is_named_despite_a_few_mistyped_labels(mistyped, expected, rng):
    table = brokers(rng, task="numeric")
    table["code"] = table.broker.map(table.groupby("broker").y.mean().rank())
    table.loc[: mistyped - 1, "y"] += 30
    (finding,) = audit(table, RULE).findings
    assert (finding.severity, "a rank" in finding.message) == ("error", expected)


@pytest.mark.parametrize(("strays", "expected"), [(0, True), (8, True), (9, False)])
def test_categories_out_of_order_may_number_one_in_a_hundred_rows(strays, expected, rng):
    means = np.arange(400.0)
    means[np.arange(strays) * 10 + 5] += 2.5
    category = rng.permutation(np.repeat(range(400), 2))
    y = means[category] + np.where(pd.Series(category).duplicated(), 500, -500)
    overall, scored = Overall(y.mean(), y.var(), 800), np.ones(800, bool)
    ranks = Tally(category, category * 1.0, Outcomes(y, 0), overall, scored, keyed=True)
    assert bool([*orderings(ranks)]) == expected


def test_a_grade_with_a_few_levels_is_no_rank_code(rng):
    # Sorted by mean within each grade, the schools fall only where the grade changes.
    school = rng.integers(0, 300, 3000)
    grade = rng.integers(1, 5, 300)[school]
    table = pd.DataFrame({"school": school, "grade": grade, "y": rng.normal(0.2 * grade, 1)})
    assert raised(audit(table, RULE)) == []


@pytest.mark.parametrize("balanced", [False, True])
def test_rank_codes_that_only_half_resemble_a_panel(balanced, rng):
    table = brokers(rng, task="numeric")
    if balanced:
        table["broker"] = rng.permutation(np.arange(1500) % 300).astype(str)
    table["code"] = table.broker.map(table.groupby("broker").y.mean().rank())
    assert raised(audit(table if balanced else table.drop(columns="broker"), RULE)) == BLAMED


@pytest.mark.parametrize(
    ("positives", "codes", "expected"),
    [
        pytest.param([3, 4, 5, 6], [0.3, 0.4, 0.5, 0.6], True, id="all match"),
        pytest.param([3, 4, 5, 6], [0.3, 0.4, 0.7, 0.2], False, id="half match"),
        pytest.param([0, 0, 5, 10], [0, 0, 0.5, 1], False, id="never, maybe and always"),
    ],
)
def test_a_formula_must_match_most_categories_and_two_mixed_ones(positives, codes, expected):
    matches = known_recipes(tally([10] * 4, positives, codes), 1e-9)
    assert ("the mean label" in [match.recipe for match in matches]) == expected


@pytest.mark.parametrize(
    ("positives", "sizes"),
    [
        pytest.param([0, 30], [1, 2], id="a rate of 1/2 points to tiny categories"),
        pytest.param([0, 7], [60, 60], id="a rate of 7/60 points to large ones"),
        pytest.param([0, 60], [60, 60], id="no mixed code"),
    ],
)
def test_category_sizes_behind_codes_without_a_key(positives, sizes):
    assert tally([60, 60], positives, [0, 1], keyed=False).unpooled_size().tolist() == sizes


@pytest.mark.parametrize("known_on", ["training rows", "unlabelled rows"])
def test_a_column_that_no_scored_row_has(known_on, rng):
    table = brokers(rng)
    known = table.split == "train" if known_on == "training rows" else table.index < 50
    table["code"] = on_training_rows(table).where(known)
    if known_on == "unlabelled rows":
        table["y"] = table.y.mask(known)
    assert audit(table, RULE).verdict == "pass"


def test_id_columns_do_not_crowd_out_a_pair_of_keys(rng):
    table = brokers(rng, 60)
    table["code"] = mean_code(table, ["broker", "branch"])
    ids = {name: rng.choice(10**9, 1500, replace=False) for name in ("phone", "iban", "card")}
    (finding,) = audit(table.assign(**ids), RULE).findings
    assert set(finding.evidence["key"]) == {"broker", "branch"}


def test_keys_beyond_the_coarsest_are_named_as_left_out(rng):
    table = brokers(rng)
    shop = rng.integers(0, 240, 1500)
    table = table.assign(**{f"area{size}": shop // size for size in (1, 2, 4, 8)})
    table["code"] = rng.normal(size=10)[shop // 24]
    table["y"] = rng.normal(table.code)
    runs = {run.rule: run for run in audit(table, RULE).rules}
    assert "Passed over the finer keys of columns that have many." in runs[RULE].left_out


@pytest.mark.parametrize(
    ("rows", "task"), [(1500, "binary"), (1500, "numeric"), (30_000, "numeric")]
)
def test_ordinary_columns_cost_no_second_pass(rows, task, rng, monkeypatch):
    table = loans(rng, rows, task)
    table["visits"] = rng.poisson(3 + 2 * table.y.rank(pct=True)) if rows > 1500 else 1
    table["score"] = rng.normal(table.y.rank(pct=True))
    monkeypatch.delattr(Dataset, "fetch")
    assert raised(audit(table.drop(columns=["rate", "balance"]), RULE)) == []
