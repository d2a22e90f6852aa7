"""Files that lack a column, that come twice, or that were cut short."""

import os
import shutil

import polars as pl
import pytest

from dqdl_cli.main import main

ANY = 'Rules = [IsComplete "id"]'
INBOX = "{path: in, bookmark: true}"


def write_in_order(project, **files):
    for at, (name, text) in enumerate(files.items()):
        os.utime(project.write(f"in/{name}.csv", text), (at, at))


@pytest.mark.parametrize("bad", ["id,part,amount\n3,a,1.5\n", "id,part\n3,a\n"])
@pytest.mark.parametrize(("rules", "reason"), [(None, 'the gate "checked" uses it'), (ANY, "the target has it")])
def test_a_file_that_is_refused_alone_is_refused_in_company(loaded, bad, rules, reason):
    if rules:
        loaded.write("rules.dqdl", rules)
    loaded.write("in/b.csv", bad)
    loaded.deliver("c", 4)
    assert f'"total" is missing from "in/b.csv", and {reason}' in loaded.refusal()
    loaded.command("deliveries", "--split", "2")
    assert (loaded.run().succeeded, loaded.ids()) == (False, [1, 2])
    (loaded.folder / "in/b.csv").unlink()
    loaded.load()
    assert (loaded.ids(), loaded.read().columns) == ([1, 2, 4], ["id", "part", "total"])


@pytest.mark.parametrize(
    "files",
    [
        {"a": "id,amount\n1,1.5\n", "b": "id,total\n2,2.5\n"},
        {"a": "id,total\n1,1.5\n", "b": "id\n2\n", "c": "id,total\n3,2.5\n"},
    ],
)
def test_a_first_load_refuses_a_column_that_was_renamed_or_lost(project, files):
    project.gated()
    write_in_order(project, **files)
    assert '"total" is missing from' in project.refusal()


@pytest.mark.parametrize("source", [INBOX, "in"])
def test_older_files_may_lack_a_column_that_newer_ones_add(project, source):
    project.gated(rules='Rules = [Completeness "note" > 0.1]')
    project.define(project.file.read_text().replace(INBOX, source))
    write_in_order(project, day10="id,total,note\n2,2.5,x\n", day9="id,total\n1,1.5\n")
    project.load()
    assert project.read().sort("id")["note"].to_list() == [None, "x"]
    assert project.load().record.loaded == (0 if source == INBOX else 2)


def test_a_column_may_be_added_within_a_later_batch(loaded):
    write_in_order(loaded, b="id,part,total\n3,a,1.5\n", c="id,part,total,note\n4,a,1.5,x\n")
    status, output, _ = loaded.command("run")
    assert (status, 'inbox: null in the files that lack them: "note"' in output) == (0, True)


def test_a_file_may_lack_what_the_job_does_not_use_but_not_what_a_step_names(project):
    project.define(f"""
        sources: {{inbox: {INBOX}}}
        steps: {{few: {{sql: 'select id, total * 2 as twice from inbox'}}}}
        targets: {{clean: {{input: few, path: out/clean}}}}
        """)
    project.deliver("a", 1)
    project.load()
    project.write("in/b.csv", "id,total\n2,2.5\n")
    project.deliver("c", 3)
    project.load()
    project.write("in/d.csv", "id,part\n4,a\n")
    project.deliver("e", 5)
    assert 'the step "few" uses it' in project.refusal()


def test_the_files_of_a_catalog_table_are_judged_too(project):
    project.write("raw/day=1/a.parquet", pl.DataFrame({"id": [1], "total": [1.5]}))
    assert main(["catalog", "crawl", str(project.folder / "raw"), "--database", "lake"]) == 0
    project.copying("path: out/clean", source="{table: lake.raw, bookmark: true}")
    project.load()
    project.write("raw/day=2/a.parquet", pl.DataFrame({"id": [2]}))
    project.write("raw/day=3/a.parquet", pl.DataFrame({"id": [3], "total": [1.5]}))
    assert '"total" is missing from "raw/day=2/a.parquet"' in project.refusal()


