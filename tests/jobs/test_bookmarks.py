import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import polars as pl
import pytest

from catalog_adapter.catalog.connections import Connection
from dqdl_cli.main import main
from tests.sources.servers import PASSWORD, USER


def test_a_run_with_nothing_new_evaluates_no_rule(loaded):
    loaded.write("rules.dqdl", "Rules = [RowCount > 99]")
    loaded.write("in/arriving.csv", "")
    files, run = loaded.files(), loaded.load()
    assert (run.record.message, run.results, loaded.files()) == ("nothing new", {}, files)
    assert len(loaded.history.runs("load.checked")) == 1


def test_a_late_file_is_loaded_and_a_touched_one_is_not(loaded):
    os.utime(loaded.deliver("0-late", 3), (0, 0))
    loaded.deliver("a", 1, 2)
    loaded.load()
    assert loaded.ids() == [1, 2, 3]


@pytest.mark.parametrize(("choice", "ids"), [("reload", [1, 1, 2, 4]), ("ignore", [1, 2])])
def test_a_loaded_file_that_changed_stops_the_run_with_a_choice(loaded, choice, ids):
    before = (loaded.folder / "in/a.csv").stat()
    os.utime(loaded.deliver("a", 1, 4), ns=(before.st_atime_ns, before.st_mtime_ns))
    status, _, errors = loaded.command("run")
    assert (status, "in/a.csv" in errors, "--on-change reload" in errors) == (2, True, True)
    assert loaded.command("run", "--on-change", choice)[0] == 0
    loaded.load()
    assert loaded.ids() == ids


def test_a_loaded_file_that_moved_is_not_loaded_again_unasked(loaded):
    (loaded.folder / "in/a.csv").unlink()
    loaded.deliver("archive/a", 1, 2)
    assert "moved or changed" in loaded.refusal()
    loaded.load(on_change="ignore")
    assert (loaded.load().record.message, loaded.ids()) == ("nothing new", [1, 2])


def test_pause_disable_reset_and_skip(loaded):
    loaded.deliver("b", 3)
    assert loaded.load(bookmark="pause").record.loaded == 1
    assert loaded.load(bookmark="disable").record.loaded == 3
    assert loaded.load().record.loaded == 1
    assert "2 files" in loaded.command("bookmarks")[1]
    assert loaded.command("reset")[0] == 0
    assert loaded.load().record.loaded == 3
    loaded.deliver("c", 4)
    assert loaded.command("skip")[0] == 0
    assert loaded.load().record.loaded == 0


@pytest.mark.parametrize("target", ["format: parquet", "format: delta"])
@pytest.mark.parametrize(("remedy", "ids"), [("skip", [1, 2]), ("reset", [1, 1, 2])])
def test_a_lost_workspace_stops_the_job(project, target, remedy, ids):
    project.gated(f"path: out/clean, {target}")
    project.deliver("a", 1)
    project.load()
    shutil.rmtree(project.workspace)
    assert "this workspace does not know" in project.refusal()
    project.command(remedy)
    project.deliver("b", 2)
    project.load()
    assert project.ids() == ids


def test_a_workspace_restored_from_an_old_backup_stops_the_job(loaded, monkeypatch, tmp_path):
    shutil.copytree(loaded.workspace, tmp_path / "backup")
    loaded.deliver("b", 3)
    loaded.load()
    monkeypatch.setenv("DQDL_HOME", str(tmp_path / "backup"))
    assert "this workspace does not know" in loaded.refusal()


def test_a_source_can_be_renamed_and_the_project_moved(loaded, tmp_path):
    loaded.define(loaded.file.read_text().replace("inbox", "arrivals"))
    moved = shutil.copytree(loaded.folder, tmp_path / "moved")
    assert main(["job", "run", str(moved / "job.yaml")]) == 0
    assert loaded.ids(str(moved / "out/clean")) == [1, 2]


