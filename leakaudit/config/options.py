"""What each key of the Spec means, for `--help` and for the YAML's JSON Schema."""

from typing import NamedTuple, get_args

from leakaudit.config.spec import DateOrder, Plan
from leakaudit.results.findings import Format, Task


class Option(NamedTuple):
    value: str  # what `--help` calls the flag's value; empty for a switch
    meaning: str


def _choices(literal: object) -> str:
    return "|".join(get_args(literal))


SIDES = {
    "valid": Option("FILE", "The validation side, where DATA is the training side."),
    "test": Option("FILE", "The test side, where DATA is the training side."),
    "cv": Option(_choices(Plan), "The planned split, if the data holds none. Default: shuffle."),
}
ROLES = {
    "target": Option("COL", "The label."),
    "task": Option(_choices(Task), "The kind of label. Default: inferred."),
    "positive": Option("VALUE", "The positive class. Default: 1, true or yes, else the rarer."),
    "group": Option("COL", "An entity that must stay on one side, such as a patient."),
    "time": Option("COL", "When each row's prediction is made."),
    "series": Option("COL", "A key of what is followed through time, which may be on both sides."),
    "horizon": Option(
        "SPAN", "How far past the time a label reaches: 20d, 3mo, 21bars or a number."
    ),
    "label_end": Option("COL", "When each row's label is settled, instead of one horizon."),
    "split": Option("COL", "Holds train, valid and test; a test flag; or fold numbers."),
    "exclude": Option("COL", "Not a feature. Globs are allowed."),
}
READING = {
    "date_order": Option(_choices(DateOrder), "How to read 03/04/2024. Default: inferred."),
    "decimal": Option(".|,", "The decimal mark in text files. Default: inferred."),
}
CLAIMS = {
    "predictions": Option("COL", "A model's output, to audit as well."),
    "reported_score": Option("X", "A claimed score, to audit as well."),
    "models_tried": Option("N", "How many models the claimed score was the best of."),
}
AUDITING = {
    "select": Option("RULE", "Run only this rule."),
    "ignore": Option("RULE", "Do not run this rule."),
    "fail_on": Option("error|warning", "The least severe finding that fails. Default: error."),
    "metric": Option("NAME", "The metric of all scores. Default: by task."),
    "impact": Option("", "Report the leaky and the honest score. Default: on."),
    "seed": Option("N", "The same input and seed give the same result. Default: 0."),
}
REPORTING = {
    "format": Option(_choices(Format), "What goes to standard output. Default: terminal."),
    "output": Option("FILE", "Also write a report, in the format of the file's extension."),
    "rows_out": Option("FILE", "Write every offending row number as CSV."),
    "info_sheet": Option("FILE", "Write a Markdown sheet on the eight types of leak."),
    "show_values": Option("", "Let reports hold example ids and cell values. Default: off."),
}
# Workers and clients run what a scheduler sends them, so a file alone may not name one.
FLAG_ONLY = {
    "scheduler": Option("ADDRESS", "Read Parquet data on this Dask cluster."),
}
YAML_ONLY = {
    "data": "The table to audit.",
    "available": "For each column or glob: the column that dates it, after-outcome or known-ahead.",
    "tables": "Further tables that probe passes to the function, each with its data and time.",
    "rules": "Another severity or other thresholds, by rule.",
    "accept": "Findings that are intended. They stay visible, but do not fail the audit.",
}
SHARED = ROLES | SIDES | READING | CLAIMS | AUDITING | REPORTING  # both a flag and a YAML key
