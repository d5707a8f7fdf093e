"""Reading inputs to the end, as the audit does."""

from typing import NamedTuple

import pyarrow as pa
import pytest

from leakaudit.config.spec import Spec
from leakaudit.errors import InputError
from leakaudit.load import LateTypeError, Source, open_source


class Loaded(NamedTuple):
    table: pa.Table
    source: Source
    restarts: int

    @property
    def columns(self):
        return self.table.to_pydict()

    @property
    def notes(self):
        return " ".join(self.source.notes)


def load(*inputs, **options):
    source, restarts = open_source(inputs, Spec(**options)), 0
    while True:
        try:
            return Loaded(_joined(source), source, restarts)
        except LateTypeError as error:
            source, restarts = source.widened(error), restarts + 1


def refusal(*inputs, **options):
    with pytest.raises(InputError) as caught:
        load(*inputs, **options)
    return str(caught.value)


def cells(*values):
    """A table whose column `x` holds these values."""
    return pa.table({"x": values})


def _joined(source):
    parts = []
    for chunk in source.chunks():
        assert chunk.first_row == sum(map(len, parts))
        parts.append(chunk.read())
        parts[-1].validate(full=True)
        assert parts[-1].schema == source.schema
    return pa.concat_tables(parts)
