import pytest


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty project, as the working folder."""
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.delenv("DQDL_CATALOG", raising=False)
