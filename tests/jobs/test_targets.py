import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, time
from decimal import Decimal

import polars as pl
import pyarrow.parquet as pq
import pytest

from catalog_adapter import jobs, open_table
from catalog_adapter.catalog.connections import Connection
from catalog_adapter.catalog.names import TableName
from tests.sources.servers import PASSWORD, USER

ROWS = pl.DataFrame({"id": [1, 2, 3], "part": ["a", "b", "a"], "note": ['say "hi",\nthen', "é", None]})
EVERY_TYPE = pl.DataFrame(
    {
        "id": pl.Series([1, 2], dtype=pl.UInt32),
        "text": ["\\.", ""],
        "price": [Decimal("1.10"), None],
        "ratio": [0.1, float("inf")],
        "flag": [True, None],
        "day": [date(2025, 3, 9), None],
        "moment": [datetime(2025, 3, 9, 1, 2, 3, 4, UTC), None],
        "bytes": [b"\0\xff", b""],
    }
)


def of(*kinds):
    return pytest.mark.parametrize("target", kinds, indirect=True)


EVERY_KIND = of("parquet", "csv", "jsonl", "delta", "postgres", "s3 parquet", "s3 delta")


def load(project, rows, target):
    project.write("in.parquet", rows)
    project.copying(target)
    return project.load()


@EVERY_KIND
def test_append_and_both_overwrites(project, target):
    keys, location = target
    keys += ", partition_by: part, table: shop.t"
    load(project, ROWS, keys)
    assert project.read(location).sort("id").select(ROWS.columns).equals(ROWS)
    load(project, ROWS.with_columns(pl.col("id") + 3), keys)
    load(project, ROWS[1].with_columns(id=pl.lit(7)), f"{keys}, mode: overwrite_partitions")
    assert project.ids(location) == [1, 3, 4, 6, 7]
    load(project, ROWS[0], f"{keys}, mode: overwrite")
    assert project.ids(location) == [1]


@of("parquet", "delta", "postgres")
def test_values_come_back_as_they_went(project, target):
    for _ in range(2):
        load(project, EVERY_TYPE, target[0])
    assert project.read(target[1]).sort("id").rows()[::2] == EVERY_TYPE.rows()


@of("parquet", "delta", "postgres")
def test_types_that_a_target_may_lack(project, target):
    rows = pl.DataFrame({"id": [1], "kind": pl.Series(["a"], dtype=pl.Categorical), "none": [None], "at": [time(1, 2)]})
    for _ in range(2):
        load(project, rows.with_columns(tags=pl.lit(["x"]), pair=pl.struct("id")), target[0])
    assert project.read(target[1]).select("kind", "none").rows() == [("a", None)] * 2


@of("parquet", "csv", "delta", "postgres")
def test_an_incompatible_schema_is_refused(project, target):
    keys = f"{target[0]}, table: shop.t"
    load(project, ROWS, keys)
    project.write("in.parquet", ROWS.drop("note"))
    assert 'the rows lack "note"' in project.refusal()
    project.write("in.parquet", ROWS.with_columns(id=pl.lit(1.5)))
    assert 'bigint cannot hold 3 values of "id"' in project.refusal()
    assert project.ids(target[1]) == [1, 2, 3]


@of("parquet", "csv", "delta")
def test_a_new_column_is_added_to_the_table(project, target):
    load(project, ROWS, f"{target[0]}, table: shop.t")
    load(
        project,
        ROWS.select(pl.lit(5).alias("more"), "note", pl.col("id").alias("ID"), "part"),
        f"{target[0]}, table: shop.t",
    )
    assert [each.name for each in project.catalog.table("shop.t").columns] == [*ROWS.columns, "more"]
    assert open_table(project.catalog, "shop.t").typed().collect()["more"].sum() == 15


