"""YAML + flags -> Spec."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from leakaudit.config.document import read_document
from leakaudit.config.migrations import migrated_thresholds
from leakaudit.config.options import FLAG_ONLY
from leakaudit.config.spec import FurtherTable, RuleOverride, Spec
from leakaudit.config.values import typed_fields
from leakaudit.errors import InputError, unknown_name
from leakaudit.results import catalog

_INPUT_KEYS = ("data", "valid", "test")
_OUTPUT_KEYS = ("output", "rows_out", "info_sheet")


def build_spec(options: Mapping[str, Any], config: Path | None = None) -> Spec:
    """Options that are not None override the YAML, key by key."""
    described = described_fields(read_document(config), config) if config else {}
    return Spec(**described | _checked_fields(options))


def described_fields(document: Any, config: Path) -> dict[str, Any]:
    """The fields that a YAML document sets, with its paths made relative to the working folder."""
    try:
        fields = _checked_fields({} if document is None else document)
        for key in fields.keys() & FLAG_ONLY:
            raise InputError(f"A file may not set {key}. Pass --{key} instead.")
        return fields | _located(fields, config.parent)
    except InputError as error:
        raise InputError(f"{config}: {error}") from error


def _checked_fields(given: Any) -> dict[str, Any]:
    fields = typed_fields(given, Spec)
    for name, override in fields.get("rules", {}).items():
        thresholds = migrated_thresholds(name, override.thresholds)
        fields["rules"][name] = RuleOverride(override.severity, thresholds)
    _check_rule_names(fields)
    return fields


def _check_rule_names(fields: Mapping[str, Any]) -> None:
    accepted = [entry.rule for entry in fields.get("accept", ())]
    for name in (*fields.get("select", ()), *fields.get("ignore", ()), *accepted):
        catalog.rule(name)
    for name, override in fields.get("rules", {}).items():
        known = catalog.rule(name).thresholds
        for threshold in override.thresholds:
            if threshold not in known:
                raise unknown_name(f"{name} threshold", threshold, known)


def _located(fields: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    paths: dict[str, Any] = {}
    for key in fields.keys() & {*_INPUT_KEYS, *_OUTPUT_KEYS}:
        locate = _input_path if key in _INPUT_KEYS else _output_path
        value = fields[key]
        is_list = isinstance(value, tuple)
        paths[key] = tuple(locate(v, folder) for v in value) if is_list else locate(value, folder)
    if tables := fields.get("tables"):
        paths["tables"] = {
            n: FurtherTable(_input_path(t.data, folder), t.time) for n, t in tables.items()
        }
    return paths


def _input_path(name: str, folder: Path) -> str:
    if "\0" in name:
        raise InputError("A path holds a null character.")
    return name if name == "-" else str(folder / os.path.expanduser(name))  # noqa: PTH111


def _output_path(name: str, folder: Path) -> str:
    """A YAML file may arrive in anyone's pull request, so it writes only within the project."""
    path = _input_path(name, folder)
    real = Path(os.path.realpath(path))
    if not any(real.is_relative_to(root.resolve()) for root in (folder, Path.cwd())):
        raise InputError(
            f"The output {name} is outside both this file's folder and the working folder. "
            "Name it with a flag instead."
        )
    return path
