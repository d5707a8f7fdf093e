"""Labels that nothing predicts: the leaky score must be inflated, and the honest one near 0.5."""

import numpy as np
import pandas as pd
import pytest

from sample_data import make
from tests.tables import audit, with_split


def selection(rng):
    table = pd.DataFrame(rng.normal(size=(50, 2000))).add_prefix("g")
    return table.assign(y=rng.permutation(np.arange(50) % 2)), "noise-selection", {}


def encoding(rng):
    table = pd.DataFrame({"shop": rng.integers(0, 1000, 2000), "y": rng.integers(0, 2, 2000)})
    table["code"] = table.groupby("shop").y.transform("mean")
    return with_split(table, rng), "target-encoding", {}


def patients(rng):
    return make.patients(rng)[0], "group-overlap", {"group": "patient_id"}


@pytest.mark.parametrize("scenario", [selection, encoding, patients])
def test_leaky_score_is_inflated_and_honest_score_is_chance(scenario):
    impacts = []
    for seed in range(6):
        table, rule, options = scenario(np.random.default_rng(seed))
        impacts.append(audit(table, rule, impact=True, **options).findings[0].impact)
    assert min(impact.leaky for impact in impacts) > 0.75
    assert np.mean([impact.honest for impact in impacts]) == pytest.approx(0.5, abs=0.05)
    assert all(impact.inflation_interval[0] > 0 for impact in impacts)
    assert sum(low < 0.5 < high for low, high in (i.honest_interval for i in impacts)) >= 4


def test_the_impact_flag_and_the_metric_leave_the_verdict_alone():
    table = make.patient_visits(np.random.default_rng(0))
    plain = audit(table, "group-overlap", group="patient_id")
    scored = audit(table, "group-overlap", group="patient_id", impact=True, metric="accuracy")
    assert plain.verdict == scored.verdict == "fail"
    assert plain.findings[0].impact is None
    assert scored.findings[0].impact.metric == "accuracy"


@pytest.mark.parametrize("seed", range(4))
def test_a_gain_between_two_useless_models_is_not_material(seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(400, 2)).cumsum(axis=0), columns=["a", "b"])
    table = table.assign(day=range(400), y=rng.normal(size=400))
    assert audit(table, "time-overlap", time="day").verdict == "pass"