@pytest.mark.parametrize("format", ["parquet", "csv", "jsonl"])
@pytest.mark.parametrize("codec", ["gzip", "zstd"])
def test_compression(project, format, codec):
    load(project, ROWS, f"path: out/t, format: {format}, compression: {codec}")
    (file,) = (project.folder / "out/t").glob("part-*")
    if format == "parquet":
        assert pq.read_metadata(file).row_group(0).column(0).compression == codec.upper()
    else:
        assert file.suffix == {"gzip": ".gz", "zstd": ".zst"}[codec]
    assert project.read("out/t").equals(ROWS)


@of("csv", "jsonl")
def test_the_catalog_keeps_the_types_of_text_files(project, target):
    rows = EVERY_TYPE.select("id", "price", "day", "moment", zip=pl.lit("12345"))
    for _ in range(2):
        load(project, rows, f"{target[0]}, table: shop.t")
    first = open_table(project.catalog, "shop.t").typed().collect().row(2)
    assert (*first[:3], first[3].replace(tzinfo=UTC), first[4]) == rows.row(0)
    project.write("in.parquet", rows.with_columns(moment=pl.lit("soon")))
    assert 'timestamp cannot hold 2 values of "moment"' in project.refusal()


def test_a_null_in_a_csv_of_one_column_is_a_row(project):
    load(project, pl.DataFrame({"id": [1, None, 3]}), "path: out/t.csv")
    assert project.read("out/t.csv")["id"].to_list() == [1, None, 3]


def test_a_table_in_glue(project, bucket, monkeypatch):
    monkeypatch.setenv("DQDL_CATALOG", "glue")
    name = TableName(bucket.name, "t")
    for rows in (ROWS, ROWS.with_columns(part=pl.lit("c"))):
        load(project, rows, f"path: s3://{bucket.name}/t, partition_by: part, table: {name}")
    assert len(project.catalog.partitions(name)) == 3
    assert open_table(project.catalog, name).typed().collect().height == 6
    project.catalog.drop_table(name)
    project.catalog.drop_database(name.database)


def test_other_readers_pass_over_the_marker(project):
    load(project, ROWS, "path: out/t, partition_by: part")
    folder = project.folder / "out/t"
    assert pl.read_parquet(folder).height == pq.read_table(folder).num_rows == 3


@of("parquet", "csv", "delta")
def test_awkward_partition_values(project, target):
    values = ["../../up", "a/b", ".", "..", "_x", "a=b c%20", "it's", "01", "é", None, ""]
    rows = pl.DataFrame({"id": range(len(values)), "part": values})
    for _ in range(2):
        load(project, rows, f"{target[0]}, partition_by: part, mode: overwrite_partitions, table: shop.t")
    found = open_table(project.catalog, "shop.t").typed().collect().sort("id")
    assert found["part"].to_list() == [*values[:-1], None]
    assert all(path.is_relative_to(project.folder / "out/t") for path in project.files())


def test_the_catalog_follows_the_partitions(project):
    def partitions():
        return sorted(each.values for each in project.catalog.partitions(TableName("shop", "t")))

    load(project, ROWS, "path: out/t, partition_by: [part], table: shop.t")
    load(project, ROWS.with_columns(part=pl.lit("c")), "table: shop.t")  # the catalog knows the rest
    assert partitions() == [("a",), ("b",), ("c",)]
    load(project, ROWS[1], "table: shop.t, mode: overwrite")
    assert partitions() == [("b",)]
    project.copying("path: out/elsewhere, table: shop.t")
    assert "the catalog has shop.t at" in project.refusal()


def test_an_overwrite_removes_only_the_tables_data_files(project):
    load(project, ROWS, "path: out/t")
    project.write("out/t/part-00000-of-spark.parquet", ROWS)
    strangers = [
        project.write("out/t/README.txt", "mine"),
        project.write("out/t/lookup.parquet", pl.DataFrame({"other": [1]})),
        project.write("out/t/backup/part-00000.parquet", ROWS),
    ]
    load(project, ROWS[0], "path: out/t, mode: overwrite")
    assert all(path.exists() for path in strangers)
    assert pl.read_parquet(project.folder / "out/t/part-*").height == 1
    copy = project.write("out/t/keep_me.parquet", ROWS)
    assert "keep_me.parquet has the table's columns" in project.refusal()
    assert copy.exists()


