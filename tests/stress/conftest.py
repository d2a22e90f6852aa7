import pytest

from tests.helpers import write


@pytest.fixture(autouse=True)
def _small_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    write(tmp_path, "data/t.csv", "a,b\n1,x\n2,y\n")
    write(tmp_path, "r.dqdl", "Rules = [RowCount = 2]")
