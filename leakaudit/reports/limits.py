"""Keeps a report small enough for a CI log or a job summary, whatever the table."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import islice
from math import isfinite
from typing import Any, TypeVar

from leakaudit.reports.text import COMMAND_ANYWHERE, clipped

MAX_BYTES = 1_000_000

Page = TypeVar("Page")  # text, or something whose `str` is its text


@dataclass(frozen=True)
class Limits:
    """The most that a report shows."""

    entries: int  # findings, accepted findings and notes, each
    columns: int  # names listed for a finding
    items: int  # in any other list or mapping
    characters: int  # in one text


# From loose to tight. The first cuts nothing from an ordinary report; the last fits any.
_LADDER = (
    Limits(entries=1_000, columns=50_000, items=1_000, characters=4_000),
    Limits(entries=1_000, columns=1_000, items=50, characters=1_000),
    Limits(entries=200, columns=100, items=20, characters=600),
    Limits(entries=50, columns=20, items=12, characters=400),
    Limits(entries=10, columns=10, items=8, characters=200),
    Limits(entries=2, columns=4, items=4, characters=80),
)


def fitted(write: Callable[[Limits], Page], max_bytes: int = MAX_BYTES) -> Page:
    """What `write` gives under the loosest limits that keep it below `max_bytes`."""
    for limits in _LADDER:
        page = write(limits)
        if len(str(page).encode()) < max_bytes:
            break
    return page


def plain(value: Any, limits: Limits) -> Any:
    """A value cut to the limits, with None for the numbers that JSON lacks."""
    if isinstance(value, str):
        return clipped(value, limits.characters)
    if isinstance(value, float):
        return value if isfinite(value) else None
    if isinstance(value, Mapping):
        kept = islice(value.items(), limits.items)
        return {plain(str(key), limits): plain(item, limits) for key, item in kept}
    if isinstance(value, list | tuple):
        return [plain(item, limits) for item in value[: limits.items]]
    return value


def json_text(document: Mapping[str, Any]) -> str:
    """Strict ASCII JSON that a CI runner finds no command in. It decodes to the same text."""
    text = json.dumps(document, indent=2, allow_nan=False)
    return COMMAND_ANYWHERE.sub(r"\\u0023", text) + "\n"
