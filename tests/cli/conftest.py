import numpy as np
import pytest

from tests.shell import visits
from tests.tables import with_split


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """A working folder with visits.csv, whose patients are on both sides."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    with_split(visits(rng), rng).to_csv("visits.csv", index=False)
    return tmp_path
