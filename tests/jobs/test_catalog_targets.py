"""Targets that others read through the catalog: each setting of the table is honoured, or the run stops."""

import json
from datetime import date, time, timedelta

import boto3
import polars as pl
import pytest

from catalog_adapter import crawl, open_catalog, open_table
from tests.catalog.test_glue_tables import COMMAS, HEADER, LAZY, OPEN_CSV, PARQUET, descriptor

DAY = [{"Name": "day", "Type": "int"}]


class Lake:
    def __init__(self, project, client):
        self.project, self.client, self.root = project, client, str(project.folder / "out")

    def create(self, serde, settings=None, names=("id bigint", "name string"), stored=None, **more):
        table = {"Name": "t", "StorageDescriptor": descriptor(self.root, serde, settings, names) | (stored or {})}
        self.client.create_table(DatabaseName="db", TableInput=table | more)

    def add_partition(self, day, location, **more):
        stored = descriptor(location, PARQUET, names=("id bigint", "name string"))
        partition = {"Values": [day], "StorageDescriptor": stored, **more}
        self.client.create_partition(DatabaseName="db", TableName="t", PartitionInput=partition)

    def job(self, columns, target=""):
        self.project.write("in.parquet", pl.DataFrame(columns))
        self.project.define(
            f"catalog: glue\nsources: {{rows: in.parquet}}\ntargets: {{t: {{input: rows, table: db.t, {target}}}}}"
        )
        return self.project

    @property
    def table(self):
        return self.client.get_table(DatabaseName="db", Name="t")["Table"]

    @property
    def partitions(self):
        found = self.client.get_partitions(DatabaseName="db", TableName="t")["Partitions"]
        return {each["Values"][0]: each for each in found}

    def rows(self):
        return open_table(open_catalog("glue"), "db.t").typed().collect().rows()


