"""Tables as Glue's crawler, Athena and Spark write them."""

import json
import ntpath
from dataclasses import replace
from datetime import date
from pathlib import PureWindowsPath
from types import SimpleNamespace

import polars as pl
import pytest
from botocore.exceptions import ClientError
from botocore.stub import Stubber
from pyarrow import orc

from catalog_adapter import check_table, crawl, open_table
from catalog_adapter.catalog import layout
from catalog_adapter.catalog.definitions import define_table, edit_table
from catalog_adapter.catalog.errors import CatalogError
from dqdl.errors import SourceError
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


JSON = "org.openx.data.jsonserde.JsonSerDe"
COMMAS = {"field.delim": ","}
SPARK_CSV = {"spark.sql.sources.provider": "csv"}


def outcomes(catalog, rules, name="db.t"):
    return [rule.outcome.value for rule in check_table(catalog, name, f"Rules = [{rules}]").rules]


@pytest.mark.parametrize(
    ("on_table", "on_serde", "on_descriptor", "count"),
    [("0", None, "1", 2), ("0", "1", None, 2), ("1", "0", "0", 1), (None, "0", "1", 2), (None, None, "1", 1)],
)
def test_the_tables_setting_wins_over_the_serdes(glue, create, on_table, on_serde, on_descriptor, count):
    table, serde, own = ({"skip.header.line.count": n} if n else {} for n in (on_table, on_serde, on_descriptor))
    create(descriptor(lake({"a": "1,a\n2,b\n"}), LAZY, COMMAS | serde, Parameters=own), Parameters=table)
    assert len(rows(glue, "db.t")) == count


@pytest.mark.parametrize(
    ("content", "serde", "settings", "parameters", "names"),
    [
        ('1,"a\n2,b\n3,c"\n', LAZY, COMMAS, {}, ['"a', "b", 'c"']),
        ("1, a\n2, b\n", LAZY, COMMAS, {}, [" a", " b"]),
        ("1,a^,b\n2,\\N\n", LAZY, COMMAS | {"escape.delim": "^"}, {}, ["a,b", None]),
        ("1,a\\,b\n2,\\N\n3,N\n", LAZY, COMMAS | {"escape.delim": "\\"}, {}, ["a,b", None, "N"]),
        ('1,"a\\\\b"\n', OPEN_CSV, {"escapeChar": "\\"}, {}, ["a\\b"]),
        ('1,"a\\""b"\n', OPEN_CSV, {"escapeChar": "\0"}, {}, ['a\\"b']),
        ("1;'a;b'\n2;NULL\n", LAZY, {"sep": ";", "quote": "'", "nullValue": "NULL"}, SPARK_CSV, ["a;b", None]),
        ('1,"a#"b"\n', LAZY, {"escape": "#"}, SPARK_CSV, ['a"b']),
        ("1,łąka\n".encode("cp1250"), LAZY, {"encoding": "windows-1250"}, SPARK_CSV, ["łąka"]),
        ('{"id": 1, "full name": "a", "name": "b"}\n', JSON, {"mapping.name": "name"}, {}, ["b"]),
        ('{"id": 1, "Full Name": "a"}\n', JSON, {"mapping.name": "full name"}, {}, ["a"]),
        ('{"id": 1, "Name": "a"}\n{"id": 2, "name": "b"}\n', JSON, {}, {}, ["a", "b"]),
        ('{"id": 1, "Name": "a"}\n{"id": 2, "name": "b"}\n', JSON, {"case.insensitive": "FALSE"}, {}, [None, "b"]),
    ],
)
def test_each_setting_is_honoured(glue, create, content, serde, settings, parameters, names):
    create(descriptor(lake({"part-0": content}), serde, settings), Parameters=parameters)
    assert open_table(glue, "db.t").typed().collect()["name"].to_list() == names


@pytest.mark.parametrize(
    ("serde", "settings", "parameters"),
    [
        (LAZY, {"line.delim": "|"}, {}),
        (LAZY, {"serialization.last.column.takes.rest": "true"}, {}),
        (LAZY, {"comment": "#"}, SPARK_CSV),
        (PARQUET, {"pathGlobFilter": "*.parquet"}, {"spark.sql.sources.provider": "parquet"}),
        (JSON, {}, HEADER),
    ],
)
def test_a_setting_that_no_reader_follows_refuses_the_table(glue, create, serde, settings, parameters):
    create(descriptor("/t", serde, settings), Parameters=parameters)
    with pytest.raises(CatalogError, match=r"its setting .* is not supported"):
        open_table(glue, "db.t")


def test_a_date_format_gives_the_order(glue, create):
    stored = descriptor(lake({"a": "03/04/2025\n"}), LAZY, {"dateFormat": "dd/MM/yyyy"}, ["day date"])
    create(stored, Parameters=SPARK_CSV)
    assert rows(glue, "db.t") == [(date(2025, 4, 3),)]


