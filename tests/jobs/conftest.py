import uuid

import pytest

from catalog_adapter.jobs.targets.base import Address
from tests.jobs.project import Project
from tests.jobs.stores import MODES, Loader

pytest.register_assert_rewrite("tests.jobs.differing_types", "tests.jobs.odd_values")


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


@pytest.fixture
def target(request, project, table_name):
    """The keys of a target of the given kind, and its location."""
    kind = request.param
    if kind == "postgres":
        uri = request.getfixturevalue("postgres").uri(table_name)
        return f'path: "{uri}"', uri
    location = f"s3://{request.getfixturevalue('bucket').name}/t" if kind.startswith("s3") else "out/t"
    return f"path: {location}, format: {kind.removeprefix('s3 ')}", location


@pytest.fixture
def new_loader(request, tmp_path):
    def make(kind, mode, **settings):
        name = f"t_{uuid.uuid4().hex[:12]}"
        if kind == "postgres":
            location, chosen = request.getfixturevalue("postgres").uri(name), "postgresql"
        else:
            root = f"s3://{request.getfixturevalue('bucket').name}" if kind.startswith("s3") else tmp_path / "out"
            location, chosen = f"{root}/{name}", kind.removeprefix("s3 ")
        return Loader(Address(location, chosen, **MODES[mode] | settings), tmp_path)

    return make
