import pytest

from catalog_adapter import open_catalog
from dqdl_cli.main import main


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("DQDL_CATALOG", raising=False)


@pytest.fixture
def embedded():
    return open_catalog("embedded")


@pytest.fixture(scope="session")
def glue_client(moto_endpoint):
    import boto3

    return boto3.Session().client("glue", endpoint_url=moto_endpoint)


@pytest.fixture
def glue(glue_client, moto_endpoint, monkeypatch):
    from catalog_adapter.catalog.glue.client import GlueCatalog

    monkeypatch.setenv("AWS_ENDPOINT_URL", moto_endpoint)
    yield GlueCatalog(client=glue_client)
    for database in glue_client.get_databases()["DatabaseList"]:
        glue_client.delete_database(Name=database["Name"])


@pytest.fixture(params=["embedded", "glue"])
def catalog(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def command(capsys):
    """Runs `dqdl`, and gives its exit status, standard output and standard error."""

    def run(*words):
        return main(list(map(str, words))), *capsys.readouterr()

    return run
