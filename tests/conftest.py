"""What every test gets: no way to reach AWS or the user's workspace, and real servers on loopback when it asks."""

import gc
import os
import socket
import uuid

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

import dqdl
from tests import tiers
from tests.sources import servers

# Every run tries the same examples, however busy the machine is.
settings.register_profile("dqdl", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
settings.load_profile("dqdl")
# Hypothesis would also draw constants from whichever of our modules the worker's earlier tests happened to import.
providers.is_local_module_file = lambda path: False


@pytest.fixture(scope="session")
def closed_port():
    """A port that is held, so that nothing else takes it, and that refuses every connection."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.fixture(scope="session", autouse=True)
def _sealed_environment(closed_port, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("AWS_", "PG", "MYSQL_"))]:
            patch.delenv(name)
        variables = {
            "AWS_ACCESS_KEY_ID": "testing",
            "AWS_SECRET_ACCESS_KEY": "testing",
            "AWS_REGION": "us-east-1",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{closed_port}",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_MAX_ATTEMPTS": "1",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "DQDL_HOME": str(tmp_path_factory.mktemp("workspaces") / "session"),
            "NO_PROXY": "127.0.0.1",
            "no_proxy": "127.0.0.1",
        }
        for name, value in variables.items():
            patch.setenv(name, value)
        yield


@pytest.fixture(autouse=True)
def _own_workspace(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("DQDL_HOME", str(tmp_path_factory.getbasetemp() / f"workspace-{uuid.uuid4().hex}"))


@pytest.fixture(autouse=True)
def _files_arrive_whole(monkeypatch):
    """Or each run would watch the files that its test has just written."""
    monkeypatch.setattr("catalog_adapter.jobs.sources.growth.QUIET_SECONDS", 0)


@pytest.fixture
def history(tmp_path):
    return dqdl.History(tmp_path / "history.db")


@pytest.fixture(scope="session")
def moto_endpoint():
    with servers.moto() as endpoint:
        yield endpoint


@pytest.fixture(scope="session")
def s3_resource(moto_endpoint):
    import boto3

    return boto3.Session().resource("s3", endpoint_url=moto_endpoint)


@pytest.fixture
def bucket(moto_endpoint, s3_resource, monkeypatch):
    """A new, empty boto3 bucket. The standard AWS settings point at its server."""
    monkeypatch.setenv("AWS_ENDPOINT_URL", moto_endpoint)
    return s3_resource.create_bucket(Bucket=f"lake-{uuid.uuid4().hex}")


@pytest.fixture(scope="session")
def postgres():
    with servers.postgres() as server:
        yield server


@pytest.fixture(scope="session")
def mariadb():
    with servers.mariadb() as server:
        yield server


def pytest_itemcollected(item):
    if tiers.needs_server(item):
        item.add_marker("server")


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(items):
    for item in tiers.exhaustive(items):
        item.add_marker("soak")
    return (yield)


def pytest_collection_finish():
    """Each full garbage collection would take a third of a second to look through all the tests and their imports."""
    gc.freeze()
    gc.set_threshold(20_000)


def pytest_make_parametrize_id(val, argname):
    """Compressed bytes hold the time at which they were made, and parallel workers must agree on each test's name."""
    return argname if isinstance(val, bytes) else None
