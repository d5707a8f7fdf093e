"""What hidden-group proposes before a model confirms it: entities, and not their lookalikes."""

import numpy as np
import pandas as pd
import pytest
from numpy.random import default_rng

from tests.checks.related import searched
from tests.tables import with_split

RULE = "hidden-group"
KEY, COLUMNS, CLUSTERS, RUNS = "by key", "by those columns", "by cluster", "into unbroken blocks"


def split_at_random(table):
    return table if "split" in table else with_split(table, default_rng(1))


def proposed(table, **options):
    """The severity of each way to group the rows. The table is split at random if it is not yet."""
    candidates, _ = searched(split_at_random(table), RULE, **options)
    return {c.repair.phrase.removeprefix("when split "): c.finding.severity for c in candidates}


def entities(rng, count=60, each=6, features=6, noise=0.2, likeness=1.0):
    """Shuffled records under a `key`. `likeness` is the entity's share of the label's variance."""
    who = rng.permutation(np.repeat(np.arange(count), each))
    values = rng.normal(size=(count, features))[who] + rng.normal(0, noise, (len(who), features))
    y = likeness**0.5 * rng.normal(size=count)[who]
    y += (1.001 - likeness) ** 0.5 * rng.normal(size=len(who))
    return pd.DataFrame(values).add_prefix("m").assign(key=[f"K{i}" for i in who], y=y)


def number(table):
    return table.key.str[1:].astype(int)


def held_out(table, mask):
    return table.assign(split=np.where(mask, "test", "train"))


def test_too_few_rows_are_skipped():
    _, run = searched(entities(default_rng(0), 13, 3), RULE)
    assert (run.status, run.reason) == ("skipped", "too few independent rows")


# Keys


def category(rng, levels, each):
    """The key fixes the label, and has no bearing on the features."""
    return entities(rng, levels, each, noise=50)


def three_strays(rng):
    table = entities(rng)
    return held_out(table, (number(table) < 20) ^ (table.index < 3))


def numbered_anew_on_each_side(rng):
    """Strangers share a number. It follows the date of entry, which sways the label a little."""
    train, test = (entities(rng, 400, 4).sort_values("key") for _ in range(2))
    test["y"] = 0.2 * train.y.to_numpy() + 0.98 * test.y
    both = pd.concat([train.assign(split="train"), test.assign(split="test")])
    return both.sample(frac=1, random_state=0)


def a_few_relatives(rng):
    table = category(rng, 300, 1)
    relatives = category(rng, 18, 1).assign(key=table.key[:18], y=table.y[:18])
    return pd.concat([table.assign(split="train"), relatives.assign(split="test")])


def label_that_wanders_within_each_entity(rng):
    table = entities(rng, 30, 30).sort_values("key")
    wandering = pd.Series(rng.normal(size=903)).rolling(4).sum().dropna().to_numpy()
    return table.assign(y=table.y / 2 + wandering)  # a larger share would sit on the threshold


def price_list(rng):
    table = category(rng, 40, 8)
    return table.assign(key=number(table) + 0.99)


def age_with_a_smooth_effect(rng):
    table = category(rng, 50, 8)
    return table.assign(key=number(table), y=number(table) + rng.normal(size=400))


def breeds_of_a_few_species(rng):
    table = entities(rng, 16, 20)
    return table.assign(y=(number(table) % 8).map("species {}".format))


def measurement_with_a_few_ties(rng):
    table = entities(rng, 150, 2)
    is_tied = number(table) < 80
    return table.assign(key=np.where(is_tied, rng.random(150)[number(table)], rng.random(300)))


@pytest.mark.parametrize(
    "make",
    [
        three_strays,
        numbered_anew_on_each_side,
        a_few_relatives,
        label_that_wanders_within_each_entity,
        price_list,
        age_with_a_smooth_effect,
        breeds_of_a_few_species,
        measurement_with_a_few_ties,
        pytest.param(lambda rng: entities(rng, 8, 30), id="eight natural kinds"),
        pytest.param(lambda rng: category(rng, 16, 20), id="category of few levels"),
        pytest.param(lambda rng: category(rng, 30, 70), id="category of large levels"),
    ],
)
def test_what_only_resembles_a_key_passes(make):
    candidates, _ = searched(split_at_random(make(default_rng(0))), RULE)
    assert not [each for each in candidates if "undeclared group" in each.finding.message]


@pytest.mark.parametrize("key", [lambda table: table.key, number], ids=["text", "number"])
def test_many_small_groups_with_one_label_each_need_no_shared_features(key):
    assert proposed(category(default_rng(0), 40, 8).assign(key=key)) == {KEY: "error"}


