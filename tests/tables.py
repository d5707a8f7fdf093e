"""Honest tables to plant leaks in, and a quick way to audit them."""

import numpy as np
import pandas as pd

from leakaudit.api import scan

SEEDS = (0, 1, 2)
TASKS = ("binary", "multiclass", "numeric")


def loans(rng, rows=1500, task="binary"):
    """Independent rows with a moderate signal, and a label `y` for the task."""
    table = pd.DataFrame(
        {
            "amount": rng.gamma(4, 2500, rows).round(2),
            "rate": rng.uniform(2, 19, rows).round(3),
            "months": rng.integers(6, 73, rows),
            "balance": rng.normal(900, 400, rows).round(2),
            "purpose": rng.choice(["car", "home", "study", "other"], rows),
            "branch": rng.choice([f"b{i}" for i in range(9)], rows),
        }
    )
    risk = 0.15 * (table.rate - 10) - 0.001 * (table.balance - 900) + rng.logistic(size=rows)
    labels = {
        "binary": (risk > 0.5).astype(int),
        "multiclass": np.array(["low", "mid", "high"])[np.digitize(risk, [-0.8, 1.0])],
        "numeric": (50 + 10 * risk).round(2),
    }
    return table.assign(y=labels[task])


def with_split(table, rng, test_share=0.3):
    """A shuffled `split` column."""
    return table.assign(split=np.where(rng.random(len(table)) < test_share, "test", "train"))


def audit(table, *rules, **options):
    """Scan with target `y`, without impact, and with only these rules if any are named."""
    report = scan(table, **{"target": "y", "impact": False, "select": list(rules)} | options)
    assert not [run for run in report.rules if run.status == "errored"], report.error
    return report


def raised(report):
    """(severity, rule, columns) of each warning and error."""
    return [(f.severity, f.rule, f.columns) for f in report.findings if f.severity != "info"]
