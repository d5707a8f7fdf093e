import numpy as np
import pytest

from leakaudit.analysis.candidate import Candidate, offenders
from leakaudit.dataset import RelatedRows
from leakaudit.engine.precedence import Judged, covers
from leakaudit.results.findings import Finding

ROWS = np.arange(60)


def on_columns(rule, severity, *columns):
    finding = Finding(rule, severity, columns, "Seen.", "Do.")
    return Judged(Candidate(finding), finding)


def on_rows(rule, family, severity="error", is_waived=False):
    related = RelatedRows.of(ROWS, family, np.ones(60, int))
    first = np.unique(family, return_index=True)[1][family]
    blamed = offenders(ROWS[first != ROWS], first[first != ROWS])
    finding = Finding(rule, severity, (), "Seen.", "Do.", offenders=blamed)
    candidate = Candidate(finding, related=related, needs_gain=rule == "hidden-group")
    return Judged(candidate, finding, is_waived)


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (("late-feature", "warning", "a", "b"), ("target-proxy", "warning", "a"), True),
        (("late-feature", "warning", "a"), ("target-proxy", "warning", "a", "b"), False),
        (("target-proxy", "warning", "a"), ("target-proxy", "error", "a"), False),
        (("target-proxy", "error", "a"), ("target-proxy", "error", "a"), True),
        (("late-feature", "error", "a"), ("noise-selection", "error", "a"), False),
        (("target-proxy", "error", "a"), ("noise-selection", "warning"), False),
    ],
)
def test_columns(first, second, expected):
    assert covers(on_columns(*first), on_columns(*second)) == expected


PAIRS, SIXES, CROSSING = ROWS // 2, ROWS // 6, ROWS % 10


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (("group-overlap", SIXES), ("duplicate-rows", PAIRS), True),
        (("group-overlap", CROSSING), ("duplicate-rows", PAIRS), False),
        (("group-overlap", SIXES, "info"), ("duplicate-rows", PAIRS), False),
        (("group-overlap", SIXES, "error", True), ("duplicate-rows", PAIRS), False),
        (("group-overlap", SIXES), ("group-overlap", PAIRS), False),
        (("duplicate-rows", PAIRS), ("hidden-group", SIXES), False),
        (("hidden-group", PAIRS, "error", True), ("hidden-group", SIXES), True),
        (("hidden-group", SIXES), ("hidden-group", CROSSING), False),
        (("hidden-group", PAIRS), ("near-duplicates", SIXES), False),
    ],
)
def test_rows(first, second, expected):
    assert covers(on_rows(*first), on_rows(*second)) == expected


def test_a_finding_that_pairs_no_rows_is_never_covered():
    assert not covers(on_rows("group-overlap", SIXES), on_columns("oversampled-rows", "error"))
