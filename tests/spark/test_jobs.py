"""One job on both engines. The session has ANSI mode on and another zone, which must change nothing."""

from datetime import UTC, date, datetime, time
from decimal import Decimal
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from catalog_adapter import jobs
from catalog_adapter.jobs.targets import files
from tests.jobs.project import Project

NOW = datetime(2025, 3, 9, 2, 30, tzinfo=UTC)


@pytest.fixture
def project(spark, tmp_path, capsys):
    (folder := tmp_path / "spark").mkdir()
    return Project(folder, capsys)


@pytest.fixture
def twin(tmp_path, capsys):
    (folder := tmp_path / "polars").mkdir()
    return Project(folder, capsys)


@pytest.fixture
def both(project, twin):
    def write(name, content):
        for each in (project, twin):
            each.write(name, content)

    return write


def run_both(project, twin, engine="spark", **options):
    """Each has a workspace of its own, and the two must agree on how the run ends and on every count."""
    runs = []
    for each, chosen in ((project, engine), (twin, "polars")):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("DQDL_HOME", str(each.folder / ".dqdl"))
            file = each.write("chosen.yaml", f"name: load\nengine: {chosen}\n{each.file.read_text()}")
            runs.append(jobs.run_job(file, now=NOW, **options))
    ours, theirs = runs
    assert (ours.record.message, ours.detail) == (theirs.record.message, theirs.detail)
    assert ours.record.nodes == theirs.record.nodes
    return ours


def assert_same_rows(project, twin, location):
    ours, theirs = (
        each.read(location).drop("DataQualityRunId", "DataQualityRowId", strict=False) for each in (project, twin)
    )
    assert ours.schema == theirs.schema, location
    assert sorted(map(repr, ours.rows())) == sorted(map(repr, theirs.rows())), location


def lines_by_folder(project, location):
    found = {}
    for path in project.files(location):
        if path.name.startswith("part-"):
            found.setdefault(path.parent.relative_to(project.folder), set()).update(path.read_text().splitlines())
    return found


STEPS = {
    "mapped": """input: a, apply_mapping: {name: who, id: {type: int}, total: {type: 'decimal(5,2)'},
        day: {type: string}}""",
    "filled": "input: a, fill_nulls: {total: 0, day: 2000-01-01}",
    "stamped": "input: filled, add_timestamp: at",
    "renamed": "input: stamped, rename: {id: total, total: a.b}",
    "derived": """input: a, derive: {id: id / 0, n: try_cast(name as int), at: "cast(day as timestamp)", w: ":word",
        epoch: unix_timestamp(day), today: current_date()}""",
    "first": "input: a, drop_duplicates: [total]",
    "joined": "input: [a, b], join: {on: id, how: outer}",
    "named": "input: a, select: [name, id]",
    "stacked": "input: [named, b], union: distinct",
    "summed": "input: a, aggregate: {group_by: name, columns: {s: sum(total), n: count(*)}}",
    "routed": "input: a, route: {low: id < :least}",
    "queried": "sql: 'select b.name, r.day from b left join routed.default r on r.id = b.id + 1'",
}


def test_every_step_gives_the_same_rows(project, twin, both, spark):
    both("a/1.csv", "id,Name,total,day\n1,ann,1.50,13/01/2025\n2,bob,,14/01/2025\n")
    both("a/2.csv", "id,Name,total,day\n" + "2,eve,,14/01/2025\n" * 9 + ",cy,7,\n")
    both("b.parquet", pl.DataFrame({"id": [1.0, 2.5, None], "name": ["ann", "y", "z"]}))
    written = [name for name in STEPS if name not in ("filled", "stamped", "named", "routed")]
    steps = "".join(f"  {name}: {{{text}}}\n" for name, text in STEPS.items())
    targets = "".join(f"  to_{name}: {{input: {name}, path: out/{name}}}\n" for name in written)
    head = 'parameters: {word: "it\'s\\\\", least: 2}\nsources: {a: a, b: b.parquet}\n'
    both("job.yaml", f"{head}steps:\n{steps}targets:\n{targets}")
    settings = spark.sql("SET").collect()
    assert run_both(project, twin).succeeded
    for name in written:
        assert_same_rows(project, twin, f"out/{name}")
    assert project.read("out/first")["Name"].to_list() == ["ann", "bob", "cy"]
    assert spark.sql("SET").collect() == settings


