"""The table written back, with its cells as they were."""

import csv
import gzip
import io
import json
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO, Literal

import pyarrow as pa
import pyarrow.compute as pc

from leakaudit.commands.split.held import with_column
from leakaudit.config.spec import Spec
from leakaudit.dataset.runners import Threads
from leakaudit.errors import InputError
from leakaudit.load import Input, delimiter_of, read_pandas, read_verbatim
from leakaudit.load.values.missing import MARKERS
from leakaudit.load.values.typed import is_period
from leakaudit.reports.files import replacing

_ENDINGS = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet")
_SPARK = b"org.apache.spark.sql.parquet.row.metadata"
_SPARK_TYPES = {pa.string(): "string", pa.int32(): "integer", pa.int64(): "long"}
_SCHEMAS = re.compile(rb"(?i)schema|huggingface|row\.metadata")
_BATCH_ROWS = 50_000
_GZIP_LEVEL = 1  # several times quicker than the default, and nearly as small


def ending_of(name: str) -> str:
    for ending in _ENDINGS:
        if Path(name).name.lower().endswith(ending):
            return ending
    raise InputError(
        f"Cannot tell a format from '{name}'. End it in one of: {', '.join(_ENDINGS)}."
    )


def write_table(name: str, data: Input, spec: Spec, column: str, values: pa.Array) -> None:
    """Write the input's rows to the file `name`, with this column added or replaced."""
    table, ending = read_verbatim(data, spec), ending_of(name)
    delimiter = delimiter_of(table)
    if ending == ".parquet":
        import pyarrow.parquet as pq

        table = with_split(_typed(table, data, spec) if delimiter else table, column, values)
        with replacing(name) as file:
            pq.write_table(table, file)
        return
    if ending.startswith(".tsv"):
        delimiter = "\t"
    elif delimiter in (None, "\t"):
        delimiter = ","
    pack = partial(gzip.compress, compresslevel=_GZIP_LEVEL) if ending.endswith(".gz") else bytes
    with replacing(name) as file:
        _write_text(with_column(table, column, values), str(delimiter), pack, file)


def _typed(cells: pa.Table, data: Input, spec: Spec) -> pa.Table:
    """The columns of a text file as numbers and dates, wherever that loses no value."""
    typed = pa.Table.from_pandas(read_pandas(data, spec), preserve_index=False)
    for name in cells.column_names:
        dropped = pc.unique(cells[name].filter(typed[name].is_null()).drop_null()).to_pylist()
        if not {cell.strip() for cell in dropped} <= {"", *MARKERS}:
            typed = with_column(typed, name, cells[name])
    return typed.replace_schema_metadata()


def with_split(table: pa.Table, column: str, values: pa.Array) -> pa.Table:
    """Metadata stays, since it marks pandas' index, except where it lists the old columns."""
    stored = table.schema.metadata or {}
    kept = {key: text for key, text in stored.items() if not _SCHEMAS.search(key)}
    table = with_column(table, column, values)
    with suppress(KeyError, TypeError, ValueError):  # it marks Spark's vectors, so it is extended
        fields = {field["name"]: field for field in json.loads(stored[_SPARK])["fields"]}
        for name in table.column_names:
            if name == column or name not in fields:
                kind = _SPARK_TYPES[table[name].type]
                fields[name] = {"name": name, "type": kind, "nullable": True, "metadata": {}}
        listed = [fields[name] for name in table.column_names]
        kept[_SPARK] = json.dumps({"type": "struct", "fields": listed}).encode()
    return table.replace_schema_metadata(kept)


def _write_text(
    table: pa.Table, delimiter: str, pack: Callable[[bytes], bytes], file: BinaryIO
) -> None:
    for field in table.schema:
        if is_period(field.type):
            spelt = table[field.name].to_pandas().astype("string")
            table = with_column(table, field.name, pa.array(spelt, pa.string()))
    header = io.StringIO()
    csv.writer(header, delimiter=delimiter, lineterminator="\n").writerow(table.column_names)
    file.write(pack(header.getvalue().encode()))
    parts = (table.slice(start, _BATCH_ROWS) for start in range(0, len(table), _BATCH_ROWS))
    try:
        file.writelines(Threads().map(lambda part: pack(_lines(part, delimiter)), parts))
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise InputError(f"This table cannot be text ({error}). Write a .parquet file.") from error


def _lines(table: pa.Table, delimiter: str) -> bytes:
    """Arrow quotes every string or none, and refuses the latter if any cell needs quotes."""
    import pyarrow.csv

    def written(quoting: Literal["none", "needed"]) -> bytes:
        sink = pa.BufferOutputStream()
        options = pyarrow.csv.WriteOptions(
            include_header=False, delimiter=delimiter, quoting_style=quoting
        )
        pyarrow.csv.write_csv(table, sink, options)
        return sink.getvalue().to_pybytes()

    try:
        return written("none")
    except pa.ArrowInvalid:
        return written("needed")
