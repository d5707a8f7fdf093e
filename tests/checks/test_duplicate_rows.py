import numpy as np
import pandas as pd
import pytest
from numpy.random import default_rng

from tests.checks.related import findings, searched, verdicts, with_copies
from tests.tables import SEEDS, TASKS, audit, loans, raised, with_split

COPIED = [("error", "duplicate-rows")]


def survey(rng, questions, rows=2000):
    """Correlated answers on a five-point scale, which decide the label."""
    opinion = 1.5 * rng.normal(size=(rows, 1)) + rng.normal(size=(rows, questions))
    answers = pd.DataFrame(np.digitize(opinion, [-1.2, -0.4, 0.4, 1.2])).add_prefix("q")
    return with_split(answers.assign(y=(opinion.mean(axis=1) > 0).astype(int)), rng)


@pytest.mark.parametrize("task", TASKS)
def test_one_copied_rare_row_is_named_with_its_source(task):
    rng = default_rng(0)
    table = with_copies(with_split(loans(rng, task=task), rng), rng, 1)
    (finding,) = findings(table)
    (source,) = finding.offenders.counterparts
    assert (finding.severity, finding.rows, finding.sides) == ("error", (1500,), ("train", "test"))
    assert source < 1500
    assert table.amount[source] == table.amount[1500]


@pytest.mark.parametrize("seed", SEEDS)
def test_sees_through_new_ids_and_changed_labels(seed):
    rng = default_rng(seed)
    table = with_copies(with_split(loans(rng), rng), rng, 30, lambda r: r.assign(y=1 - r.y))
    (finding,) = findings(table.assign(serial=np.arange(len(table))))
    assert (finding.severity, finding.rows_affected) == ("error", 30)
    assert finding.evidence["other_label"] == 30


def test_needs_no_target():
    rng = default_rng(0)
    table = with_copies(with_split(loans(rng), rng), rng, 5).drop(columns="y")
    assert verdicts(table, target=None) == COPIED


def test_a_kept_id_proves_copies_of_commonplace_rows():
    rng = default_rng(0)
    table = with_split(loans(rng)[["purpose", "branch", "y"]].assign(serial=range(1500)), rng)
    assert [f.rows_affected for f in findings(with_copies(table, rng, 20))] == [20]


def test_copied_sentences_are_found_under_new_ids():
    rng = default_rng(0)
    texts = [" ".join(f"word{w}" for w in words) for words in rng.integers(99, size=(500, 7))]
    table = with_split(pd.DataFrame({"text": texts, "y": rng.integers(2, size=500)}), rng)
    assert verdicts(with_copies(table, rng, 5).assign(serial=range(505))) == COPIED


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("questions", [3, 7, 12])
def test_coincidences_pass_also_when_one_hot(seed, questions):
    table = survey(default_rng(seed), questions)
    assert verdicts(table) == []
    assert verdicts(pd.get_dummies(table, columns=table.columns[:questions], dtype=int)) == []


def test_commonplace_copies_show_by_lying_across_the_split():
    rng = default_rng(0)
    assert verdicts(with_copies(survey(rng, 7), rng, 300)) == COPIED


@pytest.mark.parametrize("seed", SEEDS)
def test_derived_columns_add_no_evidence(seed):
    rng = default_rng(seed)
    a, b = rng.integers(1, 100, (2, 500))
    table = pd.DataFrame({"a": a, "b": b, "sum": a + b, "product": a * b, "ratio": a / b})
    assert verdicts(with_split(table.assign(y=a > b), rng)) == []


def test_replicates_and_entities_that_stand_still_pass():
    rng = default_rng(0)
    cells = loans(rng, 150, "numeric")
    thrice = cells.loc[cells.index.repeat(3)]
    replicates = with_split(thrice.assign(y=rng.normal(size=450)), rng)
    assert verdicts(replicates) == []
    yearly = thrice.assign(year=[1, 2, 3] * 150, split=["train", "train", "test"] * 150)
    assert verdicts(yearly, time="year") == []


