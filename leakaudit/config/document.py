"""A YAML file as dicts, lists and strings, within stated limits.

Scalars stay text, so that columns named `no`, `2024` or `1.10` keep their names. The Spec's types
say later which of them are numbers, dates or switches.
"""

from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

import yaml

from leakaudit.errors import InputError

MOST_BYTES = 2**20
MOST_DEPTH = 20
MOST_VALUES = 100_000  # with every alias expanded
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_STANDARD_TAG = "tag:yaml.org,2002:"
_KINDS = {"str", "int", "float", "bool", "null", "timestamp", "value", "seq", "map"}
_TOO_DEEP = f"the nesting passes the limit of {MOST_DEPTH} levels"


def read_document(path: Path) -> Any:
    text = _read(path)
    try:
        _check_depth(text)
        root = yaml.compose(text, _LOADER)
        return None if root is None else _plain(root, 1, count(1))
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        problem = ", ".join(filter(None, (error.context, error.problem)))
        hint = " If a value starts with *, put it in quotes." if "alias" in problem else ""
        raise InputError(f"{path}{line}: unusable YAML: {problem}.{hint}") from error
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not YAML text in UTF-8 or UTF-16.") from error


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            text = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if len(text) > MOST_BYTES:
        raise InputError(f"{path} passes the limit of {MOST_BYTES // 2**20} MB for a YAML file.")
    return text


def _refusal(place: Any, problem: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=place.start_mark)


def _check_depth(text: bytes) -> None:
    """Composing recurses, so the depth is first counted on the flat stream of events."""
    depth = 0
    for event in yaml.parse(text, _LOADER):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > MOST_DEPTH:
            raise _refusal(event, _TOO_DEEP)


def _plain(node: yaml.Node, depth: int, values: Iterator[int]) -> Any:
    kind = node.tag.removeprefix(_STANDARD_TAG)
    if next(values) > MOST_VALUES:
        raise _refusal(node, f"expanded, it passes the limit of {MOST_VALUES:,} values")
    if kind not in _KINDS:
        raise _refusal(node, f"the tag {node.tag} is not allowed")
    if isinstance(node, yaml.ScalarNode):
        return None if kind == "null" else node.value
    if depth > MOST_DEPTH:  # through an alias
        raise _refusal(node, _TOO_DEEP)
    if isinstance(node, yaml.SequenceNode):
        return [_plain(item, depth + 1, values) for item in node.value]
    return _mapping(node, depth, values)


def _mapping(node: yaml.Node, depth: int, values: Iterator[int]) -> dict[str, Any]:
    entries: dict[str, Any] = {}
    for key, value in node.value:
        if not isinstance(key, yaml.ScalarNode):
            raise _refusal(key, "a key must be a plain name")
        if key.value in entries:
            raise _refusal(key, f"the key '{key.value}' appears twice")
        entries[key.value] = _plain(value, depth + 1, values)
    merged = entries.pop("<<", [])
    for inherited in merged if isinstance(merged, list) else [merged]:
        if not isinstance(inherited, dict):
            raise _refusal(node, "only keys and values can be merged with <<")
        entries = inherited | entries
    return entries
