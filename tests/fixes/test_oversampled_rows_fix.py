import numpy as np
import pandas as pd
import pytest
from imblearn.over_sampling import SMOTE
from numpy.random import default_rng

from tests.checks.related import findings, verdicts, with_copies
from tests.fixes.pasting import held_out_score
from tests.tables import SEEDS, audit, loans, with_split


def answers(rng):
    """Whole numbers too coarse to show a line, and a rare class that they do not predict."""
    table = pd.DataFrame(rng.binomial(6, 0.5, (1000, 20))).add_prefix("q")
    return table.assign(y=(rng.random(1000) < 0.12).astype(int))


def smoted(table):
    features, y = SMOTE(random_state=0).fit_resample(table.drop(columns="y"), table.y)
    return features.assign(y=y)


@pytest.mark.parametrize("seed", SEEDS)
def test_smote_on_whole_numbers_fails_until_it_follows_the_split(seed):
    rng = default_rng(seed)
    table = answers(rng)
    for leaky in (smoted(table), smoted(table).drop_duplicates()):
        (finding,) = findings(leaky := with_split(leaky, rng))
        assert (finding.severity, finding.rule) == ("error", "oversampled-rows")
        assert finding.fix.startswith("Go back to the rows from before any resampling")
    fixed = pd.concat([smoted(table[:700]).assign(split="train"), table[700:].assign(split="test")])
    assert verdicts(fixed) == []
    assert held_out_score(fixed) < 0.7 < 0.9 < held_out_score(leaky)


@pytest.mark.parametrize(("rule", "factor"), [("duplicate-rows", 1), ("near-duplicates", 1.0001)])
@pytest.mark.parametrize("classes", [[1], [0, 1]])
def test_copies_in_one_large_class_are_sent_back_to_before_resampling(rule, factor, classes):
    rng = default_rng(0)
    table = with_split(loans(rng, 800), rng)
    copied = table.y.isin(classes)
    grown = with_copies(table[copied], rng, 60, lambda t: t.assign(amount=t.amount * factor))
    (finding,) = audit(pd.concat([grown, table[~copied]]), rule).findings
    assert ("oversampling" in finding.message) == ("Go back" in finding.fix) == (classes == [1])


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("share", [0.5, 0.95])
def test_a_class_in_a_subspace_is_not_told_that_it_was_resampled(seed, share):
    rng = default_rng(seed)
    y, death = rng.integers(2, size=3000), rng.exponential(1500, 3000)
    censored = (y == 0) & (rng.random(3000) < share)
    relapse = np.where(censored, death, death * rng.random(3000))
    table = pd.DataFrame({"relapse": relapse, "death": death, "age": rng.normal(55, 12, 3000)})
    assert audit(with_split(table.round(2).assign(y=y), rng), "oversampled-rows").findings == ()


@pytest.mark.parametrize("seed", SEEDS)
def test_columns_that_are_zero_throughout_a_class_pass(seed):
    rng = default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(2500, 6))).add_prefix("x")
    table["y"] = rng.integers(2, size=2500)
    table.loc[table.y == 0, ["x0", "x1"]] = 0
    assert audit(with_split(table, rng), "oversampled-rows").findings == ()