def test_batches_whose_types_differ_are_read_as_the_first_was(project):
    project.define("""
        sources: {inbox: {path: in, bookmark: true}}
        steps: {all: {sql: select * from inbox}}
        targets: {clean: {input: all, path: out/clean}}
        """)
    project.write("in/a.csv", "id,zip,code,price,stock\n1,00501,A,1.5,3\n")
    project.load()
    project.write("in/b.csv", "id,zip,code,price,stock\n2,12345,1.50,2,\n")
    project.load()
    rows = pl.read_parquet(project.folder / "out/clean").rows()
    assert rows == [(1, "00501", "A", 1.5, 3), (2, "12345", "1.50", 2.0, None)]
    for stock in ("2.5", "007", "many"):
        project.write("in/c.csv", f"id,zip,code,price,stock\n3,1,B,2,{stock}\n")
        assert 'bigint cannot hold 1 value of "stock"' in project.refusal()


def test_a_batch_whose_dates_could_be_either_way_round_names_the_key_that_settles_it(project):
    project.copying("path: out/clean", source="{path: in, bookmark: true}")
    project.write("in/a.csv", "id,day\n1,2025-01-13\n")
    project.load()
    project.write("in/b.csv", "id,day\n2,02/01/2025\n")
    assert 'date_order: "dmy"' in project.refusal()
    project.copying("path: out/clean", source="{path: in, bookmark: true, date_order: dmy}")
    project.load()
    assert project.read()["day"].dt.month().to_list() == [1, 1]


def test_one_source_has_news_and_the_other_has_none(project):
    project.define("""
        sources: {one: {path: in/one, bookmark: true}, two: {path: in/two, bookmark: true}}
        steps:
          checked: {input: two, check: 'Rules = [IsComplete "id"]'}
          both: {input: [one, checked], union: all}
        targets:
          clean: {input: both, path: out/clean}
          latest: {input: checked, path: out/latest, mode: overwrite}
        """)
    project.deliver("one/a", 1)
    project.deliver("two/a", 2)
    project.load()
    project.deliver("one/b", 3)
    project.load()
    assert (project.ids(), project.ids("out/latest")) == ([1, 2, 3], [2])


def test_a_catalog_table_gains_a_partition(project):
    project.write("raw/day=01/a.csv", "id,total\n1,1.5\n")
    project.write("raw/day=02/a.csv", "id,total\n2,2.5\n")
    assert main(["catalog", "crawl", str(project.folder / "raw"), "--database", "lake"]) == 0
    project.copying("path: out/clean", source="{table: lake.raw, bookmark: true}")
    project.load()
    project.write("raw/day=10/a.csv", "id,total\n3,3\n")
    project.load()
    assert project.read().rows() == [(1, 1.5, "01"), (2, 2.5, "02"), (3, 3.0, "10")]


def test_objects_in_s3(project, bucket):
    project.copying(f"path: s3://{bucket.name}/out", source=f"{{path: s3://{bucket.name}/in, bookmark: true}}")
    for name, body in [("a", "1,x"), ("b", "2,y"), ("a", "1,x")]:
        bucket.put_object(Key=f"in/{name}.csv", Body=f"id,name\n{body}\n")
        project.load()
    assert project.ids(f"s3://{bucket.name}/out") == [1, 2]
    bucket.put_object(Key="in/a.csv", Body="id,name\n7,x\n")
    assert "changed after being loaded" in project.refusal()


def test_the_keys_of_a_database(project, postgres, table_name, monkeypatch):
    postgres.execute(
        f"CREATE TABLE {table_name} (at timestamptz, id int)",
        f"INSERT INTO {table_name} VALUES ('2025-03-09 10:00:00.000001Z', 5)",
    )
    monkeypatch.setenv("SHOP_PASSWORD", PASSWORD)
    uri = f"postgresql://{USER}@127.0.0.1:{postgres.port}/postgres"
    project.catalog.connections.put(Connection("shop", uri, "SHOP_PASSWORD"))
    project.copying("path: out/clean", source=f"{{connection: shop, table: {table_name}, bookmark_keys: [at, id]}}")
    project.load()
    assert project.load().record.message == "nothing new"
    postgres.execute(f"INSERT INTO {table_name} VALUES ('2025-03-09 10:00:00.000001Z', 6), ('2025-03-10Z', 1)")
    project.load()
    assert project.ids() == [1, 5, 6]
    postgres.execute(f"INSERT INTO {table_name} VALUES (NULL, 9)")
    assert "a bookmark key is null in 1 row" in project.refusal()


