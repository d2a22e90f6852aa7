"""Each delivery is judged as itself, whatever arrives beside it."""

import json
import os
import shutil
import threading
import time
from datetime import datetime

import pytest

from catalog_adapter.jobs.sources import growth

COMPLETE = 'Rules = [Completeness "v" > 0.7]'
HALF_NULL, CLEAN = "id,v\n1,1\n2,\n3,\n4,4\n", "id,v\n5,5\n6,6\n7,7\n8,8\n"


def night(day):
    return datetime(2025, 3, day, 2)


@pytest.fixture
def halted(project):
    project.gated(rules=COMPLETE)
    project.write("in/mon.csv", HALF_NULL)
    assert project.run().exit_status == 1
    project.write("in/tue.csv", CLEAN)
    return project


def test_a_halted_file_does_not_load_beside_a_clean_one(halted):
    status, _, errors = halted.command("run")
    assert (status, 'delivery 1 ("in/mon.csv")' in errors, halted.files()) == (1, True, [])
    assert halted.states() == [("halted", "mon"), ("waiting", "tue")]
    assert 'Completeness "v" > 0.7' in halted.command("deliveries")[1]
    halted.write("in/mon.csv", "id,v\n1,1\n2,2\n3,3\n4,4\n")
    record = halted.load().record
    assert (record.message, halted.ids()) == ("8 rows loaded, 0 quarantined, in 2 deliveries", list(range(1, 9)))
    assert [each.files for each in record.deliveries] == [["in/mon.csv"], ["in/tue.csv"]]
    assert [run.rows for run in halted.history.runs("load.checked") if not run.halted] == [4, 4]


@pytest.mark.parametrize("trick", ["rename", "resend", "take away and resend"])
def test_a_halted_file_cannot_hide_under_another_name(halted, trick):
    monday = halted.folder / "in/mon.csv"
    if trick == "take away and resend":
        monday.unlink()
        halted.load()
        halted.write("in/wed.csv", CLEAN.replace("\n", "0\n").replace("v0", "v").replace("\n5,", "\n9,"))
        halted.write("in/again.csv", HALF_NULL)
    else:
        monday.rename(monday.with_name("again.csv")) if trick == "rename" else shutil.copy(
            monday, monday.with_stem("b")
        )
    assert not halted.run()
    assert not halted.files() or 1 not in halted.ids()


def test_later_deliveries_may_pass_a_halted_one(halted):
    halted.gated(rules=COMPLETE, extra="on_halt: continue")
    run = halted.run()
    assert (run.record.state, run.record.loaded, halted.ids()) == ("halted", 4, [5, 6, 7, 8])
    assert (halted.run().record.loaded, halted.states()) == (0, [("halted", "mon"), ("loaded", "tue")])


def test_a_backlog_under_a_ceiling_clears(project):
    project.gated(rules='Rules = [RowCount < 4, IsComplete "total"]')
    project.write("in/day1.csv", "id,part,total\n1,a,\n")
    for day in (2, 3, 4):
        assert project.run(now=night(day)).exit_status == 1
        project.deliver(f"day{day}", day, day + 10, day + 20)
    project.deliver("day1", 1)
    assert project.load(now=night(5)).record.loaded == 10
    assert [run.time.day for run in project.history.runs("load.checked") if not run.halted] == [5, 4, 3, 2]


def test_nights_on_which_the_job_stopped_are_not_pooled(loaded):
    loaded.gated(rules="Rules = [RowCount < 3]")
    loaded.deliver("a", 7, 8)
    for name, first in (("b", 3), ("c", 5)):
        loaded.deliver(name, first, first + 1)
        assert "changed after being loaded" in loaded.refusal()
    loaded.load(on_change="ignore")
    assert loaded.ids() == [1, 2, 3, 4, 5, 6]


def test_nights_on_which_the_job_could_not_start_are_not_pooled(project):
    project.gated(rules="Rules = [RowCount <]")
    for day in (1, 2):
        project.deliver(f"day{day}", day, day + 10)
        assert project.command("run")[0] == 2
        time.sleep(0.05)  # a file's time is coarser than a run's
    project.gated(rules="Rules = [RowCount < 3]")
    assert project.load().record.loaded == 4


