"""A corrected file takes the place of its rows, and an overwrite does not wipe out good ones unasked."""

import shutil
from datetime import datetime

import pytest

MODES = [
    "format: parquet",
    "format: csv, partition_by: part, key: id",
    "format: delta, key: id",
    "mode: merge, key: id, partition_by: part",
]


@pytest.mark.parametrize("target", MODES)
def test_a_corrected_file_replaces_its_rows_and_its_quarantined_ones(project, target):
    project.gated(f"path: out/clean, {target}")
    project.deliver("a", 1, 2, 3, bad=[3])
    project.deliver("also", 7)
    project.load()
    project.deliver("b", 4, 5, bad=[5])
    project.load()
    project.deliver("a", 2, 3, 6)
    assert "--on-change replace" in project.refusal()
    record = project.load(on_change="replace").record
    assert (project.ids(), project.ids("out/rejected")) == ([2, 3, 4, 6, 7], [5])
    assert (record.loaded, record.inserted - record.removed) == (4, 1)
    assert [(each["state"], each["rows_in"], each["loaded"], each["waiting"]) for each in project.deliveries()] == [
        ("replaced", 4, 3, 0),
        ("loaded", 2, 1, 1),
        ("loaded", 4, 4, 0),
    ]
    assert project.load().record.message == "nothing new"


def test_a_correction_goes_through_the_gate_and_can_be_given_up(loaded):
    loaded.write("in/a.csv", "id,part,total\n,a,1.5\n")
    assert (loaded.run(on_change="replace").exit_status, loaded.run().exit_status, loaded.ids()) == (1, 1, [1, 2])
    loaded.load(on_change="ignore")
    assert (loaded.load().record.message, loaded.ids()) == ("nothing new", [1, 2])
    loaded.deliver("a", 9)
    loaded.load(on_change="replace")
    assert loaded.ids() == [9]


def test_a_reload_that_halted_on_the_key_becomes_a_replacement(project):
    project.gated("path: out/clean, key: id")
    project.deliver("a", 1, 2)
    project.load()
    project.deliver("a", 2, 3)
    assert project.run(on_change="reload").exit_status == 1
    project.load(on_change="replace")
    assert project.ids() == [2, 3]


def test_a_correction_is_not_compared_with_what_it_corrects(project):
    project.gated(rules="Rules = [RowCount < last() * 2]")
    project.deliver("a", 1, 2, 3)
    project.run()
    project.load()
    project.deliver("b", 4)
    project.load()
    project.deliver("b", 5, 6, 7, 8)
    project.load(on_change="replace")
    project.deliver("c", *range(10, 17))
    assert project.load().record.loaded == 7


def test_a_file_that_came_with_the_corrected_one_must_be_there(project):
    project.gated()
    project.deliver("a", 1)
    other = project.deliver("b", 2)
    project.load()
    other.unlink()
    project.deliver("a", 3)
    assert '"in/b.csv" came with the changed file and is gone' in project.refusal(on_change="replace")
    project.deliver("b", 2)
    project.load()
    assert project.ids() == [2, 3]


@pytest.mark.parametrize("choice", [None, "reload"])
def test_a_file_that_grew_replaces_its_rows(project, choice):
    project.copying("path: out/clean", source="{path: in, bookmark: true}")
    project.write("in/a.csv", "id,amt\n1,1500\n2,15")
    project.load()
    project.write("in/a.csv", "id,amt\n1,1500\n2,1500\n3,7\n")
    project.load(on_change=choice)
    assert project.read().rows() == [(1, 1500), (2, 1500), (3, 7)]


def test_the_version_that_was_replaced_is_known_when_it_is_sent_again(loaded):
    shutil.copy(loaded.folder / "in/a.csv", loaded.folder / "old.csv")
    loaded.deliver("a", 3, 4)
    loaded.load(on_change="replace")
    shutil.copy(loaded.folder / "old.csv", loaded.folder / "in/b.csv")
    assert "the same bytes as in/a.csv before it was replaced" in loaded.refusal()


def test_an_old_file_that_is_sent_again_does_not_undo_a_merge(project):
    project.gated("path: out/clean, mode: merge, key: id")
    for name, total in (("a", 1.5), ("b", 2.5)):
        project.write(f"in/{name}.csv", f"id,total\n1,{total}\n2,{total}\n")
        project.load()
    shutil.copy(project.folder / "in/a.csv", project.folder / "in/c.csv")
    assert "the same bytes" in project.refusal()


def test_a_run_counts_what_it_changed(project):
    project.gated("path: out/clean, mode: merge, key: id, newer_by: total")
    project.write("in/a.csv", "id,total\n1,5\n2,5\n")
    project.load()
    project.write("in/b.csv", "id,total\n1,6\n1,7\n2,4\n3,1\n")
    record = project.load().record
    assert record.message == "4 rows loaded (1 inserted, 1 updated, 2 left as the target had them), 0 quarantined"
    assert project.read().sort("id").rows() == [(1, 7), (2, 5), (3, 1)]


