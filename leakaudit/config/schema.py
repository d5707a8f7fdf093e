"""The YAML's JSON Schema. `python -m leakaudit.config.schema` writes it anew from the Spec."""

import json
from pathlib import Path
from typing import Any

import msgspec

from leakaudit.config.options import FLAG_ONLY, SHARED, YAML_ONLY
from leakaudit.config.spec import Spec

PATH = Path(__file__).parents[1] / "schemas" / "config.schema.json"


def schema_text() -> str:
    definitions = _lenient(msgspec.json.schema(Spec)["$defs"])
    root = definitions.pop("Spec")
    meanings = {key: option.meaning for key, option in SHARED.items()} | YAML_ONLY
    properties = {
        key: {"description": meanings[key], **field}
        for key, field in root["properties"].items()
        if key not in FLAG_ONLY
    }
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    own = {"title": "leakaudit.yaml", "properties": properties, "$defs": definitions}
    return json.dumps(dialect | root | own, indent=2) + "\n"


def _lenient(schema: Any) -> Any:
    """As the reader is: a list may be one value or none, and a name may look like a number."""
    if isinstance(schema, list):
        return [_lenient(part) for part in schema]
    if not isinstance(schema, dict):
        return schema
    if schema == {"type": "string"}:
        return {"type": ["string", "number", "boolean"]}
    schema = {key: _lenient(part) for key, part in schema.items()}
    if schema.get("type") == "array":
        return {"anyOf": [schema, schema["items"], {"type": "null"}]}
    return schema


if __name__ == "__main__":
    PATH.write_text(schema_text(), encoding="utf-8")
