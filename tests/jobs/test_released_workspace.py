"""A workspace and targets in format 1 go on working.

Its gated job had loaded a.csv and b.csv, quarantined the ids 3 and 5 and a second 2, and halted on c.csv.
"""

import os
import shutil
from pathlib import Path

import pytest


@pytest.fixture
def old(project, monkeypatch):
    shutil.copytree(Path(__file__).with_name("format_1_gated"), project.folder, dirs_exist_ok=True)
    monkeypatch.setenv("DQDL_HOME", str(project.folder / "workspace"))
    for path in project.workspace.rglob("*.json"):
        path.write_text(path.read_text().replace("PROJECT", project.folder.as_posix()))
    return project


def test_its_runs_are_listed_and_its_halted_file_becomes_a_delivery(old):
    assert [line.split()[3] for line in old.command("runs")[1].splitlines()[1:]] == ["succeeded", "succeeded", "halted"]
    assert (old.run().record.state, old.states()) == ("halted", [("halted", "c")])
    old.deliver("c", 7)
    old.load()
    old.deliver("c", 8)
    old.load(on_change="replace")
    assert (old.ids(), old.ids("out/lake")) == ([1, 2, 4, 6, 8], [1, 2, 2, 4, 6, 8])


def test_its_halted_file_is_not_pooled_with_one_that_came_since(old):
    os.utime(old.folder / "in/c.csv", (1, 1))
    later = old.deliver("d", *range(10, 20))
    os.utime(later, (2**32, 2**32))
    assert (old.run().record.state, old.ids()) == ("halted", [1, 2, 4, 6])


def test_its_quarantined_rows_can_be_mended_and_released_once(old):
    assert "3 rows waiting" in old.quarantine("list")[1]
    old.quarantine("export", "-o", path := old.folder / "rows.csv")
    path.write_text(path.read_text().replace(",-1.0,", ",3.5,").replace(",2,a,9.5,", ",9,a,9.5,"))
    old.deliver("c", 7, 8, bad=[8])
    old.load()
    for released in (2, 0):
        assert f"{released} rows released, 2 still waiting" in old.quarantine("release", "--from", path)[1]
    assert (old.ids(), old.ids("out/lake")) == ([1, 2, 3, 4, 6, 7, 9], [1, 2, 2, 3, 4, 6, 7])


def test_a_file_that_it_loaded_cannot_be_replaced(old):
    old.deliver("a", 1)
    assert "loaded before deliveries were recorded" in old.refusal(on_change="replace")


def test_a_target_that_is_deleted_is_noticed(old):
    shutil.rmtree(old.folder / "out/clean")
    assert "no longer holds this job's last commit" in old.refusal()


def test_its_bookmark_keys_go_on(old):
    old.file = old.folder / "keyed.yaml"
    assert old.load().record.message == "nothing new"
    old.write("d.csv", "id,at\n1,2024-01-01\n2,2024-01-02\n3,2024-01-02\n4,2024-01-03\n")
    old.load()
    assert old.ids("out/copy") == [1, 2, 3, 4]
