"""The errors that users see."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """The data, the description or an option is unusable. The message names the cause."""


class LeakError(AssertionError):
    """An audit did not pass; raised by `Report.raise_for_leaks`."""


def unknown_name(what: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a misspelt name, with the nearest known one."""
    by_folded = {option.casefold(): option for option in known}
    nearest = get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.5)
    if nearest:
        return InputError(f"Unknown {what} '{name}'. Did you mean '{by_folded[nearest[0]]}'?")
    shown = list(by_folded.values())
    listing = ", ".join(shown[:20]) + (", ..." if len(shown) > 20 else "")
    return InputError(f"Unknown {what} '{name}'. Choose from: {listing or 'none'}.")
