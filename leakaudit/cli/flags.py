"""Click options from the table that describes them, and what was typed as `prepare` takes it."""

import os
import shlex
from collections.abc import Mapping
from typing import Any

import click

from leakaudit.config.options import Option
from leakaudit.spec import Spec

DEFAULT_CONFIG = "leakaudit.yaml"
CONFIG = {"config": Option("FILE", f"The YAML description. Default: {DEFAULT_CONFIG}, if present.")}


def flags(*tables: Mapping[str, Option]) -> list[click.Parameter]:
    """Values stay text: they are checked in the same place as those of the YAML."""
    return [_flag(key, option) for table in tables for key, option in table.items()]


def _flag_name(key: str) -> str:
    return "--" + key.replace("_", "-")


def _flag(key: str, option: Option) -> click.Option:
    name = _flag_name(key)
    if not option.value:
        return click.Option([f"{name}/--no{name[1:]}"], default=None, help=option.meaning)
    repeatable = getattr(Spec(), key, None) == ()
    meaning = option.meaning + " Repeatable." * repeatable
    return click.Option([name], metavar=option.value, multiple=repeatable, help=meaning)


def spelt(values: Mapping[str, Any], table: Mapping[str, Option]) -> str:
    """Those of the typed options that the table has, as a shell would take them."""
    words = []
    for key, value in typed({key: values.get(key) for key in table}).items():
        for each in value if isinstance(value, tuple) else [value]:
            words += [_flag_name(key), each]
    return shlex.join(words)


def typed(values: Mapping[str, Any]) -> dict[str, Any]:
    """The options that were typed."""
    return {key: value for key, value in values.items() if value not in (None, ())}


def given(values: Mapping[str, Any]) -> dict[str, Any]:
    """The options that were typed, and the default YAML file if there is one."""
    default = {"config": DEFAULT_CONFIG} if os.path.lexists(DEFAULT_CONFIG) else {}
    return default | typed(values)