@pytest.mark.parametrize(
    ("shape", "severity"),
    [
        ({"count": 100, "likeness": 0.7}, "error"),
        ({"count": 300, "likeness": 0.42}, "warning"),
        ({"count": 16, "each": 20}, "error"),
        ({"count": 16, "each": 20, "likeness": 0.8}, "warning"),
        ({"count": 16, "each": 20, "features": 3}, "warning"),
    ],
)
def test_a_key_that_could_be_an_ordinary_category_is_a_warning(shape, severity):
    assert proposed(entities(default_rng(0), **shape))[KEY] == severity


# Attributes that name an entity together


def attributes(rng, count=150, each=4, columns=3, likeness=1.0, levels=60):
    table = entities(rng, count, each, features=1, noise=50, likeness=likeness)
    fixed = {f"a{i}": rng.integers(levels, size=count)[number(table)] for i in range(columns)}
    return table.drop(columns="key").assign(**fixed)


def settings_with_a_smooth_effect(rng):
    """Each run of an experiment is repeated, and the label follows one of the settings."""
    table = attributes(rng)
    return table.assign(y=table.a0 + rng.normal(size=len(table)))


def mostly_single_rows(rng):
    return pd.concat([attributes(rng, 80, 3, levels=300), attributes(rng, 300, 1, levels=300)])


@pytest.mark.parametrize(
    "make",
    [
        settings_with_a_smooth_effect,
        mostly_single_rows,
        pytest.param(lambda rng: attributes(rng, columns=2), id="two attributes"),
        pytest.param(lambda rng: attributes(rng, likeness=0.7), id="labels vary within"),
        pytest.param(lambda rng: attributes(rng, 22, 12), id="few combinations"),
    ],
)
def test_combinations_that_only_recur_pass(make):
    assert COLUMNS not in proposed(make(default_rng(0)))


def test_three_attributes_name_an_entity():
    assert proposed(attributes(default_rng(0)))[COLUMNS] == "error"


# Clusters


def unnamed(rng, *shape, **options):
    return entities(rng, *shape, **options).drop(columns="key")


def label_that_goes_on_past_the_edge(rng):
    table = unnamed(rng, 100, 4, features=3, noise=0.02)
    return table.assign(y=table.m0)


def one_crowd_among_the_clusters(rng):
    return pd.concat([unnamed(rng, noise=0.1), unnamed(rng, 1, 100, noise=0.1)])


def a_few_lookalikes_across_the_split(rng):
    table = entities(rng, 40, 12, noise=0.1)
    is_lookalike = (number(table) < 4) & (rng.random(len(table)) < 0.5)
    return held_out(table, (number(table) >= 30) | is_lookalike).drop(columns="key")


def labels_shared_within_a_side_only(rng):
    """As when each training row is augmented, and held-out rows fall among the results."""
    table = with_split(unnamed(rng, 150, 8, noise=0.1), rng, 0.15)
    loose = 0.4 * table.y + 0.92 * rng.normal(size=len(table))
    return table.assign(y=table.y.where(table.split == "train", loose))


@pytest.mark.parametrize(
    "make",
    [
        label_that_goes_on_past_the_edge,
        one_crowd_among_the_clusters,
        a_few_lookalikes_across_the_split,
        labels_shared_within_a_side_only,
        pytest.param(lambda rng: unnamed(rng, features=2, noise=0.005), id="places on a map"),
        pytest.param(lambda rng: unnamed(rng, 14, 20, noise=0.1), id="few natural clusters"),
    ],
)
def test_clusters_that_are_no_entities_pass(make):
    assert CLUSTERS not in proposed(make(default_rng(0)))


def test_shuffled_clusters_are_found_if_the_gap_is_as_wide_as_asked():
    table = unnamed(default_rng(0), noise=0.1)
    assert proposed(table) == {CLUSTERS: "error"}
    assert CLUSTERS not in proposed(table, rules={RULE: {"thresholds": {"cluster_gap": 50}}})


# Runs


