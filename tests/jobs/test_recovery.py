"""A real process is killed, or its disk fills, and the next run leaves every row in its place exactly once."""

import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from catalog_adapter import open_table
from tests.sources.servers import PASSWORD

COMMIT = "catalog_adapter.jobs.commit:"
STAGES = [
    f"{COMMIT}Commit.prepare before 1",
    f"{COMMIT}Commit.prepare after 1",
    f"{COMMIT}Commit.decide after 1",
    "{store}.publish after 1",  # between the target and the quarantine
    f"{COMMIT}Commit.publish after 1",
    f"{COMMIT}Commit.register after 1",
    f"{COMMIT}Commit.record_checks after 1",
    f"{COMMIT}write_ledger after 1",
    f"{COMMIT}Commit.forget after 1",
]
STORES = {
    "files": "catalog_adapter.jobs.targets.files:FileStore",
    "delta": "catalog_adapter.jobs.targets.delta:DeltaStore",
    "postgres": "catalog_adapter.jobs.targets.postgres:PostgresStore",
}
INSIDE = [
    ("files", "shutil:move after 1"),
    ("files", "catalog_adapter.jobs.targets.folders:_Directory.touch after 1"),
    ("files", "pathlib:Path.rename after 1"),  # one partition of two is in place
    ("delta", "deltalake:write_deltalake before 1"),
    ("postgres", "catalog_adapter.jobs.targets.postgres:_copy after 1"),
]


def kill(project, point):
    done = subprocess.run([sys.executable, Path(__file__).with_name("killer.py"), project.file, *point.split()])
    assert done.returncode == -signal.SIGKILL, f"the run never reached {point}"


@pytest.fixture
def places(project, request, table_name):
    """Defines a gated load into a kind of target, and gives the locations of the target and the quarantine."""

    def define(kind):
        if kind == "postgres":
            server = request.getfixturevalue("postgres")
            clean, rejected = server.uri(table_name), server.uri(f"{table_name}_rejected")
            project.gated(f'path: "{clean}", table: shop.clean', f'path: "{rejected}"')
            return clean, rejected
        root = f"s3://{request.getfixturevalue('bucket').name}" if kind == "s3" else "out"
        chosen = "delta" if kind == "delta" else "parquet"
        project.gated(
            f"path: {root}/clean, format: {chosen}, partition_by: part, table: shop.clean",
            f"path: {root}/rejected, format: {chosen}",
        )
        return f"{root}/clean", f"{root}/rejected"

    return define


@pytest.mark.parametrize(
    ("kind", "point"),
    [*((kind, stage.format(store=store)) for kind, store in STORES.items() for stage in STAGES), *INSIDE],
)
@pytest.mark.soak
def test_a_kill_loses_and_doubles_nothing(project, places, kind, point):
    clean, rejected = places(kind)
    project.deliver("a", 1, 2, 3, bad=[3])
    project.load()
    project.deliver("b", 4, 5, 6, bad=[6])
    kill(project, point)
    project.load()
    assert (project.ids(clean), project.ids(rejected)) == ([1, 2, 4, 5], [3, 6])
    assert len(project.history.runs("load.checked")) == 2
    assert project.load().record.message == "nothing new"
    assert not [*project.folder.rglob("_incoming*"), *project.workspace.rglob("staging")]


@pytest.mark.parametrize(
    ("kind", "point"),
    [
        ("files", "pathlib:Path.rename after 1"),
        ("delta", "deltalake:write_deltalake before 1"),
        ("postgres", f"{COMMIT}Commit.decide after 1"),
        ("s3", "catalog_adapter.jobs.targets.folders:_Prefix.place after 1"),
    ],
)
@pytest.mark.soak
def test_the_first_load_is_killed_and_so_is_its_recovery(project, places, kind, point, monkeypatch):
    clean, rejected = places(kind)
    project.deliver("a", 1, 2, 3, bad=[3])
    kill(project, point)
    project.deliver("b", 4)
    kill(project, f"{COMMIT}Commit.publish after 1")
    project.load()
    assert (project.ids(clean), project.ids(rejected)) == ([1, 2, 4], [3])
    monkeypatch.setenv("PGPASSWORD", PASSWORD)  # which the catalog does not hold
    assert open_table(project.catalog, "shop.clean").frame.collect().height == 3


def test_a_full_load_that_was_killed_is_not_repeated_by_the_run_that_finishes_it(project):
    project.write("in.parquet", pl.DataFrame({"id": [1, 2]}))
    project.copying("path: out/clean")
    kill(project, f"{COMMIT}Commit.decide after 1")
    project.load()
    assert project.ids() == [1, 2]
    project.load()  # asked for afresh, a full load appends again
    assert project.ids() == [1, 1, 2, 2]


def test_an_overwrite_is_killed_before_it_removes_the_old_files(project):
    project.write("in.parquet", pl.DataFrame({"id": [1, 2]}))
    project.copying("path: out/clean, mode: overwrite")
    project.load()
    project.write("in.parquet", pl.DataFrame({"id": [3]}))
    kill(project, "catalog_adapter.jobs.targets.folders:_Directory.remove before 1")
    project.load()
    assert project.ids() == [3]


