"""A request by segment gives what one run for each segment would."""

from datetime import date
from unittest import mock

import polars as pl
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dqdl
from dqdl.engines.polars import scan
from dqdl.engines.polars.engine import PolarsEngine
from dqdl.errors import RuleError
from dqdl.frames.dtypes import from_polars
from dqdl.vocabulary import requests as rq
from dqdl.vocabulary import segments
from dqdl.vocabulary.expressions import PRIMARY, TRUE, Field, PeriodStart, Repeated
from dqdl.vocabulary.segments import BySegment, InSegments, as_segment, within_segments
from tests.engine.requests import KEYS, NOW, OF_OWN_ROWS, OF_REPEATS, assert_same, day, measure, n, s, tables
from tests.engine.test_against_a_model import path  # noqa: F401
from tests.engine.test_fast_paths import by_spans
from tests.engine.test_scan import watched

keys = st.lists(st.sampled_from(KEYS), min_size=1, max_size=2, unique=True)


def apart(table, names):
    return {as_segment(key): rows for key, rows in table.partition_by(names, as_dict=True).items()}


def assert_as_one_run_for_each(answers, table, names, requests):
    by, parts = tuple(map(Field, names)), apart(table, names)
    assert dict(answers[BySegment(rq.Count(), by)]) == {segment: rows.height for segment, rows in parts.items()}
    for segment, rows in (parts | {("vanished",): table.clear()}).items():
        for request, expected in measure(rows, requests).items():
            found = answers[BySegment(request, by)]
            assert not isinstance(found, RuleError), (request, found, found.values)
            assert_same(found.of(segment), expected, request)


def assert_by_segment(table, names, requests):
    asked = [BySegment(request, tuple(map(Field, names))) for request in requests]
    assert_as_one_run_for_each(measure(table, asked), table, names, requests)


@settings(max_examples=15)
@given(tables(), keys, st.sampled_from([3, 100]))
def test_every_request_by_segment(table, names, batch_rows):
    with mock.patch.object(scan, "_BATCH_ROWS", batch_rows), mock.patch.object(scan, "_ROWS_WORTH_THREADS", 3):
        assert_by_segment(table, names, [*OF_OWN_ROWS, *OF_REPEATS])


@settings(max_examples=10)
@given(tables(), keys)
def test_repeats_by_segment_on_the_paths_of_large_tables(path, table, names):  # noqa: F811
    assert_by_segment(table, names, [rq.Count(), rq.Frequencies((n,)), rq.Commonest((s, n)), *OF_REPEATS])


def test_segments_from_a_files_dictionary(tmp_path):
    table = pl.DataFrame({"s": ["a", "a", "b", None, "c", "a", None], "n": [1, 1, 1, 2, 3, 1, 2]})
    pq.write_table(table.to_arrow(), file := tmp_path / "t.parquet", row_group_size=2)
    requests = [rq.Count(), rq.Total(n), rq.Frequencies((n,)), rq.Frequencies((s,)), OF_REPEATS[0]]
    with by_spans(2):
        answers = PolarsEngine({PRIMARY: dqdl.read(file)}, NOW).measure([BySegment(each, (s,)) for each in requests])
    assert_as_one_run_for_each(answers, table, ["s"], requests)
    assert list(answers[BySegment(rq.Count(), (s,))]) == [("a",), ("b",), ("c",), (None,)]


def test_segments_share_the_scan_and_nest():
    table, scans = watched(pl.DataFrame({"s": ["a", "a", "b"], "n": [1, 2, 2]}))
    nested = BySegment(BySegment(rq.Total(n), (n,)), (s,))
    answers = PolarsEngine({PRIMARY: table}, NOW).measure([rq.Total(n), BySegment(rq.Count(), (n,)), nested])
    assert len(scans) == 1
    assert answers[nested] == {("a",): {(1,): (1, 1), (2,): (1, 2)}, ("b",): {(2,): (1, 2)}}
    assert answers[nested].of(("c",)).of((1,)) == (0, 0)


@settings(max_examples=25)
@given(tables(), keys, st.data())
def test_the_rows_of_chosen_segments_and_repeats_within_them(table, names, data):
    by, parts = tuple(map(Field, names)), apart(table.with_row_index(), names)
    chosen = tuple(segment for segment in parts if data.draw(st.booleans()))
    inside = InSegments(by, tuple(from_polars(table.schema[name]) for name in names), chosen)
    engine = PolarsEngine({PRIMARY: dqdl.read(table.with_row_index())}, NOW)
    engine.measure([BySegment(rq.Frequencies((n,)), by)])

    def rows(where):
        return set(engine.rows(where, None).collect()["index"])

    assert rows(inside) == {row for segment in chosen for row in parts[segment]["index"]}
    assert rows(~inside) == rows(TRUE) - rows(inside)
    repeats = {row for part in parts.values() for row in part.filter(pl.col("n").is_duplicated())["index"]}
    assert rows(within_segments(Repeated((n,), TRUE), by)) == repeats


@pytest.mark.parametrize(("period", "starts"), [("week", [(3, 4), (3, 11)]), ("month", [(3, 1)]), ("year", [(1, 1)])])
def test_periods(period, starts):
    asked = BySegment(rq.Count(), (PeriodStart(day, period),))
    found = measure(pl.DataFrame({"day": [date(2024, 3, 10), date(2024, 3, 11)]}), [asked])[asked]
    assert list(found) == [(date(2024, *start),) for start in starts]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (pl.Series([1, 2, 3, 4]), "more than 3 segments"),
        (pl.Series([[1], [2]]), "segments need columns of text"),
        (pl.Series([1, 2]).cast(pl.Datetime("ns")), "a microsecond or more"),
        (pl.Series([1, 10**9], dtype=pl.Int32).cast(pl.Date), "the years 1 to 9999"),
    ],
)
def test_segments_that_cannot_be_told_spare_the_other_requests(monkeypatch, values, message):
    monkeypatch.setattr(segments, "MOST_SEGMENTS", 3)
    asked = [BySegment(each, (n,)) for each in (rq.Count(), rq.Frequencies((n,)))]
    answers = measure(pl.DataFrame({"n": values}), [*asked, rq.Count()])
    assert all(message in str(answers[each]) for each in asked)
    assert answers[rq.Count()] == len(values)
