"""Roles that name a column in another letter case, or with the padding that its header has."""

from collections.abc import Sequence

from msgspec import structs

from leakaudit.config.spec import Spec
from leakaudit.load.readers.base import trimmed

_ROLES = ("target", "time", "label_end", "split", "predictions")


def as_in_header(spec: Spec, header: Sequence[str]) -> Spec:
    """The spec with the header's spelling, wherever just one column fits."""
    by_folded: dict[str, list[str]] = {}
    for column in header:
        by_folded.setdefault(column.casefold(), []).append(column)

    def spelt(name: str) -> str:
        name = trimmed(name) or name
        fitting = by_folded.get(name.casefold(), [])
        return fitting[0] if len(fitting) == 1 else name

    return structs.replace(
        spec,
        **{role: spelt(name) for role in _ROLES if (name := getattr(spec, role))},
        group=tuple(map(spelt, spec.group)),
        series=tuple(map(spelt, spec.series)),
        exclude=tuple(map(spelt, spec.exclude)),
        available={spelt(name): spelt(when) for name, when in spec.available.items()},
    )
