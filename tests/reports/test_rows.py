import csv
from array import array

import pytest

from leakaudit.reports import rows_file
from leakaudit.results.findings import Offenders
from tests.reports.examples import FAILED, REFUSED, with_finding


def lines(report):
    return b"".join(rows_file(report)).decode().splitlines()


def test_rows_come_with_rule_counterpart_and_acceptance():
    assert lines(FAILED) == [
        "row,rule,counterpart,severity,accepted,columns",
        '4,group-overlap,1,error,false,"patient_id"',
        '9,group-overlap,2,error,false,"patient_id"',
        '17,group-overlap,3,error,false,"patient_id"',
        '5,target-encoding,,error,true,"city_rate"',
    ]
    assert lines(REFUSED) == lines(FAILED)[:1]


def test_every_row_is_written():
    rows = range(45_001)
    report = with_finding(offenders=Offenders(array("q", rows), array("q", reversed(rows))))
    pairs = [(int(line["row"]), int(line["counterpart"])) for line in csv.DictReader(lines(report))]
    assert pairs == list(zip(rows, reversed(rows), strict=True))


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("=1+1", "'=1+1"),
        (" @SUM(A1)", "' @SUM(A1)"),
        ("a;-1+1", "a;'-1+1"),
        ("\t=1", r"\t=1"),
        ('50%d, "b"\n', r'50%d, "b"\n'),
    ],
)
def test_a_name_is_one_cell_of_text(name, cell):
    assert next(csv.DictReader(lines(with_finding(columns=(name,)))))["columns"] == cell
