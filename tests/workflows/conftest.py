import pytest

from tests.workflows.project import Flows, Receiver, without_processes


@pytest.fixture
def flows(tmp_path, capsys):
    (folder := tmp_path / "project").mkdir()
    return Flows(folder, capsys)


@pytest.fixture
def started(monkeypatch):
    return without_processes(monkeypatch)


@pytest.fixture
def receiver(monkeypatch):
    with Receiver() as server:
        monkeypatch.setenv("HOOK", server.address)
        yield server
