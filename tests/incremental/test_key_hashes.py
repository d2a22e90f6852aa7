from datetime import date
from decimal import Decimal

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dqdl.incremental.key_hashes import hash_keys


def hashes(values, dtype=None, salt=b"salt"):
    return hash_keys(pl.Series("key", values, dtype).to_frame(), salt).tolist()


@given(st.lists(st.none() | st.text() | st.text("a\0", min_size=250, max_size=260), min_size=1))
def test_a_texts_hash_does_not_depend_on_its_neighbours(texts):
    together = hashes(texts, pl.String)
    assert together == [hashes([text], pl.String)[0] for text in texts]
    assert len(set(together)) == len(set(texts))


@pytest.mark.parametrize(
    "values", [[0, -1, 2**63 - 1], [True, False], [b"", b"\0"], [date(1970, 1, 1)], [Decimal("0.0"), Decimal("0.1")]]
)
def test_null_is_a_value_of_its_own(values):
    assert len(set(hashes([*values, None, None]))) == len(values) + 1


def test_equal_floats_have_equal_hashes():
    nan = float("nan")
    assert hashes([nan, 0.0, None]) == hashes([-nan, -0.0, None])


def test_keys_that_differ_little_do_not_collide():
    numbers = pl.int_range(200_000, eager=True)
    keys = pl.DataFrame({"a": (numbers // 500).cast(pl.String).str.zfill(16), "b": numbers % 500})
    assert len(set(hash_keys(keys, b"salt").tolist())) == 200_000


def test_hashes_depend_on_the_salt_and_on_no_version():
    assert hashes([1], salt=b"other") != hashes([1])
    assert [*hashes([1]), *hashes(["ORD-0123456789abcdef"])] == [8616593103117601453, 7772820583487223393]
