from dataclasses import FrozenInstanceError, dataclass, field, replace
from math import nan

import pytest

from dqdl.common.immutables import frozen


@pytest.fixture(params=[frozen, dataclass(frozen=True)], ids=["ours", "standard"])
def point(request):
    @request.param
    class Point:
        x: float
        note: str = field(default="", compare=False, repr=False)

    return Point


def test_equal_fields_make_equal_keys(point):
    assert len({point(1), point(1, "seen"), point(2)}) == 2
    assert point(1) != (1,)


def test_a_nan_equals_itself_as_a_key():
    @frozen
    class Bound:
        value: float

    assert len({Bound(nan), Bound(nan)}) == 1


def test_a_field_cannot_be_changed_but_in_a_copy(point):
    first = point(1)
    with pytest.raises(FrozenInstanceError):
        first.x = 2
    with pytest.raises(FrozenInstanceError):
        del first.note
    with pytest.raises(FrozenInstanceError):
        first.mistyped = 2
    assert (first.x, replace(first, x=2).x) == (1, 2)


def test_it_prints_its_fields(point):
    assert repr(point(1, "seen")).endswith("Point(x=1)")