def test_a_numeric_key_is_not_compared_as_text(project):
    project.copying("path: out/clean", source='{path: "sqlite:///shop.db?table=t", bookmark_keys: id}')
    for value in (9, 10):
        with closing(sqlite3.connect(project.folder / "shop.db")) as db:
            db.executescript(f"CREATE TABLE IF NOT EXISTS t (id); INSERT INTO t VALUES ({value})")
        project.load()
    assert project.ids() == [9, 10]


def test_a_workspace_of_format_1_is_read(project, monkeypatch):
    """It was left by a run that was killed just after it wrote its intent, with one file loaded before."""
    shutil.copytree(Path(__file__).with_name("format_1"), project.folder, dirs_exist_ok=True)
    monkeypatch.setenv("DQDL_HOME", str(project.folder / "workspace"))
    intent = project.workspace / "jobs/load/intent.json"
    intent.write_text(intent.read_text().replace("PROJECT", project.folder.as_posix()))
    assert project.load().record.message == "nothing new"
    assert project.ids() == [1, 2]
    assert project.command("runs")[1].count("succeeded") == 3


@pytest.mark.parametrize(("content", "problem"), [('{"format": 3}', "from a newer dqdl"), ("{", "is damaged")])
def test_a_ledger_that_cannot_be_read_stops_the_job(loaded, content, problem):
    (loaded.workspace / "jobs/load/ledger.json").write_text(content)
    assert problem in loaded.refusal()


def test_a_renamed_file_stops_the_run_and_so_does_a_new_one_with_its_few_rows(loaded):
    renamed = (loaded.folder / "in/a.csv").rename(loaded.folder / "in/a.done.csv")
    assert "moved or changed" in loaded.refusal()
    renamed.unlink()
    os.utime(loaded.deliver("b", 1, 2), (1, 1))
    assert "in/b.csv has the same bytes as in/a.csv" in loaded.refusal()
    assert loaded.load(on_change="reload").record.loaded == 2


def test_one_tables_keys_are_not_applied_to_another_unasked(project):
    with closing(sqlite3.connect(project.folder / "shop.db")) as db:
        db.executescript("CREATE TABLE t AS SELECT 9 AS id; CREATE TABLE u AS SELECT 1 AS id")
    project.copying("path: out/clean", source='{path: "sqlite:///shop.db?table=t", bookmark_keys: id}')
    project.load()
    project.define(project.file.read_text().replace("table=t", "table=u"))
    assert "--on-change reload" in project.refusal()
    project.load(on_change="reload")
    assert (project.load().record.message, project.ids()) == ("nothing new", [1, 9])


def test_a_renamed_job_does_not_load_everything_again(loaded):
    loaded.define(loaded.file.read_text().replace("name: load", "name: daily"))
    assert "Put `name: load`" in loaded.refusal()
    loaded.command("skip")
    loaded.deliver("b", 3)
    loaded.load()
    assert loaded.ids() == [1, 2, 3]


def test_a_job_is_named_after_its_file_and_the_file_is_renamed(project):
    project.copying("path: out/clean", source="{path: in, bookmark: true}")
    project.deliver("a", 1)
    project.load()
    project.file = project.file.rename(project.folder / "daily.yaml")
    assert "Put `name: job`" in project.refusal()


def test_two_files_with_one_name_do_not_share_bookmarks(loaded):
    text = loaded.file.read_text().replace("out/", "other/")
    loaded.file = loaded.write("copy.yaml", text)
    assert 'job.yaml is named "load" too' in loaded.refusal()
    loaded.write("copy.yaml", text.replace("name: load", "name: copy"))
    assert loaded.load().record.loaded == 2
