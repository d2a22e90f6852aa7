import pytest

import dqdl


@pytest.fixture
def history(tmp_path):
    return dqdl.History(tmp_path / "history.db")
