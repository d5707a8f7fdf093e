"""Write the sample tables and their descriptions: `python sample_data/make.py [FOLDER]`.

Each leaky table has an honest twin that differs only in how it was prepared. All values are random.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from numpy.random import Generator
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import KFold
from sklearn.preprocessing import TargetEncoder

SEED = 7
Twins = tuple[pd.DataFrame, pd.DataFrame]


def sides(is_test: np.ndarray | pd.Series) -> np.ndarray:
    return np.where(is_test, "test", "train")


def patient_visits(rng: Generator) -> pd.DataFrame:
    """100 patients with 10 visits each, and a diagnosis that nothing predicts."""
    who = np.repeat(np.arange(100), 10)
    usual = {"pulse": (72, 9), "systolic": (125, 14), "weight": (78, 13), "glucose": (98, 15)}
    usual |= {"sodium": (140, 3), "creatinine": (80, 16), "platelets": (260, 55)}
    table = pd.DataFrame({"patient_id": [f"pt-{number:03}" for number in who]})
    for name, (mean, spread) in usual.items():
        own_level = rng.normal(mean, spread, 100)[who]
        table[name] = rng.normal(own_level, spread / 8).round(1)
    return table.assign(y=rng.permutation(np.arange(100) % 2)[who])


def patients(rng: Generator) -> Twins:
    table = patient_visits(rng)
    by_visit = rng.random(len(table)) < 0.3
    by_patient = table.patient_id.isin(rng.choice(table.patient_id.unique(), 30, replace=False))
    return table.assign(split=sides(by_visit)), table.assign(split=sides(by_patient))


def orders(rng: Generator, rows: int) -> pd.DataFrame:
    """Shop orders; `y` says whether one was sent back."""
    table = pd.DataFrame(
        {
            "total": rng.lognormal(4, 0.7, rows).round(2),
            "items": rng.integers(1, 9, rows),
            "kilos": rng.gamma(2, 1.5, rows).round(3),
            "distance": rng.uniform(1, 900, rows).round(1),
            "carrier": rng.choice(["post", "van", "locker"], rows),
        }
    )
    urge = 0.8 * np.log(table.total / 55) + 0.2 * (table["items"] - 5) + rng.logistic(size=rows)
    return table.assign(y=(urge > 0).astype(int), split=sides(rng.random(rows) < 0.3))


def copies(rng: Generator) -> Twins:
    honest = orders(rng, 800)
    again = honest[honest.split == "train"].sample(120, random_state=rng).assign(split="test")
    leaky = pd.concat([honest, again]).sample(frac=1, random_state=rng)
    return tuple(table.assign(order_id=np.arange(len(table)) + 5001) for table in (leaky, honest))


def encoding(rng: Generator) -> Twins:
    table = orders(rng, 1000)
    table["postcode"] = [f"Z{number:03}" for number in rng.integers(0, 450, len(table))]
    train = table.split == "train"
    encoder = TargetEncoder(cv=KFold(shuffle=True, random_state=SEED))
    crossed = pd.Series(np.nan, table.index)
    crossed[train] = encoder.fit_transform(table.loc[train, ["postcode"]], table.y[train]).ravel()
    crossed[~train] = encoder.transform(table.loc[~train, ["postcode"]]).ravel()
    everywhere = table.groupby("postcode").y.transform("mean")
    return tuple(table.assign(postcode_rate=rate.round(6)) for rate in (everywhere, crossed))


def window(rng: Generator) -> Twins:
    """A random walk, so whether it rises tomorrow cannot be known."""
    close = pd.Series(150 + rng.normal(size=1000).cumsum()).round(3)
    table = pd.DataFrame({"date": pd.bdate_range("2021-01-04", periods=len(close)), "close": close})
    table["change"] = close.diff().round(3)
    table["y"] = (close.shift(-1) > close).astype(int)
    table["split"] = sides(table.index >= 700)
    means = (close.rolling(5, center=centered).mean() for centered in (True, False))
    return tuple(table.assign(gap=(close - mean).round(4))[4:-2] for mean in means)


def selection(rng: Generator) -> Twins:
    """The best 20 of 1,000 columns of noise."""
    genes = pd.DataFrame(rng.normal(size=(300, 1000)).round(3)).add_prefix("gene_")
    y, is_test = rng.permutation(np.arange(300) % 2), rng.random(300) < 0.3
    chosen = (
        SelectKBest(k=20).fit(genes[rows], y[rows]).get_support()
        for rows in (np.ones(300, bool), ~is_test)
    )
    return tuple(genes.loc[:, keep].assign(y=y, split=sides(is_test)) for keep in chosen)


def panel(rng: Generator) -> pd.DataFrame:
    """Daily figures of six stores; `y` is the sales of the next seven days."""
    stores = []
    for store in "ABCDEF":
        demand = 400 + 6 * rng.normal(size=207).cumsum()
        sales = pd.Series(rng.normal(demand, 12)).round(2)
        days = {"date": pd.date_range("2024-01-01", periods=len(sales)), "store": store}
        figures = {"sales": sales, "footfall": rng.poisson(2 * demand)}
        figures["stock"] = (900 + 15 * rng.normal(size=len(sales)).cumsum()).round(1)
        stores.append(
            pd.DataFrame(days | figures | {"y": sales.rolling(7).sum().shift(-7).round(2)})
        )
    return pd.concat(stores).dropna().sort_values(["date", "store"])


TWINS = {
    patients: {"group": ["patient_id"]},
    copies: {},
    encoding: {},
    window: {"time": "date"},
    selection: {},
}


def write_all(folder: Path) -> None:
    tables = {"patients": patient_visits(np.random.default_rng(SEED))}
    tables["panel"] = panel(np.random.default_rng(SEED))
    for make, roles in TWINS.items():
        for kind, table in zip(("leaky", "honest"), make(np.random.default_rng(SEED)), strict=True):
            name = f"{make.__name__}_{kind}"
            tables[name] = table
            description = {"data": f"{name}.csv", "target": "y", "split": "split"} | roles
            (folder / f"{name}.yaml").write_text(yaml.safe_dump(description, sort_keys=False))
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False, lineterminator="\n")


if __name__ == "__main__":
    write_all(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent)
