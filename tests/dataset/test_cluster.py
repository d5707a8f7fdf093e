"""Scans on a real Dask cluster: separate processes on this machine's loopback address."""

import os
import socket
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from leakaudit import scan
from leakaudit.errors import InputError
from tests.tables import loans

distributed = pytest.importorskip("distributed")

ROLES = {"target": "y", "group": "home", "impact": False}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """One household and 50 rows on both sides, and an encoding that needs a second pass."""
    rng = np.random.default_rng(0)
    table = loans(rng, 120_000).assign(home=np.arange(120_000) // 4)
    table["broker"] = rng.integers(0, 30_000, len(table))
    table["split"] = np.where(table.home % 5 == 0, "test", "train")
    table.loc[5, "split"] = "test"
    copied = table[table.split == "train"].sample(50, random_state=0)
    table = pd.concat([table, copied.assign(split="test", home=-1)], ignore_index=True)
    table["code"] = table.groupby("broker").y.transform("mean")
    folder = tmp_path_factory.mktemp("loans")
    for part, rows in enumerate(np.array_split(table.index, 10)):
        table.loc[rows].to_parquet(folder / f"part-{part}.parquet", index=False)
    return folder


@pytest.fixture(scope="module")
def local(folder):
    report = scan(folder, **ROLES)
    errors = {f.rule for f in report.findings if f.severity == "error"}
    assert errors == {"target-encoding", "group-overlap", "duplicate-rows"}
    return report


@pytest.fixture(scope="module")
def address():
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=2, processes=True, **options) as cluster:
        yield cluster.scheduler_address


def assert_same(report, local):
    assert report.findings == local.findings
    assert [f.offenders for f in report.findings] == [f.offenders for f in local.findings]
    assert (report.rules, report.data) == (local.rules, local.data)


def test_findings_equal_those_of_a_local_run(folder, local, address):
    assert_same(scan(folder, scheduler=address, **ROLES), local)


def test_a_worker_that_dies_midway_changes_nothing(folder, local, address, tmp_path):
    class DiesOnce(distributed.WorkerPlugin):
        name = "dies-once"

        def __init__(self, marker):
            self.marker, self.finished = marker, 0

        def transition(self, key, start, finish, **_):
            self.finished += finish == "memory"
            if self.finished == 30 and not Path(self.marker).exists():
                Path(self.marker).touch()
                os._exit(1)

    with distributed.Client(address) as client:
        client.register_plugin(DiesOnce(str(tmp_path / "died")))
        report = scan(folder, scheduler=address, **ROLES)
    assert (tmp_path / "died").exists()
    assert_same(report, local)


def test_unreachable_scheduler(folder):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="Cannot reach a Dask scheduler"):
            scan(folder, scheduler=f"tcp://127.0.0.1:{unanswered.getsockname()[1]}", **ROLES)