@pytest.mark.parametrize("company", [[], [3]])
def test_optional_columns_are_null_where_they_are_missing(project, company):
    project.copying("path: out/clean", source=INBOX)
    project.deliver("a", 1)
    project.load()
    project.write("in/b.csv", "id,part\n2,a\n")
    for each in company:
        project.deliver("c", each)
    assert "optional_columns" in project.refusal()
    project.copying("path: out/clean", source="{path: in, bookmark: true, optional_columns: total}")
    project.load()
    assert project.read().sort("id")["total"].to_list()[:2] == [1.5, None]


@pytest.mark.parametrize(("choice", "ids"), [("ignore", [1, 2, 3]), ("reload", [1, 1, 2, 2, 3])])
@pytest.mark.parametrize("name", ["a (1)", "b"])
def test_the_same_bytes_under_a_new_name_stop_the_run(loaded, name, choice, ids):
    shutil.copy(loaded.folder / "in/a.csv", loaded.folder / f"in/{name}.csv")
    loaded.deliver("c", 3)
    assert f"in/{name}.csv has the same bytes as in/a.csv" in loaded.refusal()
    loaded.load(on_change=choice)
    assert (loaded.load().record.message, loaded.ids()) == ("nothing new", ids)


@pytest.mark.parametrize(("choice", "status"), [("halt", 1), ("quarantine, max_quarantine: 100%", 0)])
def test_a_targets_key_decides_on_a_second_delivery(project, choice, status):
    project.gated(f"path: out/clean, key: id, on_duplicate: {choice}")
    project.deliver("a", 1, 2)
    project.load()
    project.deliver("a (1)", 1, 2)
    assert (project.run().exit_status, project.ids()) == (status, [1, 2])


def test_twins_that_arrive_together_are_loaded_once(project):
    project.gated()
    project.deliver("a", 1)
    project.deliver("a (1)", 1)
    assert "in/a (1).csv has the same bytes as in/a.csv" in project.refusal()
    assert project.load(on_change="ignore").record.loaded == 1


def test_a_delivery_that_was_taken_away_is_known_when_it_comes_again(project):
    project.gated()
    first = project.deliver("a", *range(1, 11))
    project.load()
    first.unlink()
    os.utime(project.deliver("b", *range(1, 11)), (1, 1))
    assert "the same bytes" in project.refusal()


@pytest.mark.parametrize(
    ("first", "second", "ids", "mode"),
    [
        ("a", "a (1)", [], "append"),
        ("day=1/a", "day=2/a", [1, 2], "append"),
        ("a", "b", [1, 2], "overwrite"),
    ],
)
def test_twins_that_are_no_second_delivery_are_loaded(project, first, second, ids, mode):
    project.copying(f"path: out/clean, mode: {mode}", source=INBOX)
    for name in (first, second):
        project.deliver(name, *ids)
        assert project.load().record.loaded == len(ids)


def test_an_aborted_export_is_refused_and_a_footnote_is_told(loaded):
    loaded.write("in/b.csv", "id,part,total\n3,a,1.5\n4,a,2.5\nERROR: canceling statement due to statement timeout\n")
    message = loaded.refusal()
    assert ("b.csv, line 4" in message, "skip_footer: 1" in message) == (True, True)
    loaded.write("in/b.csv", "id,part,total\n3,a,1.5\n4,a,2.5\nSource: the shop\n")
    assert "inbox: skipped 1 line of notes below the table" in loaded.command("run")[1]


def test_log_lines_that_fit_no_pattern_are_told(project):
    project.write("in.log", "GET 200\nsegmentation fault\n")
    project.define(
        "sources: {log: {path: in.log, grok: '%{WORD:verb} %{INT:status}'}}\ntargets: {t: {input: log, path: out}}"
    )
    told = project.command("run")[1]
    assert "log: lines that do not match: 1, from line 2" in told
    assert "read log lines" not in told


def test_a_job_that_has_run_is_known_by_its_name(loaded, capsys):
    for action in ("runs", "logs"):
        assert main(["job", action, "load"]) == 0
        assert "2 rows loaded" in capsys.readouterr().out
    assert main(["job", "run", "load"]) == 2
    assert "give its YAML file" in capsys.readouterr().err