def recording(rng, rows=600, run=15):
    table = pd.DataFrame(rng.normal(size=(rows, 2)).cumsum(axis=0)).add_prefix("channel")
    return table.assign(y=np.repeat(rng.integers(2, size=rows // run), run))


def with_channels(table, make):
    return table.assign(channel0=make(), channel1=make())


def running_totals(rng):
    return with_channels(recording(rng), lambda: rng.random(600).cumsum())


def batches_of_one_label(rng):
    return with_channels(recording(rng), lambda: rng.normal(size=600))


def sorted_by_label_in_each_section(rng):
    y = np.sort(rng.normal(size=(15, 40))).ravel()
    return recording(rng).assign(y=y)


def counts_written_out(rng):
    cells = pd.DataFrame(rng.integers(40, size=(100, 2)), columns=["height", "span"])
    cells["y"] = rng.integers(2, size=100)
    return cells.loc[cells.index.repeat(rng.integers(4, 14, 100))]


def twenty_unbroken_folds(rng):
    return recording(rng, 1200, 40).assign(split=(np.arange(1200) + 10) // 61)


@pytest.mark.parametrize(
    "make",
    [
        running_totals,
        batches_of_one_label,
        sorted_by_label_in_each_section,
        counts_written_out,
        pytest.param(lambda rng: recording(rng, run=2), id="label changes often"),
        pytest.param(lambda rng: recording(rng).assign(y=np.arange(600) // 300), id="one change"),
    ],
)
def test_order_that_is_no_recording_passes(make):
    assert RUNS not in proposed(make(default_rng(0)))


def test_the_seams_between_unbroken_folds_are_no_leak():
    assert proposed(twenty_unbroken_folds(default_rng(0)), split="split") == {}


@pytest.mark.parametrize(("rows", "run"), [(600, 15), (180, 6)])
def test_a_shuffled_recording_is_found(rows, run):
    assert proposed(recording(default_rng(0), rows, run)) == {RUNS: "error"}


@pytest.mark.parametrize("role", ["time", "group", "series"])
def test_runs_are_left_to_the_rule_for_what_is_declared(role):
    rng = default_rng(0)
    table = with_split(recording(rng).assign(step=np.arange(600) // 5), rng)
    candidates, run = searched(table, RULE, **{role: "step"})
    assert candidates == []
    assert run.left_out == ("Took runs of similar rows for the declared time, group or series.",)


@pytest.mark.parametrize("role", ["time", "group"])
def test_a_declared_column_that_is_out_of_step_does_not_excuse_runs(role):
    rng = default_rng(0)
    table = with_split(recording(rng).assign(step=rng.permutation(600)), rng)
    assert proposed(table, **{role: "step"}) == {RUNS: "error"}


# Clocks


def in_turn(each, held):
    """The last `held` records of each entity are the test rows."""
    table = entities(default_rng(0), each=each).sort_values("key", ignore_index=True)
    turn = table.index.to_numpy() % each
    is_test = turn >= each - held
    return held_out(table, is_test), turn, is_test


@pytest.mark.parametrize(
    ("each", "held", "clock"),
    [
        pytest.param(6, 2, lambda turn, test: 2019 + test, id="two years"),
        pytest.param(9, 3, lambda turn, test: turn // 3, id="three visits of three records"),
        pytest.param(2, 1, lambda turn, test: turn, id="first and second visit"),
    ],
)
def test_entities_may_recur_along_an_undeclared_clock(each, held, clock):
    table, turn, is_test = in_turn(each, held)
    candidates, run = searched(table.assign(when=clock(turn, is_test)), RULE)
    assert candidates == []
    assert "Let entities recur, since the split follows when like a time." in run.left_out


@pytest.mark.parametrize(
    "column",
    [
        pytest.param(lambda test: 1 * test, id="mark of the side"),
        pytest.param(lambda test: 1900.25 + test, id="mean of the side, as large as a year"),
        pytest.param(lambda test: 1 * test * (np.arange(360) < 20), id="rare flag"),
        pytest.param(lambda test: test * np.maximum(5 - np.arange(360) // 6, 0), id="rare count"),
        pytest.param(lambda test: test * default_rng(0).poisson(5, 360), id="count in test rows"),
        pytest.param(lambda test: test * default_rng(0).random(360), id="amount in test rows"),
    ],
)
def test_a_column_that_is_higher_in_the_test_rows_is_not_yet_a_clock(column):
    table, _, is_test = in_turn(6, 2)
    assert proposed(table.assign(extra=column(is_test)))[KEY] == "error"


def test_stray_pairs_do_not_make_a_few_natural_kinds_many_clusters():
    rng = default_rng(0)
    z, y = rng.normal(size=(2000, 12)), rng.integers(2, size=2000)
    kinds = 2 * rng.normal(size=(8, 12))[rng.integers(8, size=2000)]
    table = pd.DataFrame(z / 2 + np.where(y[:, None], kinds, z)).add_prefix("x").assign(y=y)
    assert proposed(table) == {CLUSTERS: "warning"}
