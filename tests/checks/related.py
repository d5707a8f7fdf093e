"""Ways to relate the rows of a table, and an audit by the rules that look for that."""

import pandas as pd

from leakaudit.commands.job import prepare
from leakaudit.dataset.runners import no_progress
from leakaudit.engine.checks import table_checks
from leakaudit.engine.search import Search
from tests.tables import audit

RULES = ("oversampled-rows", "duplicate-rows", "near-duplicates", "hidden-group")


def with_copies(table, rng, count, alter=lambda rows: rows):
    """Training rows, perhaps altered, added at the end as test rows."""
    stolen = table[table.split == "train"].sample(count, random_state=rng)
    return pd.concat([table, alter(stolen).assign(split="test")], ignore_index=True)


def findings(table, **options):
    """The warnings and errors of all four rules, so that a second report of one cause shows."""
    report = audit(table.reset_index(drop=True), *RULES, **options)
    return [finding for finding in report.findings if finding.severity != "info"]


def verdicts(table, **options):
    return [(finding.severity, finding.rule) for finding in findings(table, **options)]


def dataset(table, **options):
    return prepare({"data": table.reset_index(drop=True), "target": "y"} | options).dataset()


def searched(table, rule, **options):
    """A rule's candidates and its run, before the engine spends a model fit on them."""
    with dataset(table, **options) as data:
        search = Search(data, {rule: table_checks()[rule]}, no_progress)
        candidates = search.run()
    assert search.runs[rule].status != "errored", search.runs[rule].reason
    return candidates, search.runs[rule]


def customers(rng, rows=900, task="binary", rate=0.3):
    """Categories and whole numbers, in which no one pair of rows is beyond chance."""
    table = pd.DataFrame({f"c{i}": rng.choice([*"abc"], rows) for i in range(6)})
    table = table.assign(age=rng.integers(20, 70, rows), months=rng.integers(1, 60, rows))
    labels = {
        "binary": (rng.random(rows) < rate).astype(int),
        "multiclass": rng.choice(["low", "mid", "high"], rows),
        "numeric": rng.normal(size=rows).round(3),
    }
    return table.assign(y=labels[task])
