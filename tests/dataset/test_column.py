import numpy as np
import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from leakaudit.dataset import Column


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.none() | st.text("ab\0é", min_size=1, max_size=20), min_size=2, max_size=20))
def test_text_hashes_tell_values_apart_whatever_the_batch(texts):
    array = pa.array(texts, pa.string())
    hashes = Column("t", array).hashes
    assert len(set(hashes)) == len(set(texts)) == len(set(zip(hashes, texts, strict=True)))
    assert (Column("t", array[1:]).hashes == hashes[1:]).all()


def test_codes_follow_the_values_and_missing_values_come_last():
    numbers = Column("n", pa.array([2.5, None, -1.0, 2.5, np.inf]))
    assert numbers.codes.tolist() == [1, 2, 0, 1, 2]
    assert numbers.distinct == 2
    assert Column("t", pa.array(["b", None, "a"])).codes.tolist() == [1, 2, 0]


def test_negative_zero_is_zero():
    assert len(set(Column("n", pa.array([0.0, -0.0])).hashes)) == 1
