"""The rows file: a CSV line for every row that a finding blames."""

import re
from collections.abc import Iterator
from itertools import chain

from leakaudit.reports.outline import named_columns
from leakaudit.results.findings import Finding, Result

_HEADER = b"row,rule,counterpart,severity,accepted,columns\n"
_PIECE_ROWS = 20_000
# Also after a separator: some locales' spreadsheets split a line at semicolons, quoted or not.
_FORMULA_START = re.compile(r"""(^|[;,])(?=[\s"]*[-=+@])""")


def pieces(report: Result) -> Iterator[bytes]:
    yield _HEADER
    for finding in report.findings:
        yield from _lines(finding, accepted=False)
    for accepted in report.accepted:
        yield from _lines(accepted.finding, accepted=True)


def _lines(finding: Finding, accepted: bool) -> Iterator[bytes]:
    rows, counterparts = finding.offenders.rows, finding.offenders.counterparts
    paired = len(counterparts) > 0
    fields = (
        "%d",
        finding.rule,
        "%d" if paired else "",
        finding.severity,
        "true" if accepted else "false",
        _text_cell(named_columns(finding)).replace("%", "%%"),
    )
    line = (",".join(fields) + "\n").encode()
    # One `%` for a whole piece is several times quicker than one call for each row.
    for start in range(0, len(rows), _PIECE_ROWS):
        piece = slice(start, start + _PIECE_ROWS)
        pairs = zip(rows[piece], counterparts[piece], strict=True)
        numbers = chain.from_iterable(pairs) if paired else rows[piece]
        yield line * len(rows[piece]) % tuple(numbers)


def _text_cell(text: str) -> str:
    """A quoted field that a spreadsheet shows rather than computes."""
    inert = _FORMULA_START.sub(r"\1'", text).replace('"', '""')
    return f'"{inert}"'
