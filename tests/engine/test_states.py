import json
import math
import subprocess
import sys
from functools import reduce
from itertools import pairwise

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dqdl.engines.polars.engine import PolarsEngine
from dqdl.engines.polars.states import empty_state
from dqdl.errors import RuleError
from dqdl.sources.table import Table
from dqdl.vocabulary import expressions as ex
from dqdl.vocabulary import requests as rq
from dqdl.vocabulary.digests import depends_on_own_rows, digest
from dqdl.vocabulary.segments import BySegment
from dqdl.vocabulary.states import StateOf, TotalState
from dqdl.vocabulary.types import BIGINT, DOUBLE
from tests.engine.requests import KEYS, NOW, OF_OWN_ROWS, assert_same, flag, measure, n, s, tables

cuts = st.lists(st.integers(0, 14), max_size=3).map(sorted)


def merged(parts, request):
    """Return the answer from the parts' states, each of which has been stored and read back."""
    empty = empty_state(request)
    stored = (json.dumps(part[StateOf(request)].to_json(), allow_nan=False) for part in parts)
    states = [empty.from_json(json.loads(each)) for each in stored]
    return reduce(lambda later, earlier: earlier.merge(later), reversed(states), empty).answer(request)


def split(table, places, requests):
    return [measure(table[start:end], list(map(StateOf, requests))) for start, end in pairwise([0, *places, 99])]


@settings(max_examples=25)
@given(tables(), cuts)
def test_the_states_of_any_split_give_the_whole_tables_answer(table, places):
    whole, parts = measure(table, OF_OWN_ROWS), split(table, places, OF_OWN_ROWS)
    for request in OF_OWN_ROWS:
        assert_same(merged(parts, request), whole[request], request)


@settings(max_examples=8)
@given(tables(), cuts, st.sampled_from(KEYS))
def test_so_do_the_states_of_segments(table, places, key):
    requests = [BySegment(request, (ex.Field(key),)) for request in OF_OWN_ROWS]
    whole, parts = measure(table, requests), split(table, places, requests)
    for request in requests:
        found = merged(parts, request)
        for segment in {*found, *whole[request], ("unseen",)}:
            assert_same(found.of(segment), whole[request].of(segment), request.request)


def test_rounding_does_not_pile_up_in_a_sum_of_many_states():
    values = [1e16, *[0.1] * 1000, -1e16]
    assert reduce(TotalState.merge, (TotalState(1, each) for each in values)).total == pytest.approx(math.fsum(values))


def test_a_query_has_no_state():
    asked = [StateOf(rq.QueryRows("select 1", 1)), rq.Count()]
    query, rows = map(measure(pl.DataFrame({"n": [1]}), asked).get, asked)
    assert isinstance(query, RuleError)
    assert rows == 1


def test_a_digest_is_the_same_in_every_process_and_tells_requests_apart():
    code = (
        "from tests.engine.requests import *; from dqdl.vocabulary.digests import *; print(*map(digest, OF_OWN_ROWS))"
    )
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert printed.split() == list(map(digest, OF_OWN_ROWS))
    constants = [ex.ConstantValue(*each) for each in [(1, BIGINT), (1.0, DOUBLE), ("1", BIGINT), (None, BIGINT)]]
    others = [*map(rq.Total, constants), rq.Count(table="other"), BySegment(rq.Count(), (n,)), StateOf(rq.Count())]
    assert len(set(map(digest, [*OF_OWN_ROWS, *others]))) == len(OF_OWN_ROWS) + len(others)


@pytest.mark.parametrize(
    "beyond", [ex.Repeated((n,), ex.TRUE), ex.InTable((n,), "other", (n,)), ex.InQuery("select 1"), ex.RowNumber()]
)
def test_what_looks_beyond_its_row_does_not_depend_on_its_own_rows(beyond):
    hidden = flag & ~ex.IsNull(beyond)
    asked = [rq.Count(where=hidden), rq.Commonest((s, hidden)), StateOf(BySegment(rq.Count(), (hidden,)))]
    assert not any(map(depends_on_own_rows, [*asked, rq.QueryRows("select 1", 1)]))
    assert all(map(depends_on_own_rows, OF_OWN_ROWS))


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        *((sql, True) for sql in ("n > 0 and s like 'now%'", "s = 'today'", "t > '2024-01-01'", "cast(s as date) < t")),
        *((sql, False) for sql in ("t < now()", "t > current_date - 1", "n < unix_timestamp()", "t > ' Yesterday'")),
        *((sql, False) for sql in ("t > '12:30'", "s > t", "n > (select avg(n) from primary)", "rand() > 0", "n >")),
    ],
)
def test_a_sql_condition_is_analysed(sql, expected):
    table = Table("t", pl.LazyFrame(schema={"n": pl.Int64, "s": pl.String, "t": pl.Datetime("us")}))
    request = rq.Count(where=ex.SqlCondition(sql))
    assert depends_on_own_rows(request, PolarsEngine({ex.PRIMARY: table}, NOW).is_of_its_row) == expected
    assert not depends_on_own_rows(request)
