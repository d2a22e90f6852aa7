"""Random tables and a request of every kind, for tests of states and segments on either engine."""

import math
from datetime import UTC, date, datetime
from decimal import Decimal

import polars as pl
import pytest
from hypothesis import strategies as st

from dqdl.engines.polars.engine import PolarsEngine
from dqdl.sources.table import Table
from dqdl.vocabulary import requests as rq
from dqdl.vocabulary.expressions import PRIMARY, TRUE, Field, Repeated

NOW = datetime(2024, 6, 1, tzinfo=UTC)
COLUMNS = {
    "n": (pl.Int64, [0, 1, -3, 7]),
    "big": (pl.Int64, [2**63 - 1, 2**63 - 2, 2**63 - 9]),
    "x": (pl.Float64, [0.0, -0.0, 0.1, 2.5, -1.5, math.nan, math.inf]),
    "far": (pl.Float64, [1e15, 1e15 + 1, 1e15 + 2.5]),
    "money": (pl.Decimal(38, 2), [Decimal("0.10"), Decimal("-2.50"), Decimal("9" * 36)]),
    "s": (pl.String, ["", "a", "it's", "é"]),
    "flag": (pl.Boolean, [True, False]),
    "day": (pl.Date, [date(2024, 3, 10), date(2024, 3, 11)]),
    "at": (pl.Datetime("us"), [datetime(2024, 3, 10, 2, 30), datetime(2024, 11, 3, 1, 30, 0, 5)]),
}
KEYS = ["n", "x", "money", "s", "flag", "day", "at"]
n, big, x, far, money, s, flag, day, at = map(Field, COLUMNS)


def of_every_kind(where=TRUE):
    numbers = (n, big, x, far, money)
    return [
        rq.Count(where=where),
        *(kind(value, where=where) for kind in (rq.Extremes, rq.Total, rq.Moments) for value in numbers),
        *(rq.Moments(value, 4, where=where) for value in (n, far)),
        *(rq.CoMoments(*pair, where=where) for pair in [(n, x), (big, far)]),
        *(rq.Ranked(value, (0.25, 0.5, 1.0), where=where) for value in (n, money)),
        *(rq.Histogram(x, 2, edges, where=where) for edges in [(), (0.0, 0.1, 1.0)]),
        *(kind(keys, where=where) for kind in (rq.Frequencies, rq.Commonest) for keys in [(n,), (s, x)]),
        rq.FirstRows((s, day, money), 2, 3, where=where),
    ]


OF_OWN_ROWS = [*of_every_kind(), *of_every_kind(flag)]
OF_REPEATS = [rq.Count(where=Repeated((n,), TRUE)), rq.Commonest((s,), where=Repeated((s, x), flag))]


@st.composite
def tables(draw, fewest=0):
    height = draw(st.integers(fewest, 14))
    return pl.DataFrame(
        pl.Series(name, draw(st.lists(st.sampled_from([*values, None]), min_size=height, max_size=height)), dtype)
        for name, (dtype, values) in COLUMNS.items()
    )


def measure(frame, requests):
    return PolarsEngine({PRIMARY: Table("t", frame.lazy())}, NOW).measure(requests)


def _flat(answer):
    return [each for part in answer for each in _flat(part)] if isinstance(answer, tuple) else [answer]


def assert_same(found, expected, request):
    """Only floats may differ, as they are summed in another order."""
    assert not isinstance(expected, Exception), (request, expected)
    ours, theirs = _flat(found), _flat(expected)
    scale = max((abs(each) for each in theirs if isinstance(each, float) and math.isfinite(each)), default=0)
    noise = 1e-9 * (scale if isinstance(request, rq.Moments | rq.CoMoments) else 1)
    near = [pytest.approx(each, rel=1e-12, abs=noise, nan_ok=True) if type(each) is float else each for each in theirs]
    assert ours == near, (request, found, expected)
