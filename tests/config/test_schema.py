import json
from pathlib import Path

import jsonschema
import pytest
import yaml

from leakaudit.config import options
from leakaudit.config.keywords import ProbeOptions, ScanOptions
from leakaudit.config.merge import build_spec
from leakaudit.config.schema import PATH, schema_text
from leakaudit.config.spec import Spec

SAMPLES = sorted((Path(__file__).parents[2] / "sample_data").glob("*.yaml"))
VALIDATOR = jsonschema.Draft202012Validator(json.loads(PATH.read_text()))


def test_the_schema_is_current():
    VALIDATOR.check_schema(VALIDATOR.schema)
    assert PATH.read_text() == schema_text(), "Run: python -m leakaudit.config.schema"


def test_every_field_of_the_spec_is_described_and_is_a_keyword():
    fields = set(Spec.__struct_fields__)
    assert {*options.SHARED, *options.FLAG_ONLY, *options.YAML_ONLY} == fields
    assert {*ScanOptions.__annotations__, *ProbeOptions.__annotations__} == fields - {
        "data",
        "format",
    } | {"config"}


def test_the_samples_fit_the_schema_and_name_their_data():
    assert SAMPLES
    for path in SAMPLES:
        VALIDATOR.validate(yaml.safe_load(path.read_text()))
        assert Path(build_spec({}, path).data).is_file()


@pytest.mark.parametrize(
    ("text", "is_valid"),
    [
        ("{target: 2024, group: a, exclude: [b, no], horizon: 7}", True),
        ("accept: [{rule: group-overlap, reason: meant, until: '2030-01-01'}]", True),
        ("accept: [{rule: group-overlap}]", False),
        ("targit: y", False),
        ("cv: random", False),
        ("scheduler: somewhere", False),
    ],
)
def test_the_schema_allows_what_the_reader_does(text, is_valid):
    assert VALIDATOR.is_valid(yaml.safe_load(text)) == is_valid
