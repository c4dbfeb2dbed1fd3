from uuid import uuid4

import pytest

from tests.service.inside import running
from tests.service.live import KEY, Server
from tests.service.postgres import Cluster, find_programs
from tests.support import require
from yails_service.core import maintenance


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"


@pytest.fixture(autouse=True)
def prompt_maintenance(monkeypatch):
    monkeypatch.setattr(maintenance, "PAUSE_SECONDS", 0.1)


@pytest.fixture(scope="session")
def postgres():
    require(find_programs(), "PostgreSQL")
    with Cluster(syncs=False) as cluster:
        yield cluster


@pytest.fixture
def sqlite(tmp_path):
    return f"sqlite:///{tmp_path}/yails.db"


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request, sqlite):
    """An empty database of each kind."""
    if request.param == "sqlite":
        return sqlite
    return request.getfixturevalue("postgres").emptied_database()


@pytest.fixture
async def api(sqlite):
    async with running(sqlite) as api:
        yield api


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One real server, shared by the tests that do not harm it."""
    database = f"sqlite:///{tmp_path_factory.mktemp('server')}/yails.db"
    with Server(database, api_key=KEY, max_streams=1, log_level="debug") as server:
        yield server
        assert KEY not in server.output
        assert "Traceback" not in server.output


@pytest.fixture
def name(server):
    """A new model on that server."""
    name = uuid4().hex
    server.http.put(f"/models/{name}").raise_for_status()
    return name
