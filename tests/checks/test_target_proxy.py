import numpy as np
import pandas as pd
import pytest

from tests.tables import SEEDS, TASKS, audit, loans, raised, with_split

RULE = "target-proxy"
ERROR, WARNING = [("error", RULE, ("x",))], [("warning", RULE, ("x",))]


def verdict(table, **options):
    return raised(audit(table, RULE, **options))


def noise(rng, table, size=1.0):
    return rng.normal(0, size, len(table))


def some(rng, table, share):
    return rng.random(len(table)) < share


def rung(table):
    return table.y.map({"low": 0, "mid": 1, "high": 2})


def notes(rng, words):
    return [
        f"Ticket {rng.integers(10**6)} was {word}, says desk {i % 9}."
        for i, word in enumerate(words)
    ]


ERRORS = {
    "binary": {
        "renamed": lambda t, r: t.y.map({0: "open", 1: "shut"}),
        "statuses": lambda t, r: np.where(
            t.y, r.choice(["lost", "late"], len(t)), r.choice(["paid", "due", "new"], len(t))
        ),
        "status codes": lambda t, r: 2 * r.integers(0, 4, len(t)) + t.y,
        "flipped": lambda t, r: t.y ^ some(r, t, 0.02),
        "noisy": lambda t, r: t.y + noise(r, t, 0.2),
        "probability": lambda t, r: 1 / (1 + np.exp(5 - 10 * t.y + noise(r, t, 1.2))),
        "missing": lambda t, r: t.rate.where(t.y == 1),
        "amount": lambda t, r: t.y * r.gamma(2, 40, len(t)).round(2),
        "threshold": lambda t, r: (2 * t.y - 1) * np.abs(noise(r, t)),
        "partly missing": lambda t, r: ((2 * t.y - 1) * np.abs(noise(r, t))).where(some(r, t, 0.7)),
        "range": lambda t, r: (t.y + r.random(len(t))) * r.choice([-1, 1], len(t)),
        "one reason": lambda t, r: np.where(t.y, r.integers(0, 90, len(t)).astype(str), "none"),
        "words": lambda t, r: notes(r, np.where(t.y, r.choice(["void", "sold"], len(t)), "seen")),
    },
    "multiclass": {
        "renamed": lambda t, r: t.y.str.upper(),
        "bands": lambda t, r: rung(t) + r.random(len(t)),
        "noisy": lambda t, r: rung(t) + noise(r, t, 0.15),
        "missing": lambda t, r: t.rate.where(t.y == "high"),
    },
    "numeric": {
        "rank": lambda t, r: t.y.rank(method="first"),
        "falling": lambda t, r: 1 / (t.y + 100) ** 3,
        "threshold": lambda t, r: (t.y > t.y.quantile(0.9)).astype(int),
        "named bands": lambda t, r: pd.qcut(t.y, 4, labels=list("cadb")).astype(str),
        "tens": lambda t, r: (t.y / 10).round(),
        "whole": lambda t, r: t.y.round(),
        "missing": lambda t, r: t.rate.where(t.y > 60),
    },
}
WARNINGS = {
    "binary": {
        "refunds": lambda t, r: t.y * some(r, t, 0.2) * r.gamma(2, 40, len(t)).round(2),
        "rare field": lambda t, r: t.rate.where((t.y == 1) & some(r, t, 0.07)),
        "some words": lambda t, r: notes(r, np.where(t.y & some(r, t, 0.5), "void", "seen")),
    },
    "multiclass": {"one class": lambda t, r: (t.y == "mid").astype(int)},
    "numeric": {"noisy": lambda t, r: t.y + noise(r, t, 0.08 * t.y.std())},
}
HONEST = {
    "binary": {
        "biomarker": lambda t, r: 2.5 * t.y + noise(r, t),
        "informative gaps": lambda t, r: t.rate.where(some(r, t, 0.2 + 0.6 * t.y)),
        "rare field": lambda t, r: t.rate.where(some(r, t, 0.03)),
        "reviews": lambda t, r: notes(r, np.where(t.y ^ some(r, t, 0.15), "bad", "fine")),
    },
    "multiclass": {"biomarker": lambda t, r: 2 * rung(t) + noise(r, t)},
    "numeric": {
        "strong": lambda t, r: t.y + noise(r, t, 0.25 * t.y.std()),
        "rough bands": lambda t, r: np.digitize(t.y + noise(r, t, 4), [40, 50, 60]),
    },
}


