"""The rules, as their files in `rules/` describe them."""

from functools import cache
from pathlib import Path
from typing import Literal

import msgspec

from leakaudit.errors import unknown_name
from leakaudit.results.findings import Severity

ALPHA = 0.001  # the share of honest tables that any one test of chance may accuse
_PACKAGE = Path(__file__).parents[1]


class Rule(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """One rule's front matter and prose."""

    id: str
    title: str
    type: tuple[str, ...] = ()  # labels of Kapoor and Narayanan's taxonomy
    severity: Severity  # the highest that it raises
    order: int  # specific rules run first, and what they explain is not reported again
    blames: Literal["columns", "rows"] | None = None  # what the engine can take out, if anything
    needs: tuple[str, ...] = ()  # without which it is skipped
    promised_by: str | None = None  # the planned split that rules this leak out
    tests_chance: bool = False  # gives it the threshold `alpha`
    thresholds: dict[str, float] = {}
    text: str


def _read(path: Path) -> Rule:
    _, front_matter, text = path.read_text(encoding="utf-8").split("---\n", 2)
    fields = msgspec.yaml.decode(front_matter) | {"id": path.stem, "text": text.strip()}
    if fields.get("tests_chance"):
        fields["thresholds"] = {"alpha": ALPHA} | fields.get("thresholds", {})
    return msgspec.convert(fields, Rule)


@cache
def rules() -> dict[str, Rule]:
    """Every rule by id, in running order."""
    # A wheel holds the folder inside the package; a checkout holds it beside the package.
    folder = _PACKAGE / "rules" if (_PACKAGE / "rules").is_dir() else _PACKAGE.parent / "rules"
    found = sorted(map(_read, folder.glob("*.md")), key=lambda rule: rule.order)
    return {rule.id: rule for rule in found}


def rule(name: str) -> Rule:
    if name not in rules():
        raise unknown_name("rule", name, rules())
    return rules()[name]
