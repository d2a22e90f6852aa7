"""`mode: merge`, and keys as a target stores them."""

from datetime import UTC, date, datetime, time
from decimal import Decimal

import polars as pl
import pytest
from deltalake import DeltaTable

from catalog_adapter.jobs import JobError
from catalog_adapter.jobs.targets.versions import comparable
from dqdl.sources.table import Table
from tests.jobs.stores import TYPED, frame, listed
from tests.jobs.test_targets import ROWS, load, of

MERGING = of("parquet", "delta", "postgres", "s3 parquet")


def rows_of(project, location, *columns):
    return project.read(location).select(columns).sort(columns).rows()


@MERGING
def test_a_row_is_updated_even_if_it_moves_to_another_partition(project, target):
    keys = f"{target[0]}, partition_by: part, mode: merge, key: ID, table: shop.t"
    load(project, ROWS, keys)
    load(project, pl.DataFrame({"id": [2, 4], "part": ["a", "c"], "note": ["moved", "new"]}), keys)
    expected = [ROWS.row(0), (2, "a", "moved"), ROWS.row(2), (4, "c", "new")]
    assert rows_of(project, target[1], "id", "part", "note") == expected


@MERGING
def test_a_key_may_include_the_partition(project, target):
    keys = f"{target[0]}, partition_by: day, mode: merge, key: [day, id]"
    days = [date(2025, 3, 9), date(2025, 3, 10)]
    load(project, pl.DataFrame({"day": days, "id": 1, "v": 1}), keys)
    load(project, pl.DataFrame({"day": days[1], "id": [1, 2], "v": 2}), keys)
    assert rows_of(project, target[1], "day", "id", "v") == [(days[0], 1, 1), (days[1], 1, 2), (days[1], 2, 2)]


@of("parquet", "delta", "postgres")
def test_copies_of_a_key_from_before_the_merge_become_one_row(project, target):
    for _ in range(2):
        load(project, ROWS, target[0])
    load(project, ROWS[0], f"{target[0]}, mode: merge, key: id")
    assert project.ids(target[1]) == [1, 2, 2, 3, 3]


@of("parquet", "delta")
@pytest.mark.parametrize("layout", ["", ", partition_by: part"])
def test_only_files_with_a_merged_key_are_rewritten(project, target, layout):
    def files():
        folder = project.folder / "out/t"
        return set(DeltaTable(folder).file_uris() if "delta" in target[0] else folder.rglob("*.parquet"))

    keys = f"{target[0]}, mode: merge, key: id{layout}"
    for ids in ([1, 9], [2, 8], [20, 21]):
        load(project, pl.DataFrame({"id": ids, "part": str(ids[0]), "v": 0}), keys)
    before = files()
    load(project, pl.DataFrame({"id": [8], "part": "2", "v": 1, "more": "new"}), keys)
    assert len(before - files()) == 1
    assert rows_of(project, "out/t", "id", "v", "more")[1:4] == [(2, 0, None), (8, 1, "new"), (9, 0, None)]
    before = files()
    load(project, pl.DataFrame({"id": [1, 8], "part": ["1", "2"], "v": [0, 1], "more": [None, "new"]}), keys)
    assert files() == before


def test_a_merge_takes_in_another_programs_files(project):
    theirs = pl.DataFrame({"ID": [1, 2], "v": [0, 0]}, {"ID": pl.Int32, "v": pl.Int64})
    project.write("out/t/month=01/part-0.parquet", theirs)
    load(
        project,
        pl.DataFrame({"id": [1], "v": 1, "month": 1}),
        "path: out/t, partition_by: month, mode: merge, key: [month, id]",
    )
    assert rows_of(project, "out/t", "ID", "v") == [(1, 1), (2, 0)]
    project.write("out/t/month=1/mine.parquet", theirs.head(1))
    project.load()
    assert rows_of(project, "out/t", "ID", "v") == [(1, 1), (2, 0)]
    kept = project.write("out/t/month=1/lookup.parquet", theirs.rename({"v": "other"}))
    assert "no job wrote it" in project.refusal()
    assert kept.exists()


@pytest.mark.parametrize("format", ["csv", "jsonl"])
def test_text_files_are_not_merged(project, format):
    project.write("in.parquet", ROWS)
    project.copying(f"path: out/t, format: {format}, mode: merge, key: id")
    assert "needs Parquet, Delta or PostgreSQL" in project.refusal()


@of("parquet", "delta", "postgres")
def test_a_null_in_newer_by_loses_no_row(project, target):
    load(project, pl.DataFrame({"id": [1], "at": pl.Series([None], dtype=pl.Int64), "v": "old"}), target[0])
    keys = f"{target[0]}, mode: merge, key: id, newer_by: at"
    load(project, pl.DataFrame({"id": [1], "at": [9], "v": "new"}), keys)
    load(project, pl.DataFrame({"id": [1], "at": [10], "v": "newer"}), keys)
    project.write("in.parquet", pl.DataFrame({"id": [1, 2], "at": [None, 3], "v": "undated"}))
    assert not project.run().succeeded
    assert rows_of(project, target[1], "id", "v") == [(1, "newer")]