def test_waiting_does_not_make_a_delivery_stale(project):
    project.gated(rules='Rules = [DataFreshness "at" <= 24 hours, IsComplete "id"]')
    project.write("in/1.csv", "id,at\n,2025-03-01 00:00:00\n")
    project.run(now=night(1))
    project.write("in/2.csv", "id,at\n2,2025-03-02 00:00:00\n")
    project.run(now=night(2))
    project.command("deliveries", "--set-aside", "1")
    assert project.load(now=night(9)).record.loaded == 1


@pytest.mark.parametrize(
    ("names", "order"),
    [
        (["2025-03-10", "2025-03-09", "2025-02-28"], [3, 2, 1]),
        (["day10", "day9", "day11"], [2, 1, 3]),
        (["wed", "thu", "fri"], [1, 2, 3]),
        (["30-01-2025", "01-02-2025", "02-02-2025"], [1, 2, 3]),
    ],
)
def test_files_load_oldest_first(project, names, order):
    project.gated(source="delivery: file")
    for at, name in enumerate(names, 1):
        os.utime(project.deliver(name, at), (at, at))
    assert [each.files for each in project.load().record.deliveries] == [[f"in/{names[at - 1]}.csv"] for at in order]


@pytest.mark.parametrize("folder", ["day={}", "2025/03/0{}"])
def test_a_partition_is_a_delivery(project, folder):
    project.gated(source="delivery: partition", rules="Rules = [RowCount = 2]")
    for name, row in (("1/a", 1), ("1/b", 2), ("2/a", 3)):
        project.deliver(folder.format(name), row)
    assert (project.run().record.state, project.ids()) == ("halted", [1, 2])
    project.deliver(folder.format("2/b"), 4)
    assert not project.run()
    assert project.command("deliveries", "--join", "3", "--into", "2")[0] == 0
    project.load()
    assert project.ids() == [1, 2, 3, 4]


@pytest.mark.parametrize("remedy", ["split", "finer"])
def test_a_pooled_backlog_can_be_cut(project, remedy):
    project.gated(rules="Rules = [RowCount < 3]")
    for day in (1, 2, 3):
        project.deliver(f"day{day}", day, day + 10)
    assert not project.run()
    if remedy == "split":
        project.command("deliveries", "--split", "1")
    else:
        project.gated(rules="Rules = [RowCount < 3]", source="delivery: file")
    assert project.load().record.loaded == 6


def test_a_delivery_is_set_aside_restored_and_mended(halted):
    assert halted.command("deliveries", "--set-aside", "mon.csv", "--reason", "asked again")[0] == 0
    halted.load()
    assert (halted.ids(), halted.deliveries()[0]["reason"]) == ([5, 6, 7, 8], "asked again")
    halted.command("deliveries", "--restore", "1")
    assert not halted.run()
    halted.command("deliveries", "--set-aside", "1")
    halted.write("in/mon.csv", "id,v\n1,1\n")
    halted.load()
    assert halted.ids() == [1, 5, 6, 7, 8]


def test_one_file_of_a_delivery_is_set_aside(project):
    project.gated(rules='Rules = [IsComplete "v"]')
    project.write("in/mon.csv", HALF_NULL)
    project.write("in/tue.csv", CLEAN)
    project.run()
    project.command("deliveries", "--set-aside", "in/mon.csv")
    project.load()
    assert project.ids() == [5, 6, 7, 8]


def test_an_approval_is_recorded_and_covers_one_delivery(halted):
    assert "--reason" in halted.command("deliveries", "--approve", "1")[2]
    halted.write("in/tue.csv", HALF_NULL.replace("1,1", "9,9"))
    assert halted.command("deliveries", "--approve", "1", "--reason", "a strike")[0] == 0
    assert (halted.run().record.state, halted.ids()) == ("halted", [1, 2, 3, 4])
    first = halted.deliveries()[0]
    assert (first["state"], first["approval"]["reason"], first["reason"]) == (
        "loaded",
        "a strike",
        "approved: a strike",
    )
    assert "is loaded" in halted.command("deliveries", "--approve", "1", "--reason", "again")[2]


@pytest.mark.parametrize("change", ["file", "rules"])
def test_an_approval_covers_nothing_that_was_not_seen(halted, change):
    halted.command("deliveries", "--approve", "1", "--reason", "a strike")
    if change == "file":
        halted.write("in/mon.csv", "id,v\n1,\n2,\n")
    else:
        halted.write("rules.dqdl", 'Rules = [Completeness "v" > 0.7, RowCount > 9]')
    assert (halted.run().exit_status, halted.files()) == (1, [])


