"""Audit tabular machine-learning data for leakage."""

from typing import TYPE_CHECKING

from leakaudit.errors import InputError, LeakError
from leakaudit.reports.report import Report
from leakaudit.results.findings import Finding
from leakaudit.version import __version__ as __version__

__all__ = [
    "Finding",
    "InputError",
    "LeakError",
    "Report",
    "SplitResult",
    "probe",
    "scan",
    "split",
    "watch",
]

if TYPE_CHECKING:
    from leakaudit.api import SplitResult, probe, scan, split, watch
else:

    def __getattr__(name: str) -> object:
        """The functions load NumPy and Arrow, which `leakaudit --help` must not wait for."""
        if name not in __all__:
            raise AttributeError(f"module 'leakaudit' has no attribute '{name}'")
        from leakaudit import api

        return getattr(api, name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
