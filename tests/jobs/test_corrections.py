"""A corrected file takes the place of its rows, and an overwrite does not wipe out good ones unasked."""

import shutil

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
