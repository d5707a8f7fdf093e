import numpy as np
import pytest

from tests.tables import SEEDS, TASKS, audit, loans, raised, with_split

RULE = "group-overlap"


def households(seed, task="binary", rows=600):
    """Three loans to a household, and a split that keeps them together."""
    table = loans(np.random.default_rng(seed), rows, task)
    home = np.arange(rows) // 3
    return table.assign(home=home, split=np.array(["train", "train", "valid", "test"])[home % 4])


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("task", TASKS)
def test_shuffled_split_fails_and_split_by_group_passes(task, seed):
    table = households(seed, task)
    assert raised(audit(table, RULE, group="home")) == []
    shuffled = with_split(table, np.random.default_rng(seed))
    (finding,) = audit(shuffled, RULE, group="home").findings
    assert finding.evidence["shared_groups"] == (shuffled.groupby("home").split.nunique() > 1).sum()


def test_one_stray_between_valid_and_test():
    table = households(0)
    table.loc[7, "split"] = "test"
    (finding,) = audit(table, RULE, group="home").findings
    assert (finding.severity, finding.sides) == ("error", ("valid", "test"))
    assert (list(finding.offenders.rows), list(finding.offenders.counterparts)) == ([7], [6])
    assert finding.values == ()
    assert audit(table, RULE, group="home", show_values=True).findings[0].values == ("2",)


def test_missing_ids_and_purged_rows_link_nothing():
    table = households(0).astype({"home": float})
    table.loc[::5, "home"] = np.nan
    table.loc[7, "split"] = "purged"
    assert raised(audit(table, RULE, group="home")) == []


def test_every_declared_group_is_checked():
    report = audit(households(0), RULE, group=["home", "branch"])
    assert raised(report) == [("error", RULE, ("branch",))]


def test_folds():
    table = households(0)
    assert (
        raised(audit(table.assign(split=table.home % 5), RULE, group="home", split="split")) == []
    )
    report = audit(table.assign(split=table.index % 5), RULE, group="home", split="split")
    assert report.findings[0].sides == ("folds",)


def test_planned_shuffle_is_an_error_only_where_the_score_rises():
    table = households(0).drop(columns="split")
    assert [f.severity for f in audit(table, RULE, group="home").findings] == ["info"]
    alike = table.groupby("home").transform("first").assign(home=table.home)
    assert raised(audit(alike, RULE, group="home")) == [("error", RULE, ("home",))]


def test_a_promised_group_split_is_skipped():
    report = audit(households(0).drop(columns="split"), group="home", cv="group")
    assert {run.rule: run.status for run in report.rules}[RULE] == "skipped"


def test_a_group_that_no_row_has_is_skipped():
    report = audit(households(0).assign(home=None), RULE, group="home")
    (run,) = (run for run in report.rules if run.rule == RULE)
    assert (run.status, run.reason) == ("skipped", "no row has a group")
