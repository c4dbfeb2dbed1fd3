import shutil
from contextlib import closing

import pytest

from tests.cli.conftest import yails  # noqa: F401
from tests.rules.databases import DuckDB, Postgres, Spark, SQLite
from tests.service.conftest import anyio_backend, api, postgres, sqlite, url  # noqa: F401
from tests.support import QUICK_JAVA, require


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


@pytest.fixture(scope="module")
def in_spark():
    from benchmarks.cluster import local_spark

    require(shutil.which("java"), "Java")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JAVA_TOOL_OPTIONS", QUICK_JAVA)
        with local_spark(executors=0, partitions=1) as session:
            yield Spark(session)


@pytest.fixture(scope="module", params=["sqlite", "postgres", "duckdb"])
def database(request):
    """The engines that start quickly."""
    return request.getfixturevalue(f"in_{request.param}")


@pytest.fixture(scope="module", params=["sqlite", "postgres", "duckdb", "spark"])
def engine(request):
    return request.getfixturevalue(f"in_{request.param}")
