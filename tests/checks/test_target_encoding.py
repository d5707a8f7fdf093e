import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold
from sklearn.preprocessing import TargetEncoder

from tests.tables import SEEDS, audit, loans, raised, with_split

RULE = "target-encoding"
BLAMED = [("error", RULE, ("code",))]


def brokers(seed, task="binary", rows=1500, count=500):
    rng = np.random.default_rng(seed)
    table = with_split(loans(rng, rows, task), rng)
    return table.assign(broker=[f"k{i}" for i in rng.integers(0, count, rows)])


def statistics(table, key="broker"):
    by_key = table.groupby(key).y
    return by_key.transform("sum"), by_key.transform("size"), table.y.mean()


def blend(weight, total, size, prior):
    return weight * total / size + (1 - weight) * prior


FORMULAS = {
    "mean": lambda total, size, prior: total / size,
    "rounded": lambda total, size, prior: (total / size).round(2),
    "percent": lambda total, size, prior: (100 * total / size).round(1),
    "other class": lambda total, size, prior: 1 - total / size,
    "smoothed": lambda total, size, prior: (total + 7 * prior) / (size + 7),
    "smoothed and rounded": lambda total, size, prior: ((total + 3 * prior) / (size + 3)).round(4),
    "laplace": lambda total, size, prior: (total + 1) / (size + 2),
    "sigmoid": lambda total, size, prior: blend(
        1 / (1 + np.exp(2 - size / 10)), total, size, prior
    ),
    "log-odds": lambda total, size, prior: np.log((total + 1) / (size - total + 1)),
    "ratio": lambda total, size, prior: (total + 0.5) / (size - total + 0.5),
}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("dropped", [[], ["broker"]])
@pytest.mark.parametrize("recipe", FORMULAS)
def test_known_formulas_are_rebuilt_with_or_without_the_key(recipe, dropped, seed):
    table = brokers(seed)
    table["code"] = FORMULAS[recipe](*statistics(table))
    assert raised(audit(table.drop(columns=dropped), RULE)) == BLAMED


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("recipe", FORMULAS)
def test_the_same_formulas_on_training_rows_are_no_error(recipe, seed):
    table = brokers(seed)
    train = table[table.split == "train"]
    codes = FORMULAS[recipe](*statistics(train)).groupby(train.broker).first()
    table["code"] = table.broker.map(codes).fillna(codes.mean())
    for shown in (table, table.drop(columns="broker")):
        assert audit(shown, RULE).verdict == "pass"


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("task", ["binary", "numeric"])
@pytest.mark.parametrize("recipe", ["rank", "standardised", "leave-one-out", "smoothed-out"])
def test_other_encoders(recipe, task, seed):
    table = brokers(seed, task)
    total, size, prior = statistics(table)
    smoothed = (total + 5 * prior) / (size + 5)
    table["code"] = {
        "rank": table.broker.map(table.groupby("broker").y.mean().rank(method="first")),
        "standardised": (smoothed - smoothed.mean()) / smoothed.std(),
        "leave-one-out": ((total - table.y) / (size - 1)).fillna(prior),
        "smoothed-out": (total - table.y + 5 * prior) / (size + 4),
    }[recipe]
    assert raised(audit(table, RULE)) == BLAMED


@pytest.mark.parametrize("task", ["binary", "numeric"])
def test_leave_one_out_without_its_key(task):
    table = brokers(0, task, count=25)
    total, size, _ = statistics(table)
    table["code"] = (total - table.y) / (size - 1)
    assert raised(audit(table.drop(columns="broker"), RULE)) == BLAMED


@pytest.mark.parametrize("statistic", ["mean", "median"])
@pytest.mark.parametrize("dropped", [[], ["broker"]])
def test_numeric_label(statistic, dropped):
    table = brokers(1, "numeric")
    table["code"] = table.groupby("broker").y.transform(statistic)
    assert raised(audit(table.drop(columns=dropped), RULE)) == BLAMED


@pytest.mark.parametrize("task", ["binary", "multiclass", "numeric"])
def test_scikit_learn_encoder_fails_on_all_rows_and_is_quiet_cross_fitted(task):
    pytest.importorskip("sklearn", "1.9")  # for a TargetEncoder that takes a splitter
    table = brokers(2, task)
    train, key = table.split == "train", table[["broker"]]
    kind = "continuous" if task == "numeric" else task
    encoder = TargetEncoder(target_type=kind, cv=KFold(shuffle=True, random_state=0))
    leaky = pd.DataFrame(encoder.fit(key, table.y).transform(key)).add_prefix("code")
    honest = leaky.copy()
    honest[train] = encoder.fit_transform(key[train], table.y[train])
    honest[~train] = encoder.transform(key[~train])
    assert raised(audit(table.join(leaky), RULE)) == [("error", RULE, tuple(leaky))]
    assert raised(audit(table.join(honest), RULE)) == []


def test_pair_of_keys_is_named():
    table = brokers(0, count=60)
    table["code"] = table.groupby(["broker", "branch"]).y.transform("mean")
    (finding,) = audit(table, RULE).findings
    assert set(finding.evidence["key"]) == {"broker", "branch"}


