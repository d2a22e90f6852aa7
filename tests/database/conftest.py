import pytest

from tests.database.tables import make_awkward
from tests.sources import servers


@pytest.fixture(scope="session", params=["postgres", "mariadb"])
def server(request):
    """A server of its own, since its settings are changed."""
    with getattr(servers, request.param)() as started:
        make_awkward(started)
        yield started