@pytest.mark.parametrize("format", ["parquet", "delta"])
def test_an_overwrite_that_would_empty_its_target_stops(project, format):
    project.copying(f"path: out/clean, mode: overwrite, format: {format}", source="d.csv")
    project.write("d.csv", "id\n1\n2\n")
    project.load()
    project.write("d.csv", "id\n")
    assert ("remove all of its 2 rows" in project.refusal(), project.ids()) == (True, [1, 2])
    assert (project.command("run", "--confirm-overwrite")[0], project.ids()) == (0, [])


@pytest.mark.parametrize(("remedy", "ids"), [("join", [2, 4, 6, 8]), ("confirm", [8])])
def test_a_late_part_does_not_overwrite_its_day(project, remedy, ids):
    project.gated("path: out/clean, mode: overwrite_partitions, partition_by: part")
    project.deliver("a", 2, 4, 6)
    project.load()
    project.deliver("late", 8)
    assert "remove 3 rows in 1 partition and write only 1" in project.refusal()
    if remedy == "join":
        assert "to replace delivery 1" in project.command("deliveries", "--join", "late.csv", "--into", "1")[1]
    project.load(confirm_overwrite=remedy == "confirm")
    assert (project.ids(), project.load().record.message) == (ids, "nothing new")


@pytest.fixture
def merging(project):
    project.gated("path: out/clean, mode: merge, key: id", source="delivery: file, on_change: replace")
    return project


def version(project, name, total):
    return project.write(f"in/{name}.csv", f"id,total\n1,{total}\n2,{total}\n")


def totals(project):
    return set(project.read()["total"])


def test_a_resent_file_does_not_undo_an_update_that_came_with_it(merging):
    version(merging, "1", 1.5)
    merging.load()
    version(merging, "2", 2.5)
    version(merging, "3", 1.5)
    merging.load()
    assert totals(merging) == {2.5}


def test_a_rotated_file_is_not_loaded_again(merging):
    current = version(merging, "current", 1.5)
    merging.load()
    current.rename(current.with_stem("old"))
    version(merging, "current", 2.5)
    assert (merging.load().record.loaded, totals(merging)) == (2, {2.5})


def test_a_mend_under_a_longer_name_keeps_its_turn(merging):
    bad = merging.write("in/d1.csv", "id,total\n,1.5\n")
    version(merging, "d2", 2.5)
    merging.run()
    bad.unlink()
    version(merging, "d1_fixed", 1.5)
    merging.load()
    assert totals(merging) == {2.5}


def test_a_file_that_is_being_written_keeps_its_turn(merging):
    with version(merging, "d1", 1.5).open("a"):
        version(merging, "d2", 2.5)
        assert merging.load().record.loaded == 0
    merging.load()
    assert totals(merging) == {2.5}


def test_ignoring_a_repeat_does_not_give_up_a_file_that_grew(loaded):
    loaded.deliver("b", 3, 4)
    loaded.load()
    shutil.copy(loaded.folder / "in/a.csv", loaded.folder / "in/a (1).csv")
    loaded.deliver("b", 3, 4, 5)
    assert "the same bytes" in loaded.refusal()
    loaded.load(on_change="ignore")
    assert loaded.ids() == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("name", ["b.csv.part", "b-upload.csv"])
def test_a_file_that_is_finished_and_renamed_loads_once(loaded, name):
    path = loaded.write(f"in/{name}", "id,part,total\n3,a,1.5\n")
    loaded.load()
    with path.open("a") as file:
        file.write("4,a,1.5\n")
    path.rename(path.with_name("b.csv"))
    loaded.load()
    assert loaded.ids() == [1, 2, 3, 4]


def test_a_correction_with_no_rows_stops_until_it_is_confirmed(project):
    project.copying("path: out/clean", source="{path: in, bookmark: true, on_change: replace}")
    project.deliver("a", 1, 2)
    project.load()
    project.deliver("a")
    assert "would remove 2 rows and write none" in project.refusal()
    assert project.load(confirm_overwrite=True).record.removed == 2


def test_a_join_is_undone_by_setting_the_late_part_aside(loaded):
    loaded.write("in/late.csv", "id,part,total\n,a,1.5\n")
    loaded.command("deliveries", "--join", "late.csv", "--into", "1")
    assert not loaded.run()
    loaded.command("deliveries", "--set-aside", "late.csv")
    assert (loaded.load().record.message, loaded.ids()) == ("nothing new", [1, 2])


def test_a_correction_that_was_set_aside_does_not_come_back_unasked(loaded):
    loaded.write("in/a.csv", "id,part,total\n,a,1.5\n")
    loaded.run(on_change="replace")
    loaded.command("deliveries", "--set-aside", "2")
    loaded.deliver("a", 9)
    assert "changed after being loaded" in loaded.refusal()


def test_a_late_correction_is_as_fresh_as_its_delivery_was(project):
    project.gated(rules='Rules = [DataFreshness "at" <= 24 hours]')
    for day, row in ((1, 1), (9, 2)):
        project.write("in/a.csv", f"id,at\n{row},2025-03-01 00:00:00\n")
        project.load(now=datetime(2025, 3, day, 2), on_change="replace")
    assert project.ids() == [2]
