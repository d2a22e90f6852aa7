"""What every catalog does. Rulesets in Glue are in test_glue_requests, since moto has none."""

from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import pytest

from catalog_adapter.catalog.errors import CatalogError, ConflictError, NotFoundError, TableDefinitionError
from catalog_adapter.catalog.names import TableName
from catalog_adapter.catalog.records import Column, Database, Partition, TableRecord
from dqdl.sources.options import ReadOptions
from tests.catalog.helpers import columns, lake

NAME = TableName("raw", "orders")
ORDERS = TableRecord(NAME, "/lake/orders", "parquet", columns("id bigint"), columns("year string"))
EVERY_FIELD = TableRecord(
    NAME,
    "s3://lake/orders",
    "csv",
    (Column("Id", "bigint", "the key", "col0", declared=False), Column("tags", "array<struct<a:int>>")),
    (Column("year", "string", source="Year"),),
    ReadOptions(separator=";", header=False, null_values=("NA", "-"), date_order="dmy", quote=""),
    ("s3://lake/orders/**.tmp",),
    description="Orders, daily",
    parameters={"owner": "sales"},
    crawled=True,
    vanished=datetime(2025, 3, 9, 17, 5, tzinfo=UTC),
)


def year(value):
    return Partition((value,), f"/lake/orders/year={value}")


@pytest.mark.parametrize(
    "table",
    [
        ORDERS,
        EVERY_FIELD,
        TableRecord(NAME, "public.orders", "postgresql", columns("id int"), connection="shop"),
        TableRecord(NAME, "/lake/orders", "delta", columns("id int")),
        TableRecord(NAME, "/lake/orders", "json", options=ReadOptions(json_path="$.rows[*]")),
        TableRecord(NAME, "/lake/orders", "excel", options=ReadOptions(sheet="March")),
    ],
)
def test_a_table_comes_back_as_it_was_stored(catalog, table):
    assert catalog.put_table(table) == table
    assert catalog.table("RAW.Orders") == table
    assert catalog.tables("raw") == [table]
    assert catalog.databases() == [Database("raw")]


def test_an_unknown_name_gets_the_nearest(catalog):
    assert (catalog.find_table(NAME), catalog.tables("raw"), catalog.partitions(NAME)) == (None, [], [])
    catalog.put_table(ORDERS)
    with pytest.raises(NotFoundError, match='did you mean "orders"'):
        catalog.table("raw.order")
    with pytest.raises(NotFoundError, match='no database "raww"; did you mean "raw"'):
        catalog.table("raww.orders")


def test_each_change_is_a_version_and_a_repeat_is_none(catalog):
    first = catalog.put_table(ORDERS)
    wider = replace(first, columns=columns("id bigint", "total double"))
    second = catalog.put_table(wider)
    assert catalog.put_table(wider).version == second.version == first.version + 1
    assert catalog.versions(NAME) == [ORDERS, wider]


def test_a_stale_writer_loses_and_update_tries_again(catalog):
    first = catalog.put_table(ORDERS)
    catalog.put_table(replace(first, description="theirs"))
    for stale in (first, ORDERS):
        with pytest.raises(ConflictError):
            catalog.put_table(replace(stale, description="ours"), [year("2024")])
    assert catalog.partitions(NAME) == []
    seen = []

    def change(table):
        if not seen:
            catalog.put_table(replace(table, description="theirs again"))
        seen.append(table.description)
        return replace(table, description=table.description + " and ours")

    assert catalog.update_table(NAME, change).description == "theirs again and ours"


def test_partitions_are_added_replaced_and_removed(catalog):
    many = [year(str(number)) for number in range(130)]
    table = catalog.put_table(ORDERS, many)
    moved = Partition(("0",), "s3://other/x", ReadOptions("csv", ";"), columns("id int"))
    catalog.put_table(table, [moved, year(None)], [each.values for each in many[2:]] + [("never",)])
    assert set(catalog.partitions(NAME)) == {moved, year("1"), year(None)}
    assert len(catalog.versions(NAME)) == 1


def test_other_partition_keys_forget_the_partitions(catalog):
    table = catalog.put_table(ORDERS, [year("2024")])
    catalog.put_table(replace(table, partition_keys=columns("day string")))
    assert catalog.partitions(NAME) == []


def test_dropping_a_table_leaves_its_data(catalog):
    root = lake({"year=2024/a.csv": "id\n1\n"})
    catalog.put_table(replace(ORDERS, location=root), [year("2024")])
    with pytest.raises(CatalogError, match="still has tables"):
        catalog.drop_database("raw")
    catalog.drop_table(NAME)
    with pytest.raises(NotFoundError):
        catalog.drop_table(NAME)
    catalog.put_table(ORDERS)
    assert (catalog.partitions(NAME), len(catalog.versions(NAME))) == ([], 1)
    assert Path(root, "year=2024/a.csv").read_text() == "id\n1\n"


def test_databases(catalog):
    for database in (Database("b"), Database("A", "first"), Database("b", "second")):
        catalog.put_database(database)
    assert catalog.databases() == [Database("a", "first"), Database("b", "second")]
    catalog.drop_database("A")
    assert catalog.databases() == [Database("b", "second")]


@pytest.mark.parametrize(
    "location",
    [
        "postgresql://me:hunter2@db/shop?table=t",
        "postgresql://me:hun/ter2@db/shop?table=t",
        "postgresql://db/shop?table=t&password=hunter2",
        "postgresql://db/shop?table=t&%70assword=hunter2",
        "s3://key:hunter2@bucket/t",
    ],
)
def test_a_password_is_neither_stored_nor_repeated(catalog, location):
    with pytest.raises(CatalogError, match="stores no password") as raised:
        catalog.put_table(replace(ORDERS, location=location))
    assert "ter2" not in str(raised.value)
    assert catalog.databases() == []


def test_an_unsound_definition_is_refused(catalog):
    with pytest.raises(TableDefinitionError, match='two columns named "year"'):
        catalog.put_table(replace(ORDERS, columns=columns("year int")))
    with pytest.raises(TableDefinitionError, match="one value for each"):
        catalog.put_table(ORDERS, [Partition(("2024", "01"), "/x")])