def test_an_approved_delivery_still_quarantines_rows_and_keeps_its_key(project):
    rules = 'Rules = [RowCount > 9, ColumnValues "total" > 0 labels=["on_fail"="quarantine"]]'
    project.gated("path: out/clean, key: id", rules=rules)
    for name, ids in (("a", (1, 2, 3)), ("b", (3, 4, 5))):
        project.deliver(name, *ids, bad=[1, 2])
        project.run()
        project.command("deliveries", "--approve", f"{name}.csv", "--reason", "a holiday")
        project.run()
    assert (project.ids(), project.ids("out/rejected")) == ([3], [1, 2])
    assert "is no rule" in project.command("deliveries", "--approve", "2", "--reason", "please")[2]


def test_listing_changes_nothing(project):
    project.gated(rules="Rules = [RowCount = 2]")
    project.deliver("a", 1)
    assert (project.deliveries()[0]["number"], project.workspace.exists()) == (None, False)


def test_records_and_pages_name_the_files(loaded):
    loaded.deliver("<b>", 3)
    run = loaded.load()
    assert json.loads((run.folder / "run.json").read_text())["nodes"][0]["files"] == ["in/<b>.csv"]
    assert "in/&lt;b&gt;.csv" in run.page.read_text()


def test_a_file_that_is_open_for_writing_waits(loaded):
    loaded.deliver("whole", 3)
    with (loaded.folder / "in/open.csv").open("w") as file:
        file.write("id,part,total\n4,a,1")
        file.flush()
        assert "still being written" in loaded.command("run")[1]
        assert (loaded.ids(), loaded.deliveries()[-1]["state"]) == ([1, 2, 3], "waiting")
        file.write("5.5\n")
    loaded.load()
    assert loaded.read().sort("id")["total"][-1] == 15.5


def test_a_file_that_grows_by_appends_waits(loaded, monkeypatch):
    monkeypatch.setattr(growth, "QUIET_SECONDS", 3)
    path, done = loaded.deliver("b", 3), threading.Event()

    def append():
        while not done.wait(0.05):
            with path.open("a") as file:
                file.write("4,a,1.5\n")

    (writer := threading.Thread(target=append)).start()
    try:
        assert loaded.load().record.message == "nothing new is ready"
    finally:
        done.set()
        writer.join()


def test_a_file_waits_until_it_has_settled(loaded):
    loaded.gated(source="settle: 10m")
    path = loaded.deliver("b", 3)
    assert loaded.load().record.loaded == 0
    os.utime(path, (time.time() - 601,) * 2)
    assert loaded.load().record.loaded == 1


def test_a_table_that_no_bookmark_feeds_is_loaded_once_in_a_run(project):
    project.write("shops.csv", "id,name\n1,a\n")
    project.define("""
        sources: {inbox: {path: in, bookmark: true, delivery: file}, shops: shops.csv}
        targets: {clean: {input: inbox, path: out/clean}, copy: {input: shops, path: out/shops}}
        """)
    project.deliver("a", 1)
    project.deliver("b", 2)
    project.load()
    assert (project.ids(), project.ids("out/shops")) == ([1, 2], [1])


TWO = """sources: {a: {path: in/a, bookmark: true}, b: {path: in/b, bookmark: true}}
targets: {t: {input: j, path: out/clean}}
"""


@pytest.mark.parametrize(
    ("step", "status"),
    [
        ("input: [a, b], join: {on: [id]}", 2),
        ("sql: 'select * from a, b'", 2),
        ("sql: select * from a where id in (select id from b)", 2),
        ("sql: with c as (select * from b) select * from a join c using (id)", 2),
        ("sql: select * from a except select * from b", 2),
        ("sql: select * from a union all select * from b", 0),
        ("sql: select * from (select * from a union all select * from b)", 0),
    ],
)
def test_a_join_of_two_bookmarks_is_refused(project, step, status):
    project.define(f"{TWO}steps: {{j: {{{step}}}}}")
    found, _, errors = project.command("validate")
    assert (found, "deliveries_pair_up" in errors) == (status, bool(status))


