import errno
import json
import os
from pathlib import Path

import pyarrow as pa
import pytest

from leakaudit import api, reports
from leakaudit.cli.process import Terminated
from tests.shell import leakaudit

SCAN = "scan visits.csv --group patient_id --select group-overlap --no-impact"


def raising(error):
    def fail(*arguments):
        raise error

    return fail


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("scan", "No table was given"),
        ("scan absent.csv", "absent.csv does not exist"),
        ("scna visits.csv", "'scan'"),
        ("scan visits.csv extra.csv", "extra argument"),
        ("scan visits.csv --targt y", "--target"),
        ("scan visits.csv --group patientid", "Did you mean 'patient_id'?"),
        ("scan visits.csv --ignore group_overlap", "Did you mean 'group-overlap'?"),
        ("scan visits.csv --cv shufle", "Did you mean 'shuffle'?"),
        ("scan visits.csv --seed -1", "whole number from 0 up"),
        ("scan visits.csv --reported-score nan", "must be a number"),
        ("scan visits.csv --config absent.yaml", "Cannot read absent.yaml"),
        ("scan visits.csv --scheduler 127.0.0.1:1", "needs Parquet"),
        ("scan ''", "data is empty"),
        ("split visits.csv", "Missing option '--out'"),
        ("split visits.csv --out new.csv --folds many", "'--folds'"),
        ("probe visits.csv", "No table was given"),
    ],
)
def test_every_refusal_is_one_line_and_an_incomplete_report(line, expected):
    run = leakaudit(f"{line} --format json")
    assert (run.code, run.json["verdict"]) == (2, "incomplete")
    assert expected in run.json["error"]
    assert run.err == f"leakaudit: error: {run.json['error']}\n"


def test_the_format_is_found_before_a_flag_that_lacks_its_value():
    assert leakaudit("scan visits.csv --format=json --target").json["verdict"] == "incomplete"


def test_a_terminal_gets_only_the_message():
    run = leakaudit("scan visits.csv --target '\x1b[31mq'")
    assert (run.code, run.out) == (2, "")
    assert "\\x1b[31mq" in run.err


def test_no_command_shows_the_help_but_does_not_pass():
    run = leakaudit("")
    assert (run.code, "Commands:" in run.err) == (2, True)


@pytest.mark.parametrize("fault", ["--target absent", "--no-such-flag", "--output r.docx"])
def test_no_earlier_pass_is_left_in_an_output(fault):
    Path("r.json").write_text('{"verdict": "pass"}')
    assert leakaudit(f"{SCAN} {fault} --output r.json").code == 2
    assert json.loads(Path("r.json").read_text())["verdict"] == "incomplete"


def test_a_faulty_yaml_still_says_where_reports_go():
    Path("leakaudit.yaml").write_text("format: json\noutput: r.json\ntargit: y\n")
    run = leakaudit(SCAN)
    assert run.json["verdict"] == json.loads(Path("r.json").read_text())["verdict"] == "incomplete"


@pytest.mark.parametrize(
    "line",
    [
        "scan table.txt --output table.txt",
        "scan table.txt --output ./link.txt",
        "scan table.txt --output hard.txt",
        "scan visits.csv --test table.txt --rows-out table.txt",
        "scan --targt y table.txt --output table.txt",
        "scan --config own.json --output table.txt",
        "scan --config own.json --output own.json",
        "split table.txt --out hard.txt",
    ],
)
def test_no_output_replaces_an_input(folder, line):
    Path("table.txt").write_bytes(Path("visits.csv").read_bytes())
    Path("link.txt").symlink_to("table.txt")
    os.link("table.txt", "hard.txt")
    Path("own.json").write_text('{"data": "table.txt"}')
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert leakaudit(line).code == 2
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.parametrize(
    ("outputs", "expected"),
    [
        ("--output absent/r.json", "its folder does not exist"),
        ("--rows-out .", "it is a folder"),
        ("--rows-out visits.csv/rows.csv", "Cannot write"),
        ("--output r.md --info-sheet ./r.md", "two outputs"),
        ("--output r.docx", "Cannot tell a report format"),
    ],
)
def test_an_unusable_output_is_refused_before_the_work(outputs, expected, monkeypatch):
    monkeypatch.setattr(api, "scan_job", raising(AssertionError("the work began")))
    run = leakaudit(f"{SCAN} {outputs}")
    assert (run.code, expected in run.err) == (2, True)