def test_counts_the_scored_rows_that_are_alone():
    table = brokers(0)
    total, size, _ = statistics(table)
    (finding,) = audit(table.assign(code=total / size), RULE).findings
    assert finding.evidence["rows_with_own_label"] == ((size == 1) & (table.split == "test")).sum()


@pytest.mark.parametrize("split", ["planned", "folds", "each side"])
def test_other_splits_and_scopes(split):
    table = brokers(0)
    keys = ["broker", "split"] if split == "each side" else "broker"
    table["code"] = table.groupby(keys).y.transform("mean")
    options = {}
    if split == "planned":
        table = table.drop(columns="split")
    if split == "folds":
        table, options = table.assign(split=np.arange(len(table)) % 5), {"split": "split"}
    assert raised(audit(table, RULE, **options)) == BLAMED


def test_few_large_categories_are_a_warning():
    table = brokers(0, rows=6000, count=20)
    table["code"] = table.groupby("broker").y.transform("mean")
    assert raised(audit(table, RULE)) == [("warning", RULE, ("code",))]


@pytest.mark.parametrize("task", ["binary", "numeric"])
def test_table_larger_than_the_sample(task):
    table = brokers(0, task, rows=60_000, count=15_000)
    table["code"] = table.groupby("broker").y.transform("mean")
    for shown in (table, table.drop(columns="broker")):
        report = audit(shown, RULE)
        assert raised(report) == BLAMED
        assert report.findings[0].rows_affected == (table.split == "test").sum()


@pytest.mark.parametrize("seed", SEEDS)
def test_honest_rates_and_counts_pass(seed):
    table, rng = brokers(seed), np.random.default_rng(seed + 10)
    risk = table.broker.map({key: rng.integers(0, 6) / 5 for key in table.broker.unique()})
    table = table.assign(risk=risk, y=(rng.random(len(table)) < risk).astype(int))
    table["popularity"] = table.groupby("broker").y.transform("size")
    assert raised(audit(table, RULE)) == []


@pytest.mark.parametrize("shuffled", [False, True])
def test_trend_in_a_panel_is_no_rank_encoding(shuffled):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"town": np.repeat(range(8), 40), "year": np.tile(range(1980, 2020), 8)})
    table["y"] = rng.lognormal(10, 0.5, 8)[table.town] * 1.03 ** (table.year - 1980)
    assert raised(audit(table.sample(frac=1, random_state=0) if shuffled else table, RULE)) == []


@pytest.mark.parametrize("seed", SEEDS)
def test_small_whole_numbers_are_not_taken_for_sums(seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"y": np.tile(range(12), 300), "period": np.repeat([1, 2, 3], 1200)})
    table.loc[(table.y == 0) & (table.period == 3), "y"] = rng.integers(1, 12, 100)
    assert raised(audit(table, RULE)) == []


def test_two_subgroups_on_a_falling_line_are_not_leave_one_out():
    rng = np.random.default_rng(0)
    room = rng.integers(0, 80, 1500)
    pupils = rng.uniform(10, 35, 80).round(1)
    homework = -pupils * np.repeat(rng.lognormal(size=40), 2)
    table = pd.DataFrame({"school": room // 2, "homework": homework[room], "y": pupils[room]})
    assert raised(audit(table, RULE)) == []


@pytest.mark.parametrize("seed", SEEDS)
def test_noise_or_lost_rows_do_not_hide_a_rate(seed):
    table = brokers(seed)
    noise = np.random.default_rng(seed + 10).normal(0, 0.03, len(table))
    rate = table.groupby("broker").y.transform("mean")
    assert raised(audit(table.assign(code=rate + noise), RULE)) == BLAMED
    assert raised(audit(table.assign(code=rate).sample(frac=0.95, random_state=0), RULE)) == BLAMED
    on_train = table.broker.map(table[table.split == "train"].groupby("broker").y.mean())
    assert audit(table.assign(code=on_train.fillna(0.4) + noise), RULE).verdict == "pass"


def test_a_copy_of_the_label_is_no_noisy_rate():
    rng = np.random.default_rng(0)
    key = rng.integers(0, 60, 3000)
    table = pd.DataFrame({"age": key, "y": (rng.random(3000) < 0.03).astype(int)})
    assert raised(audit(table.assign(flag=table.y), RULE)) == []


def test_a_rating_that_is_the_median_of_a_coarse_label_passes():
    rng = np.random.default_rng(0)
    rating = rng.integers(1, 7, 4000)
    table = pd.DataFrame({"rating": rating, "y": (rating + rng.integers(-2, 3, 4000)).clip(1, 6)})
    assert raised(audit(with_split(table, rng), RULE)) == []


def test_small_rows_among_huge_ones_are_not_leave_one_out():
    rng = np.random.default_rng(0)
    scale = np.where(np.arange(1000) % 3 == 0, rng.lognormal(16, 2, 1000), rng.normal(1, 1, 1000))
    table = pd.DataFrame({"before": 0.9 * scale + rng.random(1000), "y": scale})
    assert raised(audit(table, RULE)) == []