def test_an_overwrite_with_no_rows_leaves_an_empty_table(project):
    load(project, ROWS, "path: out/t")
    project.write("in.parquet", ROWS.clear())
    project.copying("path: out/t, mode: overwrite")
    assert "--confirm-overwrite" in project.refusal()
    assert project.command("run", "--confirm-overwrite")[0] == 0
    assert project.read("out/t").equals(ROWS.clear())


@pytest.mark.parametrize(
    ("source", "keys", "problem"),
    [
        ("in/a.parquet", "path: in, mode: overwrite", 'the source "rows" lies in'),
        ("in/a.parquet", "path: link, mode: overwrite", 'the source "rows" lies in'),
        ("in", "path: in/out", "would read what it wrote"),
        ("in", "path: job.yaml", "is a file"),
        ("in", "path: out/t, partition_by: prat", 'did you mean "part"'),
        ("in", "path: out/t, partition_by: [id, part, note]", "leaves none to store"),
        ("in", "path: out/t, key: id, quarantine: out/t/bad", "would take its rows for their own"),
        ("in", "path: 'mysql://127.0.0.1/a?table=b'", "only database"),
    ],
)
def test_places_that_cannot_be_written(project, source, keys, problem):
    kept = project.write("in/a.parquet", ROWS)
    (project.folder / "link").symlink_to("in")
    project.copying(keys, source)
    assert problem in project.refusal()
    assert project.files("in") == [kept]


@pytest.mark.parametrize(
    ("first", "second", "problem"),
    [
        ("format: delta", "format: parquet", "holds a Delta table"),
        ("format: parquet", "format: delta", "is not a Delta table"),
        ("format: parquet", "format: csv", "holds parquet files"),
        ("partition_by: part", "partition_by: id", 'is partitioned by "part"'),
    ],
)
def test_a_target_of_another_layout_is_refused(project, first, second, problem):
    load(project, ROWS, f"path: out/t, {first}")
    project.copying(f"path: out/t, {second}")
    assert problem in project.refusal()


def test_a_broken_constraint_leaves_every_target_as_it_was(project, postgres, table_name):
    postgres.execute(f"CREATE TABLE {table_name} (n serial, id int, part text, total numeric CHECK (total < 3))")
    project.gated(f'path: "{postgres.uri(table_name)}"')
    project.deliver("a", 1, 2, 3, bad=[1])
    assert "violates check constraint" in project.refusal()
    assert (postgres.execute(f"SELECT * FROM {table_name}"), project.files()) == ([], [])
    project.deliver("a", 1, 2)
    project.load()
    assert project.ids(postgres.uri(table_name)) == [1, 2]
    assert not any(form in project.stored_bytes() for form in (PASSWORD.encode(), b"s3cr"))
    shutil.rmtree(project.workspace)
    assert "this workspace does not know" in project.refusal()


def test_a_name_that_postgres_would_cut_short_is_refused(project, postgres, table_name):
    longest, column = table_name.ljust(63, "x"), "é" * 31 + "a"
    load(project, ROWS.rename({"note": column}), f'path: "{postgres.uri(longest)}"')
    for table in (f"{longest}_2", f"{'s' * 64}.t"):
        project.copying(f'path: "{postgres.uri(table)}", mode: overwrite')
        assert "longer than the 63 bytes" in project.refusal()
    project.write("in.parquet", ROWS.rename({"note": "é" * 32}))
    project.copying(f'path: "{postgres.uri(table_name)}"')
    assert "longer than the 63 bytes" in project.refusal()
    assert project.read(postgres.uri(longest)).columns == ["id", "part", column]