def test_copies_are_found_among_coincidences_in_a_sampled_table():
    rng = default_rng(0)
    table = with_split(loans(rng, 60_000), rng)
    table.loc[:30_000, ["amount", "rate", "balance"]] = 0.0
    stolen = table[40_000:].query("split == 'train'")[:10].assign(split="test")
    (finding,) = findings(pd.concat([table, stolen]))
    assert list(finding.offenders.rows) == list(range(60_000, 60_010))


def test_a_sampled_table_of_commonplace_rows_says_that_it_judged_by_the_sample():
    rng = default_rng(0)
    answers = pd.DataFrame(rng.integers(3, size=(60_000, 5))).add_prefix("answer")
    report = audit(
        with_split(answers.assign(y=rng.integers(2, size=60_000)), rng), "duplicate-rows"
    )
    (run,) = (run for run in report.rules if run.rule == "duplicate-rows")
    assert not report.findings
    assert "Took all equal rows for commonplace, as the sampled ones are." in run.left_out


def test_a_planned_split_fails_only_where_copies_raise_the_score():
    table = loans(default_rng(0), 300)
    assert verdicts(pd.concat([table, table])) == COPIED
    stray = audit(pd.concat([table, table[:1]]), "duplicate-rows")
    assert [finding.severity for finding in stray.findings] == ["info"]


def test_copies_under_new_dates_fail_in_a_table_larger_than_the_sample():
    table = loans(default_rng(0), 200_000)
    table.iloc[-50:] = table.iloc[:50].to_numpy()
    table = table.assign(day=table.index, split=np.where(table.index < 160_000, "train", "test"))
    (finding,) = audit(table, "duplicate-rows", time="day").findings
    assert (finding.severity, finding.rows_affected) == ("error", 50)


def test_copies_that_a_shared_group_explains_do_not_count_as_a_pass():
    table = loans(default_rng(0)).assign(person=range(1500), split="train")
    report = audit(pd.concat([table, table[:40].assign(split="test")]), group="person")
    assert {run.rule: run.status for run in report.rules}["duplicate-rows"] == "skipped"


@pytest.mark.parametrize("declared", [{"time": "wave"}, {"series": "person"}])
def test_a_panel_may_repeat_commonplace_answers_in_the_next_wave(declared):
    first = survey(default_rng(0), 5, 400)
    waves = pd.concat([first.assign(split="train"), first.assign(split="test")])
    assert verdicts(waves) == COPIED
    keys = {"wave": np.repeat([1, 2], 400), "person": np.tile(np.arange(400), 2)}
    table = waves.assign(**{name: keys[name] for name in declared.values()})
    candidates, run = searched(table, "duplicate-rows", **declared)
    assert candidates == []
    assert "Took commonplace equal rows for a series that repeats itself." in run.left_out


@pytest.mark.parametrize(("seed", "planned"), [(0, True), (1, False), (2, False)])
def test_all_equal_rows_are_counted_and_then_those_beyond_chance(seed, planned):
    rng = default_rng(seed)
    table = loans(rng, 500)
    table.loc[:99, table.columns.drop("y")] = [1000, 5, 12, 0, "car", "b0"]
    table = with_copies(with_split(table, rng), rng, 60)
    features = table.drop(columns=["y", "split"])
    key, is_test = features.groupby([*features]).ngroup(), table.split == "test"
    count = features.duplicated().sum() if planned else key[is_test].isin(key[~is_test]).sum()
    (finding,) = audit(table.drop(columns=["split"] * planned), "duplicate-rows").findings
    assert finding.message.startswith(f"{count} ")
    assert f"Of those, {finding.rows_affected} are beyond chance" in finding.message
    assert finding.rows_affected <= 60


@pytest.mark.parametrize("seed", SEEDS)
def test_a_test_side_of_training_measurements_fails_whatever_its_labels(seed):
    rng = np.random.default_rng(seed)
    points = pd.DataFrame(rng.normal(size=(600, 5)).round(3)).add_prefix("m")
    table = pd.concat([points.assign(split="train"), points[:400].assign(split="test")])
    table["y"] = rng.integers(2, size=1000)
    assert raised(audit(table, "duplicate-rows")) == [("error", "duplicate-rows", ())]
    shuffled = table.assign(split=rng.permutation(table.split))
    assert raised(audit(shuffled, "duplicate-rows")) == []
