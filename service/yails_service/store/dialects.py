"""All that differs between the databases."""

from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.exc import ArgumentError

from yails_service.errors import ServiceError


class Dialect(NamedTuple):
    driver: str
    paramstyle: str  # the database's own, by position, which `prepared` relies on
    cursor: str | None  # the driver's class that hands that style on as it is
    connect_args: dict[str, Any]
    on_connect: tuple[str, ...]
    begin_read: str  # all statements of a read see one moment
    begin_write: str
    begin_setup: str  # one process at a time makes the tables
    n_writers: int  # 1 where a write locks the whole database
    keeps_traces: bool  # of deleted rows, until the service wipes them


DIALECTS = {
    "sqlite": Dialect(
        driver="sqlite+pysqlite",
        paramstyle="qmark",
        cursor=None,
        connect_args={"timeout": 10},
        on_connect=(
            "PRAGMA journal_mode = WAL",
            "PRAGMA synchronous = FULL",  # NORMAL would not sync the WAL at each commit
            "PRAGMA fullfsync = ON",  # macOS: make the drive empty its cache too
            "PRAGMA secure_delete = ON",  # overwrite what is deleted
            "PRAGMA cache_size = -16384",  # KiB: the index of a model's ids fits
            "PRAGMA wal_autocheckpoint = 4000",  # pages: random ids rewrite the same ones often
            "PRAGMA journal_size_limit = 20971520",
        ),
        begin_read="BEGIN",
        begin_write="BEGIN IMMEDIATE",
        begin_setup="BEGIN IMMEDIATE",
        n_writers=1,
        keeps_traces=True,
    ),
    "postgresql": Dialect(
        driver="postgresql+psycopg",
        paramstyle="numeric_dollar",
        cursor="RawCursor",  # the usual one would rewrite a long statement in Python at each call
        connect_args={"connect_timeout": 5, "keepalives_idle": 10, "tcp_user_timeout": 15_000},
        on_connect=(
            "SELECT set_config('synchronous_commit', 'on', false)"
            " WHERE current_setting('synchronous_commit') = 'off'",
            # A replica that freezes must not keep a model's row locked.
            "SET idle_in_transaction_session_timeout = '20s'",
            # Until then, a write to that model gives its thread back, and tries again later.
            "SET lock_timeout = '100ms'",
            # A plan made while a table was empty would go on scanning it as it grows.
            "SET enable_seqscan = off",
            "SET jit = off",  # or the few scans that remain would look costly enough to compile
        ),
        begin_read="BEGIN ISOLATION LEVEL REPEATABLE READ",
        begin_write="BEGIN ISOLATION LEVEL READ COMMITTED",
        begin_setup=(
            "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = 0;"
            " SET LOCAL idle_in_transaction_session_timeout = 0; SELECT pg_advisory_xact_lock(1993)"
        ),
        n_writers=4,
        keeps_traces=False,
    ),
}


def parse_url(url: str) -> tuple[sa.URL, Dialect]:
    try:
        address = sa.make_url(url)
        backend = address.get_backend_name()
        dialect = DIALECTS["postgresql" if backend == "postgres" else backend]
    except (ArgumentError, KeyError, ValueError):
        raise ServiceError(
            "the database must be a URL such as sqlite:///yails.db or postgresql://user@host/name"
        ) from None
    if backend == "sqlite" and address.database in (None, "", ":memory:"):
        raise ServiceError("an SQLite database needs a file, as in sqlite:///yails.db")
    return address.set(drivername=dialect.driver), dialect


def is_lock_conflict(error: BaseException) -> bool:
    """Whether PostgreSQL gave up waiting for a lock, or found a deadlock."""
    return getattr(getattr(error, "orig", error), "sqlstate", None) in ("55P03", "40P01")
