"""Tables as Glue's crawler, Athena and Spark write them."""

import json
from dataclasses import replace

import polars as pl
import pytest
from botocore.stub import Stubber

from catalog_adapter import crawl, open_table
from catalog_adapter.catalog.errors import CatalogError
from tests.catalog.helpers import columns, lake, rows

LAZY = "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe"
OPEN_CSV = "org.apache.hadoop.hive.serde2.OpenCSVSerde"
PARQUET = "org.apache.hadoop.hive.ql.io.parquet.serde.ParquetHiveSerDe"
HEADER = {"skip.header.line.count": "1"}


def descriptor(location, serde, settings=None, names=("id int", "name string"), **more):
    return {
        "Location": location,
        "Columns": [{"Name": each.name, "Type": each.type} for each in columns(*names)],
        "SerdeInfo": {"SerializationLibrary": serde, "Parameters": settings or {}},
        **more,
    }


@pytest.fixture
def create(glue, glue_client):
    glue_client.create_database(DatabaseInput={"Name": "db"})
    return lambda stored, **more: glue_client.create_table(
        DatabaseName="db", TableInput={"Name": "t", "StorageDescriptor": stored, **more}
    )


@pytest.mark.parametrize(
    ("content", "serde", "settings", "parameters"),
    [
        ("1\x01a,b\n2\x01\\N\n", LAZY, {}, {}),
        ('ID,Name\n1,"a,b"\n2,\n', OPEN_CSV, {}, HEADER),
        (
            "Report\nx\ty\n1\ta,b\n2\tNA\n",
            LAZY,
            {"field.delim": "\t", "serialization.null.format": "NA"},
            {"skip.header.line.count": "2"},
        ),
        ("id;name\n'1';'a,b'\n'2';''\n", OPEN_CSV, {"separatorChar": ";", "quoteChar": "'", **HEADER}, {}),
        ('{"ID": 1, "Name": "a,b"}\n{"ID": 2}\n', "org.openx.data.jsonserde.JsonSerDe", {}, {}),
        (
            '{"r": [{"id": 1, "name": "a,b"}, {"id": 2}]}',
            "org.openx.data.jsonserde.JsonSerDe",
            {},
            {"jsonPath": "$.r[*]"},
        ),
        ({"ID": [1, 2], "NAME": ["a,b", None]}, PARQUET, {}, {}),
        ("1 a,b\n2\n", "com.amazonaws.glue.serde.GrokSerDe", {"input.format": "%{INT:id}( %{NOTSPACE:name})?"}, {}),
    ],
)
def test_serdes(glue, create, content, serde, settings, parameters):
    create(descriptor(lake({"part-0": content}), serde, settings), Parameters=parameters)
    assert open_table(glue, "db.t").typed().collect().to_dict(as_series=False) == {"id": [1, 2], "name": ["a,b", None]}


def test_each_partition_has_its_own_place_serde_and_columns(glue, glue_client, create, bucket):
    objects = {
        "t/day=1/a": "id,name\n1,fig\n",
        "t/day=1/a.bak": "id,name\n0,old\n",
        "t/day=4/a": "id,name\n4,late\n",
        "t_old/a": "h|h2\nyam|2\n",
        "t/odd/a": "id,name\n3,pea\n",
    }
    for key, text in objects.items():
        bucket.put_object(Key=key, Body=text.encode())
    root = f"s3a://{bucket.name}"
    parameters = HEADER | {"exclusions": json.dumps([f"{root}/t/**.bak"])}
    commas = {"field.delim": ","}
    create(descriptor(f"{root}/t", LAZY, commas), PartitionKeys=[{"Name": "day", "Type": "int"}], Parameters=parameters)
    places = {
        "1": descriptor(f"{root}/t/day=1/", LAZY, commas, ("col0 int", "col1 string")),
        "2": descriptor(f"{root}/t_old", LAZY, {"field.delim": "|"}, ("name string", "id int")),
        "__HIVE_DEFAULT_PARTITION__": descriptor(f"{root}/t/odd", LAZY, commas),
    }
    inputs = [{"Values": [value], "StorageDescriptor": stored} for value, stored in places.items()]
    glue_client.batch_create_partition(DatabaseName="db", TableName="t", PartitionInputList=inputs)
    assert sorted(rows(glue, "db.t")) == [(1, "fig", 1), (2, "yam", 2), (3, "pea", None), (4, "late", 4)]
    assert rows(glue, "db.t", partitions="day > 3") == [(4, "late", 4)]


def test_a_delta_table_that_spark_registered(glue, create, tmp_path):
    for number, mode in ((1, "error"), (2, "overwrite")):
        pl.DataFrame({"id": [number]}).write_delta(tmp_path / "t", mode=mode)
    stored = descriptor("s3://x/t-__PLACEHOLDER__", LAZY, {"path": str(tmp_path / "t")}, ["col array<string>"])
    create(stored, Parameters={"spark.sql.sources.provider": "DELTA"})
    assert rows(glue, "db.t") == [(2,)]