def test_dots_in_keys(glue, create):
    create(descriptor(lake({"a": '{"a.b": 1}\n{"a_b": 2}\n'}), JSON, {"dots.in.keys": "true"}, ["a_b int"]))
    assert rows(glue, "db.t") == [(1,), (2,)]


@pytest.mark.parametrize(
    ("files", "serde"),
    [
        ({"a": '{"n": 1, "userId": 7}\n{"n": 2, "userid": 7}\n'}, JSON),
        ({"a": '{"n": 1, "userId": 7}\n', "b": '{"n": 2, "USERID": 7.0}\n'}, JSON),
        ({"a": {"n": [1], "userId": [7]}, "b": {"n": [2], "userid": [7]}}, PARQUET),
    ],
)
def test_names_that_differ_in_case_are_one_column(glue, embedded, create, files, serde):
    create(descriptor(lake(files, "t"), serde, names=["n int", "userid int"]))
    crawl(embedded, "t", "db")
    for catalog in (glue, embedded):
        assert outcomes(catalog, 'IsUnique "userid", IsComplete "userid", ColumnCount = 2') == ["FAIL", "PASS", "PASS"]


def test_fields_that_differ_in_case_are_one_field(glue, create):
    create(descriptor(lake({"a": '{"u": {"Id": 7}}\n{"u": {"id": 7}}\n'}), JSON, names=["u struct<id:int>"]))
    assert outcomes(glue, 'IsUnique "u.id", IsComplete "u.id"') == ["FAIL", "PASS"]


def test_a_row_with_both_spellings_is_refused_unless_both_are_mapped(glue, glue_client, create):
    location = lake({"a": '{"URL": "a", "Url": "b"}\n'})
    create(descriptor(location, JSON, names=["url string"]))
    with pytest.raises(SourceError, match="rows with both"):
        open_table(glue, "db.t")
    glue_client.delete_table(DatabaseName="db", Name="t")
    mapped = {"case.insensitive": "false", "mapping.url1": "URL", "mapping.url2": "Url"}
    create(descriptor(location, JSON, mapped, ["url1 string", "url2 string"]))
    assert open_table(glue, "db.t").typed().collect().to_dicts() == [{"url1": "a", "url2": "b"}]


def test_orc_without_names_is_read_by_position(glue, create, tmp_path):
    (tmp_path / "t").mkdir()
    orc.write_table(pl.DataFrame({"_col0": [1], "_col1": [2.5]}).to_arrow(), tmp_path / "t" / "000000_0")
    create(descriptor(str(tmp_path / "t"), "org.apache.hadoop.hive.ql.io.orc.OrcSerde", names=["id int", "n double"]))
    assert open_table(glue, "db.t").typed().collect().to_dicts() == [{"id": 1, "n": 2.5}]


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["id,discount\n1,5\n"], ["PASS", "PASS"]),
        (["id,discount\n1,2\n", "id,Discount\n2,3\n"], ["PASS", "PASS"]),
        (["total,id\n1,5\n"], ["PASS", "PASS"]),
        (["id\n1\n", "id,total,more\n2,5,0\n"], ["PASS", "PASS"]),
        (["id,total\n1,5\n", "id,discount\n2,9\n"], ["ERROR", "PASS"]),
        (["id,amount\n1,5\n", "id,discount\n2,9\n"], ["ERROR", "PASS"]),
        (["id,total,tax\n1,5,0\n", "id,tax,total\n2,9,0\n"], ["ERROR", "PASS"]),
        (["id,total\n1,5\n", "total,id\n0,2\n"], ["ERROR", "ERROR"]),
    ],
)
@pytest.mark.parametrize("folder", ["{}.csv", "{}/a.csv"])
def test_position_holds_while_the_files_agree_on_their_header(glue, create, texts, expected, folder):
    files = {folder.format(place): text for place, text in enumerate(texts)}
    keys = [{"Name": "day", "Type": "int"}] * ("/" in folder)
    create(descriptor(lake(files), LAZY, COMMAS, ["id int", "total int"]), Parameters=HEADER, PartitionKeys=keys)
    assert outcomes(glue, 'Sum "total" = 5, IsUnique "id"') == expected


def test_a_defined_column_is_not_taken_from_a_place_where_the_headers_differ(embedded):
    location = lake({"a.csv": "id,amount\n1,5\n"})
    define_table(embedded, "db.t", location, columns("id int", "total int"))
    assert outcomes(embedded, 'Sum "total" = 5') == ["PASS"]
    lake({"b.csv": "id,discount\n2,9\n"})
    assert outcomes(embedded, 'Sum "total" = 5') == ["ERROR"]


