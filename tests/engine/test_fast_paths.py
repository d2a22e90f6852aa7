"""The paths that only large tables take, beside the plain ones."""

import math
import signal
import threading
from collections import Counter
from contextlib import contextmanager
from decimal import Decimal
from unittest import mock

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dqdl
from dqdl.engines.polars import keys, scan
from dqdl.sources.formats import row_groups
from dqdl.storage.s3 import S3
from tests.engine.test_against_a_model import frame, tables
from tests.helpers import run

quick = settings(max_examples=40)
RULES = [
    "RowCount > 5",
    'IsUnique "s"',
    'IsUnique "s" "g"',
    'IsComplete "n"',
    'IsComplete "s"',
    'Sum "n" > 0',
    'Sum "s" > 0',
    'Entropy "s" > 1 where "n > 0"',
    'DistinctValuesCount "s" > 2',
    'ColumnValues "x" > 0 where "g = 1"',
    'ColumnValues "s" > 1',
    'ColumnValues "s" in ["a", "é", NULL]',
    'ColumnValues "s" != WHITESPACES_ONLY',
    'ColumnValues "s" matches "(?=a).*" where "g = 1"',
    'ColumnValues "n" > 0 where "s = \'a\'"',
    'ColumnLength "s" = 1',
    'ColumnDataType "s" = "double"',
    '(ColumnLength "s" > 0) or (IsComplete "x")',
]


@contextmanager
def by_spans(least_rows):
    with (
        mock.patch.object(row_groups, "_WORTH_READING_THE_FOOTER", 0),
        mock.patch.object(row_groups, "_LEAST_MEAN_FILE_SIZE", 0),
        mock.patch.object(row_groups, "_MOST_BYTES_A_CODE", 1000),
        mock.patch.object(scan, "_BATCH_ROWS", least_rows),
    ):
        yield


def findings(data, rules):
    """Floats are summed in another order."""
    results = run(data, *rules).to_dict(values=True)["RuleResults"]
    for result in results:
        result["EvaluatedMetrics"] = {name: f"{float(each):.9}" for name, each in result["EvaluatedMetrics"].items()}
    return repr(results)


@quick
@given(tables, st.integers(2, 5), st.booleans(), st.lists(st.sampled_from(RULES), min_size=1, unique=True))
def test_a_file_taken_by_row_groups_gives_what_the_frame_does(tmp_path_factory, rows, group, joined, rules):
    rows = [*rows, *rows[:1]]
    path = tmp_path_factory.mktemp("groups") / "t.parquet"
    pq.write_table(frame(rows).to_arrow(), path, row_group_size=group)
    least_rows = group + 1 if joined else 2
    with by_spans(least_rows):
        groups = row_groups.row_groups(dqdl.read(path), least_rows)
        assert len(groups.spans) == math.ceil(len(rows) / (group * (2 if joined else 1)))
        assert groups.is_coded("s")
        by_groups = findings(path, rules)
    assert by_groups == findings(frame(rows), rules)


@settings(max_examples=15)
@given(st.lists(tables, min_size=2, max_size=3), st.booleans())
def test_so_does_a_folder_with_an_empty_file_and_perhaps_one_with_other_columns(tmp_path_factory, files, differs):
    folder, frames = tmp_path_factory.mktemp("files"), [*map(frame, files), frame([])]
    frames[1] = frames[1].drop("s").cast({"n": pl.Int8}) if differs else frames[1]
    for number, rows in enumerate(frames):
        pq.write_table(rows.to_arrow(), folder / f"{number}.parquet", row_group_size=4)
    with by_spans(4):
        assert differs or row_groups.row_groups(dqdl.read(folder), 4).is_coded("s")
        by_groups = findings(folder, RULES)
    assert by_groups == findings(pl.concat(frames, how="diagonal_relaxed"), RULES)


def by_duckdb(table, path):
    import duckdb

    settings = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    duckdb.connect(config=settings).from_arrow(table.to_arrow()).write_parquet(str(path))


WRITERS = {
    "polars": lambda table, path: table.write_parquet(path, row_group_size=70),
    "duckdb": by_duckdb,
    "a dictionary that overflows": lambda table, path: pq.write_table(
        table.to_arrow(), path, dictionary_pagesize_limit=8, write_batch_size=5, data_page_size=8
    ),
}