def test_files_are_spelled_alike_whichever_engine_writes_them(project, twin, both):
    rows = {
        "part": ["a/b c", "", None],
        "day": [date(2025, 1, 2), date(1500, 1, 1), None],
        "naive": pl.Series([datetime(2025, 3, 9, 2, 30), datetime(1900, 1, 1), None]).dt.cast_time_unit("ns"),
        "zoned": pl.Series([NOW, NOW, None]).dt.convert_time_zone("Asia/Tokyo"),
        "clock": [time(1, 2, 3, 4), None, time(0)],
        "small": pl.Series([255, 0, None], dtype=pl.UInt8),
        "exact": [Decimal("1.50"), Decimal("-0.01"), None],
        "real": [1e22, float("nan"), -0.0],
        "text": ['say "a,b"', "", " x "],
        "nested": [{"a b": [1, None]}, None, {"a b": []}],
        "pairs": pl.Series([{"k": 1}, {}, None], dtype=pl.Map(pl.String, pl.Int64)),
        "bytes": [b"\x00\xff", b"", None],
        "^odd$": [True, False, None],
    }
    both("in.parquet", pl.DataFrame(rows))
    both(
        "job.yaml",
        """
        sources: {rows: in.parquet}
        steps: {all: {input: rows, filter: 'true'}}
        targets:
          parquet: {input: all, path: out/parquet, partition_by: part, table: clean.rows}
          csv: {input: all, path: out/csv, format: csv, partition_by: [part, day]}
          jsonl: {input: all, path: out/jsonl, format: jsonl}
          packed: {input: rows, path: out/packed, format: jsonl, compression: zstd, mode: overwrite}
        """,
    )
    for engine in ("polars", "spark"):
        assert run_both(project, twin, engine).succeeded
    for location in ("out/parquet", "out/packed"):
        assert_same_rows(project, twin, location)
    assert pl.read_parquet(project.folder / "out/parquet").height == 6
    for location in ("out/csv", "out/jsonl"):
        assert lines_by_folder(project, location) == lines_by_folder(twin, location)


def test_daily_loads_through_a_gate(project, twin, both):
    both(
        "job.yaml",
        """
        sources: {inbox: {path: in, bookmark: true}}
        steps:
          checked:
            input: inbox
            check: {rules: rules.dqdl, quarantine: out/rejected}
        targets:
          clean: {input: checked, path: out/clean, partition_by: part, table: clean.rows,
            key: id, on_duplicate: quarantine}
        """,
    )
    both(
        "rules.dqdl",
        """Rules = [IsComplete "id", ColumnValues "total" > 0 labels=["on_fail"="quarantine"],
        RowCount > 99 labels=["on_fail"="warn"]]""",
    )
    both("in/1.csv", "id,part,total\n1,a,1.5\n2,b,2\n")
    run_both(project, twin, "polars")
    both("in/2.csv", "id,part,total\n2,a,1\n3,a,n/a\n4,c,4\n5,,5\n")
    assert run_both(project, twin).record.message == "2 rows loaded, 2 quarantined"
    assert run_both(project, twin).record.message == "nothing new"
    before = project.files()
    both("in/3.csv", "id,part,total\n6,a,-1\n7,a,-1\n8,a,1\n")
    assert "max_quarantine is 50%" in run_both(project, twin).record.message
    both("in/3.csv", "id,part,total\n,a,1\n")
    assert run_both(project, twin).exit_status == 1
    assert project.files() == before
    assert project.ids() == [1, 2, 4, 5]
    for location in ("out/clean", "out/rejected"):
        assert_same_rows(project, twin, location)


def test_a_cast_that_would_lose_a_value_fails_and_shows_it(project, twin, both):
    both("in.parquet", pl.DataFrame({"total": [1.0, 2.5]}))
    steps = "steps: {it: {input: rows, apply_mapping: {total: {type: int}}}}"
    both("job.yaml", f"sources: {{rows: in.parquet}}\n{steps}\ntargets: {{out: {{input: it, path: out}}}}")
    assert run_both(project, twin).detail == "such as 2.5"
    assert project.files() == []


def test_a_bookmark_on_keys_and_a_partition_that_is_overwritten(project, twin, both):
    both(
        "job.yaml",
        """
        sources: {rows: {path: in.parquet, bookmark_keys: [at], types: {id: int}}}
        targets: {clean: {input: rows, path: out/clean, partition_by: part, mode: overwrite_partitions, key: id}}
        """,
    )
    rows = pl.DataFrame({"id": [1, 2, 2, 1], "part": list("abbc"), "at": [NOW.replace(hour=at) for at in range(4)]})
    for engine, count, state in (("polars", 2, "succeeded"), ("spark", 3, "succeeded"), ("spark", 4, "halted")):
        both("in.parquet", rows.head(count))
        assert run_both(project, twin, engine).record.state == state
    assert project.read()["at"].dt.hour().to_list() == [0, 2]


def test_the_rows_that_load_are_those_that_a_function_gave_the_gate(project):
    def shaken(rows):
        import random

        from pyspark.sql import functions as F

        return rows.repartition(2).withColumn("total", F.udf(lambda: random.random(), "double")())

    project.write("in.parquet", pl.DataFrame({"id": range(200)}))
    rules = 'Rules = [ColumnValues "total" > 0.2 labels=["on_fail"="quarantine"]]'
    definition = {
        "name": "shake",
        "engine": "spark",
        "sources": {"rows": "in.parquet"},
        "steps": {
            "shaken": {"input": "rows", "python": shaken},
            "checked": {"input": "shaken", "check": {"rules": rules, "quarantine": "out/rejected"}},
        },
        "targets": {"clean": {"input": "checked", "path": "out/clean"}},
    }
    jobs.run_job(jobs.define_job(definition, folder=project.folder)).raise_if_failed()
    assert project.read("out/rejected")["total"].max() <= 0.2 < project.read()["total"].min()
    assert sorted(project.ids() + project.ids("out/rejected")) == list(range(200))


