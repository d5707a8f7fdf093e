"""What the rest of the package sees of its inputs: one schema, and chunks of rows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import pyarrow as pa

from leakaudit.config.spec import Spec


@dataclass(frozen=True)
class Chunk:
    """Consecutive rows of one input. `read` does the costly work, in any thread or process."""

    input: int  # position among the inputs
    first_row: int  # counted from 0 through all the inputs
    read: Callable[[], pa.Table]
    # For each line that pandas reads as a row but the loader does not, the row that follows it.
    skipped: Sequence[int] = ()


class LateTypeError(Exception):
    """A chunk holds values that the types inferred so far cannot; see `Source.widened`."""


class Source(Protocol):
    """The inputs of an audit, under types inferred once for all of them.

    Every column is float64 (numbers, and booleans as 0 and 1), string, or timestamp[us] in UTC.
    Missing values are nulls, never NaN or empty text.
    """

    @property
    def spec(self) -> Spec:
        """The spec that it was opened with, with the roles spelt as in the header."""

    @property
    def names(self) -> Sequence[str]:
        """What to call each input in messages."""

    @property
    def schema(self) -> pa.Schema: ...

    @property
    def saved_indexes(self) -> Sequence[str]:
        """Columns that hold a data frame's saved index."""

    @property
    def unreadable(self) -> Sequence[str]:
        """Columns that the schema lacks: nested ones, and those that only some inputs have."""

    @property
    def stored_as_text(self) -> Sequence[str]:
        """Columns that the first input itself types as text, whatever they spell."""

    @property
    def notes(self) -> Sequence[str]:
        """What was inferred or skipped, in sentences for the report."""

    def chunks(self, columns: Sequence[str] | None = None) -> Iterator[Chunk]:
        """All rows in order, with these columns. The same chunks on every call."""

    def widened(self, error: LateTypeError) -> "Source":
        """The same inputs, under types that hold the values which raised `error`."""
