"""Tables for probe, and a quick way to run it."""

import numpy as np
import pandas as pd

from leakaudit.api import probe

MEASURES = [f"m{i}" for i in range(12)]


def survey(seed=0, rows=400):
    """Independent rows. m0 and m1 tell the label, m2 follows m0, and the split is shuffled."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(rows, len(MEASURES))), columns=MEASURES)
    return table.assign(
        m2=table.m0 + rng.normal(0, 0.2, rows),
        income=rng.lognormal(10, 0.6, rows).round(2),
        age=np.where(rng.random(rows) < 0.15, np.nan, rng.normal(45, 12, rows).round(1)),
        town=rng.choice([f"t{i}" for i in range(rows // 3)], rows),
        plan=rng.choice(["basic", "plus", "max"], rows),
        y=(2 * table.m0 + 2 * table.m1 + rng.logistic(size=rows) > 1.5).astype(int),
        split=np.where(rng.random(rows) < 0.3, "test", "train"),
    )


def bars(seed=0, steps=400, tickers=1):
    """Random walks at 15-minute steps, whose last 30% are the test."""
    rng = np.random.default_rng(seed)
    times = pd.date_range("2024-03-04", periods=steps, freq="15min")
    walks = [
        pd.DataFrame(
            {
                "at": times,
                "ticker": f"s{number}",
                "close": 100 + rng.normal(size=steps).cumsum(),
                "volume": rng.integers(100, 900, steps),
                "spread": np.where(rng.random(steps) < 0.04, np.nan, rng.random(steps)),
                "y": rng.integers(0, 2, steps),
                "split": np.where(np.arange(steps) < 0.7 * steps, "train", "test"),
            }
        )
        for number in range(tickers)
    ]
    return pd.concat(walks, ignore_index=True)


def shuffled(table):
    return table.sample(frac=1, random_state=0).reset_index(drop=True)


def training(table):
    return table[table.split == "train"]


def probed(function, table, **options):
    return probe(function, table, **{"target": "y", "impact": False} | options)


def rules(report):
    return [(finding.severity, finding.rule) for finding in report.findings]
