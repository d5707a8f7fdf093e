"""Files that Arrow reads in one call: JSON Lines and Feather."""

import os
import re

import pyarrow as pa

from leakaudit.errors import InputError
from leakaudit.load.readers import files
from leakaudit.load.readers.base import MAX_CELL_BYTES
from leakaudit.load.values.typed import register_periods

FEATHER, ARROW_STREAM = b"ARROW1", b"\xff\xff\xff\xff"
_JSON = re.compile(rb'(\xef\xbb\xbf)?\s*(\{\s*"|\[\s*[\[{])')
_START_BYTES = 4096
_AS_LINES = "Each line must be one object, as from to_json(orient='records', lines=True)."


def is_json(path: files.FilePath) -> bool:
    with files.text_stream(path) as stream:
        return bool(_JSON.match(stream.read(_START_BYTES)))


def read_json_lines(path: files.FilePath) -> pa.Table:
    import pyarrow.json

    try:
        with files.text_stream(path) as stream:
            table = pyarrow.json.read_json(
                stream, pyarrow.json.ReadOptions(block_size=MAX_CELL_BYTES)
            )
        table.validate(full=True)
    except pa.ArrowInvalid as error:
        cause = str(error).removeprefix("JSON parse error: ").rstrip(".")
        raise InputError(
            f"{path} is not JSON Lines in UTF-8, with one type for each key: {cause}. {_AS_LINES}"
        ) from error
    if len(table) == 1 and any(map(pa.types.is_nested, table.schema.types)):
        raise InputError(f"{path} is one JSON document, and not JSON Lines. {_AS_LINES}")
    return table


def read_feather(path: files.FilePath) -> pa.Table:
    register_periods()
    opened = pa.ipc.open_file if files.signature(path).startswith(FEATHER) else pa.ipc.open_stream
    with pa.OSFile(os.fsencode(path)) as file:
        table = opened(file).read_all()
    table.validate(full=True)
    return table
