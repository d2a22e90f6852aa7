"""States and segments on Spark, beside one plain run on Polars for each part or segment."""

import random

import polars as pl
import pytest

from dqdl.engines.registry import open_engine
from dqdl.frames.dtypes import from_polars
from dqdl.vocabulary import requests as rq
from dqdl.vocabulary import segments
from dqdl.vocabulary.expressions import PRIMARY, Field, PeriodStart
from dqdl.vocabulary.segments import BySegment, InSegments
from dqdl.vocabulary.states import StateOf
from tests.engine.requests import COLUMNS, KEYS, NOW, OF_REPEATS, assert_same, day, flag, measure, n, of_every_kind
from tests.engine.test_segments import apart, assert_as_one_run_for_each
from tests.engine.test_states import merged

_random = random.Random(0)
TABLE = pl.DataFrame(
    pl.Series(name, _random.choices([*values, None], k=40), dtype) for name, (dtype, values) in COLUMNS.items()
)


def on_spark(table):
    return open_engine("spark", {PRIMARY: table}, NOW, None)[0]


@pytest.mark.parametrize(("names", "requests"), [(["s"], of_every_kind(flag)), (["x", "at"], of_every_kind())])
def test_every_request_by_segment(spark, names, requests):
    requests = [rq.Count(), *requests, *OF_REPEATS]
    answers = on_spark(TABLE).measure([BySegment(request, tuple(map(Field, names))) for request in requests])
    assert_as_one_run_for_each(answers, TABLE, names, requests)


def test_states_from_spark_merge_with_those_from_polars(spark):
    requests, by_segment = of_every_kind(), BySegment(rq.Total(n), (flag,))
    asked = list(map(StateOf, [*requests, by_segment]))
    parts = [on_spark(TABLE[:25]).measure(asked), measure(TABLE[25:], asked)]
    whole = measure(TABLE, [*requests, by_segment])
    for request in requests:
        assert_same(merged(parts, request), whole[request], request)
    assert merged(parts, by_segment) == whole[by_segment]


def test_chosen_segments_and_periods(spark):
    asked = [BySegment(rq.Count(), (PeriodStart(day, "week"), PeriodStart(day, "quarter")))]
    for names in ([name, "flag"] if name != "flag" else [name] for name in KEYS):
        types = tuple(from_polars(TABLE.schema[name]) for name in names)
        for chosen in (tuple(apart(TABLE, names))[::2], tuple(apart(TABLE, names))[1::2], ()):
            asked.append(rq.Count(where=~InSegments(tuple(map(Field, names)), types, chosen)))
    assert on_spark(TABLE).measure(asked) == measure(TABLE, asked)


def test_too_many_segments_spare_the_other_requests(spark, monkeypatch):
    monkeypatch.setattr(segments, "MOST_SEGMENTS", 3)
    asked = [BySegment(each, (n,)) for each in (rq.Total(n), rq.Ranked(n, (0.5,)))]
    answers = on_spark(TABLE).measure([*asked, rq.Count()])
    assert all("more than 3 segments" in str(answers[each]) for each in asked)
    assert answers[rq.Count()] == TABLE.height


def test_a_condition_is_of_its_row_without_a_subquery_or_the_clock(spark):
    conditions = ["day > '2024-01-01'", "day < current_date", "n in (select n from primary)", "n >"]
    assert list(map(on_spark(TABLE).is_of_its_row, conditions)) == [True, False, False, False]
