import numpy as np
import pandas as pd
import pytest

from tests.dataset.test_build import dataset


def labelled(counts, **options):
    y = np.repeat(np.array([*counts], object), [*counts.values()]).tolist()
    return dataset(pd.DataFrame({"x": 0.5, "y": y}), **options)


@pytest.mark.parametrize(
    ("counts", "task", "unread"),
    [
        ({"left": 3000, "stayed": 6999, "stayd": 1}, "binary", 1),
        ({0: 300, 1: 60, 11: 2, 0.1: 1}, "binary", 3),
        ({0: 150_000, 1: 50_000, 2: 100}, "binary", 100),
        ({"a": 200, "b": 200, "c": 100, "C ": 1}, "multiclass", 1),
        ({0: 9995, 1: 5}, "binary", 0),
        ({0: 500, 1: 490, 2: 10}, "multiclass", 0),
        ({0: 140, 1: 70, 2: 20, 3: 5, 4: 2}, "multiclass", 0),
        ({0.5: 500, 1.5: 300, 2.5: 200, 9.5: 1}, "numeric", 0),
        ({0: 5000, 1: 4000} | dict.fromkeys(np.arange(200) + 2.5, 1), "numeric", 0),
    ],
)
def test_only_a_few_stray_values_are_taken_for_mistyped(counts, task, unread):
    data = labelled(counts)
    assert data.task == task
    assert [f"missing in {unread} row" in note for note in data.notes] == [True] * bool(unread)
    assert np.isnan(data.fetch([]).y).sum() == unread


def test_a_declared_task_keeps_every_class():
    assert len(labelled({"a": 500, "b": 500, "c": 1}, task="multiclass").sample.label.classes) == 3
