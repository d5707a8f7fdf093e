import numpy as np
import pandas as pd
import pytest
from numpy.random import default_rng

from tests.checks.related import findings, verdicts, with_copies
from tests.tables import SEEDS, TASKS, audit, loans, with_split

NUMBERS = ["amount", "rate", "months", "balance"]


def jittered(rows, share=0.004):
    noise = default_rng(len(rows)).normal(size=(len(rows), len(NUMBERS)))
    return rows.assign(**(rows[NUMBERS] + share * noise * rows[NUMBERS].std().to_numpy()))


ALTERATIONS = {
    "re-rounded": lambda rows: rows.round({"amount": 0, "rate": 1}),
    "jittered": jittered,
    "re-cased": lambda rows: rows.assign(purpose=rows.purpose.str.upper()),
    "edited": lambda rows: rows.assign(amount=rows.amount + 4321),
}


@pytest.mark.parametrize("alteration", ALTERATIONS)
@pytest.mark.parametrize(("seed", "task"), list(zip(SEEDS, TASKS, strict=True)))
def test_forty_altered_copies_in_three_thousand(alteration, seed, task):
    rng = default_rng(seed)
    honest = with_split(loans(rng, 3000, task), rng)
    (finding,) = findings(with_copies(honest, rng, 40, ALTERATIONS[alteration]))
    planted = np.array(finding.offenders.rows) >= 3000
    assert (finding.severity, finding.rule) == ("error", "near-duplicates")
    assert planted.sum() >= 32
    assert planted.mean() > 0.9


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("columns", [1, 2, 3, 6])
def test_independent_rows_pass(seed, columns):
    rng = default_rng(seed)
    table = loans(rng, 3000)
    assert verdicts(with_split(table[[*table.columns[:columns], "y"]], rng)) == []


def test_augmentation_fails_before_the_split_and_passes_after_it():
    rng = default_rng(0)
    table = with_split(loans(rng, 800), rng)
    before = with_split(pd.concat([table, jittered(table)]), rng)
    assert verdicts(before) == [("error", "near-duplicates")]
    assert verdicts(pd.concat([table, jittered(table[table.split == "train"])])) == []


def test_siblings_with_their_own_labels_pass():
    rng = default_rng(0)
    table = loans(rng)
    siblings = table[:100].assign(months=rng.integers(6, 73, 100), y=rng.integers(2, size=100))
    assert verdicts(with_split(pd.concat([table, siblings]), rng)) == []


def test_neighbouring_cells_of_a_sparse_grid_pass():
    rng = default_rng(0)
    cells = np.stack(np.meshgrid(*[np.arange(3)] * 5), axis=-1).reshape(-1, 5)
    kinds = rng.integers(6, size=(12, 12))
    rows = np.hstack([np.repeat(kinds, len(cells), axis=0), np.tile(cells, (12, 1))])
    table = pd.DataFrame(rows).add_prefix("trait").assign(y=rows[:, 0] % 2)
    assert verdicts(with_split(table, rng)) == []


@pytest.mark.parametrize("seed", SEEDS)
def test_similar_products_at_similar_prices_are_no_copies(seed):
    rng = default_rng(seed)
    grade, cut = rng.integers(0, 5, 300), rng.integers(0, 4, 300)
    size = rng.choice([0.2, 0.3, 0.5, 0.7, 1.0], 300) + rng.integers(0, 6, 300) / 100
    price = 6000 * size**2 * (1 + grade / 5 + cut / 8) + rng.integers(0, 15, 300)
    names = {"grade": np.array([*"DEFGH"])[grade], "cut": np.array([*"PQRS"])[cut]}
    table = pd.DataFrame({"size": size.round(2), **names, "y": price.round()})
    assert audit(with_split(table, rng), "near-duplicates").verdict == "pass"
