"""Types come from the first rows, but the result is that of inference over all of them."""

import pickle
import random

import pyarrow as pa
import pytest

from leakaudit.config.spec import Spec
from leakaudit.load import LateTypeError, open_source
from leakaudit.load.inputs import open_readers
from leakaudit.load.tables import from_all_rows
from tests.load.reading import cells, load

pytestmark = pytest.mark.usefixtures("small_chunks")

WRITERS = {
    "empty": lambda rng: "",
    "marker": lambda rng: rng.choice(["NA", "None"]),
    "flag": lambda rng: rng.choice("01"),
    "integer": lambda rng: str(rng.randrange(999)),
    "padded": lambda rng: f"{rng.randrange(99):03}",
    "huge": lambda rng: str(rng.getrandbits(62)),
    "float": lambda rng: f"{rng.random():.2f}",
    "three places": lambda rng: f"{1 + rng.random():.3f}",
    "comma": lambda rng: f"{rng.random():.2f}".replace(".", ","),
    "boolean": lambda rng: rng.choice(["yes", "no"]),
    "code": lambda rng: rng.choice(["NA", "US", "DE"]),
    "word": lambda rng: rng.choice(["red", "blue"]),
    "id": lambda rng: f"p{rng.randrange(999)}",
    "iso": lambda rng: f"2024-01-{rng.randrange(10, 30)}",
    "ambiguous": lambda rng: f"{rng.randrange(1, 12)}/12/2024",
    "day-first": lambda rng: f"{rng.randrange(13, 28)}/{rng.randrange(1, 12)}/2024",
}


@pytest.mark.parametrize("role", [{}, {"target": "x"}, {"group": ("x",)}], ids=str)
@pytest.mark.parametrize("early", WRITERS)
def test_any_change_gives_what_the_whole_column_would(early, role):
    rng = random.Random(0)
    for late in WRITERS:
        table = cells(*[WRITERS[name](rng) for name in (early, late) for _ in range(40)])
        whole = from_all_rows(open_readers([table]), Spec(**role))
        loaded = load(table, **role)
        assert loaded.table == pa.concat_tables(chunk.read() for chunk in whole.chunks()), late
        assert loaded.restarts <= 1


@pytest.mark.parametrize(
    ("early", "late", "last"),
    [("5", "5.5", 5.5), ("5", "NA", None), ("", "5", 5), ("red", "blue", "blue")],
)
def test_ordinary_changes_need_no_restart(saved, early, late, last):
    loaded = load(saved("x,y\n" + f"{early},1\n" * 300 + f"{late},1\n"))
    assert (loaded.restarts, loaded.columns["x"][-1]) == (0, last)


def test_several_late_columns_cost_one_restart(saved):
    loaded = load(saved("a,b\n" + "7,7\n" * 200 + "007,7\n" + "7,7\n" * 200 + "7,x\n"))
    assert loaded.restarts == 1
    assert {*loaded.columns["a"], *loaded.columns["b"]} == {"7", "007", "x"}


def test_a_late_date_settles_the_order_of_the_time(saved):
    loaded = load(saved("t,y\n" + "01/02/2024,1\n" * 200 + "13/02/2024,1\n"), time="t")
    assert {time.month for time in loaded.columns["t"]} == {2}


def test_the_error_travels_between_processes():
    *_, last = open_source([cells(*"1" * 99, "x")], Spec()).chunks()
    with pytest.raises(LateTypeError) as caught:
        last.read()
    assert pickle.loads(pickle.dumps(caught.value)).args == ("x",)


def test_a_late_marker_among_floats_is_missing(saved, small_chunks):
    loaded = load(saved("x,y\n" + "".join(f"{n}.25,0\n" for n in range(300)) + "NULL,1\n 2.5 ,1\n"))
    assert loaded.columns["x"][-3:] == [299.25, None, 2.5]