def test_an_edit_keeps_each_columns_parameters(glue, glue_client, create):
    stored = descriptor("/t", PARQUET)
    stored["Columns"] = [each | {"Parameters": {"pii": each["Name"]}} for each in stored["Columns"]]
    create(stored, PartitionKeys=[{"Name": "day", "Type": "int", "Parameters": {"unit": "day"}}])
    edit_table(glue, "db.t", names={"name": "title"}, comments={"id": "the key", "day": "when"})
    after = glue_client.get_table(DatabaseName="db", Name="t")["Table"]
    assert after["StorageDescriptor"]["Columns"] == [
        {"Name": "id", "Type": "int", "Comment": "the key", "Parameters": {"pii": "id"}},
        {"Name": "title", "Type": "string", "Parameters": {"pii": "name"}},
    ]
    assert after["PartitionKeys"][0]["Parameters"] == {"unit": "day"}


@pytest.mark.parametrize(
    ("serde", "settings", "parameters", "key"),
    [
        (OPEN_CSV, {"separatorChar": ","}, {}, "separatorChar"),
        (LAZY, COMMAS, COMMAS, "field.delim"),
        (LAZY, {}, SPARK_CSV, "sep"),
    ],
)
def test_an_edited_separator_reaches_the_serde_and_the_partitions(
    glue, glue_client, create, serde, settings, parameters, key
):
    location = lake({"day=1/a": "1;fig\n"})
    keys = [{"Name": "day", "Type": "int"}]
    create(descriptor(location, serde, settings), Parameters=parameters, PartitionKeys=keys)
    partition = {"Values": ["1"], "StorageDescriptor": descriptor(f"{location}/day=1", serde, settings)}
    glue_client.create_partition(DatabaseName="db", TableName="t", PartitionInput=partition)
    edit_table(glue, "db.t", separator=";")
    assert rows(glue, "db.t") == [(1, "fig", 1)]
    (after,) = glue_client.get_partitions(DatabaseName="db", TableName="t")["Partitions"]
    assert after["StorageDescriptor"]["SerdeInfo"]["Parameters"][key] == ";"


@pytest.mark.parametrize("updates_allowed", [0, 1])
def test_a_refused_change_of_keys_keeps_the_partitions(glue, glue_client, create, monkeypatch, updates_allowed):
    create(descriptor("/t", PARQUET), PartitionKeys=[{"Name": "day", "Type": "int"}])
    partition = {"Values": ["1"], "StorageDescriptor": descriptor("/old", PARQUET), "Parameters": {"numRows": "3"}}
    glue_client.create_partition(DatabaseName="db", TableName="t", PartitionInput=partition)
    allowed = [glue_client.update_table] * updates_allowed

    def update(**request):
        if not allowed:
            raise ClientError({"Error": {"Code": "InvalidInputException", "Message": "no"}}, "UpdateTable")
        return allowed.pop()(**request)

    monkeypatch.setattr(glue_client, "update_table", update)
    with pytest.raises(CatalogError, match="refused UpdateTable"):
        glue.put_table(replace(glue.table("db.t"), partition_keys=columns("year int")))
    (after,) = glue_client.get_partitions(DatabaseName="db", TableName="t")["Partitions"]
    assert {key: after[key] for key in partition} == partition


def test_a_table_of_the_first_release_keeps_its_quotes(glue, create):
    ours = {"format_version": 1, "format": "csv", "crawled": False, "columns": {}}
    ours["options"] = {"format": "csv", "separator": ",", "header": True, "skip_lines": 0, "skip_footer": 0}
    stored = descriptor(lake({"a.csv": 'id,name\n1,"a,b"\n'}), LAZY, COMMAS | HEADER)
    create(stored, Parameters={"classification": "csv", "dqdl.definition": json.dumps(ours)})
    assert rows(glue, "db.t") == [(1, "a,b")]


def test_a_windows_path_is_spelled_as_a_listing_spells_it(monkeypatch):
    monkeypatch.setattr(layout, "os", SimpleNamespace(path=ntpath, sep="\\"))
    monkeypatch.setattr(layout, "local_path", PureWindowsPath)
    assert layout.canonical_location("C:\\lake\\x\\..\\orders") == "C:/lake/orders"


def test_files_that_are_read_alone_are_compared_with_the_tables_first(glue, create):
    location = lake({"day=1/a": "id,amount\n1,5\n", "day=2/a": "id,amount\n2,5\n", "day=3/a": "id,discount\n3,5\n"})
    stored = descriptor(location, LAZY, COMMAS, ["id int", "total int"])
    create(stored, Parameters=HEADER, PartitionKeys=[{"Name": "day", "Type": "int"}])
    results = [check_table(glue, "db.t", 'Rules = [Sum "total" = 5]', partitions=f"day={day}") for day in (2, 3)]
    assert [result.rules[0].outcome for result in results] == ["PASS", "ERROR"]
    assert '"total" was not read, since the files\' headers differ at its position' in results[1].rules[0].message
    with pytest.raises(SourceError, match='differ at the places of "total"'):
        open_table(glue, "db.t", files=layout.table_layout(glue, glue.table("db.t")).files[2:])
