"""What only a real process shows: its imports, its pipes and its terminal."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from leakaudit.cli import run as run_line
from leakaudit.cli import screen
from leakaudit.dataset.runners import no_progress

COMMAND = [sys.executable, "-m", "leakaudit"]
PASSING = ["--target", "y", "--select", "duplicate-rows"]


def test_help_imports_nothing_numeric():
    run = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], "scan", "--help"],
        capture_output=True,
        text=True,
        check=True,
    )
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "pyarrow", "pandas", "rich"}


def test_a_piped_table_can_be_read_twice():
    command = [*COMMAND, "split", "-", "--out", "new.csv", *PASSING, "--format", "json"]
    run = subprocess.run(command, input=Path("visits.csv").read_bytes(), capture_output=True)
    assert (run.returncode, json.loads(run.stdout)["data"]["rows"]) == (0, 300)
    assert len(Path("new.csv").read_text().splitlines()) == 301


@pytest.mark.parametrize("arguments", [["scan", "visits.csv", *PASSING], ["--help"]])
def test_a_closed_pipe_is_quiet_and_no_pass(arguments):
    reader, writer = os.pipe()
    os.close(reader)
    run = subprocess.run([*COMMAND, *arguments], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (run.returncode, run.stderr) == (141, b"")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_an_unwritable_error_stream_changes_no_exit_code():
    with Path("/dev/full").open("w") as full:
        assert subprocess.run([*COMMAND, "scan", "absent.csv"], stderr=full).returncode == 2


def test_a_closed_error_stream_changes_no_exit_code(monkeypatch):
    monkeypatch.setattr(sys, "stderr", None)
    assert (run_line(["scan", "visits.csv", *PASSING]), run_line(["scan", "absent.csv"])) == (0, 2)


def test_the_file_that_standard_output_goes_to_is_not_replaced():
    Path("log.txt").write_text("earlier\n")
    with Path("log.txt").open("a") as log:
        command = [*COMMAND, "scan", "visits.csv", "--output", "log.txt"]
        run = subprocess.run(command, stdout=log, stderr=subprocess.PIPE)
    assert (run.returncode, Path("log.txt").read_text()) == (2, "earlier\n")


def test_progress_shows_only_on_a_terminal(monkeypatch):
    with screen.progress_bar() as progress:
        assert progress is no_progress

    pty = pytest.importorskip("pty")
    watcher, terminal = pty.openpty()
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("TTY_INTERACTIVE", "1")
    monkeypatch.setattr(screen, "QUIET_SECONDS", 0)
    with os.fdopen(terminal, "w") as stream:
        monkeypatch.setattr(sys, "stderr", stream)
        with screen.progress_bar() as progress:
            progress("Checking", 1, 2)
            os.read(watcher, 1)  # waits for the bar to start
        os.set_blocking(watcher, False)
        assert b"Checking" in os.read(watcher, 65536)
    os.close(watcher)
