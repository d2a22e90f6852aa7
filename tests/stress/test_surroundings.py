"""Closed pipes, no room, no permission, and many processes at once."""

import os
import resource
import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest

import dqdl
from dqdl.storage.workspace import Workspace
from dqdl_cli.main import main
from tests.stress.processes import CHECK, command, ended, started


@pytest.fixture
def closed_pipe():
    reading, writing = os.pipe()
    os.close(reading)
    yield writing
    os.close(writing)


def test_a_closed_pipe_is_neither_a_verdict_nor_a_traceback(closed_pipe):
    assert command(*CHECK, stdout=closed_pipe) == (2, "")
    assert command("fmt", "nothing.dqdl", stdout=closed_pipe, stderr=closed_pipe) == (2, None)


def test_output_that_was_closed_from_the_start_is_dropped():
    assert command("job", "schema", preexec_fn=lambda: os.close(1)) == (0, "")


def test_a_file_that_cannot_grow_leaves_the_old_one():
    Path("rows.csv").write_text("old")
    status, errors = command(
        *CHECK, "--rows", "rows.csv", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50))
    )
    assert (status, errors.startswith("error: cannot write rows.csv: File too large")) == (2, True)
    assert (Path("rows.csv").read_text(), list(Path().glob(".dqdl-*"))) == ("old", [])


@pytest.mark.parametrize("folder", ["new/shop", "tmp"])
def test_a_project_that_cannot_be_written_whole_is_not_written(folder):
    before = sorted(Path().rglob("*"))
    room = (8000, 8000)  # for the first files, and not for the orders
    status, errors = command("init", folder, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, room))
    assert (status, errors.endswith("2025-03.csv could not be: File too large\n")) == (2, True)
    assert sorted(Path().rglob("*")) == before
    assert main(["init", folder]) == 0


@pytest.mark.skipif(os.geteuid() == 0 and not shutil.which("setpriv"), reason="root may write anywhere")
def test_a_read_only_folder_can_be_checked_and_refuses_output_clearly(tmp_path):
    program = f"""
import os, subprocess, sys
inner = "from dqdl_cli.main import main; print(main({CHECK}), main({[*CHECK, "--rows", "rows.csv"]}), file=sys.stderr)"
unprivileged = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-all"] if os.geteuid() == 0 else []
sys.exit(subprocess.call([*unprivileged, sys.executable, "-c", "import sys; " + inner]))
"""
    tmp_path.chmod(0o500)
    with started("-c", program) as process:
        said = ended(process)
    tmp_path.chmod(0o700)
    assert said == (0, "error: cannot write rows.csv: Permission denied\n0 2\n")


def test_many_processes_can_make_and_share_one_workspace(capsys):
    Path("job.yaml").write_text(
        "sources: {a: {path: data, bookmark: true}}\ntargets: {b: {input: a, path: out, table: d.loaded}}"
    )
    kinds = [[*CHECK, "--dataset", "d"], ["catalog", "crawl", "data", "--database", "d"], ["job", "run", "job.yaml"]]
    with ExitStack() as stack:
        processes = [stack.enter_context(started("-m", "dqdl_cli", *words)) for words in kinds * 2]
        refusals = [errors for status, errors in map(ended, processes) if status]
    assert refusals in ([], ["error: job is already running, and two runs of it cannot overlap\n"])
    assert len(dqdl.History(Workspace.find().history_path).runs("d")) == 2
    assert [main(["check", table, "--rules", "r.dqdl"]) for table in ("d.data", "d.loaded")] == [0, 0]