def test_an_iceberg_table_is_read_at_the_metadata_that_glue_names(glue, create, embedded, tmp_path):
    from pyiceberg.catalog.sql import SqlCatalog

    home = SqlCatalog("home", uri=f"sqlite:///{tmp_path}/home.db", warehouse=(tmp_path / "lake").as_uri())
    home.create_namespace("n")
    batch = pl.DataFrame({"id": [1]}).to_arrow()
    table = home.create_table("n.events", batch.schema)
    table.append(batch)
    parameters = {"table_type": "iceberg", "metadata_location": table.metadata_location}
    create({"Location": table.location()}, Parameters=parameters)
    table.append(batch)
    assert rows(glue, "db.t") == [(1,)]
    crawl(embedded, "lake")
    assert (embedded.table("default.events").format, rows(embedded, "default.events")) == ("iceberg", [(1,), (1,)])


@pytest.mark.parametrize(
    ("stored", "more", "message"),
    [
        ({}, {"TableType": "VIRTUAL_VIEW"}, "is a view"),
        ({}, {"TargetTable": {"DatabaseName": "a", "Name": "b"}}, "name its target, a.b"),
        ({"InputFormat": "org.apache.hudi.hadoop.HoodieParquetInputFormat"}, {}, "Hudi"),
        ({"InputFormat": "org.apache.hadoop.hive.ql.io.SymlinkTextInputFormat"}, {}, "symlink"),
        ({"AdditionalLocations": ["/more"]}, {}, "additional locations"),
        ({"SerdeInfo": {"SerializationLibrary": "x.RegexSerDe"}}, {}, "RegexSerDe"),
        ({"SerdeInfo": {"SerializationLibrary": LAZY, "Parameters": {"field.delim": "||"}}}, {}, "one ASCII character"),
        ({}, {"Parameters": {"storage.location.template": "s3://elsewhere/${day}"}}, "projected"),
        ({}, {"Parameters": {"exclusions": "[not json"}}, "malformed"),
        ({}, {"Parameters": {"dqdl.definition": '{"format_version": 2}'}}, "from a newer dqdl"),
    ],
)
def test_what_cannot_be_read_rightly_is_listed_and_refused(glue, create, stored, more, message):
    create(descriptor("/t", PARQUET) | stored, **more)
    assert len(glue.tables("db")) == 1
    with pytest.raises(CatalogError, match=message):
        open_table(glue, "db.t")


def test_an_update_changes_only_what_was_changed_and_secrets_stay_behind(glue, glue_client, create):
    stored = descriptor("s3a://b/t/", OPEN_CSV, {"separatorChar": ";"}, NumberOfBuckets=4)
    create(stored, Owner="them", Parameters={"jdbc.password": "hunter2", **HEADER})
    table = glue.table("db.t")
    assert "hunter2" not in repr(table)
    changed = replace(table, columns=(*table.columns, *columns("new date")))
    assert glue.put_table(changed) == changed
    after = glue_client.get_table(DatabaseName="db", Name="t")["Table"]
    assert after["StorageDescriptor"] == stored | {"Columns": [*stored["Columns"], {"Name": "new", "Type": "date"}]}
    assert (after["Owner"], after["Parameters"]["jdbc.password"]) == ("them", "hunter2")


def test_edits_made_in_glue_to_a_crawled_table_count(glue, glue_client):
    crawl(glue, lake({"t/a.csv": "1,007\n2,8\n"}), "db")
    shape = glue_client.get_table(DatabaseName="db", Name="t")["Table"]
    shape["StorageDescriptor"]["Columns"] = [{"Name": "id", "Type": "bigint"}, {"Name": "col1", "Type": "int"}]
    edited = {key: shape[key] for key in ("Name", "StorageDescriptor", "Parameters")}
    glue_client.update_table(DatabaseName="db", TableInput=edited)
    crawl(glue, "lake", "db")
    assert open_table(glue, "db.t").typed().collect().to_dict(as_series=False) == {"id": [1, 2], "col1": [7, 8]}


@pytest.mark.parametrize("location", ["s3a://key:hunter2@lake/t", "jdbc:postgresql://127.0.0.1/db?password=hunter2"])
def test_a_password_that_others_left_in_glue_is_never_shown(create, command, location):
    create(descriptor(location, PARQUET), Parameters={"url": location})
    for words in (["show", "db.t"], ["show", "db.t", "--format", "json"], ["versions", "db.t", "--format", "json"]):
        status, out, err = command("catalog", *words, "--catalog", "glue")
        assert (status, "hunter2" in out + err) == (0, False)
    assert "holds a password" in command("query", "select * from db.t", "--catalog", "glue")[2]


def test_a_servers_error_page_is_told_in_one_line(glue, glue_client):
    with Stubber(glue_client) as stubber:
        stubber.add_client_error("get_databases", "502", "<html>\n<h1>Bad Gateway</h1>", 502)
        with pytest.raises(CatalogError, match=r"^Glue refused GetDatabases: HTTP status 502$"):
            glue.databases()
