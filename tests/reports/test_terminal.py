import re
from io import StringIO

import pytest
from rich.cells import cell_len
from rich.console import Console

from leakaudit.reports.terminal import print_report, print_rule, print_rules, printable
from leakaudit.results import catalog
from tests.reports.examples import FAILED, PASSED, saying, with_finding


def printed(function, *arguments, **options):
    console = Console(file=StringIO(), width=80, **options)
    function(*arguments, console)
    return console.file.getvalue()


def test_the_layout():
    assert FAILED.render() == (
        """\
FAIL  1 error, 1 warning and 1 accepted finding.
      data/visits.csv: 1,000 rows, 22 columns; target y (binary); column split
      (train: 700 and test: 300)

error     group-overlap  patient_id
          97 of 100 patients have rows in both train and test.
          ROC AUC 0.98 as given, 0.50 when split by patient_id (95% interval
          0.40 to 0.60).
          Example rows (from 0): 4, 9, 17.
          Fix: Split by patient_id, for example with GroupKFold.

warning   future-window  gap
          gap is price minus its centered 3-row mean.
          Fix: Use price.rolling(3).mean()

accepted  target-encoding  city_rate
          city_rate is the mean label of its city.
          Example rows (from 0): 5.
          Accepted until 2031-05-01: Published a year earlier

Unused accept: target-proxy on age matches nothing

Note: The target was read as binary.

Ran 4 of 5 rules, 1 of them on a sample (400 rows). Skipped: time-overlap (needs
--time).
"""
    )


def test_a_pass_names_its_assumption_and_claims_no_proof():
    text = PASSED.render()
    assert text.startswith("PASS  No leak found, assuming a shuffle split.\n")
    assert "not proof" in text


def test_colour_is_all_that_a_terminal_adds():
    coloured = printed(print_report, FAILED, force_terminal=True, color_system="standard")
    assert "\x1b[" in coloured
    assert re.sub(r"\x1b\[[\d;]*m", "", coloured) == printed(print_report, FAILED) == str(FAILED)


@pytest.mark.parametrize("name", ["[bold red]x[/]", "[/oops]", "[link=x]y", ":smile:", "pkg::x"])
def test_markup_in_a_name_is_text(name):
    assert f"group-overlap  {name}\n" in printed(print_report, saying(name))


@pytest.mark.parametrize("name", ["x" * 300, "患者" * 90, "many words " * 40])
def test_lines_fit_eighty_columns_without_padding(name):
    for line in saying(name).render().splitlines():
        assert cell_len(line) <= 80
        assert line == line.rstrip()


def test_folding_a_long_name_makes_no_workflow_command():
    for length in range(60, 80):
        text = with_finding(message="x" * length + "::error::injected").render()
        assert not re.search(r"^\s*::", text, re.MULTILINE)


def test_printable_spells_out_controls_and_keeps_languages():
    assert printable("a\x1b[0m\n\u202e") == r"a\x1b[0m\n\u202e"
    ordinary = "größe 患者 \u06cc\u200c\u062e x[::-1] a\u00a0b"
    assert printable(ordinary) == ordinary


def test_explain_lists_every_rule_and_shows_one():
    listing = printed(print_rules)
    assert all(re.search(f"^{rule} ", listing, re.MULTILINE) for rule in catalog.rules())
    page = printed(print_rule, catalog.rule("group-overlap"))
    assert "L3.2" in page
    assert "GroupKFold" in page
