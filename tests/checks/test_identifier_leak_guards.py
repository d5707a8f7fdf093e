"""Tables on either side of each line that identifier-leak draws."""

import numpy as np
import pandas as pd
import pytest

from leakaudit.checks.identifier_leak import _has_pure_block
from tests.tables import audit, loans, raised, with_split

RULE = "identifier-leak"
ERROR, WARNING = [("error", RULE, ("x",))], [("warning", RULE, ("x",))]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def verdict(table, **options):
    return raised(audit(table, RULE, **options))


def names(rng, rows):
    return pd.Series(["".join(each) for each in rng.choice([*"abcdefgh"], (rows, 10))])


def drifting(rng, rows=600):
    """Ids in file order, along which the share of cases rises from a tenth to nine tenths."""
    cases = rng.random(rows) < np.linspace(0.1, 0.9, rows)
    return loans(rng, rows).assign(x=range(1000, 1000 + rows), y=cases)


def by_class(rng, rows=600):
    table = loans(rng, rows)
    return table.assign(x=rng.permutation(rows) + 10 * rows * table.y)


def test_a_few_rows_are_skipped(rng):
    report = audit(loans(rng, 25).assign(x=names(rng, 25)), RULE)
    assert {run.rule: run.reason for run in report.rules}[RULE] == "fewer than 30 independent rows"


def test_among_many_names_in_a_small_table_some_fit_by_luck(rng):
    assert verdict(loans(rng, 36).assign(**{f"n{k}": names(rng, 36) for k in range(60)})) == []


def test_a_mild_drift_warns_unless_the_id_counts_the_rows(rng):
    table = drifting(rng)
    assert verdict(table) == []
    assert verdict(table.sample(frac=1, random_state=0, ignore_index=True)) == WARNING


def test_a_mild_drift_of_a_numeric_label(rng):
    serial = rng.permutation(600)
    assert verdict(loans(rng, 600).assign(x=serial, y=rng.normal(serial / 300 - 1))) == WARNING


def test_numbers_taken_for_ranks_do_not_excuse_a_text_id(rng):
    table = loans(rng, 600).assign(**{f"rank{k}": rng.permutation(600) for k in range(3)})
    source = table.y ^ (rng.random(600) < 0.06)
    assert (
        verdict(table.assign(x=source.astype(int).map({0: "a", 1: "b"}) + names(rng, 600))) == ERROR
    )


def test_the_rank_of_the_label_is_left_to_target_proxy(rng):
    table = loans(rng, 600, "numeric")
    report = audit(table.assign(x=table.y.rank(method="first")), RULE, "target-proxy")
    assert raised(report) == [("error", "target-proxy", ("x",))]


def test_a_numbering_that_leaps_with_the_class_is_no_clock(rng):
    table = loans(rng, 600).sort_values("y").assign(day=pd.date_range("2020", periods=600))
    assert verdict(table.assign(x=np.arange(600) + 50_000 * table.y), time="day") == ERROR


def test_a_date_written_as_a_number_is_a_clock(rng):
    day = pd.date_range("2020", periods=600).strftime("%Y%m%d").astype(int)
    assert verdict(loans(rng, 600).assign(x=day, y=rng.normal(np.arange(600), 40))) == []


def test_a_few_numbered_batches_in_file_order_are_no_counter(rng):
    batch = pd.Series(np.arange(600) // 200)
    table = loans(rng, 600).assign(x=batch.astype(str) + names(rng, 600), y=rng.normal(4 * batch))
    assert verdict(table) == ERROR


def test_many_lettered_sites_in_file_order_are_no_counter(rng):
    site = pd.Series(np.arange(600) // 30)
    ids = (97 + site).map(chr) + rng.permutation(600).astype(str)
    assert verdict(loans(rng, 600).assign(x=ids, y=rng.normal(4 * (site % 2)))) == ERROR


def test_a_shuffled_split_does_not_change_what_is_explained(rng):
    table = drifting(rng, 2000).sample(frac=1, random_state=0, ignore_index=True)
    [whole], [split] = (audit(each, RULE).findings for each in (table, with_split(table, rng)))
    assert split.evidence == whole.evidence


def test_a_side_too_small_to_score_hides_nothing(rng):
    table = by_class(rng)
    few = table.index.isin(table.index[table.y == 1][:5])
    table.loc[table.index[few][0], "x"] -= 6000
    assert verdict(table.assign(split=np.where(few, "test", "train"))) == ERROR


@pytest.mark.filterwarnings("error")
def test_a_training_side_without_labels_hides_nothing(rng):
    table = with_split(by_class(rng), rng, test_share=0.7)
    assert verdict(table.assign(y=table.y.where(table.split == "test"))) == ERROR


def test_a_pure_block_needs_mixed_ones_to_stand_out_from():
    blocks = np.arange(400) // 40
    assert _has_pure_block((blocks == 0) | (np.arange(400) % 4 == 0), blocks)
    assert not _has_pure_block(blocks % 2, blocks)
