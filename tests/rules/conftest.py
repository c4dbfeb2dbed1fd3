import pytest

from tests.rules.databases import Postgres, SQLite
from tests.service.conftest import postgres  # noqa: F401


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def database(request):
    if request.param == "sqlite":
        opened = SQLite()
    else:
        opened = Postgres(request.getfixturevalue("postgres").new_database())
    yield opened
    opened.connection.close()
