import stat
import subprocess

import pytest

from dqdl.errors import DqdlError
from dqdl.storage.workspace import Workspace


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.delenv("DQDL_HOME", raising=False)
    monkeypatch.chdir(tmp_path)


def test_finding_creates_nothing(tmp_path):
    assert Workspace.find().path == tmp_path / ".dqdl"
    assert not any(tmp_path.iterdir())


def test_the_nearest_workspace_at_or_above_wins(tmp_path):
    for folder in (".dqdl", "team/.dqdl", "team/jobs/daily"):
        (tmp_path / folder).mkdir(parents=True)
    assert Workspace.find(tmp_path / "team/jobs/daily").create().path == tmp_path / "team/.dqdl"
    assert Workspace.find().path == tmp_path / ".dqdl"


def test_dqdl_home_wins_over_any(tmp_path, monkeypatch):
    (tmp_path / ".dqdl").mkdir()
    monkeypatch.setenv("DQDL_HOME", "state/dqdl")
    assert Workspace.find().create().path == tmp_path / "state/dqdl"


def test_a_new_workspace_is_private_and_git_ignores_it(tmp_path):
    subprocess.run(["git", "init", "--quiet"], check=True)
    Workspace(workspace := Workspace.find().create().path).history_path.touch()
    assert stat.S_IMODE(workspace.stat().st_mode) == 0o700
    assert subprocess.check_output(["git", "status", "--porcelain"]) == b""


def test_a_home_that_holds_other_files_is_not_hidden(tmp_path, monkeypatch):
    (tmp_path / "orders.dqdl").touch()
    monkeypatch.setenv("DQDL_HOME", str(tmp_path))
    assert [path.name for path in Workspace.find().create().path.iterdir()] == ["orders.dqdl"]


def test_a_file_in_the_way_is_explained(tmp_path):
    (tmp_path / ".dqdl").touch()
    with pytest.raises(DqdlError, match="set DQDL_HOME"):
        Workspace.find().create()
