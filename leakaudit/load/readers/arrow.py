"""Files that Arrow reads in one call: JSON Lines and Feather."""

import json
import os
import re
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from leakaudit.errors import InputError
from leakaudit.imports import allow_pandas
from leakaudit.load.readers import files
from leakaudit.load.readers.base import MAX_CELL_BYTES
from leakaudit.load.values.typed import register_periods

FEATHER, ARROW_STREAM = b"ARROW1", b"\xff\xff\xff\xff"
# At the start, or as a whole line below a comment, which must not pass for CSV.
_JSON = re.compile(rb'\A(\xef\xbb\xbf)?\s*(\{\s*"|\[\s*[\[{])|\n\{ ?"[^"\n]+" ?:.*\}\r?\n')
_START_BYTES = 1 << 16
_AS_LINES = "Each line must be one object, as from to_json(orient='records', lines=True)."


def is_json(path: files.FilePath) -> bool:
    with files.text_stream(path) as stream:
        return bool(_JSON.search(stream.read(_START_BYTES)))


def read_json_lines(path: files.FilePath) -> pa.Table:
    try:
        table = _parsed(path)
    except pa.ArrowInvalid:  # also for Python's NaN, and for a word among numbers
        table = None
    if table is None or any(map(_may_have_lost_digits, table.columns)):
        table = _from_objects(_objects(path))
    if len(table) == 1 and any(map(pa.types.is_nested, table.schema.types)):
        raise InputError(f"{path} is one JSON document, and not JSON Lines. {_AS_LINES}")
    return table


def _parsed(path: files.FilePath) -> pa.Table:
    """Dates stay as they were written, which Arrow would not leave them."""
    from pyarrow.json import ParseOptions, ReadOptions, read_json

    with files.text_stream(path) as stream:
        head = stream.read(MAX_CELL_BYTES)
    first = read_json(pa.py_buffer(head[: head.find(b"\n", _START_BYTES) + 1] or head)).schema
    dates = pa.schema((f.name, pa.string()) for f in first if pa.types.is_timestamp(f.type))
    with files.text_stream(path) as stream:
        table = read_json(stream, ReadOptions(block_size=MAX_CELL_BYTES), ParseOptions(dates))
    table.validate(full=True)
    return table.select([*dict.fromkeys([*first.names, *table.column_names])])


def _may_have_lost_digits(column: pa.ChunkedArray) -> bool:
    """Arrow reads a whole number of over 64 bits as a float."""
    return column.type == pa.float64() and (pc.max(pc.abs(column)).as_py() or 0) >= 2.0**63


def _from_objects(rows: Iterator[dict[str, object]]) -> pa.Table:
    allow_pandas()
    import pandas as pd

    from leakaudit.load.readers.from_pandas import from_pandas

    return from_pandas(pd.DataFrame(rows, dtype=object))[0]


def _objects(path: files.FilePath) -> Iterator[dict[str, object]]:
    with files.text_stream(path) as stream:
        lines = files.as_utf8(str(path), stream.read()).splitlines()
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                yield {**json.loads(line)}
        except (ValueError, TypeError, RecursionError) as error:
            raise InputError(
                f"{path}, line {number}: this is no JSON object. {_AS_LINES}"
            ) from error


def read_feather(path: files.FilePath) -> pa.Table:
    opened = pa.ipc.open_file if files.signature(path).startswith(FEATHER) else pa.ipc.open_stream
    with pa.OSFile(os.fsencode(path)) as file:
        register_periods(opened(file).schema)
        file.seek(0)
        table = opened(file).read_all()
    table.validate(full=True)
    return table
