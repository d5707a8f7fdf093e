"""What `split` returns."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import pyarrow as pa

from leakaudit.commands.split.files import with_split
from leakaudit.config.spec import Spec
from leakaudit.load import Input, read_pandas, read_verbatim
from leakaudit.reports.report import Report

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class SplitResult:
    """A new split, and the audit of the table under it."""

    column: str
    report: Report = field(repr=False)
    _values: pa.Array = field(repr=False)
    _data: Input = field(repr=False)
    _spec: Spec = field(repr=False)

    @cached_property
    def table(self) -> "pd.DataFrame":
        """A new frame with the split column. A pandas input keeps its index and types."""
        frame = read_pandas(self._data, self._spec)
        frame[self.column] = self._values.to_numpy(zero_copy_only=False)
        return frame

    def to_arrow(self) -> pa.Table:
        """The same as an Arrow table. An Arrow or Parquet input keeps its types."""
        return with_split(read_verbatim(self._data, self._spec), self.column, self._values)

    def _repr_html_(self) -> str:
        return self.report._repr_html_()