def test_a_preview_and_the_nanoseconds_that_spark_would_drop(project):
    rows = pl.DataFrame({"at": pl.Series([1000, 2000, 3001]).cast(pl.Datetime("ns"))})
    project.write("in.parquet", rows.head(2))
    project.define("engine: spark\nsources: {rows: in.parquet}\ntargets: {copy: {input: rows, path: out}}")
    preview = jobs.preview_job(jobs.load_job(project.file), limit=1)
    assert_frame_equal(preview.head, rows.head(1))
    assert preview.rows == 2
    project.write("in.parquet", rows)
    assert 'Spark would drop the nanoseconds of "at"' in project.refusal()


def test_a_fault_after_the_executors_have_written_leaves_no_file(project):
    project.write("in.parquet", pl.DataFrame({"id": [1], "part": ["x" * 300]}))
    project.define("""
        engine: spark
        sources: {rows: in.parquet}
        targets: {a: {input: rows, path: out/a}, b: {input: rows, path: out/b, partition_by: part}}
        """)
    assert "too long for a folder's name" in project.refusal()
    assert project.files() == []


def test_a_disk_that_the_executors_do_not_share_is_refused(project, monkeypatch):
    def on_a_disk_of_its_own(*arguments):
        from catalog_adapter.jobs.targets.files import _stage_part  # the executor's, which is not replaced

        staged = _stage_part(*arguments)
        for path in Path(folder).rglob("_incoming.*/*"):
            path.unlink()
        return staged

    folder = str(project.folder)
    monkeypatch.setattr(files, "_stage_part", on_a_disk_of_its_own)
    project.write("in.parquet", pl.DataFrame({"id": [1]}))
    project.define("engine: spark\nsources: {rows: in.parquet}\ntargets: {copy: {input: rows, path: out}}")
    assert "a disk that all share" in project.refusal()
    assert project.files() == []


def test_executors_write_to_s3(project, bucket, moto_endpoint, spark, monkeypatch):
    monkeypatch.setitem(spark.sparkContext.environment, "AWS_ENDPOINT_URL", moto_endpoint)
    project.write("in.parquet", pl.DataFrame({"id": [1, 2], "part": ["a", "b"]}))
    place = f"s3://{bucket.name}/clean"
    project.define(f"""
        engine: spark
        sources: {{rows: in.parquet}}
        targets: {{copy: {{input: rows, path: "{place}", partition_by: part}}}}
        """)
    bucket.put_object(Key="clean/_incoming.job/left_by_a_kill", Body=b"rows")
    project.load()
    assert project.ids(place) == [1, 2]
    assert [each.key.split("/")[1][:7] for each in bucket.objects.all()] == ["_commit", "part=a", "part=b"]


def test_each_file_answers_for_its_own_columns(project, twin, both):
    job = "sources: {{rows: {{path: in, bookmark: true{}}}}}\ntargets: {{copy: {{input: rows, path: out/t}}}}"
    both("job.yaml", job.format(""))
    both("in/a.csv", "id,total\n1,1.5\n2,2.5\n")
    assert run_both(project, twin).succeeded
    both("in/b.csv", "id\n3\n")
    both("in/c.csv", "id,total\n1,1.5\n2,2.5\n")
    assert "the same bytes" in run_both(project, twin).record.message
    both("in/c.csv", "id,total\n4,4.5\n")
    assert 'the rows lack "total"' in run_both(project, twin).record.message  # b.csv is a delivery by now
    both("job.yaml", job.format(", optional_columns: total"))
    assert run_both(project, twin).record.loaded == 2
    both("in/d.csv", "id\n5\n")
    assert run_both(project, twin).record.loaded == 1
    assert_same_rows(project, twin, "out/t")


def test_a_step_may_use_a_column_only_once_its_values_fit(project, twin, both):
    both("in.csv", "id,price\n7,0.5\n8,$12.00\n9,7.5\n")
    for least, state in [(0, "failed"), (8, "succeeded")]:
        both(
            "job.yaml",
            f"""
            sources: {{rows: {{path: in.csv, types: {{price: double}}}}}}
            steps: {{some: {{input: rows, filter: id != {least}}}, paid: {{input: some, filter: price > 0}}}}
            targets: {{clean: {{input: paid, path: out/clean}}}}
            """,
        )
        assert run_both(project, twin).record.state == state
    assert sorted(project.read()["price"]) == [0.5, 7.5]
