"""A real process is killed at each stage of a merge, a replace and a release, and the next one makes it right.

Each kind of target is killed once at each stage, in turn, so every kill but the first also follows a recovery.
"""

import itertools
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.jobs.project import RULES

pytestmark = pytest.mark.soak

COMMIT, TARGETS = "catalog_adapter.jobs.commit:", "catalog_adapter.jobs.targets."
BEFORE = [f"{COMMIT}Commit.prepare after 1", f"{COMMIT}Commit.decide after 1"]
AFTER = [f"{COMMIT}Commit.publish after 1", f"{COMMIT}save_deliveries after 1", f"{COMMIT}write_ledger after 1"]
INSIDE = {
    "parquet": [
        "pathlib:Path.rename after 1",  # one new file is in place, beside all the old
        f"{TARGETS}journal:FolderJournal.publish after 1",
        f"{TARGETS}files:FileStore.publish after 1",  # before the quarantine has its share
    ],
    "s3": [f"{TARGETS}folders:_Prefix.put after 1", f"{TARGETS}journal:FolderJournal.publish after 1"],
    "delta": [
        "deltalake:DeltaTable.create_write_transaction before 1",
        "deltalake:DeltaTable.create_write_transaction after 1",  # before the journal
    ],
    "postgres": [f"{TARGETS}postgres:PostgresStore.publish after 1"],
}
INSIDE["csv"] = INSIDE["parquet"]
MODES = {"append": "key: id", "merge": "mode: merge, key: id", "partitions": "mode: overwrite_partitions"}


class Nights:
    """A job in one mode on one kind of target, and the totals that it should hold."""

    def __init__(self, project, request, kind, mode):
        self.project, self.expected, self._ids = project, {}, itertools.count(10, 10)
        self.points = INSIDE[kind] if kind in ("s3", "csv") else [*BEFORE, *INSIDE[kind], *AFTER]
        if kind == "postgres":
            self.location, chosen = request.getfixturevalue("postgres").uri(request.getfixturevalue("table_name")), ""
        else:
            self.location = f"s3://{request.getfixturevalue('bucket').name}/t" if kind == "s3" else "out/t"
            chosen = "" if kind == "s3" else f"format: {kind}, "
        target = f'path: "{self.location}", {chosen}partition_by: part, {MODES[mode]}'
        project.gated(target, source="on_change: replace", check="max_quarantine: 100%")

    def each(self):
        """Each point, with an id from which ten are free."""
        return zip(self.points, self._ids, strict=False)

    def write(self, name, *rows):
        self.project.write(f"in/{name}.csv", "id,part,total\n" + "".join(f"{a},p{b},{c}\n" for a, b, c in rows))

    def kill(self, point, *words):
        command = [sys.executable, Path(__file__).with_name("killer.py"), self.project.file, *point.split(), *words]
        assert subprocess.run(command).returncode == -signal.SIGKILL, f"it never reached {point}"

    def check(self, point, *rows):
        self.expected |= {id: (id, f"p{part}", total) for id, part, total in rows}
        found = self.project.read(self.location).select("id", "part", "total").sort("id").rows()
        assert found == sorted(self.expected.values()), point
        assert not [*self.project.folder.rglob("_incoming*"), *self.project.workspace.rglob("intent.json")]


@pytest.mark.parametrize("kind", ["parquet", "delta", "postgres", "s3"])
def test_a_merge_is_killed(project, request, kind):
    nights = Nights(project, request, kind, "merge")
    nights.write("first", *(rows := [(1, 0, 0.5), (2, 0, 0.5)]))
    project.load()
    nights.check("first", *rows)
    for point, n in nights.each():
        nights.write(n, *(rows := [(1, n, n + 0.5), (n, 0, 0.5)]), (n + 1, 0, -1.5))
        nights.kill(point)
        project.load()
        nights.check(point, *rows)
    nights.write(n, (n, 0, 1.5))  # which takes a journal that the kills have left whole
    project.load()
    nights.check("corrected", (n, 0, 1.5), (1, n - 10, n - 9.5))


@pytest.mark.parametrize(
    ("kind", "mode"),
    [
        *(("parquet", "merge"), ("csv", "append"), ("csv", "partitions"), ("s3", "partitions")),
        *(("delta", "append"), ("postgres", "append")),
    ],
)
def test_a_replace_is_killed(project, request, kind, mode):
    """Each version of the second file overwrites another row of the first, where the mode does, and adds one."""
    nights = Nights(project, request, kind, mode)
    first = [(n, n, 0.5) for n in range(10, 100, 10)]
    nights.write("first", *first)
    project.load()
    nights.write("second", (1, 1, 0.5), (2, 1, -1.5))
    project.load()
    for point, n in nights.each():
        rows = [(n + (mode == "append"), n, 1.5), (n + 2, 1, 1.5)]
        nights.write("second", *rows, (n + 3, 1, -1.5))
        nights.kill(point)
        project.load()
        nights.expected.clear()
        nights.check(point, *first, *rows)
        assert project.ids("out/rejected") == [n + 3], point


@pytest.mark.parametrize(("kind", "mode"), [("parquet", "append"), ("delta", "partitions"), ("postgres", "merge")])
def test_a_release_is_killed(project, request, kind, mode):
    nights = Nights(project, request, kind, mode)
    for point, n in nights.each():
        project.write("rules.dqdl", RULES)
        nights.write(n, *(rows := [(n, n, 0.5), (n + 1, n, -1.5)]))
        project.load()
        project.write("rules.dqdl", RULES.replace("> 0", "> -9"))
        nights.kill(point, "quarantine", "release")
        assert project.quarantine("release")[0] == 0, point
        nights.check(point, *rows)