@pytest.mark.parametrize(
    "texts",
    [
        ["-1.5", "9", "10"],
        ["9007199254740992", "9007199254740993"],
        ["5e-1", "2", "1e1"],
        ["2025-03-09", "2025-03-09T03:00+02:00", "2025-03-09 02:00:00+00", "2025-03-09T02:00:00.000000001Z"],
        ["9:00:00", "10:00:00", "10:00:00.5"],
    ],
)
def test_versions_in_text_are_ordered_by_their_meaning(texts):
    (order,) = comparable("at", pl.Series(texts))
    assert (order.head(-1) < order.tail(-1)).to_list() == [True] * (len(texts) - 1)


@pytest.mark.parametrize("values", [["9", "n/a"], ["3/4/2025"], ["2025-02-30"], [True]])
def test_versions_with_no_sure_order_are_refused(values):
    with pytest.raises(JobError, match="do not tell which row is newer"):
        comparable("at", pl.Series(values))


def test_postgres_updates_a_row_where_it_is(project, postgres, table_name):
    postgres.execute(
        f"CREATE TABLE {table_name} (n serial PRIMARY KEY, id numeric, v text, "
        "twice numeric GENERATED ALWAYS AS (id * 2) STORED)",
        f"CREATE TABLE {table_name}_child (n int REFERENCES {table_name} ON DELETE CASCADE)",
        f"INSERT INTO {table_name} (id, v) VALUES (1.00, 'old')",
        f"INSERT INTO {table_name}_child VALUES (1)",
    )
    load(project, pl.DataFrame({"id": [1], "v": "new"}), f'path: "{postgres.uri(table_name)}", mode: merge, key: id')
    assert postgres.execute(f"SELECT * FROM {table_name} JOIN {table_name}_child USING (n)") == [(1, 1, "new", 2)]


def test_a_partition_comes_back_to_postgres_with_what_the_server_filled_in(new_loader, postgres):
    loader = new_loader("postgres", "partitions")
    name = loader.address.location.rpartition("=")[2]
    postgres.execute(f"CREATE TABLE {name} (n serial, id bigint, part text, version bigint, note text)")
    loader.deliver(frame((1, "a")))
    loader.deliver(frame((2, "a")))
    loader.correct(1, frame((2, "b")))
    assert loader.rows("n", "id") == [("1", "1"), ("3", "2")]


def test_an_appended_load_is_found_after_postgres_has_rewritten_the_table(new_loader, postgres):
    loader = new_loader("postgres", "append")
    for _ in range(2):
        loader.deliver(frame((1, "a")))
    postgres.execute(f"VACUUM (FULL, FREEZE) {loader.address.location.rpartition('=')[2]}")
    loader.correct(0, frame((2, "a")))
    assert loader.rows("id") == [("1",), ("2",)]


@pytest.mark.parametrize("kind", [*TYPED, "csv"])
def test_a_key_must_not_clash_with_a_partition_that_comes_back(new_loader, kind):
    loader = new_loader(kind, "partitions")
    loader.deliver(frame((1, "a"), (2, "c")))
    loader.deliver(frame((3, "a")))
    correction = loader.load(1, replaces=loader.receipts[1])
    for part, expected in (("a", [("2",)]), ("b", [("1",), ("2",)])):
        kept = loader.store.kept(loader.engine, Table("", frame((1, part)).lazy()), correction, ["id"])
        assert listed(kept, "id") == expected


KEYS = {
    "text": pl.Series(["1", "1.0", " 1", "01", "true", "NULL", "a\nb"]),
    "blank": pl.Series(["", " "]),
    "single": pl.Series([0.1, 16777216.0], dtype=pl.Float32),
    "double": pl.Series([1.125, 1e300, float("inf")]),
    "long": pl.Series([2**53, 2**53 + 1]),
    "decimal": pl.Series([Decimal("1.200"), Decimal("12345678901234567.001")]),
    "flag": pl.Series([True, False]),
    "day": pl.Series([date(2025, 3, 4), date(1, 1, 1)]),
    "moment": pl.Series([datetime(2025, 3, 9), datetime(2025, 3, 9, 0, 0, 0, 1)]),
    "instant": pl.Series([datetime(2025, 3, 9, 0, 0, 0, 1, UTC)]).dt.convert_time_zone("Asia/Kolkata"),
    "time": pl.Series([time(1, 2, 3), time(1, 2, 3, 5)]),
    "bytes": pl.Series([b"\0\xff", b"\x12"]),
}


