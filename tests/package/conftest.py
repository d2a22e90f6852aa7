"""The project as users get it: built, and installed by uv into environments that have nothing else."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

ROOT = Path(__file__).parents[2]


def call(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture(scope="session")
def dist(tmp_path_factory):
    """The sdist, and the wheel that is built from it."""
    folder = tmp_path_factory.mktemp("dist")
    call(find_uv_bin(), "build", "--python", sys.executable, "--out-dir", folder, ROOT)
    return folder


@pytest.fixture(scope="session")
def wheel(dist):
    (found,) = dist.glob("*.whl")
    return found


@pytest.fixture(scope="session")
def repository(dist, tmp_path_factory):
    """Made from the sdist, so that it has the changes that are not committed yet."""
    (sdist,), folder = dist.glob("*.tar.gz"), tmp_path_factory.mktemp("git")
    call("tar", "-xzf", sdist, "--strip-components=1", cwd=folder)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for words in (["init"], ["add", "."], ["commit", "--message", "Test"]):
        call(*git, *words, cwd=folder)
    return folder


class Environment:
    def __init__(self, folder):
        self.folder = folder
        call(find_uv_bin(), "venv", "--python", sys.executable, folder)

    def install(self, *requirements):
        call(find_uv_bin(), "pip", "install", "--python", self.folder / "bin/python", *requirements)

    def run(self, program, *words, status=0, **settings):
        """In the working folder. Gives all that it printed."""
        variables = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "PYSPARK"))}
        command = [self.folder / "bin" / program, *map(str, words)]
        done = subprocess.run(command, capture_output=True, text=True, check=False, env=variables | settings)
        printed = done.stdout + done.stderr
        assert (done.returncode, "Traceback" in printed) == (status, False), printed
        return printed


@pytest.fixture(params=["wheel", "git"])
def installed(request, tmp_path, monkeypatch):
    """Installs the project with the extra given, if any, and moves into a project that its `dqdl init` wrote."""
    environment = Environment(tmp_path / "environment")

    def install(extra=""):
        if request.param == "wheel":
            source = request.getfixturevalue("wheel").as_uri()
        else:
            source = "git+" + request.getfixturevalue("repository").as_uri()
        environment.install(f"dqdl-engine[{extra}] @ {source}")
        environment.run("dqdl", "init", tmp_path / "project")
        monkeypatch.chdir(tmp_path / "project")
        return environment

    yield install
    shutil.rmtree(environment.folder)
