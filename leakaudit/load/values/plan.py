"""How one column of one input is read."""

from dataclasses import dataclass

import pyarrow as pa

from leakaudit.load.values.dates import TIMESTAMP
from leakaudit.load.values.evidence import Evidence
from leakaudit.load.values.forms import Form
from leakaudit.load.values.kinds import Kind, kind_of
from leakaudit.load.values.numbers import AMBIGUOUS_FORM, DECIMAL_FORM


@dataclass(frozen=True)
class ColumnPlan:
    """The decisions, and the evidence from all the inputs on which they rest."""

    kind: Kind
    evidence: Evidence
    missing: frozenset[str]
    decimal: str
    day_first: bool
    is_key: bool
    is_label: bool
    is_final: bool  # the evidence covers every row

    @property
    def type(self) -> pa.DataType:
        if self.is_key or self.kind is Kind.TEXT:
            return pa.string()
        return TIMESTAMP if self.kind is Kind.DATE else pa.float64()

    @property
    def is_plain_float(self) -> bool:
        """Whether every cell so far is a number with a point, as a program writes it."""
        forms = self.evidence.forms
        is_marked = self.is_key or self.is_label or self.evidence.markers
        is_plain = self.decimal == "." and forms in _PLAIN_FORMS["."] and not is_marked
        return self.kind is Kind.NUMBER and Form.FRACTION in forms and is_plain

    def expects(self, forms: Form) -> bool:
        """Whether cells of these forms leave every decision as it is."""
        known = self.evidence.forms
        return self.is_final or forms in known or forms in known | self._harmless()

    def survives(self, seen: Evidence) -> bool:
        """Whether the decisions and their notes stand, given more evidence."""
        known, merged = self.evidence, self.evidence | seen
        if not self.expects(seen.forms) or merged.units != known.units:
            return False
        if self.is_label and merged.markers != known.markers:
            return False
        # Where words and values mix, the kind depends on how many of each all chunks hold.
        is_mixed = known.words and known.values and not known.has_many_words
        if is_mixed and (merged.words, merged.values) != (known.words, known.values):
            return False
        return kind_of(merged, self.is_label) is kind_of(known, self.is_label)

    def _harmless(self) -> Form:
        if self.kind is Kind.DATE:
            order = Form.DAY_FIRST if self.day_first else Form.MONTH_FIRST
            settled = order | Form.EITHER_ORDER
            return settled if self.evidence.forms & settled else Form.NONE
        if self.kind is Kind.NUMBER:
            return _PLAIN_FORMS[self.decimal]
        return Form.NONE


_PLAIN_FORMS = {
    mark: Form.NUMBER | Form.FRACTION | DECIMAL_FORM[mark] | AMBIGUOUS_FORM[mark]
    for mark in DECIMAL_FORM
}