def test_an_unexpected_exception_is_one_message(monkeypatch):
    monkeypatch.setattr(api, "audit", raising(ZeroDivisionError("oops")))
    run = leakaudit(f"{SCAN} --format json")
    assert (run.code, run.json["verdict"]) == (2, "incomplete")
    assert "ZeroDivisionError in fail, line" in run.err
    assert run.err.count("\n") == 1
    assert "oops" not in run.out + run.err
    assert leakaudit(f"{SCAN} --show-values").err.endswith(": oops\n")


@pytest.mark.parametrize(
    ("where", "error"),
    [
        ("leakaudit.load.readers.files.decompressed", pa.ArrowMemoryError("malloc failed")),
        ("leakaudit.load.readers.files.decompressed", OSError(errno.ENOMEM, "No memory")),
        ("leakaudit.checks.group_overlap.check", MemoryError()),
        ("leakaudit.api.audit", RuntimeError("can't start new thread")),
        ("mmap.mmap", OSError(errno.ENOMEM, "No memory")),
    ],
)
def test_a_shortage_of_memory_is_named_and_is_no_leak(where, error, monkeypatch):
    monkeypatch.setattr(where, raising(error))
    run = leakaudit(SCAN)
    assert (run.code, run.err) == (
        2,
        "leakaudit: error: There is not enough memory for this table.\n",
    )


def test_a_failure_that_cannot_be_reported_is_no_leak(monkeypatch):
    monkeypatch.setattr("leakaudit.cli.report_failure", raising(MemoryError()))
    assert leakaudit("scan absent.csv").code == 2


@pytest.mark.parametrize(("stop", "code"), [(KeyboardInterrupt, 130), (Terminated, 143)])
@pytest.mark.parametrize("where", ["leakaudit.api.audit", "leakaudit.commands.job.build_spec"])
def test_an_earlier_pass_does_not_outlive_a_stopped_run(where, stop, code, monkeypatch):
    Path("report.json").write_text('{"verdict": "pass"}')
    monkeypatch.setattr(where, raising(stop))
    assert leakaudit(f"{SCAN} --output report.json") == (code, "", "")
    assert json.loads(Path("report.json").read_text())["verdict"] == "incomplete"


def test_an_earlier_pass_is_gone_before_a_run_could_be_killed(monkeypatch):
    Path("report.json").write_text('{"verdict": "pass"}')
    seen, audit = [], api.audit

    def watched(*arguments):
        seen.append(json.loads(Path("report.json").read_text())["verdict"])
        return audit(*arguments)

    monkeypatch.setattr(api, "audit", watched)
    leakaudit(f"{SCAN} --output report.json")
    assert seen == ["incomplete"]
    assert json.loads(Path("report.json").read_text())["verdict"] == "fail"


@pytest.mark.parametrize(
    ("line", "option"),
    [
        ("scan visits.csv --target x0 --target=y", "--target"),
        ("scan visits.csv --time x0 --time x1", "--time"),
        ("split visits.csv --out a.csv --out b.csv", "--out"),
        ("init visits.csv --time x0 --time x1", "--time"),
        ("probe code.py:build visits.csv --seed 1 --seed 2", "--seed"),
    ],
)
def test_a_second_value_for_an_option_is_refused(line, option):
    run = leakaudit(line)
    assert (run.code, run.err) == (
        2,
        f"leakaudit: error: {option} takes one value, but is given 2 times.\n",
    )


def test_switches_and_repeatable_options_may_repeat():
    assert leakaudit(f"{SCAN} --no-impact --select duplicate-rows").code == 1


@pytest.mark.parametrize(
    "text",
    [
        "secret,1.5,0\nhidden,2.25,1\nunseen,0.5,1\n",
        "secret,31,0\nhidden,45,1\nunseen,28,1\n",
        "secret,,NA,x\nhidden,2,3,y\nunseen,4,5,z\n",
        "secret,red\nhidden,blue\nunseen,green\n",
        "x,y,split\n1,0,train\n2,1,secret\n3,1,test\n",
    ],
)
def test_a_refusal_quotes_no_cell(text):
    Path("bare.csv").write_text(text)
    run = leakaudit("scan bare.csv --target y --split split --format json")
    assert run.code == 2
    assert "secret" not in run.out + run.err


def test_ctrl_c_while_writing_is_quiet_and_leaves_the_old_file(folder, monkeypatch):
    def interrupted(report):
        yield b"row"
        raise KeyboardInterrupt

    Path("rows.csv").write_text("old")
    monkeypatch.setattr(reports, "rows_file", interrupted)
    assert leakaudit(f"{SCAN} --rows-out rows.csv") == (130, "", "")
    assert Path("rows.csv").read_text() == "old"
    assert sorted(path.name for path in folder.iterdir()) == ["rows.csv", "visits.csv"]
