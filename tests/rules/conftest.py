import pytest

from tests.cli.conftest import yails  # noqa: F401
from tests.rules.databases import Postgres, SQLite
from tests.service.conftest import anyio_backend, api, postgres, sqlite, url  # noqa: F401


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def database(request):
    if request.param == "sqlite":
        opened = SQLite()
    else:
        opened = Postgres(request.getfixturevalue("postgres").new_database())
    yield opened
    opened.connection.close()
