"""Click options from the table that describes them, and what was typed as `prepare` takes it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from leakaudit.config.options import Option
from leakaudit.spec import Spec

DEFAULT_CONFIG = "leakaudit.yaml"
CONFIG = {"config": Option("FILE", f"The YAML description. Default: {DEFAULT_CONFIG}, if present.")}


def flags(*tables: Mapping[str, Option]) -> list[click.Parameter]:
    """Values stay text: they are checked in the same place as those of the YAML."""
    return [_flag(key, option) for table in tables for key, option in table.items()]


def _flag(key: str, option: Option) -> click.Option:
    name = key.replace("_", "-")
    if not option.value:
        return click.Option([f"--{name}/--no-{name}"], default=None, help=option.meaning)
    repeatable = getattr(Spec(), key, None) == ()
    meaning = option.meaning + " Repeatable." * repeatable
    return click.Option([f"--{name}"], metavar=option.value, multiple=repeatable, help=meaning)


def given(values: Mapping[str, Any]) -> dict[str, Any]:
    """The options that were typed, and the default YAML file if there is one."""
    typed = {key: value for key, value in values.items() if value not in (None, ())}
    default = Path(DEFAULT_CONFIG)
    return {"config": DEFAULT_CONFIG} | typed if default.exists() or default.is_symlink() else typed