@pytest.fixture
def lake(project, moto_endpoint, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", moto_endpoint)
    client = boto3.Session().client("glue", endpoint_url=moto_endpoint)
    client.create_database(DatabaseInput={"Name": "db"})
    yield Lake(project, client)
    client.delete_database(Name="db")


@pytest.mark.parametrize("mode", ["append", "overwrite"])
@pytest.mark.parametrize(
    ("serde", "settings", "more", "reason"),
    [
        (LAZY, {"field.delim": "\t"} | HEADER, {}, "separated by '\\t'"),
        (LAZY, COMMAS, {}, "one line of names"),
        (LAZY, COMMAS | {"skip.header.line.count": "2"}, {}, "one line of names"),
        (LAZY, COMMAS | HEADER | {"skip.footer.line.count": "1"}, {}, "footer"),
        (LAZY, COMMAS | HEADER | {"serialization.encoding": "cp1252"}, {}, "cp1252"),
        (OPEN_CSV, HEADER | {"quoteChar": "'"}, {}, "quoted with '"),
        (PARQUET, {}, {"stored": {"BucketColumns": ["id"], "NumberOfBuckets": 4}}, "bucketed"),
        (PARQUET, {}, {"Parameters": {"transactional": "true", "classification": "parquet"}}, "transactional"),
        (PARQUET, {}, {"Parameters": {"exclusions": json.dumps(["**/part-*"])}}, "exclude patterns"),
    ],
)
def test_a_table_of_another_layout_is_refused(lake, serde, settings, more, reason, mode):
    lake.create(serde, settings, **more)
    assert reason in lake.job({"id": [1], "name": ["a"]}, f"mode: {mode}").refusal()
    assert not lake.project.files()


@pytest.mark.parametrize(
    ("serde", "value", "reason"),
    [
        (LAZY, "a,b", "need quotes"),
        (LAZY, "", "need quotes"),
        (LAZY, None, "is null"),
        (LAZY, "\\N", "word for null"),
        (OPEN_CSV, "a\nb", "line break"),
        (OPEN_CSV, "C:\\a", "escape character"),
    ],
)
def test_a_value_that_the_serde_would_misread_stops_the_run(lake, serde, value, reason):
    lake.create(serde, COMMAS | HEADER)
    lake.job({"id": [1], "name": ["plain"]}).load()
    assert reason in lake.job({"id": [2, 3], "name": ["b", value]}).refusal()
    assert lake.rows() == [(1, "plain")]


def test_rows_in_another_order_than_the_tables_columns_are_refused(lake):
    lake.create(OPEN_CSV, HEADER, ["id bigint", "total bigint"])
    lake.project.write("out/old.csv", "id,discount\n1,5\n")
    assert '"total" at the place' in lake.job({"id": [2], "discount": [6]}).refusal()


def test_a_new_csv_table_says_how_it_is_written(lake):
    rows = {"id": [1, None], "name": ['a,"b" \\', "c"], "at": [date(2025, 1, 2), None]}
    lake.job(rows, "path: out, format: csv").load()
    stored = lake.table["StorageDescriptor"]
    assert stored["SerdeInfo"]["SerializationLibrary"] == OPEN_CSV
    assert stored["SerdeInfo"]["Parameters"].items() >= ({"quoteChar": '"', "escapeChar": "\0"} | HEADER).items()
    assert [each["Type"] for each in stored["Columns"]] == ["bigint", "string", "string"]
    assert lake.rows() == pl.DataFrame(rows).rows()
    assert "line break" in lake.job(rows | {"name": ["a\nb", "c"]}).refusal()


def test_a_csv_table_of_the_first_release_gets_a_serde_that_knows_quotes(lake):
    options = {"format": "csv", "separator": ",", "header": True, "skip_lines": 0, "skip_footer": 0}
    ours = {"format_version": 1, "format": "csv", "crawled": False, "columns": {}, "options": options}
    lake.create(LAZY, COMMAS | HEADER, Parameters={"written_by": "job", "dqdl.definition": json.dumps(ours)})
    lake.project.write("out/part-00000.csv", 'id,name\n1,"a,b"\n')
    lake.job({"id": [2], "name": ["c,d"]}).load()
    assert lake.table["StorageDescriptor"]["SerdeInfo"]["SerializationLibrary"] == OPEN_CSV
    assert sorted(lake.rows()) == [(1, "a,b"), (2, "c,d")]


def test_types_that_hive_lacks_are_stored_as_they_are_registered(lake):
    big = pl.Series([2**64 - 1], dtype=pl.UInt64)
    lake.job({"at": [time(8, 30)], "took": [timedelta(hours=1)], "n": big}, "path: out").load()
    assert [each["Type"] for each in lake.table["StorageDescriptor"]["Columns"]] == [
        "string",
        "string",
        "decimal(20,0)",
    ]
    assert pl.read_parquet(f"{lake.root}/*.parquet").dtypes == [pl.String, pl.String, pl.Decimal(20, 0)]


def test_an_append_keeps_the_tables_columns_and_the_partitions_parameters(lake):
    types = {"id": "bigint", "name": "varchar(3)", "later": "date"}
    lake.create(PARQUET, stored={"Columns": [{"Name": n, "Type": t} for n, t in types.items()]}, PartitionKeys=DAY)
    lake.project.write("out/day=1/part-0.parquet", pl.DataFrame({"id": [1], "name": ["a"]}))
    lake.add_partition("1", f"{lake.root}/day=1/", Parameters={"owner": "them"})
    lake.job({"id": [2], "name": ["b"], "day": [1]}).load()
    assert [each["Type"] for each in lake.table["StorageDescriptor"]["Columns"]] == ["bigint", "varchar(3)", "date"]
    assert lake.partitions["1"]["Parameters"]["owner"] == "them"
    assert "too long for varchar(3)" in lake.job({"id": [3], "name": ["long"], "day": [1]}).refusal()


@pytest.mark.parametrize("folder", ["archive/one", "out/1"])
def test_an_append_never_moves_a_partition_from_its_rows(lake, folder):
    lake.create(PARQUET, PartitionKeys=DAY)
    old = lake.project.write(f"{folder}/part-0.parquet", pl.DataFrame({"id": [1], "name": ["a"]})).parent
    lake.add_partition("1", str(old))
    assert "would leave the table" in lake.job({"id": [2], "name": ["b"], "day": [1]}).refusal()
    assert "keys cannot be checked" in lake.job({"id": [1], "name": ["b"], "day": [2]}, "key: [id]").refusal()
    lake.job({"id": [2], "name": ["b"], "day": [2]}).load()
    assert sorted(lake.rows()) == [(1, "a", 1), (2, "b", 2)]
    assert lake.partitions["1"]["StorageDescriptor"]["Location"] == str(old)


def test_a_crawled_table_without_a_header_is_refused(project):
    project.write("out/a.csv", "1,5\n2,6\n")
    crawl(project.catalog, str(project.folder / "out"), "db")
    project.write("in.parquet", pl.DataFrame({"col0": [3], "col1": [7]}))
    project.copying("table: db.out")
    assert "one line of names" in project.refusal()


def test_a_partition_that_a_merge_empties_leaves_the_catalog(lake):
    target = "path: out, partition_by: [day], mode: merge, key: [id]"
    lake.job({"id": [1, 2], "day": [1, 2]}, target).load()
    lake.job({"id": [1], "day": [3]}, target).load()
    assert sorted(lake.partitions) == ["2", "3"]