def test_two_jobs_take_turns_at_one_target(project):
    project.write("in.parquet", ROWS)

    def run(name):
        target = {"input": "rows", "path": "out/t", "key": "id"}
        definition = {"name": name, "sources": {"rows": "in.parquet"}, "targets": {"copy": target}}
        return jobs.run_job(jobs.define_job(definition, folder=project.folder)).record.state

    with ThreadPoolExecutor() as pool:
        assert sorted(pool.map(run, ["one", "two"])) == ["halted", "succeeded"]
    assert project.ids("out/t") == [1, 2, 3]


@pytest.mark.parametrize(
    ("name", "rows"), [("20250309", ROWS), ("data_2024", ROWS), ("part-0", pl.DataFrame({"other": [1]}))]
)
def test_an_overwrite_does_not_take_a_name_with_digits_for_the_tables(project, name, rows):
    kept = project.write(f"out/t/{name}.parquet", rows)
    project.write("in.parquet", ROWS)
    project.copying("path: out/t, mode: overwrite")
    assert "delete it or move it away" in project.refusal()
    assert kept.exists()


def test_a_connections_table_enters_the_catalog(project, postgres, table_name, monkeypatch):
    monkeypatch.setenv("SHOP_PASSWORD", PASSWORD)
    uri = f"postgresql://{USER}@127.0.0.1:{postgres.port}/postgres"
    project.catalog.connections.put(Connection("shop", uri, "SHOP_PASSWORD"))
    for _ in range(2):
        load(project, ROWS, f"connection: shop, table: {table_name}, catalog_table: clean.t")
    assert open_table(project.catalog, "clean.t").typed().collect().height == 6
    assert PASSWORD.encode() not in project.stored_bytes()
    project.copying(f"connection: shop, table: {table_name}_2, catalog_table: clean.t")
    assert "the catalog has clean.t at" in project.refusal()


def test_a_row_that_goes_to_two_targets_counts_once(project):
    project.gated(extra="  latest: {input: checked, path: out/latest, mode: merge, key: id}")
    project.deliver("1", 1, 2, 3, bad=[3])
    assert project.load().record.message == "2 rows loaded, 1 quarantined"
    project.deliver("2", 2, 4, 5)
    record = project.load().record
    assert record.message == "3 rows loaded (2 inserted, 1 updated), 0 quarantined"
    assert record.deliveries[0].loaded == project.deliveries()[1]["loaded"] == 3


def test_the_advice_to_reset_names_the_targets_that_it_would_double(project):
    project.gated(extra="  copy: {input: checked, path: out/copy}")
    project.deliver("1", 1, 2)
    project.load()
    (project.folder / "out/clean").rename(project.folder / "old")
    assert 'hold again (first empty "copy", which would get rows twice), and' in project.refusal()
    (project.folder / "out/copy").rename(project.folder / "older")
    assert "hold again, and" in project.refusal()
    (project.folder / "older").rename(project.folder / "out/copy")
    assert project.command("reset")[2].startswith('warning: empty "copy" first')


@pytest.mark.parametrize(
    ("first", "second", "loaded"),
    [
        ("filter: id > 0", "select: [id]", 3),
        ("filter: id > 1", "filter: id = 1", 3),
        ("filter: id > 2", "filter: id = 1", 2),
    ],
)
def test_rows_count_once_through_steps_that_keep_them_all(project, first, second, loaded):
    project.write("in.parquet", pl.DataFrame({"id": [1, 2, 3]}))
    project.define(f"""
        sources: {{rows: in.parquet}}
        steps: {{one: {{input: rows, {first}}}, two: {{input: rows, {second}}}}}
        targets: {{a: {{input: one, path: out/a}}, b: {{input: two, path: out/b}}}}
        """)
    assert project.load().record.loaded == loaded


@of("postgres")
def test_a_column_that_the_table_lacks_comes_with_the_next_step(project, target):
    load(project, pl.DataFrame({"id": [1]}), target[0])
    project.write("in.parquet", pl.DataFrame({"id": [2], "coupon": ["a"]}))
    assert 'no column for "coupon"; add what it lacks to the table' in project.refusal()