def test_deliveries_that_pair_up_wait_for_each_other(project):
    project.define(f"{TWO}steps: {{j: {{input: [a, b], join: {{on: [id]}}}}}}\ndeliveries_pair_up: true")
    project.deliver("a/1", 1)
    project.deliver("b/1", 1)
    project.load()
    project.deliver("a/2", 2)
    assert 'waits to pair up with "b"' in project.command("run")[1]
    project.deliver("b/2", 2)
    project.load()
    assert project.ids() == [1, 2]


@pytest.mark.parametrize("target", ["format: parquet", "format: delta"])
@pytest.mark.parametrize(("remedy", "ids"), [("reset", [1, 2]), ("skip", [3])])
def test_a_deleted_target_stops_the_job(project, target, remedy, ids):
    project.gated(f"path: out/clean, {target}")
    project.deliver("a", 1)
    project.load()
    shutil.rmtree(project.folder / "out")
    project.deliver("b", 2)
    assert "no longer holds this job's last commit" in project.refusal()
    project.command(remedy)
    if remedy == "skip":
        project.deliver("c", 3)
    project.load()
    assert project.ids() == ids


def test_a_target_restored_from_a_backup_stops_the_job(loaded, tmp_path):
    shutil.copytree(loaded.folder / "out", tmp_path / "backup")
    loaded.deliver("b", 3)
    loaded.load()
    shutil.rmtree(loaded.folder / "out")
    shutil.copytree(tmp_path / "backup", loaded.folder / "out")
    assert "put back to an older state" in loaded.refusal()


def test_a_lost_record_of_deliveries_stops_the_job(loaded):
    (loaded.workspace / "jobs/load/deliveries.db").unlink()
    assert "record of deliveries has been lost" in loaded.refusal()
    loaded.command("skip")
    assert (loaded.load().record.message, loaded.ids()) == ("nothing new", [1, 2])


@pytest.mark.parametrize("name", ["mon_v2", "again"])
def test_a_halted_file_that_is_rewritten_under_another_name_is_judged_alone(project, name):
    project.gated(rules=COMPLETE)
    monday = project.write("in/mon.csv", HALF_NULL)
    project.run()
    monday.unlink()
    project.write(f"in/{name}.csv", "id,v\n2,\n3,\n4,4\n1,1\n")
    project.write("in/tue.csv", CLEAN)
    assert (project.run().record.state, project.files()) == ("halted", [])


def test_a_halted_file_that_is_emptied_still_fails_the_run(halted):
    halted.write("in/mon.csv", "")
    run = halted.run()
    assert (run.exit_status, "holds up the queue" in run.record.message) == (1, True)


@pytest.mark.parametrize(("choice", "ids"), [(None, []), ("ignore", [5, 6, 7, 8])])
def test_a_mend_with_the_bytes_of_a_waiting_file_is_loaded_once(halted, choice, ids):
    halted.run()
    halted.write("in/mon.csv", CLEAN)
    assert "the same bytes" in halted.refusal()
    assert (halted.run(on_change=choice).record.loaded, halted.ids() if ids else []) == (len(ids), ids)


def test_a_waiting_file_that_is_overwritten_is_told(halted):
    halted.run()
    halted.write("in/tue.csv", "id,v\n9,9\n")
    assert "in/tue.csv changed while delivery 2 waited" in halted.command("run")[1]


def test_files_pair_up_by_their_names(project):
    project.define(f"{TWO.replace('true}', 'true, delivery: file}')}deliveries_pair_up: true\n")
    project.define(project.file.read_text() + "steps: {j: {input: [a, b], join: {on: [id]}}}")
    for name in ("a/d1", "b/d1", "a/d2", "a/d3", "b/d3"):
        project.deliver(name, int(name[-1]))
    project.load()
    assert project.ids() == [1, 3]


def test_a_reset_keeps_the_deliveries_apart(project):
    project.gated(rules="Rules = [RowCount < 3]")
    for day in (1, 2):
        project.deliver(f"d{day}", day, day + 10)
        project.load()
    shutil.rmtree(project.folder / "out")
    project.command("reset")
    assert project.load().record.loaded == 4