@pytest.mark.parametrize(
    ("task", "recipe", "expected"),
    [
        pytest.param(task, recipe, expected, id=f"{task} {name}")
        for recipes, expected in ((ERRORS, ERROR), (WARNINGS, WARNING), (HONEST, []))
        for task in TASKS
        for name, recipe in recipes[task].items()
    ],
)
def test_planted_column(task, recipe, expected):
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        table = loans(rng, task=task)
        assert verdict(with_split(table.assign(x=recipe(table, rng)), rng)) == expected


@pytest.mark.parametrize("seed", SEEDS)
def test_a_few_flags_give_the_label(seed):
    rng = np.random.default_rng(seed)
    table = loans(rng)
    cause = rng.integers(0, 3, len(table))
    flags = {f"f{i}": table.y * (cause == i) for i in range(3)}
    [(severity, _, columns)] = verdict(table.assign(**flags))
    assert (severity, set(columns)) == ("error", set(flags))


def test_the_label_in_one_hot_form():
    table = loans(np.random.default_rng(0), task="multiclass")
    [(severity, _, columns)] = verdict(table.join(pd.get_dummies(table.y, dtype=int)))
    assert (severity, set(columns)) == ("error", {"low", "mid", "high"})


def test_a_cut_of_a_numbered_label():
    rng = np.random.default_rng(0)
    table = loans(rng).assign(y=rng.integers(3, 9, 1500))
    assert verdict(table.assign(x=table.y >= 7)) == ERROR


@pytest.mark.parametrize("seed", SEEDS)
def test_traits_of_some_classes_are_honest(seed):
    rng = np.random.default_rng(seed)
    kind = rng.integers(1, 8, 300)
    table = pd.DataFrame({"y": kind, "milk": kind == 1, "feathers": kind == 2, "spine": kind <= 5})
    for index, typical in enumerate(rng.random((14, 8)) < 0.5):
        table[f"t{index}"] = typical[kind] ^ some(rng, table, 0.05)
    assert verdict(table) == []


@pytest.mark.parametrize("seed", SEEDS)
def test_well_separated_species_are_no_error(seed):
    rng = np.random.default_rng(seed)
    y = np.repeat([0, 1], 100)
    table = pd.DataFrame(rng.normal(size=(200, 4)) + np.outer(y, [6, 2.5, 2, 1])).add_prefix("m")
    assert audit(table.assign(y=y), RULE).verdict == "pass"


@pytest.mark.parametrize("options", [{}, {"time": "day"}])
def test_lags_and_shared_trends_are_quiet(options):
    rng = np.random.default_rng(0)
    walk = pd.Series(rng.normal(0.3, 1, 900).cumsum())
    table = pd.DataFrame({"day": range(900), "y": walk, "lag": walk.shift(1)})
    assert verdict(table.assign(late=table.day > 500), **options) == []
    growth = pd.DataFrame(rng.gamma(2, 1, (60, 2)).cumsum(axis=0), columns=["x", "y"])
    assert verdict(growth.assign(day=range(60)), **options) == []


def test_entities_numbered_in_class_order_are_no_error():
    rng = np.random.default_rng(0)
    person = np.repeat(np.arange(100), 5)
    table = loans(rng, 500).assign(x=person, y=(person >= 60).astype(int))
    assert verdict(table) == WARNING


def test_a_few_entities_are_not_evidence():
    person = np.repeat(np.arange(6), 50)
    table = loans(np.random.default_rng(0), 300).assign(p=person, x=person % 2, y=person % 2)
    assert verdict(table, group=["p"]) == []


