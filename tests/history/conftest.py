import pytest

from dqdl.history.store import History


@pytest.fixture
def history(tmp_path):
    return History(tmp_path / "history.db")