@pytest.mark.parametrize("kind", ["parquet", "delta", "postgres"])
def test_an_emptied_target_stops_the_job_unless_it_is_drained(project, request, table_name, kind):
    server = request.getfixturevalue("postgres") if kind == "postgres" else None
    target = f'path: "{server.uri(table_name)}"' if server else f"path: out/clean, format: {kind}"
    project.gated(target)
    project.deliver("a", 1)
    project.load()
    if server:
        server.execute(f"TRUNCATE {table_name}")
    elif kind == "delta":
        pytest.importorskip("deltalake").DeltaTable(project.folder / "out/clean").delete()
    else:
        next((project.folder / "out/clean").glob("*.parquet")).unlink()
    project.deliver("b", 2)
    assert "it has been emptied" in project.refusal()
    project.gated(f"{target}, drained: true")
    assert project.load().record.loaded == 1


def test_postgres_is_given_no_time_that_it_would_round(project, postgres, table_name):
    postgres.execute(f"CREATE TABLE {table_name} (id int, at timestamp)")
    project.write("d.csv", "id,at\n1,2024-01-01 10:00:00.1234567\n")
    project.copying(f'path: "{postgres.uri(table_name)}"', source="d.csv")
    assert '1 value of "at"' in project.refusal()


OTHER = "id,v\n9,9\n"


@pytest.fixture
def overwritten(halted):
    halted.run()
    halted.write("in/tue.csv", OTHER)
    assert halted.command("deliveries", "--set-aside", "1")[0] == 0  # which is the first to see the change
    return halted


def test_rows_that_were_overwritten_fail_each_run_until_they_are_given_up(overwritten):
    for _ in range(2):
        status, _, errors = overwritten.command("run")
        assert (status, overwritten.ids()) == (1, [9])
        assert 'delivery 3 ("in/tue.csv") is lost' in errors
        assert "--set-aside 3 --reason TEXT" in errors
    assert overwritten.command("deliveries", "--set-aside", "3")[0] == 2
    assert "is given up" in overwritten.command("deliveries", "--set-aside", "3", "--reason", "a correction")[1]
    overwritten.load()
    assert overwritten.states() == [("set aside", "mon"), ("loaded", "tue"), ("withdrawn", "tue")]


def test_lost_rows_that_come_again_are_loaded(overwritten):
    overwritten.run()
    overwritten.write("in/again.csv", CLEAN)
    overwritten.load()
    assert overwritten.ids() == [5, 6, 7, 8, 9]


def test_a_waiting_file_that_is_deleted_is_lost_and_a_halted_one_is_not(halted):
    halted.run()
    shutil.rmtree(halted.folder / "in")
    halted.write("in/wed.csv", OTHER)
    assert (halted.run().exit_status, halted.ids()) == (1, [9])
    assert halted.states() == [("withdrawn", "mon"), ("lost", "tue"), ("loaded", "wed")]
    halted.command("skip")
    halted.load()


@pytest.mark.parametrize(("content", "choice"), [(CLEAN + "9,9\n", None), (OTHER, "replace")])
def test_a_waiting_file_that_grows_or_is_corrected_loses_nothing(halted, content, choice):
    halted.run()
    halted.write("in/mon.csv", "id,v\n1,1\n")
    halted.write("in/tue.csv", content)
    halted.load(on_change=choice)


@pytest.mark.parametrize(("mode", "status"), [("append", 1), ("overwrite", 0)])
def test_where_each_night_has_one_name_a_halted_night_is_lost_to_the_next(project, mode, status):
    project.gated(f"path: out/clean, mode: {mode}", rules=COMPLETE, source="on_change: reload")
    project.write("in/today.csv", HALF_NULL)
    project.run()
    project.write("in/today.csv", CLEAN)
    assert (project.run().exit_status, project.ids()) == (status, [5, 6, 7, 8])


def test_a_halt_offers_only_the_decisions_that_can_be_made(halted):
    assert "--approve 1 --reason TEXT" in halted.command("run")[2]
    halted.gated("path: out/clean, key: [id]", rules=COMPLETE)
    halted.write("in/mon.csv", "id,v\n1,1\n1,1\n")
    errors = halted.command("run")[2]
    assert ("--set-aside 1" in errors, "--approve" in errors) == (True, False)


def test_the_commands_that_a_halt_offers_keep_the_parameters(halted):
    halted.gated('path: "out/${to}"', rules=COMPLETE, extra="parameters: {to: test}")
    assert "-p to=live --set-aside 1" in halted.command("run", "-p", "to=live")[2]
    assert "has no delivery" in halted.command("deliveries", "-p", "to=live", "--restore", "9" * 5000)[2]


