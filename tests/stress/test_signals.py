"""However a command ends, its temporary files go."""

import signal
import textwrap
from pathlib import Path

import pytest

from dqdl.storage.temporary import draft_of
from tests.stress.processes import CHECK, ended, started

HOLDING = """
import sys, time
from pathlib import Path
from dqdl.storage.temporary import draft_of
from dqdl.storage.temporary import TemporaryFolder
from dqdl_cli.signals import Interruptions

def ready():
    print(flush=True)

def command():
    (TemporaryFolder().path / "copy").write_text("data")
    with draft_of(Path("rows.csv")) as draft:
        draft.write_text("new")
        try:
{}
        finally:
            print("unwound", file=sys.stderr)
    return 0

sys.exit(Interruptions().run(command))
"""
WAIT = "ready(); sys.stdin.read()"
QUERY = """
import threading
import polars as pl
rows = pl.select(a=pl.int_range(10**6)).lazy()
endless = rows.join(rows, how="cross").select(((pl.col("a") + pl.col("a_right")).hash() % 3).sum())
endless.explain()
threading.Timer(0.5, ready).start()
endless.collect(engine="streaming")
sys.exit("the query ended")
"""
IN_A_FINALIZER = """
class Slow:
    def __del__(self):
        ready(); time.sleep(600)
Slow(); time.sleep(600)
"""


def holding(work, **options):
    return started("-c", HOLDING.format(textwrap.indent(work, " " * 12)), **options)


def leftovers():
    return [*Path("tmp").iterdir(), *Path().glob(".dqdl-*")]


@pytest.mark.parametrize(
    ("work", "sent"),
    [(WAIT, signal.SIGINT), (WAIT, signal.SIGHUP), (QUERY, signal.SIGTERM), (IN_A_FINALIZER, signal.SIGINT)],
    ids=["Ctrl-C", "hang-up", "in a query", "in a finalizer"],
)
def test_a_signal_unwinds_the_command_and_leaves_the_old_file(work, sent):
    Path("rows.csv").write_text("old")
    with holding(work) as process:
        process.stdout.readline()
        assert len(leftovers()) == 2
        process.send_signal(sent)
        process.wait(120)
        status, errors = ended(process)
    assert (status in (-sent, 128 + sent), errors) == (True, "unwound\n")
    assert (leftovers(), Path("rows.csv").read_text()) == ([], "old")


def test_a_command_that_will_not_stop_is_ended():
    with holding("try:\n    ready(); time.sleep(600)\nexcept KeyboardInterrupt:\n    time.sleep(600)") as process:
        process.stdout.readline()
        process.terminate()
        assert ended(process) == (128 + signal.SIGTERM, "")
    assert leftovers() == []


def test_what_nohup_ignores_stays_ignored():
    with holding(WAIT, ignoring=(signal.SIGHUP, signal.SIGINT)) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGHUP)
        process.send_signal(signal.SIGINT)
        assert ended(process) == (0, "unwound\n")
    assert Path("rows.csv").read_text() == "new"


def test_a_function_may_end_the_processes_that_it_forks():
    work = """
import multiprocessing
context = multiprocessing.get_context("fork")
running = context.Event()
child = context.Process(target=lambda: (running.set(), time.sleep(600)))
child.start(); running.wait(); child.terminate(); child.join()
"""
    with holding(work) as process:
        assert ended(process) == (0, "unwound\n")
    assert Path("rows.csv").read_text() == "new"


def test_a_later_run_sweeps_what_a_killed_one_left_and_nothing_else():
    mine = [Path("tmp/dqdl-notes"), Path(".dqdl-notes")]
    with holding(WAIT) as alive, holding(WAIT) as killed:
        for process in (alive, killed):
            process.stdout.readline()
        killed.kill()
        killed.wait()
        for folder in mine:
            folder.mkdir()
        assert len(leftovers()) == 6
        with holding("pass") as later:
            assert ended(later)[0] == 0
        assert len(leftovers()) == 4
        assert ended(alive)[0] == 0
    assert leftovers() == mine


def test_a_draft_that_fails_leaves_nothing():
    with pytest.raises(ZeroDivisionError), draft_of(Path("rows.csv")) as draft:
        draft.write_text(str(1 / 0))
    assert (leftovers(), Path("rows.csv").exists()) == ([], False)


def test_the_real_command_removes_its_copy_of_a_pipe():
    with started("-m", "dqdl_cli", "check", "/dev/stdin", *CHECK[2:]) as process:
        process.stdin.write("a,b\n" * 2**20)  # more than a pipe holds, so the copying has begun
        assert leftovers()
        process.terminate()
        process.wait(120)
        assert process.stderr.read() == ""
    assert process.returncode in (-signal.SIGTERM, 128 + signal.SIGTERM)
    assert leftovers() == []


SIGNALLED_IN_AN_IMPORT = """
import signal, sys, time
from dqdl_cli.process import start

class Finder:
    def find_spec(name, *_):
        if name == {!r}:
            try:
                signal.raise_signal(signal.SIGINT)
                time.sleep(600)
            except KeyboardInterrupt as cause:
                raise ImportError("as a compiled module reports it") from cause

sys.meta_path.insert(0, Finder)
start()
"""


@pytest.mark.parametrize("module", ["dqdl_cli.signals", "dqdl_cli.main", "dqdl_cli.commands.check"])
def test_ctrl_c_while_the_command_loads_is_silent(module):
    with started("-c", SIGNALLED_IN_AN_IMPORT.format(module), *CHECK) as process:
        status, errors = ended(process)
    assert (status in (-signal.SIGINT, 128 + signal.SIGINT), errors) == (True, "")
