import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.decomposition import PCA
from sklearn.preprocessing import MinMaxScaler, PowerTransformer, RobustScaler, StandardScaler

from tests.tables import SEEDS, audit, loans, raised, with_split

RULE = "fitted-on-all-rows"
NUMBERS = ["amount", "rate", "months", "balance"]


def transformed(step, decimals=None):
    def prepare(table, fit):
        values = step.fit(table.loc[fit, NUMBERS]).transform(table[NUMBERS])
        values = values.round(decimals) if decimals else values
        return table.assign(**dict(zip(NUMBERS, values.T, strict=True)))

    return prepare


def filled(statistic, decimals=12):
    def prepare(table, fit):
        balance = table.balance.where(np.arange(len(table)) % 5 > 0)
        return table.assign(balance=balance.fillna(round(balance[fit].agg(statistic), decimals)))

    return prepare


def box_cox(table, fit):
    days = (table.amount / 100).round() + 1
    return table.assign(amount=stats.boxcox(days, stats.boxcox(days[fit])[1]))


STEPS = [
    ("standard scaling", transformed(StandardScaler())),
    ("standard scaling", transformed(StandardScaler(), decimals=3)),
    ("standard scaling", transformed(PowerTransformer())),
    ("centring", transformed(StandardScaler(with_std=False))),
    ("min-max scaling", transformed(MinMaxScaler())),
    ("robust scaling", transformed(RobustScaler())),
    ("PCA", transformed(PCA())),
    ("a mean fill", filled("mean")),
    ("a mean fill", filled("mean", decimals=2)),
    ("a median fill", filled("median")),
    ("a Box-Cox transform", box_cox),
]


def steps_found(table, **options):
    return [step for f in audit(table, RULE, **options).findings for step in f.evidence["steps"]]


@pytest.mark.parametrize("seed", SEEDS[:2])
@pytest.mark.parametrize(("step", "prepare"), STEPS)
def test_a_step_is_named_only_when_fitted_on_all_rows(seed, step, prepare):
    rng = np.random.default_rng(seed)
    table = with_split(loans(rng), rng)
    assert steps_found(prepare(table, table.split != "")) == [step]
    assert steps_found(prepare(table, table.split == "train")) == []


def test_several_steps_are_one_warning_also_with_folds_or_no_split():
    table = filled("mean")(loans(np.random.default_rng(0)), slice(None))
    table = transformed(StandardScaler())(table, slice(None))
    with_folds = table.assign(fold=np.arange(len(table)) % 5)
    for report in (audit(table, RULE), audit(with_folds, RULE, split="fold")):
        (finding,) = report.findings
        assert (finding.severity, finding.columns) == ("warning", tuple(NUMBERS))


@pytest.mark.parametrize("seed", SEEDS)
def test_columns_that_are_centred_or_bounded_by_nature_pass(seed):
    rng, rows = np.random.default_rng(seed), 840
    table = pd.DataFrame(rng.normal(size=(rows, 40)).round(3)).assign(
        share=rng.random(rows).round(2),
        ratio=rng.binomial(12, 0.5, rows) / 12,
        contrast=np.resize([-1, 1], rows),
        wave=np.cos(2 * np.pi * np.arange(rows) / 7),
        grid=np.linspace(-1, 1, rows),
        change=rng.normal(size=rows).round(3) * (rng.random(rows) < 0.7),
        y=rng.integers(0, 2, rows),
    )
    table = table.rename(columns=str)
    assert steps_found(table) == []
    assert steps_found(with_split(table, rng)) == []


def test_scaling_within_each_moment_passes():
    rng = np.random.default_rng(0)
    table = loans(rng).assign(day=np.arange(1500) // 30)
    table["rate"] = table.groupby("day").rate.transform(stats.zscore)
    assert steps_found(table, time="day") == []


def test_a_round_amount_that_happens_to_be_the_mean_is_no_fill():
    rng = np.random.default_rng(0)
    offsets = rng.uniform(0, 2, 100).round(2)
    gifts = np.concatenate([3 - offsets, 3 + offsets, np.repeat([2.0, 3.0, 4.0], 30)])
    table = pd.DataFrame({"gift": gifts.round(2), "y": rng.integers(0, 2, len(gifts))})
    assert raised(audit(table, "fitted-on-all-rows")) == []


@pytest.mark.parametrize("seed", SEEDS)
def test_trailing_extremes_are_not_box_cox(seed):
    walk = pd.DataFrame(100 + np.random.default_rng(seed).normal(size=(3000, 20)).cumsum(axis=0))
    table = pd.concat([walk.rolling(w).min().add_prefix(f"min{w}_") for w in (3, 10)], axis=1)
    assert steps_found(table.assign(y=np.arange(len(table)) % 2)) == []


@pytest.mark.parametrize("rows", [6000, 60_000])
def test_centring_within_each_moment_passes_at_any_size(rows):
    rng = np.random.default_rng(0)
    x, day = pd.Series(rng.gamma(2, 5, rows)), np.arange(rows) // 30
    table = pd.DataFrame({"day": day, "y": rng.integers(0, 2, rows)})
    table = table.assign(within=x - x.groupby(day).transform("mean"), overall=x - x.mean())
    assert raised(audit(table, RULE, time="day")) == [("warning", RULE, ("overall",))]
