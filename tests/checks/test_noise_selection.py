from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import SelectKBest, f_classif, f_regression

from tests.tables import SEEDS, TASKS, audit, raised, with_split

RULE = "noise-selection"


def pool(seed, task="binary", rows=200, columns=800):
    rng = np.random.default_rng(seed)
    classes = {"binary": 2, "multiclass": 4}.get(task)
    y = rng.permutation(np.arange(rows) % classes) if classes else rng.normal(size=rows)
    table = pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("g")
    return with_split(table.assign(y=y), rng)


def best(table, rows, count=25):
    genes = table.filter(like="g")
    test = f_regression if table.y.dtype == float else f_classif
    kept = SelectKBest(test, k=count).fit(genes[rows], table.y[rows]).get_support()
    return table.drop(columns=genes.columns[~kept])


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("task", TASKS)
def test_selection_on_all_rows_fails_and_on_training_rows_passes(task, seed):
    table = pool(seed, task)
    (finding,) = audit(best(table, table.y.notna()), RULE).findings
    assert finding.severity == "error"
    assert 400 <= finding.evidence["estimated_pool"] <= 1600
    assert raised(audit(best(table, table.split == "train"), RULE)) == []


def test_real_and_unchosen_columns_do_not_hide_it():
    table = pool(3)
    table["g0"] += 1.5 * table.y
    chosen = best(table, table.y.notna(), 30).assign(batch=np.arange(len(table)) % 7)
    (finding,) = audit(chosen.drop(columns="split"), RULE).findings
    assert finding.severity == "error"
    assert "batch" not in finding.columns


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("shared", [0, 3])
def test_equally_weak_real_effects_pass(shared, seed):
    table = pool(seed, columns=30)
    factor = shared * np.random.default_rng(seed + 10).normal(size=len(table))
    table.iloc[:, :30] = table.iloc[:, :30].add(factor + 0.5 * (1 + shared) * table.y, axis=0)
    assert raised(audit(table, RULE)) == []


def test_symmetric_design_passes():
    table = pd.DataFrame(product([0, 1], repeat=7)).add_prefix("vote")
    assert raised(audit(table.assign(y=table.sum(axis=1) > 3), RULE)) == []


def test_selected_table_gets_only_a_noise_baseline():
    table = pool(0, rows=60, columns=3000).drop(columns="split")
    impact = audit(best(table, table.y.notna(), 60), RULE, impact=True).findings[0].impact
    assert impact.honest is None
    assert impact.leaky > 0.85
    assert impact.noise_baseline > 0.85


def test_wide_table_warns_only_without_a_clear_signal():
    table = pool(0, rows=80)
    assert raised(audit(table, RULE)) == [("warning", RULE, ())]
    table.iloc[:, :15] = table.iloc[:, :15].add(2 * table.y, axis=0)
    assert [finding.severity for finding in audit(table, RULE).findings] == ["info"]
