"""The command line, run within the test's process, and small tables to run it on."""

import io
import json
import shlex
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

import numpy as np
import pandas as pd

from leakaudit.cli import run


class Run(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def leakaudit(line):
    """Run `leakaudit LINE` in the working folder."""
    out, err = io.TextIOWrapper(io.BytesIO(), encoding="utf-8"), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        code = run(shlex.split(line, comments=True))
    out.flush()
    return Run(code, out.buffer.getvalue().decode(), err.getvalue())


def visits(rng, patients=60, each=5):
    """Several similar rows for each patient, with a label that only the patient decides."""
    patient = np.repeat(np.arange(patients), each)
    readings = rng.normal(size=(patients, 6))[patient] + rng.normal(0, 0.1, (len(patient), 6))
    table = pd.DataFrame(readings.round(3)).add_prefix("x")
    table.insert(0, "patient_id", [f"P{number:03}" for number in patient])
    return table.assign(y=(rng.permutation(patients) % 2)[patient])


def panel(rng, stores=5, days=120):
    """A row for each store and day, with a label that is unrelated noise."""
    dates = pd.date_range("2024-01-01", periods=days)
    table = pd.MultiIndex.from_product([[f"s{n}" for n in range(stores)], dates])
    table = table.to_frame(index=False, name=["store", "date"])
    noise = rng.normal(size=(3, len(table))).round(3)
    return table.assign(price=noise[0], footfall=noise[1], y=noise[2])
