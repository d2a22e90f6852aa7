"""A catalog's names, types and partitions, laid over rows that stay on the executors."""

from catalog_adapter import open_catalog, open_table
from catalog_adapter.catalog.definitions import define_table
from catalog_adapter.catalog.records import Partition
from dqdl.engines.spark import tables
from dqdl.sources.options import ReadOptions
from tests.catalog.helpers import columns, lake
from tests.spark.readings import assert_alike, plan_of, use_executors


def both(spark, catalog, name, **options):
    remote = open_table(catalog, name, cluster=tables.Executors(spark), **options)
    assert remote.shards
    return tables.read(remote, spark), open_table(catalog, name, **options)


def test_declared_types_and_partitions_of_their_own(spark, tmp_path, monkeypatch):
    use_executors(monkeypatch)
    root = lake({"t/p=1/a.csv": "N;zip;price\n1;00501;0,1\n", "moved/b.csv": "x;01000;2,25\n"}, tmp_path)
    catalog = open_catalog("embedded")
    declared = columns("n int", "zip string", "price decimal(5,2)")
    define_table(catalog, "shop.t", f"{root}/t", declared, columns("p int"))
    moved = Partition(("2",), f"{root}/moved", ReadOptions("csv", ";", header=False))
    catalog.put_table(catalog.table("shop.t"), [moved])
    table, local = both(spark, catalog, "shop.t")
    assert_alike(table, local)
    assert [table.data_type(name).name for name in table.columns] == ["string", "string", "decimal(5,2)", "int"]
    assert any("cannot hold 1 value" in note for note in table.notes)


def test_renamed_parquet_is_still_scanned_by_spark(spark, tmp_path, monkeypatch):
    use_executors(monkeypatch)
    root = lake({f"p={p}/a.parquet": {"ID": [p, 9]} for p in (1, 2, 3)}, tmp_path)
    catalog = open_catalog("embedded")
    define_table(catalog, "shop.t", root, columns("id bigint"), columns("p int"))
    table, local = both(spark, catalog, "shop.t", partitions="p > 1")
    assert "parquet" in plan_of(assert_alike(table, local))
    assert (table.columns, len(table.files)) == (["id", "p"], 2)


def test_names_that_differ_in_case_are_joined_on_the_executors(spark, tmp_path, monkeypatch):
    use_executors(monkeypatch)
    root = lake({"a.parquet": {"n": [1], "userId": [7]}, "b.parquet": {"n": [2], "userid": [8]}}, tmp_path)
    catalog = open_catalog("embedded")
    define_table(catalog, "shop.t", root, columns("n bigint", "userid bigint"))
    table, local = both(spark, catalog, "shop.t")
    assert_alike(table, local)
    assert local.typed().collect().to_dict(as_series=False) == {"n": [1, 2], "userid": [7, 8]}
