"""Steps that are fitted: on all rows, and on the training rows."""

import numpy as np
import pandas as pd
import pytest
from imblearn.over_sampling import SMOTE, RandomOverSampler
from imblearn.under_sampling import RandomUnderSampler
from scipy import stats
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import Lasso
from sklearn.model_selection import KFold
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from tests.commands.probe.recipes import MEASURES, probed, rules, survey, training
from tests.tables import raised

SELECTION = ("error", "noise-selection")
ENCODING = ("error", "target-encoding")
FITTED = ("warning", "fitted-on-all-rows")
RESAMPLED = ("error", "oversampled-rows")


def best_columns(table, fit):
    return table[MEASURES].loc[:, SelectKBest(k=3).fit(fit[MEASURES], fit.y).get_support()]


def best_as_array(table, fit):
    return SelectKBest(k=3).fit(fit[MEASURES], fit.y).transform(table[MEASURES])


def lasso(table, fit):
    return table[MEASURES].loc[:, Lasso(0.05).fit(fit[MEASURES], fit.y).coef_ != 0]


def pruned(table, fit):
    alike = np.triu(fit[MEASURES].corr().abs(), 1).max(axis=0) > 0.9
    return table[MEASURES].loc[:, ~alike]


def encoded(table, fit):
    code = table.town.map(fit.groupby("town").y.mean()).fillna(fit.y.mean())
    return table.assign(code=code).drop(columns="town")


def scaled(table, fit):
    return StandardScaler().fit(fit[MEASURES]).transform(table[MEASURES])


def min_max(table, fit):
    return MinMaxScaler().fit(fit[["income"]]).transform(table[["income"]]).astype("float32")


def box_cox(table, fit):
    return table[["m0"]].assign(income=stats.boxcox(table.income, stats.boxcox(fit.income)[1]))


def filled(table, fit):
    return table.age.fillna(fit.age.median())


def projected(table, fit):
    return PCA(3).fit(fit[MEASURES]).transform(table[MEASURES])


def counted(table, fit):
    return table.plan.map(fit.plan.value_counts())


def without_outliers(table, fit):
    return table[table.income < fit.income.quantile(0.9)]


def resampling(sampler, prepare=lambda features: features):
    def resampled(table, fit):
        rest = table.drop(fit.index)
        features, y = sampler.fit_resample(prepare(fit[MEASURES]), fit.y)
        parts = [features.assign(y=y), prepare(rest[MEASURES]).assign(y=rest.y)]
        return pd.concat(parts, ignore_index=True)

    return resampled


def smote_arrays(table, fit):
    return SMOTE().fit_resample(fit[MEASURES].to_numpy(), fit.y.to_numpy())


STEPS = [
    (best_columns, SELECTION),
    (best_as_array, SELECTION),
    (lasso, SELECTION),
    (pruned, ("warning", "noise-selection")),
    (encoded, ENCODING),
    (scaled, FITTED),
    (min_max, FITTED),
    (box_cox, FITTED),
    (filled, FITTED),
    (projected, FITTED),
    (counted, FITTED),
    (without_outliers, FITTED),
    (resampling(SMOTE()), RESAMPLED),
    (resampling(SMOTE(), np.tanh), RESAMPLED),
    (resampling(RandomOverSampler()), RESAMPLED),
    (resampling(RandomUnderSampler()), RESAMPLED),
    (smote_arrays, RESAMPLED),
]


@pytest.mark.parametrize(("step", "expected"), STEPS)
def test_a_step_fitted_on_all_rows_gives_one_finding(step, expected):
    assert rules(probed(lambda table: step(table, table), survey())) == [expected]


@pytest.mark.parametrize("step", [step for step, _ in STEPS])
def test_the_same_step_fitted_on_the_training_rows_passes(step):
    report = probed(lambda table: step(table, training(table)), survey())
    assert (report.verdict, report.findings) == ("pass", ())


def test_each_leak_names_its_own_columns():
    def build(table):
        return encoded(table, table).assign(age=filled(table, table))

    assert raised(probed(build, survey())) == [(*ENCODING, ("code",)), (*FITTED, ("age",))]


