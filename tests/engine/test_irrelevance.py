"""Nothing irrelevant removes an error, whatever the rule."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from leakaudit.results import catalog
from tests.engine import changes, leaks
from tests.tables import audit

ROWS = 600


def assert_still_found(leak):
    report = audit(leak.table, **leak.options)
    seen = [(finding.severity, finding.rule) for finding in report.findings]
    assert any((leak.severity, rule) in seen for rule in leak.rules), seen


def test_every_rule_about_tables_has_a_leak():
    planted = {make(np.random.default_rng(0), ROWS).rules[0] for make in leaks.LEAKS}
    assert planted == {rule.id for rule in catalog.rules().values() if "program" not in rule.needs}


@pytest.mark.parametrize("make", leaks.LEAKS)
@settings(derandomize=True, max_examples=4, deadline=None, database=None)
@given(st.sampled_from(changes.CHANGES), st.integers(0, 1000))
def test_no_irrelevant_change_removes_a_finding(make, change, seed):
    rng = np.random.default_rng(seed)
    leak = change(make(rng, ROWS), rng)
    assume(leak)
    assert_still_found(leak)


@pytest.mark.parametrize("make", leaks.LEAKS)
def test_more_rows_from_the_same_process_remove_no_finding(make):
    assert_still_found(make(np.random.default_rng(0), 4 * ROWS))


@pytest.mark.parametrize(
    ("make", "change"),
    [
        (leaks.undeclared_patients, changes.rare_flag),
        (leaks.undeclared_patients, changes.mark_of_the_side),
        (leaks.undeclared_patients, changes.many_number_columns),
        (leaks.undeclared_patients, changes.an_accepted_time),
        (leaks.undeclared_patients, changes.a_third_of_the_rows_twice),
        (leaks.undeclared_patients, changes.repeated_folds),
        (leaks.undeclared_patients, changes.a_fold_for_each_row),
        (leaks.unnamed_patients, changes.an_accepted_group),
        (leaks.cut_of_a_score, changes.many_text_columns),
        (leaks.cut_of_a_score, changes.an_accepted_group),
        (leaks.copy_of_the_label, changes.a_misspelt_label),
        (leaks.copy_of_the_label, changes.three_wrong_labels),
        (leaks.one_hot_label, changes.three_wrong_labels),
        (leaks.threshold_on_a_sum, changes.three_wrong_labels),
        (leaks.ranked_encoding, changes.three_wrong_labels),
        (leaks.ranked_encoding, changes.a_misspelt_label),
        (leaks.numeric_encoding, changes.a_third_of_the_rows_twice),
        (leaks.centered_window, changes.a_third_of_the_rows_twice),
        (leaks.numbered_by_class, changes.a_fold_for_each_row),
        (leaks.copies, changes.a_fold_for_each_row),
        (leaks.smote, changes.noise_column),
        (leaks.jittered_copies, changes.noise_column),
        (leaks.jittered_copies, changes.mark_of_the_side),
        (leaks.jittered_copies, changes.an_accepted_group),
        (leaks.scaled_on_all_rows, changes.an_accepted_group),
    ],
)
def test_the_changes_that_come_closest_to_hiding_a_leak(make, change):
    rng = np.random.default_rng(0)
    assert_still_found(change(make(rng, ROWS), rng))
