from contextlib import closing

import pytest

from tests.cli.conftest import yails  # noqa: F401
from tests.rules.databases import DuckDB, Postgres, SQLite
from tests.service.conftest import anyio_backend, api, postgres, sqlite, url  # noqa: F401


@pytest.fixture(scope="module")
def in_sqlite():
    with closing((opened := SQLite()).connection):
        yield opened


@pytest.fixture(scope="module")
def in_postgres(postgres):  # noqa: F811
    with closing((opened := Postgres(postgres.new_database())).connection):
        yield opened


@pytest.fixture(scope="module")
def in_duckdb():
    with closing((opened := DuckDB()).connection):
        yield opened


@pytest.fixture(scope="module", params=["sqlite", "postgres", "duckdb"])
def database(request):
    """The engines that start quickly. `tests/spark` has Spark."""
    return request.getfixturevalue(f"in_{request.param}")
