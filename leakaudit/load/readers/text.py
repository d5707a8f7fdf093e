"""CSV and its relatives. Every cell is read as a string; empty cells are nulls."""

import codecs
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import pyarrow as pa

from leakaudit.errors import InputError
from leakaudit.load.readers import files
from leakaudit.load.readers.base import (
    MAX_ROW_BYTES,
    MIB,
    RawChunk,
    header_of,
    no_rows,
    rows_per_chunk,
)
from leakaudit.load.readers.dialect import sniff_dialect
from leakaudit.load.readers.parser import Parser
from leakaudit.load.readers.records import (
    Block,
    QuoteError,
    lines_before,
    unquoted,
    whole_records,
)

_HEAD_BYTES = MIB // 4
_HEAD_LINES = 16
_BINARY = re.compile(rb"[^\r\n]*\0|%PDF-|\x89PNG")
_TOTAL = re.compile(rb"(grand )?totals?:?|sum:?", re.IGNORECASE)
_WHOLE_PART = re.compile(rb"-?(\d+)")


def _stands_out(cells: list[bytes], above: list[bytes]) -> bool:
    """Total may be a name too, but not below a number or date, nor with most numbers longer."""
    pairs = zip(map(_WHOLE_PART.match, cells), map(_WHOLE_PART.match, above), strict=False)
    longer = [len(own[1]) > len(other[1]) for own, other in pairs if own and other]
    return above[0][:1].isdigit() or 2 * sum(longer) > len(longer)


class TextFile:
    """A file of delimited text, possibly compressed."""

    def __init__(
        self, path: files.FilePath, delimiter: bytes | None = None, notes: Sequence[str] = ()
    ) -> None:
        self.name, self._path = str(path), path
        head, self._is_all_head = self._read_head()
        self._bom_bytes = len(codecs.BOM_UTF8) if head.startswith(codecs.BOM_UTF8) else 0
        head = head[self._bom_bytes :]
        if _BINARY.match(head) or not (encoding := files.encoding_of(head)):
            raise files.not_text(self.name)
        self._dialect = dialect = sniff_dialect(self.name, head, delimiter)
        self._head_rows = head[dialect.start :]
        self.delimiter: str | None = dialect.delimiter.decode()

        stored = files.ENCODINGS["utf_16" if files.is_utf16(path) else encoding]
        notes = notes if stored == "UTF-8" else [*notes, f"{self.name} was read as {stored}."]
        names = [name.decode(encoding) for name in dialect.names]
        header = header_of(self.name, names, notes=[*notes, *dialect.notes])
        self.header = replace(header, may_be_data=dialect.may_be_data)
        self._parser = Parser(
            self.name, dialect.delimiter, self.header.columns, dialect.trailing_cells
        )

    def sample(self) -> tuple[pa.Table, bool]:
        block, rest = self._cut(self._head_rows, self._dialect.first_line)
        if not block.rows:
            return next(self.raw_chunks()).read(self.header.columns), False
        if is_whole := self._is_all_head and not rest:
            self._refuse_totals(block, self._dialect.first_line)
        return self._parser.parse(
            block, self._dialect.first_line, (), self.header.columns
        ), is_whole

    def raw_chunks(self) -> Iterator[RawChunk]:
        line, rest = self._dialect.first_line, b""
        last: tuple[Block, int] | None = None
        skipped: list[int] = []
        for text in self._body():
            block, rest = self._cut(rest + text, line)
            if max(block.longest, len(rest)) > MAX_ROW_BYTES:
                raise self._too_long(line + (block.lines if len(rest) > MAX_ROW_BYTES else 0))
            skipped += block.skipped
            if block.rows:
                last = block, line
                parse = partial(self._parser.parse, block, line)
                yield RawChunk(block.rows, partial(parse, ()), skipped, parse)
                skipped = []
            line += block.lines
        if rest:
            raise self._open_quote(line)
        if not last:
            raise no_rows(self.name)
        self._refuse_totals(*last)

    def _read_head(self) -> tuple[bytes, bool]:
        """The first whole lines, and whether they are the whole file."""
        head, size = b"", _HEAD_BYTES
        with files.text_stream(self._path) as stream:
            while len(head) <= MAX_ROW_BYTES:
                more = stream.read(size)
                head += more
                if len(more) < size:
                    return head + b"\n", True
                if max(head.count(b"\n"), head.count(b"\r")) >= _HEAD_LINES:
                    break
                size = len(head)
        if not (end := max(head.rfind(b"\n"), head.rfind(b"\r")) + 1):
            raise files.not_text(self.name) if b"\0" in head else self._too_long(1)
        return head[:end], False

    def _body(self) -> Iterator[bytes]:
        """The text below the header in blocks of a chunk's size, ending with a line break."""
        row_bytes = self._dialect.row_bytes
        size = max(
            _HEAD_BYTES, int(row_bytes * rows_per_chunk(len(self.header.columns), row_bytes))
        )
        with files.reading(self.name), files.text_stream(self._path) as stream:
            stream.read(self._bom_bytes + self._dialect.start)
            while len(text := stream.read(size)) == size:
                yield text
            yield text + b"\n"

    def _cut(self, text: bytes, line: int) -> tuple[Block, bytes]:
        try:
            return whole_records(text, self._dialect.delimiter, self._dialect.header)
        except QuoteError as error:
            if error.holds_rows:
                raise InputError(
                    f"{self.name}, line {line + error.lines}: a cell starts with a quote, and the "
                    "lines up to the next one look like rows. If quotes are plain text here, as in "
                    "Postgres' text format, export the table as CSV."
                ) from error
            raise self._open_quote(line + error.lines) from error

    def _refuse_totals(self, block: Block, first_line: int) -> None:
        text = block.text[-2 * block.longest - 4 :].rstrip(b"\r\n")
        rows = (line.split(self._dialect.delimiter) for line in text.splitlines()[-2:])
        *above, cells = ([*map(unquoted, row)] for row in rows)
        label = next(filter(None, cells), b"")
        is_apart = not all(cells) or (above and _stands_out(cells, above[0]))
        if _TOTAL.fullmatch(label) and is_apart and block.text.count(label) == 1:
            line = first_line + lines_before(block.text, block.text.find(label))
            raise InputError(f"{self.name}, line {line}: this is a row of totals. Remove it.")

    def _open_quote(self, line: int) -> InputError:
        return InputError(
            f"{self.name}, line {line}: a quote in this row is never closed. "
            "The file is truncated or the quote is stray."
        )

    def _too_long(self, line: int) -> InputError:
        return InputError(
            f"{self.name}, line {line}: a row from here on passes the limit of "
            f"{MAX_ROW_BYTES // MIB} MB, or a quote is never closed."
        )
