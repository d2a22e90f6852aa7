import uuid

import pytest

from tests.jobs.project import Project


@pytest.fixture
def project(tmp_path, capsys):
    (folder := tmp_path / "project").mkdir()
    return Project(folder, capsys)


@pytest.fixture
def table_name():
    return f"t_{uuid.uuid4().hex[:12]}"