@pytest.mark.parametrize("writer", WRITERS)
def test_dictionaries_of_each_writer(tmp_path, writer):
    rows = [
        {"n": n % 5, "x": n / 7, "s": ["a", None, "é", "2.5", " ", f"k{n % 9}"][n % 6], "g": n % 2} for n in range(200)
    ]
    WRITERS[writer](frame(rows), path := tmp_path / "t.parquet")
    with by_spans(100):
        assert row_groups.row_groups(dqdl.read(path), 100).is_coded("s")
        by_groups = findings(path, RULES)
    assert by_groups == findings(frame(rows), RULES)


@pytest.mark.parametrize("writer", WRITERS)
def test_objects_in_s3_are_taken_by_row_groups_and_each_dictionary_is_fetched_once(tmp_path, bucket, writer):
    rows = [{"n": n % 5, "x": n / 7, "s": ["a", None, "é", "2.5", " "][n % 5], "g": n % 2} for n in range(200)]
    WRITERS[writer](frame(rows), path := tmp_path / "t.parquet")
    for name in ("a", "b"):
        bucket.upload_file(str(path), f"t/{name}.parquet")
    with by_spans(100):
        groups = row_groups.row_groups(dqdl.read(f"s3://{bucket.name}/t"), 100)
        assert groups.is_coded("s")
        with mock.patch.object(S3, "read_range", wraps=S3.read_range) as fetched:
            groups.read_coded(groups.spans[0], ["s"])
        assert fetched.call_count == len(groups.spans[0].groups)
        by_groups = findings(f"s3://{bucket.name}/t", RULES)
    assert by_groups == findings(frame(rows * 2), RULES)


def test_an_object_that_vanishes_during_a_scan_by_row_groups_is_no_verdict(tmp_path, bucket):
    pq.write_table(pa.table({"s": ["a"] * 9}), path := tmp_path / "t.parquet", row_group_size=2)
    bucket.upload_file(str(path), "t.parquet")

    def remove(stage, rows):
        if rows:
            bucket.Object("t.parquet").delete()

    with by_spans(2), pytest.raises(dqdl.SourceError):
        run(f"s3://{bucket.name}/t.parquet", 'ColumnLength "s" = 1', progress=remove)


def test_a_dictionary_entry_that_no_row_uses_counts_for_nothing(tmp_path):
    unused = pa.DictionaryArray.from_arrays([0, 0, 2], ["a", "a long one", "b"])
    pq.write_table(pa.table({"s": unused}), path := tmp_path / "t.parquet", store_schema=False)
    rules = ['ColumnLength "s" = 1', 'DistinctValuesCount "s" = 2', 'ColumnValues "s" in ["a", "b"]']
    with by_spans(2):
        assert findings(path, rules) == findings(pl.DataFrame({"s": ["a", "a", "b"]}), rules)


def test_a_dictionary_that_is_not_utf8_is_no_verdict(tmp_path):
    path = tmp_path / "t.parquet"
    pq.write_table(pa.table({"s": ["zebra"] * 9}), path, compression="none", write_statistics=False)
    path.write_bytes(path.read_bytes().replace(b"zebra", b"ze\xffra"))
    with by_spans(2), pytest.raises(dqdl.SourceError):
        run(path, 'ColumnLength "s" = 5')


@quick
@given(
    st.sampled_from([(pl.Int8, -128), (pl.UInt8, 200), (pl.Int64, -5), (pl.Int64, 2**62 - 40), (pl.UInt64, 2**63)]),
    st.lists(st.tuples(st.none() | st.integers(0, 55), st.sampled_from([1, 1, 1, 2, 256, 257])), max_size=8),
    st.sampled_from([8, 64, 10**6]),
)
def test_counters_count_exactly_inside_their_window_outside_it_and_past_their_width(kind, runs, room):
    dtype, lowest = kind
    values = [lowest, lowest + 1, *(None if key is None else lowest + key for key, times in runs for _ in range(times))]
    counts = Counter(value for value in values if value is not None)
    with (
        mock.patch.object(scan, "_BATCH_ROWS", 2 if len(values) < 50 else 100),
        mock.patch.object(keys, "_SAMPLE_ROWS", 2),
        mock.patch.object(keys, "COUNTER_BYTES", room),
    ):
        result = run(pl.Series("n", values, dtype).to_frame(), 'IsUnique "n"', 'DistinctValuesCount "n" > 0')
        failing = result.rows().collect().filter(DataQualityEvaluationResult="Failed")["n"].drop_nulls()
    assert result.rules[1].metrics[0].value == len(counts) + (None in values)
    assert Counter(failing) == {value: times for value, times in counts.items() if times > 1}


