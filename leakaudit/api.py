"""scan(): what the command line and notebooks both call."""

from typing import Any

import msgspec

from leakaudit.dataset.build import build_dataset
from leakaudit.dataset.sides import TEST, TRAIN, VALID
from leakaudit.engine import audit
from leakaudit.findings import Report
from leakaudit.load import open_source
from leakaudit.spec import Spec


def scan(data: Any, *, valid: Any = None, test: Any = None, **options: Any) -> Report:
    spec = msgspec.convert(options, Spec)
    inputs = {TRAIN: data, VALID: valid, TEST: test}
    given = {side: table for side, table in inputs.items() if table is not None}
    return audit(build_dataset(open_source(list(given.values()), spec), spec, tuple(given)))