def test_a_killed_run_is_recorded_as_such_and_holds_up_other_writers_until_it_is_finished(project):
    project.gated()
    project.deliver("a", 1, 2)
    kill(project, f"{COMMIT}Commit.decide after 1")
    assert "killed" in project.command("runs")[1]
    own = project.file.read_text()
    project.define(own.replace("name: load", "name: other"))
    assert "the job load has an unfinished commit" in project.refusal()
    project.define(own)
    status, *streams = project.command("run")
    assert (status, "finished the commit of run" in "".join(streams)) == (0, True)
    assert "killed" not in project.command("runs")[1]


def test_a_workspace_lost_half_way_through_a_commit_stops_the_job(project):
    project.gated("path: out/clean, partition_by: part")
    project.deliver("a", 1, 2)
    kill(project, "pathlib:Path.rename after 1")
    shutil.rmtree(project.workspace)
    assert "does not know" in project.refusal()


def test_a_commit_whose_staged_files_have_been_deleted_is_undone(project):
    project.gated()
    project.deliver("a", 1, 2)
    kill(project, f"{COMMIT}Commit.decide after 1")
    shutil.rmtree(project.folder / "out")
    assert "have been deleted" in project.refusal()
    project.load()
    assert project.ids() == [1, 2]


def deliver_many(project, name, first):
    """Too many for a small disk, as hashes do not compress. One is bad."""
    ids = pl.int_range(first, first + 40_000, eager=True).alias("id")
    total = pl.when(pl.col("id") == first).then(-1.0).otherwise(1.5)
    rows = ids.to_frame().with_columns(part=pl.lit("a"), total=total, noise=pl.col("id").hash().cast(pl.String))
    project.write(f"in/{name}.parquet", rows)


@pytest.fixture
def small_disk():
    """Mounts a disk of 256 kB at a folder, and gives a function that makes it larger."""
    mounted = []

    def mount(folder):
        folder.mkdir(parents=True)
        if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=256k", "tmpfs", folder], capture_output=True).returncode:
            pytest.skip("mounting a tmpfs is not allowed here")
        mounted.append(folder)
        return lambda: subprocess.run(["mount", "-o", "remount,size=64m", folder], check=True)

    yield mount
    for folder in mounted:
        subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.mark.parametrize("kind", ["files", "delta"])
def test_the_targets_disk_fills(project, places, small_disk, kind):
    clean, rejected = places(kind)
    grow = small_disk(project.folder / "out")
    deliver_many(project, "a", 0)
    assert "No space left" in project.refusal()
    assert not (project.folder / rejected).exists()
    assert not list(project.workspace.rglob("intent.json"))
    grow()
    project.load()
    assert (project.ids(clean), project.ids(rejected)) == (list(range(1, 40_000)), [0])


def test_the_databases_disk_fills(project, postgres, small_disk, table_name):
    data = Path(postgres.execute("SHOW data_directory")[0][0])
    grow = small_disk(disk := data.parent / table_name)
    shutil.chown(disk, data.owner())
    postgres.execute(
        f"CREATE TABLESPACE {table_name} LOCATION '{disk}'",
        f"CREATE TABLE {table_name} (id bigint, part text, total float8, noise text) TABLESPACE {table_name}",
    )
    try:
        project.gated(f'path: "{postgres.uri(table_name)}"')
        deliver_many(project, "a", 0)
        assert "No space left" in project.refusal()
        assert postgres.execute(f"SELECT count(*) FROM {table_name}") == [(0,)]
        assert not project.files()
        grow()
        project.load()
        assert (project.ids(postgres.uri(table_name)), project.ids("out/rejected")) == (list(range(1, 40_000)), [0])
    finally:
        postgres.execute(f"DROP TABLE {table_name}", f"DROP TABLESPACE {table_name}")


@pytest.mark.parametrize("kind", STORES)
def test_the_workspaces_disk_fills(project, places, kind):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    clean, rejected = places(kind)
    deliver_many(project, "a", 0)
    command = [sys.executable, "-B", "-m", "dqdl_cli", "job", "run", project.file]  # bytecode would be cut short too
    done = subprocess.run(command, preexec_fn=limit_files, capture_output=True, text=True)
    assert (done.returncode, "File too large" in done.stderr, "Traceback" in done.stderr) == (2, True, False)
    assert not project.files()
    project.load()
    assert (project.ids(clean), project.ids(rejected)) == (list(range(1, 40_000)), [0])


def test_a_retry_finishes_the_commit_of_the_attempt_before(project):
    """The catalog cannot be written at first, when the rows are in place already."""
    project.gated("path: out/clean, table: shop.clean", extra="retries: 1\n            retry_delay: 0s")
    project.deliver("a", 1, 2)
    catalog = project.workspace / "catalog.db"

    def progress(stage, rows):
        if stage == "committing":
            catalog.mkdir()
        elif stage == "waiting to try again":
            catalog.rmdir()

    run = project.load(progress=progress)
    assert "The commit is unfinished" in (run.folder / "log.txt").read_text()
    assert (run.record.loaded, project.ids()) == (2, [1, 2])
    assert project.catalog.table("shop.clean").format == "parquet"