@pytest.mark.parametrize(("twin", "passes"), [(1, {"checking"}), (5, {"checking", "confirming repeats"})])
def test_only_repeats_that_lie_in_different_batches_cost_a_second_pass(twin, passes):
    values = [f"key{0 if row == twin else row}" for row in range(8)]
    stages = set()
    with mock.patch.object(scan, "_BATCH_ROWS", 4), mock.patch.object(keys, "_SAMPLE_ROWS", 1):
        result = run({"s": values}, 'IsUnique "s"', progress=lambda stage, rows: rows and stages.add(stage))
    assert result.rules[0].evidence.failed == 2
    assert stages == passes


def test_partitions_are_taken_by_row_groups_but_a_renamed_column_not_by_its_old_dictionary(tmp_path):
    for day in "12":
        (folder := tmp_path / f"day={day}").mkdir()
        rows = pa.table({"s": ["a", "b", None] * 4, "x": ["x"] * 12, "y": ["y"] * 12})
        pq.write_table(rows, folder / "t.parquet", row_group_size=4)
    table = dqdl.read(tmp_path).renamed({"x": "y", "y": "x"})
    rules = ['ColumnValues "s" = "a"', 'ColumnValues "day" in ["1"]', 'ColumnValues "x" = "y"']
    with by_spans(4):
        groups = row_groups.row_groups(table, 4)
        assert list(map(groups.is_coded, ["s", "day", "x"])) == [True, False, False]
        by_groups = findings(table, rules)
    assert by_groups == findings(table, rules)


def test_ctrl_c_ends_a_scan_by_row_groups_whose_read_hangs(tmp_path):
    pq.write_table(pa.table({"s": ["a"] * 9}), path := tmp_path / "t.parquet")
    released = threading.Event()

    def hang(*_):
        signal.raise_signal(signal.SIGUSR1)
        assert released.wait(60)

    # SIGINT itself is ignored where the tests run in the background.
    former = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    try:
        with by_spans(2), mock.patch.object(row_groups.RowGroups, "read_coded", hang), pytest.raises(KeyboardInterrupt):
            run(path, 'ColumnLength "s" = 1')
        assert any(each.name.startswith("ThreadPoolExecutor") for each in threading.enumerate())
    finally:
        released.set()
        signal.signal(signal.SIGUSR1, former)


@pytest.mark.parametrize(
    ("values", "deviation"),
    [
        (pl.Series([2**126, 2**126 + 2], dtype=pl.Int128), 1),
        (pl.Series([-128, -2], dtype=pl.Int8), 63),
        (pl.Series([Decimal("5." + "0" * 36 + each) for each in "13"], dtype=pl.Decimal(38, 37)), 1e-37),
        (pl.Series([0.1] * 7), 0),
    ],
)
def test_close_values_keep_their_spread_however_far_from_zero(values, deviation):
    found = run(values.to_frame("x"), 'StandardDeviation "x" > 0').rules[0].metrics[0].value
    assert found == pytest.approx(deviation, rel=1e-12, abs=0)
    by_segment = run(values.to_frame("x").with_columns(s=1), 'StandardDeviation "x" > 0', by="s").rules[0]
    assert by_segment.metrics[0].value == pytest.approx(deviation, rel=1e-12, abs=0)


@pytest.mark.parametrize(("rule", "size"), [("Kurtosis", 1e100), ("Variance", 1e200)])
def test_a_moment_that_overflows_passes_no_bound(rule, size):
    results = run({"x": [size, 2 * size, 5 * size]}, f'{rule} "x" > 0', f'{rule} "x" < 0').rules
    assert [(each.passed, "too large" in each.message) for each in results] == [(False, True)] * 2
