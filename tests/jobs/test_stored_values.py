"""What a job loads reads back equal from every target, or the run stops."""

import json
import math
import uuid
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import polars as pl
import pytest
from deltalake import DeltaTable, write_deltalake
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

import dqdl
from tests.jobs.test_targets import ROWS, load

MOMENTS = st.datetimes(datetime(1, 1, 2), datetime(9999, 12, 30))
VALUES = {
    pl.Int64(): st.integers(-(2**63), 2**63 - 1),
    pl.UInt64(): st.integers(0, 2**64 - 1),
    pl.Float64(): st.floats(),
    pl.Float32(): st.floats(width=32),
    pl.Decimal(20, 4): st.decimals(-(10**15), 10**15, places=4),
    pl.Boolean(): st.booleans(),
    pl.String(): st.text(' \t\r\n",\\.=aé01') | st.sampled_from(["NULL", "\\N", "1.10", "true"]),
    pl.Binary(): st.binary(max_size=4),
    pl.Date(): st.dates(),
    pl.Time(): st.times(),
    pl.Datetime("us"): MOMENTS,
    pl.Datetime("us", "UTC"): MOMENTS.map(lambda moment: moment.replace(tzinfo=UTC)),
    pl.List(pl.Float64): st.lists(st.none() | st.floats(), max_size=2),
    pl.Struct({"a": pl.Float64, "b": pl.String}): st.fixed_dictionaries({"a": st.floats(), "b": st.text('"é')}),
}


def parsed(value, dtype):
    """A target that lacks the type holds text. Python's own parsers say what that text means."""
    if value is None:
        return None
    if dtype.is_nested():
        value = json.loads(value) if isinstance(value, str) else value
        if dtype == pl.List:
            return [parsed(item, dtype.inner) for item in value]
        return {field.name: parsed(value[field.name], field.dtype) for field in dtype.fields}
    if dtype.is_float():
        number = pl.Series([float(value)], dtype=dtype).item()
        return "NaN" if math.isnan(number) else number
    if not isinstance(value, str) or dtype == pl.String:
        return value
    readers = {
        pl.Binary: bytes.fromhex,
        pl.Boolean: json.loads,
        pl.Date: date.fromisoformat,
        pl.Time: time.fromisoformat,
    }
    return (readers | {pl.Datetime: datetime.fromisoformat}).get(dtype.base_type(), Decimal)(value)


def stored_rows(kind, location):
    if kind == "csv":
        return pl.read_csv(f"{location}/part-*", infer_schema=False).to_dicts()
    if kind == "jsonl":
        return list(map(json.loads, pl.scan_lines(f"{location}/part-*").collect().to_series()))
    return dqdl.read(location).typed().collect().to_dicts()