def test_a_refusal_names_its_remedies_as_a_field(loaded):
    loaded.deliver("a", 3, 4)
    assert loaded.run().record.remedies == ["replace", "reload", "ignore"]
    assert "--on-change replace" in loaded.command("preview")[2]
    assert loaded.load(on_change="replace").record.remedies == []
    shutil.rmtree(loaded.folder / "out")
    assert loaded.run().record.remedies == ["reset", "skip"]


@pytest.mark.parametrize("most", [3, 9])
def test_a_gate_tells_of_several_batches_under_rules_for_one(project, most):
    rules = f'# drawn with: {{"batch_by": "day", "period": "day"}}\nRules = [RowCount < {most}]'
    project.gated(rules=rules)
    for day in (1, 2):
        project.write(f"in/{day}.csv", f"id,day\n{day}1,2025-03-0{day} 08:00:00\n{day}2,2025-03-0{day} 09:00:00\n")
    run, told = project.run(), 'for the rows of one day of "day", and 2 were judged as one'
    assert (told in run.notes["checked"][0], told in run.record.message) == (True, most == 3)
    project.gated(rules=rules, source="delivery: file")
    assert project.load().notes == {}


def test_a_reset_keeps_the_order_the_joins_and_the_approvals(project):
    rules = 'Rules = [ColumnValues "total" < 9]'
    project.gated(
        "path: out/clean, mode: overwrite_partitions, partition_by: part", rules=rules, source="delivery: file"
    )
    for name, ids in {"mon": [1, 2], "tue": [3, 9]}.items():
        project.deliver(name, *ids)
        project.run()
    project.command("deliveries", "--approve", "2", "--reason", "true")
    project.load()
    project.deliver("wed", 4)
    project.load()
    project.deliver("late", 6)
    project.command("deliveries", "--join", "late.csv", "--into", "3")
    project.deliver("mon", 5, 8)
    project.load(on_change="replace")
    assert project.ids() == [3, 4, 6, 9]
    shutil.rmtree(project.folder / "out")
    project.command("reset")
    project.load()
    assert project.ids() == [3, 4, 6, 9]


def rebuild(project):
    shutil.rmtree(project.folder / "out")
    project.command("reset")
    return project.command("run")


@pytest.mark.parametrize("cut", ["run", "file"])
def test_a_reset_loads_no_file_that_was_set_aside(project, cut):
    project.gated(source=f"delivery: {cut}")
    project.deliver("mon", 1)
    project.deliver("trial", 2)
    project.command("deliveries", "--set-aside", "trial.csv", "--reason", "made up")
    project.load()
    for _ in range(2):
        status, out, err = rebuild(project)
        assert (status, project.ids(), "in/trial.csv stays set aside" in out + err) == (0, [1], True)
    assert (project.states()[-1], project.deliveries()[-1]["reason"]) == (("set aside", "trial"), "made up")
    project.command("deliveries", "--restore", "trial.csv")
    project.load()
    assert (project.ids(), rebuild(project)[0], project.ids()) == ([1, 2], 0, [1, 2])


def test_a_reset_does_not_ask_again_about_a_copy_that_was_set_aside(project):
    project.gated("path: out/clean, key: [id]")
    for name in ("monday", "b"):
        project.deliver(name, 1)
        project.run()
    project.command("deliveries", "--set-aside", "b.csv")
    assert (rebuild(project)[0], project.ids()) == (0, [1])
    project.deliver("b", 2)
    assert (rebuild(project)[0], project.ids()) == (0, [1, 2])


def test_a_reset_keeps_out_only_the_changed_file_of_a_correction_that_was_set_aside(project):
    project.gated(rules="Rules = [RowCount < 3]")
    project.deliver("a", 1)
    project.deliver("b", 2)
    project.load()
    project.deliver("b", 3, 4)
    assert project.run(on_change="replace").record.state == "halted"
    project.command("deliveries", "--set-aside", "2")
    assert (rebuild(project)[0], project.ids(), project.states()[-1]) == (0, [1], ("set aside", "b"))


def test_the_list_tells_the_deliveries_from_before_a_reset(loaded):
    rebuild(loaded)
    assert [each["before_reset"] for each in loaded.deliveries()] == [True, False]
    assert loaded.command("deliveries")[1].count("before a reset") == 1
