"""What a rule did not examine. Every cap goes through here, so that none is silent."""

from collections.abc import Sequence
from typing import TypeVar

Item = TypeVar("Item")


class Coverage:
    """The engine gives each rule a new one, and puts its sentences in the report."""

    def __init__(self) -> None:
        self._sentences: dict[str, None] = {}

    @property
    def left_out(self) -> tuple[str, ...]:
        return tuple(self._sentences)

    def leave_out(self, sentence: str) -> None:
        self._sentences[sentence] = None

    def first(self, ranked: Sequence[Item], most: int, what: str) -> list[Item]:
        """At most `most` of the items. `what` completes "Examined 3 of 9 ..."."""
        if len(ranked) > most:
            self.leave_out(f"Examined {most:,} of {len(ranked):,} {what}.")
        return list(ranked[:most])