def test_indicators_for_every_category_pass():
    report = probed(lambda table: pd.get_dummies(table[["town", "plan", "m0"]]), survey())
    assert report.findings == ()


def test_a_scaler_before_honest_resampling_is_only_a_scaler():
    def build(table):
        table[MEASURES] = scaled(table, table)
        return resampling(SMOTE())(table, training(table))

    assert rules(probed(build, survey())) == [FITTED]


def test_an_encoding_is_scored_with_and_without_it():
    table = survey(rows=900).assign(y=np.random.default_rng(1).integers(0, 2, 900))
    impact = probed(lambda table: encoded(table, table), table, impact=True).findings[0].impact
    assert impact.leaky > 0.7
    assert impact.honest == pytest.approx(0.5, abs=0.1)


def test_a_selection_is_scored_against_one_that_saw_no_held_out_label():
    rng = np.random.default_rng(0)
    noise = pd.DataFrame(rng.normal(size=(100, 400))).add_prefix("n")
    table = noise.assign(y=rng.integers(0, 2, 100), split=["train", "test"] * 50)

    def build(table):
        return SelectKBest(k=20).fit_transform(table[noise.columns], table.y)

    impact = probed(build, table, impact=True).findings[0].impact
    assert impact.leaky > impact.honest + 0.1


def test_with_no_split_the_report_says_what_was_assumed():
    report = probed(lambda table: encoded(table, table), survey().drop(columns="split"))
    assert rules(report) == [ENCODING]
    assert any("random quarter of the rows" in note for note in report.notes)


def test_separate_files_reach_the_function_with_a_split_column():
    table = survey()
    train, test = (table[table.split == side].drop(columns="split") for side in ("train", "test"))
    assert rules(probed(lambda rows: encoded(rows, rows), train, test=test)) == [ENCODING]
    assert rules(probed(lambda rows: encoded(rows, training(rows)), train, test=test)) == []


def test_with_folds_only_out_of_fold_steps_pass():
    table = survey().assign(split=np.arange(400) % 5)

    def out_of_fold(table):
        parts = [encoded(rows, table[table.split != k]) for k, rows in table.groupby("split")]
        return pd.concat(parts)

    assert rules(probed(out_of_fold, table, split="split")) == []
    assert rules(probed(lambda rows: encoded(rows, rows), table, split="split")) == [ENCODING]
    assert rules(probed(lambda rows: scaled(rows, rows), table, split="split")) == [FITTED]


def test_cross_fitting_over_train_and_test_together_leaks():
    def build(table):
        folds = KFold(5).split(table)
        return pd.concat(encoded(table.iloc[own], table.iloc[rest]) for rest, own in folds)

    assert rules(probed(build, survey())) == [ENCODING]


def test_unlabelled_held_out_rows_skip_the_label_experiment():
    table = survey()
    report = probed(lambda rows: scaled(rows, rows), table.assign(y=training(table).y))
    assert rules(report) == [FITTED]
    assert {run.rule: run.status for run in report.rules}["target-encoding"] == "skipped"


def test_ignored_rules_are_not_reported():
    report = probed(lambda rows: encoded(rows, rows), survey(), ignore=["target-encoding"])
    assert (report.verdict, report.findings) == ("pass", ())


@pytest.mark.parametrize("step", [best_columns, best_as_array])
def test_a_selection_too_clear_for_labels_alone_to_change_is_still_caught(step):
    assert rules(probed(lambda table: step(table, table), survey(rows=2000))) == [SELECTION]


def test_numbering_categories_as_they_appear_passes():
    assert rules(probed(lambda table: pd.factorize(table.plan)[0], survey())) == []


@pytest.mark.parametrize("step", [smote_arrays, resampling(SMOTE(), np.tanh)])
def test_resampling_the_training_rows_passes_beside_a_date_column(step):
    table = survey().assign(joined=pd.date_range("2020-01-01", periods=400))
    assert rules(probed(lambda rows: step(rows, training(rows)), table)) == []


def test_fixed_bins_pass_though_altered_values_fall_outside_them():
    assert rules(probed(lambda table: pd.cut(table.m0, [-5, 0, 5]), survey())) == []
