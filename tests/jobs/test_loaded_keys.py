"""A loaded key is found again whatever its type and its target, with the index and without."""

from datetime import date, datetime, time
from decimal import Decimal

import polars as pl
import pytest

from catalog_adapter.jobs.backends.local import PolarsRowEngine
from catalog_adapter.jobs.targets import file_sets
from catalog_adapter.jobs.targets.base import Address
from catalog_adapter.jobs.targets.selection import store_at
from dqdl.sources.table import Table

TIMES = pl.Series([datetime(2024, 1, day, 3, 4, 5, 678000) for day in (1, 2)])
NANOSECONDS = pl.Series([1_700_000_000_123_456_789, 1_700_000_000_123_457_789])
KEYS = {
    "unsigned": pl.Series([2**64 - 1, 1], dtype=pl.UInt64),
    "nan": pl.Series([float("nan"), float("inf")]),
    "single": pl.Series([0.1, 0.2], dtype=pl.Float32),
    "decimal": pl.Series([Decimal("1.250"), Decimal("12345678901234567890.100")]),
    "date": pl.Series([date(1, 1, 1), date(9999, 1, 1)]),
    "milliseconds": TIMES.dt.cast_time_unit("ms"),
    "utc": TIMES.dt.replace_time_zone("UTC"),
    "zoned": TIMES.dt.replace_time_zone("Asia/Kolkata"),
    "nanoseconds": NANOSECONDS.cast(pl.Datetime("ns")),
    "nanoseconds in utc": NANOSECONDS.cast(pl.Datetime("ns", "UTC")),
    "zoned nanoseconds": NANOSECONDS.cast(pl.Datetime("ns", "Europe/Paris")),
    "time": pl.Series([time(1, 2, 3, 4), time(1, 2, 3, 5)]),
    "zeros": pl.Series(["007", "7"]),
    "spaces": pl.Series([" ", "1"]),
    "truth": pl.Series([True, False]),
}
TARGETS = ["format: csv", "format: jsonl", "format: parquet", "partition_by: id"]


@pytest.fixture(autouse=True, params=["indexed", "read whole"])
def index(request, monkeypatch):
    if request.param == "indexed":
        monkeypatch.setattr(file_sets, "_BYTES_WORTH_AN_INDEX", 0)


def statuses(project, target, *deliveries):
    project.copying(f"path: out/clean, key: [shop, id], {target}")
    for ids in deliveries:
        project.write("in.parquet", pl.DataFrame({"id": ids}).with_columns(shop=1, total=1.5))
        yield project.run().exit_status


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("ids", KEYS.values(), ids=KEYS)
def test_a_key_is_found_again(project, target, ids):
    assert list(statuses(project, target, ids[:1], ids[1:], ids[:1])) == [0, 0, 1]


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    ("loaded", "again"),
    [
        ([0.0], [-0.0]),
        ([-0.0], [0.0]),
        (pl.Series([7], dtype=pl.Int8), [7]),
        ([7], [7.0]),
        ([Decimal("1.50")], [Decimal("1.5")]),
        (KEYS["utc"], KEYS["utc"].dt.convert_time_zone("Asia/Kolkata")),
        (KEYS["milliseconds"], TIMES.dt.cast_time_unit("ns")),
    ],
    ids=["zero", "minus zero", "wider", "float", "scale", "zone", "unit"],
)
def test_an_equal_key_of_another_type_is_found(project, target, loaded, again):
    assert list(statuses(project, target, loaded, again)) == [0, 1]


@pytest.mark.parametrize("format", ["parquet", "delta"])
def test_a_merge_finds_nan_and_either_zero(project, format):
    deliveries = [float("nan")], [0.0], [1.5], [-0.0, -float("nan")]
    assert not any(statuses(project, f"mode: merge, format: {format}", *deliveries))
    assert project.read().height == 3


def test_empty_bytes_are_a_null_key_in_csv(project):
    assert list(statuses(project, "format: csv", [b"\x01"], [b""], [b"\x01"])) == [0, 1, 1]


def test_a_far_date_is_no_key_in_nanoseconds(project):
    far = pl.Series([datetime(9999, 1, 1), datetime(1, 1, 1)])
    assert list(statuses(project, "format: csv", far, KEYS["nanoseconds"], KEYS["nanoseconds"])) == [0, 0, 1]


def test_dates_that_only_another_file_settles_are_found(project):
    project.write("out/clean/part-0.csv", "id,shop,total\n03/04/2021,1,1.5\n")
    project.write("out/clean/part-1.csv", "id,shop,total\n13/04/2021,1,1.5\n")
    assert list(statuses(project, "format: csv", [date(2021, 4, 3)], [date(2021, 3, 4)])) == [1, 0]


def test_ambiguous_dates_in_the_target_stop_the_run(project):
    project.write("out/clean/part-0.csv", "id,shop,total\n03/04/2021,1,1.5\n")
    project.write("out/clean/part-1.csv", "id,shop,total\n2021-05-20,1,1.5\n")
    assert list(statuses(project, "format: csv", [date(2021, 5, 20)])) == [2]
    assert 'values of "id" that can be read in two ways' in project.refusal()


@pytest.mark.parametrize("format", ["csv", "jsonl"])
@pytest.mark.parametrize(
    ("one", "other"),
    [
        (["13/04/2021"], [date(2020, 1, 2)]),
        (["13/04/2021"], [True]),
        ([2.5], ["1,5"]),
        (["x"], KEYS["zoned"]),
        ([2**60 + 1], [2.5]),
    ],
    ids=["dates", "truth", "marks", "zone", "digits"],
)
def test_a_key_is_not_read_in_the_manner_of_another_file(project, format, one, other):
    assert list(statuses(project, f"format: {format}", one, other, one, other)) == [0, 0, 1, 1]


@pytest.mark.parametrize("format", ["csv", "jsonl"])
def test_two_files_that_have_keys_do_not_blur_each_other(project, format):
    target = f"format: {format}, on_duplicate: quarantine, quarantine: {{path: out/again}}, max_quarantine: 100%"
    again = ["13/04/2021", "2020-01-02", "7", "2.5", "new"]
    assert not any(statuses(project, target, again[:1], [date(2020, 1, 2)], [7], [2.5], again))
    assert project.read("out/again").height == 4


def test_files_that_are_read_apart_keep_their_other_columns(tmp_path):
    """A lookback asks them when each row was last changed."""
    for number, id in enumerate((7, "x")):
        pl.DataFrame({"id": [id], "changed": number}).write_parquet(tmp_path / f"part-{number}.parquet")
    store, new = store_at(Address(str(tmp_path), "parquet"), "load"), Table("", pl.LazyFrame({"id": ["7", "x"]}))
    assert store.holding(PolarsRowEngine(tmp_path), new, ["id"]).frame.collect().rows() == [("7", 0), ("x", 1)]