@pytest.mark.parametrize(
    ("target", "layout"),
    [*((kind, "") for kind in ("csv", "jsonl", "delta", "postgres")), ("parquet", ", partition_by: k")],
    indirect=["target"],
)
@pytest.mark.parametrize("name", KEYS)
def test_a_loaded_key_is_known_again_and_no_other_is(project, target, layout, name):
    values = KEYS[name]
    if (layout and name == "bytes") or (name == "blank" and (layout or "csv" in target[0])):
        values = pl.Series([" "])
    keys = f"{target[0]}, key: k{layout}"
    for part in (values.head(1), values.slice(1)):
        load(project, pl.DataFrame({"k": part}).with_columns(v=1), keys)
    project.write("in.parquet", pl.DataFrame({"k": values, "v": 2}))
    assert f"already loaded for {len(values)} of {len(values)} row" in project.run().record.message


@pytest.mark.parametrize("keys", ["partition_by: k", "format: delta, partition_by: k", "format: csv"])
def test_empty_text_that_is_stored_as_null_is_a_null_key(project, keys):
    project.write("in.parquet", pl.DataFrame({"k": [""], "id": [1]}))
    project.copying(f"path: out/t, key: [k, id], {keys}")
    assert project.run().record.state == "halted"


UUID = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"


@pytest.mark.parametrize(
    ("declared", "one", "other"),
    [
        ("uuid", UUID.upper(), UUID.replace("-", "")),
        ("char(5)", "AB1", "AB1 "),
        ("citext", "Ab", "aB"),
        ("inet", "10.0.0.1/32", "10.0.0.1"),
        ("jsonb", '{"a":1}', '{ "a": 1.0 }'),
        ("interval", "1 day", "24 hours"),
        ("time", "10:30", "10:30:00.0"),
        ("numeric", "1.50", "1.5"),
    ],
)
def test_keys_that_postgres_takes_for_equal_are_equal(project, postgres, table_name, declared, one, other):
    postgres.execute("CREATE EXTENSION IF NOT EXISTS citext", f"CREATE TABLE {table_name} (id {declared}, v int)")
    keys = f'path: "{postgres.uri(table_name)}", key: id'
    project.copying(keys)
    project.write("in.parquet", pl.DataFrame({"id": [one, other], "v": 0}))
    assert project.run().record.state == "halted"
    load(project, pl.DataFrame({"id": [one], "v": 1}), keys)
    for again in (one, other):
        project.write("in.parquet", pl.DataFrame({"id": [again], "v": 2}))
        assert "already loaded" in project.run().record.message
    load(project, pl.DataFrame({"id": [other], "v": 3}), f"{keys}, mode: merge")
    assert postgres.execute(f"SELECT v FROM {table_name}") == [(3,)]


def test_two_spellings_of_one_postgres_table_are_refused(project, postgres, table_name):
    load(project, ROWS, f'path: "{postgres.uri(table_name)}"')
    one, other = postgres.uri(table_name), postgres.uri(f"public.{table_name}").replace("127.0.0.1", "localhost")
    project.copying(f'path: "{one}"', f'"{other}"')
    assert "lies in" in project.refusal()
    targets = f'{{x: {{input: s, path: "{one}"}}, y: {{input: s, path: "{other}"}}}}'
    project.define(f"sources: {{s: in.parquet}}\ntargets: {targets}")
    assert "lies in" in project.refusal()
    assert project.ids(one) == [1, 2, 3]


@pytest.mark.parametrize("kind", ["parquet", "delta"])
def test_a_row_from_before_a_column_was_added_comes_back(new_loader, kind):
    loader, more = new_loader(kind, "merge"), pl.lit([1.5]).alias("more")
    loader.deliver(frame((1, "a"), (2, "a")))
    loader.deliver(frame((1, "b")).with_columns(more))
    loader.correct(1, frame((2, "b")).with_columns(more))
    loader.correct(0, frame((1, "c")).with_columns(more))
    loader.correct(1, frame().with_columns(more))
    assert loader.rows("id", "part") == [("1", "c")]


def test_a_merged_row_does_not_come_back_to_postgres_without_one_of_its_columns(new_loader, postgres):
    loader = new_loader("postgres", "merge")
    name = loader.address.location.rpartition("=")[2]
    postgres.execute(f"CREATE TABLE {name} (id bigint, part text, version bigint, note text DEFAULT 'none')")
    loader.deliver(frame((1, "a")).drop("note"))
    loader.deliver(frame((1, "b")).drop("note"))
    loader.correct(1, frame((2, "b")))
    assert loader.rows("id", "part", "note") == [("1", "a", "none"), ("2", "b", "x")]
    loader.deliver(frame((1, "c")))
    with pytest.raises(JobError, match='lacks "note"'):
        loader.correct(2, frame().drop("note"))
