"""What the score leans on."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import leakaudit
from leakaudit.analysis.impact import leaning

SEEDS = range(3)


def calls(seed, rows=1500):
    """A longer call means a sale, but its length is known only afterwards."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(rows, 5)).round(2)).add_prefix("c")
    y = (0.5 * table.c0 + rng.logistic(size=rows) > 1).astype(int)
    return table.assign(seconds=rng.lognormal(5 + y, 0.7).round(), y=y), rng


def scanned(table, **options):
    return leakaudit.scan(table, target="y", select="late-feature", **options)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("form", ["number", "text", "missing", "amount", "classes", "wide"])
def test_the_column_that_carries_the_score_comes_first(form, seed):
    table, rng = calls(seed)
    if form == "text":
        table["seconds"] = pd.qcut(table.seconds, 6, list("dbfaec")).astype(str)
    elif form == "missing":
        table["seconds"] = table.c1.where(table.seconds > 250) + 5
    elif form == "amount":
        table["y"] = np.log(table.seconds) + 0.3 * table.c0 + rng.normal(0, 0.5, len(table))
    elif form == "classes":
        table["y"] = pd.qcut(np.log(table.seconds) + rng.normal(0, 0.3, len(table)), 30).astype(str)
    elif form == "wide":
        table = table.join(pd.DataFrame(rng.normal(size=(len(table), 90))).add_prefix("n"))
    reference = scanned(table).reference
    first = reference.leans_on[0]
    assert first.columns == ("seconds",) and first.is_heavy
    assert reference.score > first.score_without + 0.05


def test_a_pass_asks_about_it_in_every_format():
    report = leakaudit.scan(calls(0)[0], target="y")
    assert (report.verdict, report.findings) == ("pass", ())
    for form in ("terminal", "markdown", "html", "sarif", "junit"):
        text = " ".join(report.render(form).split())
        assert "without seconds. Is that known when the prediction is made?" in text
    reference = json.loads(report.render("json"))["reference"]
    assert reference["metric"] == "roc_auc" and reference["score"] == pytest.approx(0.85, abs=0.03)
    assert reference["leans_on"][0] == {
        "columns": ["seconds"],
        "score_without": pytest.approx(0.6, abs=0.05),
    }


@pytest.mark.parametrize("seed", SEEDS)
def test_columns_that_would_cover_for_each_other_go_together(seed):
    table = calls(seed)[0]
    reference = scanned(table.assign(minutes=(table.seconds / 60).round(1))).reference
    assert reference.leans_on[0].columns == ("seconds", "minutes")


@pytest.mark.parametrize("seed", SEEDS)
def test_noise_scores_as_a_guess_however_many_columns_there_are(seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(1000, 300))).add_prefix("n")
    report = scanned(table.assign(y=rng.integers(2, size=1000)))
    assert report.reference.score < 0.62
    assert "known when" not in report.render()


def test_no_column_is_named_where_many_share_the_score():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(2000, 12))).add_prefix("n")
    text = scanned(table.assign(y=table.sum(axis=1) + rng.normal(size=2000) > 0)).render()
    assert "A quick model scores ROC AUC 0.9" in text and "known when" not in text


def test_leaving_a_column_out_equals_fitting_again():
    rng = np.random.default_rng(0)
    bins, y = rng.integers(0, 4, (300, 3)), rng.normal(size=(200, 1))
    _, without = leaning._predictions(bins, y, [np.array([0, 2])])
    design = np.eye(4)[bins[:, 1]]
    refitted = Ridge(leaning._PENALTY).fit(design[:200], y[:, 0]).predict(design[200:])
    assert without[:, 0] == pytest.approx(refitted)


def test_it_is_in_the_users_metric_and_on_the_users_split():
    table = calls(0)[0].assign(split=["train", "train", "test"] * 500)
    flipped = table.assign(y=table.y.where(table.split == "train", 1 - table.y))
    assert scanned(flipped).reference.score < 0.3
    assert scanned(table, metric="accuracy").reference.metric == "accuracy"
    assert scanned(table.assign(y=table.y.where(table.split == "train"))).reference.score > 0.8


def test_there_is_none_without_a_target_or_an_impact():
    table = calls(0)[0]
    assert leakaudit.scan(table).reference is None
    assert json.loads(scanned(table, impact=False).render("json"))["reference"] is None


def test_probe_names_a_returned_feature():
    report = leakaudit.probe(lambda t: t[["c0"]].assign(m=t.seconds / 60), calls(0)[0], target="y")
    assert report.reference.leans_on[0].columns == ("m",)


def test_a_table_of_text_with_no_target_has_no_reference():
    table, rng = calls(0)
    report = leakaudit.scan(table.assign(town=rng.choice([*"abc"], len(table))))
    assert (report.verdict, report.reference) == ("pass", None)
