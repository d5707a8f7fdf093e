"""The code of a Fix reaches the terminal whole."""

import numpy as np

from tests.fixes.pasting import snippets
from tests.tables import audit, loans


def printed(name):
    table = loans(np.random.default_rng(0))
    report = audit(table.assign(**{name: table.y}), "target-proxy")
    return report.findings[0], [line.strip() for line in report.render("terminal").splitlines()]


def test_code_is_not_wrapped():
    finding, lines = printed("whether the account was handed to a collection agency in that year")
    (code,) = snippets(finding)
    assert len(code) > 80 and code in lines


def test_a_column_name_cannot_pass_for_code():
    _, lines = printed("`print(1)`")
    assert "print(1)" not in lines
