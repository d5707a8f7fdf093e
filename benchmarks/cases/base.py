"""What a case is, and the honest tables that leaks are planted in."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator


@dataclass(frozen=True)
class Case:
    name: str
    table: pd.DataFrame
    rules: tuple[str, ...] = ()  # any of these may name the leak; none for an honest table
    column: str | None = None  # that the finding must blame
    severity: str = "error"  # the least that counts as caught
    may_warn: bool = False  # an honest table on which a warning is right
    options: dict[str, Any] = field(default_factory=dict)


def admissions(rng: Generator, task: str = "binary", rows: int = 0) -> pd.DataFrame:
    """Independent hospital stays with a moderate signal, and a shuffled split."""
    rows = rows or int(rng.integers(900, 4000))
    age = rng.normal(62, 16, rows).clip(18, 99).round()
    table = pd.DataFrame(
        {
            "age": age,
            "bmi": rng.normal(27, 4.5, rows).round(1),
            "pressure": rng.normal(105 + 0.4 * age, 15).round(1),
            "marker": rng.lognormal(1, 0.8, rows).round(3),
            "cost": rng.gamma(2.5, 1400, rows).round(2),
            "earlier_stays": rng.poisson(1.2, rows),
            "ward": rng.choice([f"ward {i}" for i in range(7)], rows),
            "insured": rng.random(rows) < 0.8,
        }
    )
    risk = 0.03 * (age - 62) + 0.5 * np.log(table.marker) + 0.3 * table.earlier_stays
    risk += rng.logistic(size=rows)
    labels = {
        "binary": np.where(risk > 1.8, 1, 0),
        "multiclass": np.array(["home", "rehab", "nursing"])[np.digitize(risk, [0.5, 2.2])],
        "numeric": (40 + 4 * risk).clip(1).round(2),
    }
    return shuffled(table.assign(y=labels[task]), rng)


def shuffled(table: pd.DataFrame, rng: Generator) -> pd.DataFrame:
    table = table.sample(frac=1, random_state=rng, ignore_index=True)
    return table.assign(split=np.where(rng.random(len(table)) < 0.25, "test", "train"))


def meters(rng: Generator, count: int) -> pd.DataFrame:
    """Hourly readings of some power meters, split by time. `y` is the next hour's load."""
    hours = pd.date_range("2023-03-01", periods=2000 // count + 200, freq="h")
    frames = []
    for meter in range(count):
        heat = 15 + rng.normal(0, 0.4, len(hours)).cumsum()
        load = pd.Series(80 + 9 * np.sin(hours.hour / 3.8) + heat + rng.normal(0, 3, len(hours)))
        readings = {"at": hours, "meter": f"m{meter}", "hour": hours.hour, "heat": heat.round(2)}
        frames.append(
            pd.DataFrame(readings | {"load": load.round(3), "y": load.shift(-1).round(3)})
        )
    table = pd.concat(frames).dropna().reset_index(drop=True)
    return table.assign(split=np.where(table["at"] > hours[len(hours) * 4 // 5], "test", "train"))