@pytest.mark.parametrize("kind", ["parquet", "csv", "jsonl", "delta", "postgres"])
def test_what_is_loaded_reads_back_equal(project, request, kind):
    schema = {f"c{at}": dtype for at, dtype in enumerate(VALUES)}
    row = st.fixed_dictionaries({name: st.none() | VALUES[dtype] for name, dtype in schema.items()})
    loaded = []

    @settings(max_examples=12, deadline=None, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    @given(st.lists(row, min_size=5, max_size=12), st.sampled_from(["append", "merge"]))
    def check(rows, mode):
        name = f"t_{uuid.uuid4().hex}"
        location = request.getfixturevalue("postgres").uri(name) if kind == "postgres" else str(project.folder / name)
        keys = f'path: "{location}"' + ("" if kind == "postgres" else f", format: {kind}")
        is_merge = mode == "merge" and kind not in ("csv", "jsonl")
        project.write("in.parquet", pl.DataFrame(rows, schema).with_row_index("id"))
        project.copying(keys + ", mode: merge, key: id" * is_merge)
        for _ in range(1 + is_merge):
            if (run := project.run()).record.state != "succeeded":
                assert "the schema is incompatible" in run.record.message
                return
        found = sorted(stored_rows(kind, location), key=lambda row: int(row["id"]))
        for name, dtype in schema.items():
            assert [parsed(row[name], dtype) for row in found] == [parsed(row[name], dtype) for row in rows], dtype
        loaded.append(rows)

    check()
    assert len(loaded) > 6


@pytest.mark.parametrize("keys", ["", ", partition_by: part, compression: gzip"])
def test_json_lines_keep_what_is_not_finite(project, keys):
    rows = pl.DataFrame({"part": ["a", "b", "b", "b"], "x": [1.5, math.nan, -math.inf, None]})
    load(project, rows, f"path: out/t, format: jsonl{keys}")
    lines = pl.scan_lines(project.folder / "out/t/**/part-*").collect().to_series()
    assert [json.loads(line)["x"] for line in lines] == [1.5, "NaN", "-Infinity", None]


def test_floats_in_a_map_or_an_array_are_kept_too(project):
    types = {"m": pl.Map(pl.String, pl.Float64), "a": pl.Array(pl.Float64, 1)}
    load(project, pl.DataFrame({"m": [{'"k': math.inf}, None], "a": [[math.nan], None]}, types), "path: out/t.jsonl")
    assert stored_rows("jsonl", project.folder / "out/t.jsonl") == [
        {"m": {'"k': "Infinity"}, "a": ["NaN"]},
        {"m": None, "a": None},
    ]


def test_a_partition_keeps_the_fraction_of_a_time(project):
    load(
        project,
        pl.DataFrame({"id": [1, 2], "at": [time(1, 2, 3), time(1, 2, 3, 500)]}),
        "path: out/t, partition_by: at",
    )
    assert project.read("out/t").sort("id")["at"].cast(pl.String).to_list() == ["01:02:03", "01:02:03.000500"]


@pytest.mark.parametrize(
    ("declared", "fitting", "shown", "changing"),
    [
        ("timestamp(0)", "2024-01-01 23:59:59", "2024-01-01 23:59:59", "2024-01-01 23:59:59.7"),
        ("timestamptz(1)", "2024-01-01 01:00:00.5+00:00", "2024-01-01 01:00:00.5+00", "2024-01-01 01:00:00.55+00:00"),
        ("money", "-1.23", "-$1.23", "1.239"),
        ("numeric(5,-2)", "1200", "1200", "1250"),
        ("numeric", "0.70", "0.70", "007"),
        ("numeric(50,1)", "1.5", "1.5", "1.55"),
        ("numeric(3,1)[]", "{1.5}", "{1.5}", "{1.55}"),
        ("varchar(2)", "ab", "ab", "ab "),
        ("char(2)", "a", "a", "ab "),
        ("name", "ab", "ab", "a" * 64),
        ("time", "10:30:00.25", "10:30:00.25", "10:30:00.1234567"),
        ("time", "10:30", "10:30:00", "10:30:00+02"),
        ("time(0)", "10:30:00", "10:30:00", "10:30:00.5"),
        ("interval(0)", "3 seconds", "00:00:03", "3.5 seconds"),
        ("interval day", "2 days", "2 days", "2 days 1 hour"),
        ("{table}_whole", "2024-01-01 23:59:59", "2024-01-01 23:59:59", "2024-01-01 23:59:59.7"),
    ],
)
def test_a_value_that_postgres_would_change_stops_the_run(
    project, postgres, table_name, declared, fitting, shown, changing
):
    declared = declared.format(table=table_name)
    postgres.execute(f"CREATE DOMAIN {table_name}_whole AS timestamp(0)", f"CREATE TABLE {table_name} (v {declared})")
    project.copying(f'path: "{postgres.uri(table_name)}"', "in.jsonl")
    project.write("in.jsonl", json.dumps({"v": fitting}))
    project.load()
    project.write("in.jsonl", json.dumps({"v": changing}))
    assert 'would change 1 value of "v"' in project.refusal()
    assert postgres.execute("SET TimeZone = 'UTC'", f"SELECT v::text FROM {table_name}") == [(shown,)]
    assert changing.encode() not in project.stored_bytes() or len(changing) < 6


def test_a_time_and_a_duration_load_into_postgres(project, postgres, table_name):
    rows = pl.DataFrame({"at": [time(10, 30, 0, 25)], "took": [timedelta(days=-1, microseconds=5)]})
    for _ in range(2):
        load(project, rows, f'path: "{postgres.uri(table_name)}"')
    assert postgres.execute(f"SELECT * FROM {table_name}") == rows.rows() * 2


@pytest.mark.parametrize("keys", ["", ", mode: merge, key: id"])
@pytest.mark.parametrize(
    ("body", "problem"),
    [
        ("IF new.id = 2 THEN RETURN NULL; END IF;", "took 2 of 3 rows"),
        ("RAISE EXCEPTION '%', new.note USING ERRCODE = '55000';", "ObjectNotInPrerequisiteState"),
        ("RAISE EXCEPTION '%', new.note USING ERRCODE = '23514';", "CheckViolation"),
    ],
)
def test_a_trigger_neither_drops_rows_nor_leaks_them(project, postgres, table_name, keys, body, problem):
    postgres.execute(
        f"CREATE TABLE {table_name} (id int, part text, note text)",
        f"CREATE FUNCTION {table_name}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {body} RETURN new; END $$",
        f"CREATE TRIGGER t BEFORE INSERT ON {table_name} FOR EACH ROW EXECUTE FUNCTION {table_name}()",
    )
    project.write("in.parquet", ROWS.with_columns(note=pl.lit("CANARY")))
    project.copying(f'path: "{postgres.uri(table_name)}"{keys}')
    assert problem in project.refusal()
    assert postgres.execute(f"SELECT * FROM {table_name}") == []
    assert b"CANARY" not in project.stored_bytes()


def test_partitions_are_found_in_postgres_without_comparing_every_pair(project, postgres, table_name):
    """Pair by pair, these would take minutes."""
    rows = pl.DataFrame({"a": [*range(60_000), None, None], "b": [None, *range(60_000), None], "v": 1})
    keys = f'path: "{postgres.uri(table_name)}&options=-c%20statement_timeout%3D20s"'
    for _ in range(2):
        load(project, rows, f"{keys}, partition_by: [a, b], mode: overwrite_partitions")
    assert postgres.execute(f"SELECT count(*) FROM {table_name}") == [(rows.height,)]


@pytest.mark.parametrize("keys", ["", ", mode: merge, key: id", ", mode: overwrite"])
def test_a_broken_delta_constraint_is_named_and_changes_nothing(project, keys):
    write_deltalake(project.folder / "out/t", ROWS.to_arrow())
    DeltaTable(project.folder / "out/t").alter.add_constraint({"small": "id < 10"})
    project.write("in.parquet", ROWS.with_columns(pl.col("id") * 5, note=pl.lit("CANARY")))
    project.copying(f"path: out/t{keys}")
    assert "break a CHECK or NOT NULL constraint" in project.refusal()
    assert project.ids("out/t") == [1, 2, 3]
    assert b"CANARY" not in project.stored_bytes()
    load(project, ROWS.with_columns(pl.col("id") + 3), f"path: out/t{keys}")
    assert DeltaTable(project.folder / "out/t").metadata().configuration == {"delta.constraints.small": "id < 10"}


def test_a_delta_table_gains_a_time_without_a_zone(project):
    load(project, ROWS, "path: out/t, format: delta")
    load(project, ROWS.with_columns(at=datetime(2025, 3, 9)), "path: out/t")
    assert project.read("out/t")["at"].drop_nulls().to_list() == [datetime(2025, 3, 9)] * 3
    load(project, ROWS.select("id", pl.col("note").str.len_chars()), "path: out/t, mode: overwrite")
    assert project.read("out/t").schema == {"id": pl.Int64, "note": pl.Int64}


@pytest.mark.parametrize(
    ("format", "name"),
    [
        ("parquet", "000000_0"),
        ("parquet", "20250309_101112_00007_abcde_0a1b2c3d"),
        ("csv", "run-1741514400000-part-r-00000"),
        ("csv", "000000_0_copy_1"),
        ("jsonl", "part-00000"),
    ],
)
def test_files_without_a_suffix_are_part_of_the_table(project, format, name):
    note = project.write("out/t/README", "These are orders\n")
    old = note.with_name(name)
    getattr(ROWS, f"write_{format.replace('jsonl', 'ndjson')}")(old)
    project.write("in.parquet", ROWS[0])
    project.copying(f"path: out/t, format: {format}, key: id")
    assert "already loaded" in project.run().record.message
    load(project, ROWS[0], f"path: out/t, format: {format}, mode: overwrite")
    assert (old.exists(), note.exists()) == (False, True)


def test_a_partition_that_another_program_spelled_otherwise_is_overwritten(project):
    project.write("out/t/month=01/part-0.parquet", ROWS)
    load(project, ROWS[0].with_columns(month=1), "path: out/t, partition_by: month, mode: overwrite_partitions")
    assert project.ids("out/t") == [1]


def test_an_empty_object_does_not_hide_a_folder(project, bucket):
    from dqdl.storage.s3 import client

    load(project, ROWS, f"path: s3://{bucket.name}/t")
    client().put_object(Bucket=bucket.name, Key="t", Body=b"")
    load(project, ROWS[0], f"path: s3://{bucket.name}/t, mode: overwrite")
    assert project.ids(f"s3://{bucket.name}/t/") == [1]


def test_the_folder_of_a_spark_stream_is_refused(project):
    project.write("out/t/_spark_metadata/0", "v1\n")
    project.write("in.parquet", ROWS)
    project.copying("path: out/t")
    assert "a Spark stream writes to it" in project.refusal()


def test_a_delta_column_that_is_not_null_takes_no_null(project):
    schema = ROWS.to_arrow().schema
    DeltaTable.create(project.folder / "out/t", schema.set(2, schema.field("note").with_nullable(False)))
    load(project, ROWS.head(2), "path: out/t")
    project.write("in.parquet", ROWS)
    assert "break a CHECK or NOT NULL constraint" in project.refusal()
    assert project.ids("out/t") == [1, 2]


@pytest.mark.parametrize("setting", ["enableChangeDataFeed", "enableDeletionVectors", "appendOnly"])
def test_a_delta_tables_settings_are_honoured(project, setting, monkeypatch):
    monkeypatch.setenv("DQDL_HOME", str(project.folder / "a b%20#?é"))
    write_deltalake(project.folder / "out/t", ROWS.to_arrow(), configuration={f"delta.{setting}": "true"})
    load(project, ROWS[0].with_columns(id=4), "path: out/t")
    project.write("in.parquet", ROWS[1].with_columns(id=4))
    for mode in ("merge, key: id", "overwrite"):
        project.copying(f"path: out/t, mode: {mode}")
        run = project.run()
        assert "append-only" in run.record.message if setting == "appendOnly" else run.succeeded, run.record.message
    assert project.ids("out/t") == ([1, 2, 3, 4] if setting == "appendOnly" else [4])


@pytest.mark.parametrize("value", [True, date(2025, 3, 9), datetime(2025, 3, 9, 1, 2, 3, 4, UTC), Decimal("1.50"), 0.5])
def test_a_delta_partition_of_any_type_is_overwritten_and_comes_back(new_loader, value):
    loader = new_loader("delta", "partitions")
    rows = pl.DataFrame({"id": [1, 2], "part": [value, None]})
    loader.deliver(rows)
    loader.deliver(rows.with_columns(pl.col("id") + 2))
    assert loader.rows("id") == [("3",), ("4",)]
    loader.correct(1, rows.clear())
    assert dqdl.read(loader.address.location).frame.sort("id").collect().rows() == rows.rows()
