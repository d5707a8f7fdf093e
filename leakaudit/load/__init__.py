"""Files and frames in, Arrow chunks out."""

from leakaudit.load.inputs import Input, rereadable
from leakaudit.load.source import Chunk, LateTypeError, Source
from leakaudit.load.tables import open_source
from leakaudit.load.whole import delimiter_of, read_pandas, read_verbatim

__all__ = [
    "Chunk",
    "Input",
    "LateTypeError",
    "Source",
    "delimiter_of",
    "open_source",
    "read_pandas",
    "read_verbatim",
    "rereadable",
]
