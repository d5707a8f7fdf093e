"""One contract for all rules: whatever the table, no rule crashes and every report renders."""

import json

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from leakaudit import scan
from leakaudit.errors import InputError

START = pd.Timestamp("2024-01-01")
COLUMNS = {
    "normal": lambda rng, y: rng.normal(size=len(y)),
    "huge": lambda rng, y: rng.normal(size=len(y)) * 1e300,
    "tiny": lambda rng, y: rng.random(len(y)) * 1e-300,
    "infinite": lambda rng, y: rng.choice([np.inf, -np.inf, 0.5, 2], len(y)),
    "constant": lambda rng, y: np.full(len(y), 3.5),
    "empty": lambda rng, y: np.full(len(y), np.nan),
    "counter": lambda rng, y: np.arange(len(y)),
    "walk": lambda rng, y: rng.normal(size=len(y)).cumsum().round(2),
    "flag": lambda rng, y: rng.random(len(y)) < 0.1,
    "count": lambda rng, y: rng.poisson(2, len(y)),
    "category": lambda rng, y: rng.choice(["a", "b", "c d"], len(y)),
    "id": lambda rng, y: [f"u-{i}" for i in rng.permutation(len(y))],
    "text": lambda rng, y: [" ".join(rng.choice(["é", "so", "far", "7"], 5)) for _ in y],
    "date": lambda rng, y: START + pd.to_timedelta(rng.integers(0, 40, len(y)), "D"),
    "label": lambda rng, y: 2 * y,
    "lead": lambda rng, y: np.roll(y, -1),
    "code": lambda rng, y: pd.Series(y).groupby(np.arange(len(y)) // 3).transform("mean"),
}
LABELS = {
    "binary": lambda rng, rows: rng.integers(0, 2, rows),
    "lone positive": lambda rng, rows: (np.arange(rows) == 1).astype(int),
    "classes": lambda rng, rows: rng.integers(0, 5, rows),
    "sorted classes": lambda rng, rows: np.arange(rows) * 3 // rows,
    "numeric": lambda rng, rows: rng.lognormal(size=rows),
}
SPLITS = [None, ["train", "train", "test"], ["train", "valid", "test", "purged"], [0, 1, 2], [0]]


@st.composite
def audits(draw):
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    rows = draw(st.sampled_from([2, 3, 10, 40, 300]))
    y = LABELS[draw(st.sampled_from(list(LABELS)))](rng, rows).astype(float)
    kinds = draw(st.lists(st.sampled_from(list(COLUMNS)), max_size=7))
    table = pd.DataFrame(
        {f"x{i}": COLUMNS[kind](rng, y) for i, kind in enumerate(kinds)} | {"y": y}
    )
    options = {"target": "y", "impact": draw(st.integers(0, 7)) == 0}
    roles = {"group": "count", "series": "category", "time": "date"}
    for role in draw(st.sets(st.sampled_from(list(roles)))):
        table[role], options[role] = COLUMNS[roles[role]](rng, y), role
    gaps = draw(st.sampled_from([0, 0, 0.1, 0.7]))
    table = table.mask(rng.random(table.shape) < gaps)
    if draw(st.booleans()):
        table = table.sample(frac=1, replace=True, random_state=rng, ignore_index=True)
    if sides := draw(st.sampled_from(SPLITS)):
        table["split"], options["split"] = rng.choice(sides, rows), "split"
    return table, options


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(audits())
def test_no_table_crashes_a_rule(audit):
    table, options = audit
    untouched = table.copy()
    try:
        report = scan(table, **options)
    except InputError:
        return
    assert [run for run in report.rules if run.status == "errored"] == []
    assert json.loads(report.render("json"))["verdict"] == report.verdict
    assert report.render("html")
    assert all(set(finding.columns) <= set(table) for finding in report.findings)
    assert all(0 <= row < len(table) for finding in report.findings for row in finding.rows)
    pd.testing.assert_frame_equal(table, untouched)
