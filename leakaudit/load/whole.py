"""One input as a single table, for commands that write it back or hand it to users' code."""

import dataclasses
from typing import TYPE_CHECKING

import msgspec
import numpy as np
import pyarrow as pa

from leakaudit.config.spec import Spec
from leakaudit.imports import is_pandas
from leakaudit.load.inputs import Input, open_readers
from leakaudit.load.readers import files
from leakaudit.load.readers.base import Reader
from leakaudit.load.tables import from_all_rows
from leakaudit.load.values.convert import convert
from leakaudit.load.values.forms import Form
from leakaudit.load.values.kinds import Kind
from leakaudit.load.values.numbers import LARGEST_EXACT
from leakaudit.load.values.plan import ColumnPlan
from leakaudit.load.values.typed import simplified

if TYPE_CHECKING:
    import pandas as pd

_DELIMITER_KEY = b"delimiter"


def read_verbatim(data: Input, spec: Spec) -> pa.Table:
    """The rows of a `Source`, with the columns, cells and metadata that the input has.

    The cells of a text file are strings, or null where empty.
    """
    (reader,) = open_readers([data])
    metadata = {_DELIMITER_KEY: reader.delimiter} if reader.delimiter else reader.header.metadata
    return _joined(reader).replace_schema_metadata(metadata)


def delimiter_of(verbatim: pa.Table) -> str | None:
    """The delimiter of the text file that `read_verbatim` read; None for any other input."""
    return (verbatim.schema.metadata or {}).get(_DELIMITER_KEY, b"").decode() or None


def read_pandas(data: Input, spec: Spec) -> "pd.DataFrame":
    """A new frame with the rows of a `Source`, typed as pandas users expect, with dates parsed."""
    if is_pandas(data):
        return data.copy()
    (reader,) = open_readers([data])
    plans = from_all_rows([reader], msgspec.structs.replace(spec, group=(), series=())).plans[0]
    table = _joined(reader)
    columns = dict(zip(table.column_names, table.columns, strict=True))
    for name, plan in plans.items():
        is_text = columns[name].type in (pa.string(), pa.large_string())
        if is_text and (reader.delimiter or name == spec.time or name in reader.header.partitions):
            columns[name] = _as_read_csv(name, columns[name], plan)
    for name, column in columns.items():
        if pa.types.is_dictionary(column.type):  # pandas may refuse Polars' unsigned codes
            kind = pa.dictionary(pa.int32(), column.type.value_type, column.type.ordered)
            columns[name] = column.cast(kind)
    return pa.table(columns).to_pandas(date_as_object=False)


def _joined(reader: Reader) -> pa.Table:
    columns = reader.header.columns
    with files.reading(reader.name):
        parts = [chunk.read(columns) for chunk in reader.raw_chunks()]
        return pa.concat_tables(parts, promote_options="permissive").select(columns)


def _as_read_csv(name: str, column: pa.ChunkedArray, plan: ColumnPlan) -> pa.ChunkedArray:
    """As `pandas.read_csv` would type it: yes, no and numbers with units stay text."""
    evidence = plan.evidence
    is_bool = plan.kind is Kind.BOOLEAN and evidence.words <= {"true", "false"}
    if evidence.units or (plan.kind is Kind.BOOLEAN and not is_bool):
        plan = dataclasses.replace(plan, kind=Kind.TEXT)
    values = pa.chunked_array([convert(name, simplified(part), plan) for part in column.chunks])
    if values.type != pa.float64() or values.null_count:
        return values
    if is_bool:
        return values.cast(pa.bool_())
    floats = values.to_numpy()
    is_whole = (floats == np.rint(floats)) & (np.abs(floats) <= LARGEST_EXACT)
    return (
        values.cast(pa.int64())
        if Form.FRACTION not in evidence.forms and is_whole.all()
        else values
    )
