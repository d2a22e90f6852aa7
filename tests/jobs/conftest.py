import uuid

import pytest

from tests.jobs.project import Project

pytest.register_assert_rewrite("tests.jobs.odd_values")


@pytest.fixture
def project(tmp_path, capsys):
    (folder := tmp_path / "project").mkdir()
    return Project(folder, capsys)


@pytest.fixture
def loaded(project):
    project.gated()
    project.deliver("a", 1, 2)
    project.load()
    return project


@pytest.fixture
def table_name():
    return f"t_{uuid.uuid4().hex[:12]}"