def test_many_copies_are_one_finding_and_hide_no_other():
    table = loans(np.random.default_rng(0))
    copies = {f"c{i}": table.y * (i + 2) for i in range(50)}
    found = verdict(table.assign(**copies, x=table.rate.where(table.y == 1)))
    assert sorted(len(columns) for _, _, columns in found) == [1, 50]


def test_a_rare_field_is_found_beyond_the_sample():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"a": rng.random(200_000), "y": (rng.random(200_000) < 0.2).astype(int)})
    rows = rng.choice(np.flatnonzero(table.y), 40, replace=False)
    table["x"] = table.a.where(table.index.isin(rows))
    table["honest"] = table.a.where(table.index < 40)
    [finding] = audit(table, RULE).findings
    assert finding.columns == ("x",)
    assert list(finding.offenders.rows) == sorted(rows)


def test_words_stay_out_of_the_report_and_are_scored():
    rng = np.random.default_rng(0)
    table = loans(rng, 600)
    table["x"] = notes(rng, np.where(table.y, "refunded", "seen"))
    report = audit(table, RULE, impact=True)
    assert "refunded" not in report.render("json")
    assert report.findings[0].impact.leaky > 0.99 > 0.85 > report.findings[0].impact.honest
    assert "refunded" in audit(table, RULE, show_values=True).findings[0].values


def test_a_finer_grade_gives_the_grade():
    rng = np.random.default_rng(0)
    table = loans(rng, task="multiclass")
    assert verdict(table.assign(x=table.y.str[0] + (table.months % 12).astype(str))) == ERROR


def test_a_file_sorted_by_the_leaking_flag():
    table = loans(np.random.default_rng(0), task="numeric")
    assert verdict(table.assign(x=table.y > 55).sort_values("x", kind="stable")) == ERROR


def test_a_few_widely_spaced_points_on_a_curve_are_no_proof():
    rng = np.random.default_rng(0)
    length = rng.permutation(1.25 ** np.arange(40))
    table = pd.DataFrame({"length": length, "y": length**1.1 * rng.lognormal(0, 0.03, 40)})
    assert raised(audit(table, "target-proxy")) == [("warning", "target-proxy", ("length",))]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    "other",
    [
        pytest.param(lambda table: table.amount, id="numbers"),
        pytest.param(lambda table: table.amount.mask(table.months < 30), id="some missing"),
        pytest.param(lambda table: np.nan, id="all missing"),
        pytest.param(lambda table: -np.inf, id="the other infinity"),
    ],
)
def test_infinities_in_one_class_give_the_label(seed, other):
    rng = np.random.default_rng(seed)
    table = loans(rng)
    (finding,) = audit(
        table.assign(ratio=np.where(table.y, np.inf, other(table))), "target-proxy"
    ).findings
    assert (finding.severity, finding.columns) == ("error", ("ratio",))
    assert "gives y exactly, in 1,500 of 1,500 rows" in finding.message
    anywhere = np.where(rng.random(len(table)) < 0.4, np.inf, other(table))
    assert not audit(table.assign(ratio=anywhere), "target-proxy").findings


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("noise", "severity"), [(0.1, "error"), (1, "warning")])
def test_classes_that_are_specks_beside_their_gap_are_no_measurement(seed, noise, severity):
    rng = np.random.default_rng(seed)
    table = loans(rng)
    table["reading"] = 5 + 12 * table.y + rng.normal(0, noise, len(table))
    assert raised(audit(table, "target-proxy")) == [(severity, "target-proxy", ("reading",))]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("mistyped", "severity"), [(False, []), (True, ["error"])])
def test_misses_at_in_between_values_are_no_mistyped_labels(seed, mistyped, severity):
    rng = np.random.default_rng(seed)
    table = loans(rng, 2000)
    table[[f"rival{k}" for k in range(12)]] = rng.normal(table[["y"]], 0.7, (2000, 12))
    table["votes"] = 3 * table.y
    table.loc[table.query("y == 1").index[:10], "votes"] = [1, 2] * 5
    table.loc[table.query("y == 0").index[:8], "votes"] = 3 if mistyped else [1, 2] * 4
    found = raised(audit(table, "target-proxy"))
    assert [level for level, _, columns in found if "votes" in columns] == severity
