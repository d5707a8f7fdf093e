"""The result of an audit as users get it: able to show itself."""

from leakaudit import reports
from leakaudit.errors import LeakError
from leakaudit.results.findings import Format, Result


class Report(Result):
    """The result of an audit. Findings are sorted, most severe first."""

    @classmethod
    def of(cls, result: Result) -> "Report":
        return cls(**vars(result))

    def render(self, format: Format = "terminal") -> str:
        """The report as text in one of the command line's formats."""
        return reports.render(self, format)

    def raise_for_leaks(self) -> None:
        """Raise `LeakError`, with the report as its message, unless the audit passed."""
        if self.verdict != "pass":
            raise LeakError("\n" + self.render())

    def __str__(self) -> str:
        return self.render()

    def _repr_html_(self) -> str:
        return reports.render_for_notebook(self)
