"""The `Source` over files and frames.

Types are inferred from the first rows, and every chunk is checked against them as it is read. The
first chunk that upsets them leads to a survey of all the rows, so there is at most one restart.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from leakaudit.config.spec import Spec
from leakaudit.errors import InputError
from leakaudit.load.columns import key_columns, shared_columns
from leakaudit.load.inference import Survey, plans_for, surveyed
from leakaudit.load.inputs import Input, open_readers
from leakaudit.load.notes import column_notes
from leakaudit.load.readers.base import MAX_CELL_BYTES, MIB, RawChunk, Reader
from leakaudit.load.readers.vectors import with_vectors
from leakaudit.load.source import Chunk, LateTypeError, Source
from leakaudit.load.spelling import as_in_header
from leakaudit.load.values.convert import convert
from leakaudit.load.values.plan import ColumnPlan
from leakaudit.load.values.typed import simplified


class Tables:
    """Inputs with a plan for each of their columns."""

    def __init__(
        self, readers: Sequence[Reader], spec: Spec, surveys: Sequence[Survey], is_final: bool
    ) -> None:
        self._readers, self.spec = readers, spec
        self.plans = plans_for(readers, surveys, spec, is_final)
        self.names = [reader.name for reader in readers]
        self.schema = pa.schema([(name, plan.type) for name, plan in self.plans[0].items()])
        saved = (name for reader in readers for name in reader.header.saved_indexes)
        self.saved_indexes = [name for name in dict.fromkeys(saved) if name in self.plans[0]]
        every = dict.fromkeys(name for reader in readers for name in reader.header.columns)
        self.unreadable = [name for name in every if name not in self.plans[0]]
        self.stored_as_text = readers[0].header.stored_as_text
        self.notes = [
            *(note for reader in readers for note in reader.header.notes),
            *shared_columns(readers, spec)[1],
            *column_notes(self.plans, surveys),
        ]

    def chunks(self, columns: Sequence[str] | None = None) -> Iterator[Chunk]:
        first_row = 0
        for position, (reader, plans) in enumerate(zip(self._readers, self.plans, strict=True)):
            chosen = plans if columns is None else {name: plans[name] for name in columns}
            for chunk in reader.raw_chunks():
                read = partial(_read, chunk, _stored(reader, list(chosen)), chosen)
                yield Chunk(position, first_row, read, [first_row + at for at in chunk.skipped])
                first_row += chunk.rows

    def widened(self, error: LateTypeError) -> Source:
        return from_all_rows(self._readers, self.spec)


def open_source(inputs: Sequence[Input], spec: Spec) -> Source:
    """Open the inputs, given in the order train, valid, test."""
    readers = open_readers(inputs)
    spec = as_in_header(spec, readers[0].header.columns)
    roles = [*filter(None, [spec.target, spec.predictions, *key_columns(spec)])]
    readers = [with_vectors(reader, [*roles, *spec.exclude]) for reader in readers]
    samples = [reader.sample() for reader in readers]
    _refuse_misread(readers[0], samples[0][0], spec.target, roles)
    columns, _ = shared_columns(readers, spec)
    surveys = [surveyed([table], columns) for table, _ in samples]
    if all(is_whole for _, is_whole in samples):
        return Tables(readers, spec, surveys, is_final=True)
    with suppress(InputError):  # later rows may settle what the first leave ambiguous
        return Tables(readers, spec, surveys, is_final=False)
    return from_all_rows(readers, spec)


def _refuse_misread(reader: Reader, head: pa.Table, target: str | None, roles: list[str]) -> None:
    """Nearly any text can be read as a table of one column, or with its first row as names."""
    columns = reader.header.columns
    if reader.delimiter and len(columns) == 1 and columns[0] not in roles:
        raise InputError(
            f"{reader.name} reads as one column. Separate its cells by commas, semicolons, tabs or "
            "bars; spaces are ambiguous."
        )
    if reader.header.may_be_data and target in head.column_names:
        labels = pc.utf8_trim_whitespace(head[target])
        if pc.any(pc.equal(labels, target)).as_py():
            raise InputError(
                f"{reader.name} seems to have no header: the name of its target is also one of the "
                "labels. Add a header, or rename that column."
            )


def from_all_rows(readers: Sequence[Reader], spec: Spec) -> Tables:
    columns, _ = shared_columns(readers, spec)
    surveys = [
        surveyed((chunk.read(_stored(reader, columns)) for chunk in reader.raw_chunks()), columns)
        for reader in readers
    ]
    return Tables(readers, spec, surveys, is_final=True)


def _stored(reader: Reader, columns: Sequence[str]) -> list[str]:
    """Those of the columns that an input has."""
    present = set(reader.header.columns)
    return [name for name in columns if name in present]


def _read(chunk: RawChunk, stored: Sequence[str], plans: Mapping[str, ColumnPlan]) -> pa.Table:
    floats = {name for name, plan in plans.items() if plan.is_plain_float}
    read = partial(chunk.read_typed, floats) if chunk.read_typed else chunk.read
    raw = read(stored) if stored else pa.table({})
    by_name = dict(zip(raw.column_names, raw.columns, strict=True))
    columns = [
        convert(name, _cells(name, by_name.pop(name)), plan)
        if name in by_name
        else pa.nulls(chunk.rows, plan.type)
        for name, plan in plans.items()
    ]
    if not columns:
        return pa.Table.from_arrays([pa.nulls(chunk.rows)], [""]).select([])
    return pa.Table.from_arrays(columns, list(plans))


def _cells(name: str, column: pa.ChunkedArray) -> pa.Array:
    cells = simplified(column)
    is_large = cells.get_total_buffer_size() > MAX_CELL_BYTES and cells.type == pa.string()
    if is_large and pc.greater(pc.binary_length(cells), MAX_CELL_BYTES).true_count:
        raise InputError(f"A cell in '{name}' passes the limit of {MAX_CELL_BYTES // MIB} MB.")
    return cells
