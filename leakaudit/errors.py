"""The errors that users see."""

import errno
import re
import traceback
from collections.abc import Iterable
from difflib import get_close_matches

_SHORTAGE = re.compile(
    "bad_alloc|Out of memory|failed to map segment|start new thread|launch worker thread"
)


class InputError(ValueError):
    """The data, the description or an option is unusable. The message names the cause."""


class LeakError(AssertionError):
    """An audit did not pass; raised by `Report.raise_for_leaks`."""


def described(error: BaseException, show_values: bool) -> str:
    """What was raised, and where. Its own text may quote a cell."""
    place = traceback.extract_tb(error.__traceback__)[-1]
    where = f"{type(error).__name__} in {place.name}, line {place.lineno}"
    return f"{where}: {error}" if show_values else where


def is_out_of_memory(error: BaseException) -> bool:
    """A shortage also shows as a library that cannot be mapped, or a thread that cannot start."""
    if isinstance(error, MemoryError) or getattr(error, "errno", None) == errno.ENOMEM:
        return True
    return not isinstance(error, InputError) and bool(_SHORTAGE.search(str(error)))


def unknown_name(what: str, name: str, known: Iterable[str], may_list: bool = True) -> InputError:
    """The error for a misspelt name, with the nearest known one."""
    by_folded = {option.casefold(): option for option in known}
    nearest = get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.5)
    if nearest:
        return InputError(f"Unknown {what} '{name}'. Did you mean '{by_folded[nearest[0]]}'?")
    if not may_list:
        return InputError(f"Unknown {what} '{name}'. No name in the header is like it.")
    shown = list(by_folded.values())
    listing = ", ".join(shown[:20]) + (", ..." if len(shown) > 20 else "")
    return InputError(f"Unknown {what} '{name}'. Choose from: {listing or 'none'}.")
