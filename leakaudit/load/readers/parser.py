"""A block of whole records as a table of strings."""

from collections.abc import Container, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.csv

from leakaudit.errors import InputError
from leakaudit.load.readers import files
from leakaudit.load.readers.base import MIB
from leakaudit.load.readers.records import Block, lines_before, records, unquoted
from leakaudit.wording import counted

_PARSE_BYTES = MIB // 4  # which stays in the processor's cache
_PARSE_ROWS = 1024  # at a time, at least; with fewer, a wide table spends its time on overhead


@dataclass(frozen=True)
class Parser:
    """What is needed to parse any block of one file."""

    name: str
    delimiter: bytes
    columns: Sequence[str]
    trailing_cells: int

    def parse(
        self, block: Block, first_line: int, floats: Container[str], wanted: Sequence[str]
    ) -> pa.Table:
        """`floats` are parsed at once if they all can be, which saves making strings of them."""
        text = files.as_utf8(self.name, block.text)
        spare = [f" {place}" for place in range(self.trailing_cells)]  # no real name is padded
        reading = pyarrow.csv.ReadOptions(
            use_threads=False,
            column_names=[*self.columns, *spare],
            block_size=max(_PARSE_BYTES, min(_PARSE_ROWS * block.longest, len(text) + 1)),
        )
        parsing = pyarrow.csv.ParseOptions(
            delimiter=self.delimiter.decode(), newlines_in_values=b'"' in text
        )
        kinds = {name: pa.float64() if name in floats else pa.string() for name in wanted}
        converting = pyarrow.csv.ConvertOptions(
            include_columns=[*wanted, *spare],
            column_types=kinds | dict.fromkeys(spare, pa.null()),
            null_values=[""],
            strings_can_be_null=True,
            check_utf8=False,
        )
        try:
            table = pyarrow.csv.read_csv(pa.py_buffer(text), reading, parsing, converting)
        except pa.ArrowInvalid as error:
            if floats:
                return self.parse(block, first_line, (), wanted)
            raise self._ragged(text, first_line) from error
        return table.drop_columns(spare) if spare else table

    def _ragged(self, text: bytes, first_line: int) -> InputError:
        width = len(self.columns) + self.trailing_cells
        for row in records(text, self.delimiter):
            if len(row.cells) != width:
                fault = (
                    f"the row has {counted(len(row.cells), 'cell')} but the header has {width:,}."
                )
                if len(row.cells) < width and not text[row.start + len(row.text) :].strip():
                    fault += " The file may be truncated."
            elif any(map(unquoted, row.cells[len(self.columns) :])):
                fault = "the row has a value beyond the last named column."
            else:
                continue
            line = first_line + lines_before(text, row.start)
            return InputError(f"{self.name}, line {line}: {fault}")
        return InputError(f"{self.name} is not valid CSV after line {first_line}.")
