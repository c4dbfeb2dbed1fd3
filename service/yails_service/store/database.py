"""Connections and transactions, off the event loop."""

import asyncio
import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

import sqlalchemy as sa
from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from yails_service.errors import ServiceError, UnavailableError
from yails_service.store import tables
from yails_service.store.dialects import Dialect, is_lock_conflict, parse_url

logger = logging.getLogger(__name__)

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

TIMEOUT_SECONDS = 30
LOCK_RETRY_SECONDS = 0.1
N_READERS = 4
OWNER_ONLY = 0o600


class _Workers:
    """Threads with connections of their own: SQLite empties a cache when another one writes."""

    def __init__(self, address: sa.URL, dialect: Dialect, n_threads: int, begin: str, name: str):
        self.failure: str | None = None  # of the latest call
        self.threads = ThreadPoolExecutor(n_threads, name)
        self._dialect, self._begin = dialect, begin
        self.engine = sa.create_engine(
            address,
            isolation_level="AUTOCOMMIT",  # the driver opens no transactions; `transact` does
            paramstyle=dialect.paramstyle,
            pool_size=n_threads,
            hide_parameters=True,
            connect_args={k: v for k, v in dialect.connect_args.items() if k not in address.query},
        )
        self._driver: Any = self.engine.dialect.loaded_dbapi
        self.errors = (DBAPIError, self._driver.Error)
        sa.event.listen(self.engine, "connect", self._configure)

    async def call(self, job: Callable[[], Result], seconds: float | None) -> Result:
        loop, is_locked_out = asyncio.get_running_loop(), False
        try:
            async with asyncio.timeout(seconds):
                while True:
                    try:
                        result = await loop.run_in_executor(self.threads, job)
                        break
                    except self.errors as error:
                        is_locked_out = is_lock_conflict(error)
                        if not is_locked_out:
                            raise
                    await asyncio.sleep(LOCK_RETRY_SECONDS)
        except (*self.errors, TimeoutError) as error:
            if is_locked_out:
                raise UnavailableError("another replica holds the model; try again") from error
            cause = repr(getattr(error, "orig", error))
            if self.failure != cause:
                logger.error("The store fails: %s", cause)
            self.failure = cause
            raise UnavailableError("the store is down or full; try again") from error
        if self.failure:
            logger.info("The store works again")
            self.failure = None
        return result

    def transact(self, work: Callable[[Connection], Result], begin: str | None = None) -> Result:
        with self.engine.connect() as connection:
            try:
                with connection.begin():
                    connection.connection.cursor().execute(begin or self._begin)
                    return work(connection)
            except self.errors as error:
                # A session can stay unfit after its server recovers: a read-only one does.
                if not is_lock_conflict(error):
                    connection.invalidate()
                    self.engine.dispose()
                raise

    def close(self) -> None:
        self.threads.shutdown()
        self.engine.dispose()

    def _configure(self, connection: Any, _: object) -> None:
        if self._dialect.cursor:
            connection.cursor_factory = getattr(self._driver, self._dialect.cursor)
        for statement in self._dialect.on_connect:
            connection.execute(statement)


class Database:
    """Runs a function of a connection in one transaction, which may be tried more than once."""

    def __init__(self, url: str):
        address, dialect = parse_url(url)
        self._dialect = dialect
        self.is_wipe_due = dialect.keeps_traces  # the last run may have ended before one
        try:
            self._readers = _Workers(
                address, dialect, N_READERS, dialect.begin_read, "store-reader"
            )
        except ModuleNotFoundError as error:
            raise ServiceError("PostgreSQL needs this package's postgres extra") from error
        self._writers = _Workers(
            address, dialect, dialect.n_writers, dialect.begin_write, "store-writer"
        )
        file = Path(str(address.database)) if address.get_backend_name() == "sqlite" else None
        try:
            if file:
                with suppress(FileExistsError):  # SQLite gives its other files the same mode
                    file.resolve().touch(OWNER_ONLY, exist_ok=False)
            found = self._writers.transact(_set_up, dialect.begin_setup)
        except (OSError, *self._writers.errors) as error:
            cause = getattr(error, "orig", error)
            raise ServiceError(f"cannot open the database: {cause}") from error
        if file and found == 1:  # that format's files were made readable by all
            for suffix in ("", "-wal", "-shm"):
                with suppress(OSError):  # only its owner can change a file's mode
                    Path(f"{file.resolve()}{suffix}").chmod(OWNER_ONLY)

    @property
    def is_up(self) -> bool:
        """Whether the latest read and the latest write both went through."""
        return not (self._readers.failure or self._writers.failure)

    @property
    def locks_rows(self) -> bool:
        """Whether writes to different models can go on side by side."""
        return self._dialect.n_writers > 1

    async def read(
        self,
        work: Callable[Concatenate[Connection, Arguments], Result],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        job = partial(self._readers.transact, lambda c: work(c, *args, **kwargs))
        return await self._readers.call(job, TIMEOUT_SECONDS)

    async def write(
        self,
        work: Callable[Concatenate[Connection, Arguments], Result],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        """Returns once the transaction is committed and synced."""
        job = partial(self._writers.transact, lambda c: work(c, *args, **kwargs))
        return await self._writers.call(job, TIMEOUT_SECONDS)

    async def probe(self) -> None:
        """Try a small write, so that `is_up` recovers without waiting for a client."""
        await self.write(lambda c: c.execute(tables.meta.update().values(format=tables.FORMAT)))

    async def wipe(self, patience: float = 0) -> None:
        """If a model was deleted or a value forgotten, leave no trace of it in an SQLite file.

        If a reader is still in the way after so many seconds, this raises, and stays due.
        """
        deadline = time.monotonic() + patience
        while self._dialect.keeps_traces and not await self._writers.call(self._wipe, None):
            self.is_wipe_due = True
            if time.monotonic() > deadline:
                raise UnavailableError(
                    "another process, such as a backup, is reading the database, which keeps the "
                    "deleted data in its files; the service removes it once that reader has left"
                )
            await asyncio.sleep(LOCK_RETRY_SECONDS)
        self.is_wipe_due = False

    def close(self) -> None:
        self._readers.close()
        self._writers.close()

    def _wipe(self) -> bool:
        """All writes wait for this, so it gives way to a reader soon."""
        meta = tables.meta
        with self._writers.engine.connect() as connection:
            if n_unwiped := connection.scalar(sa.select(meta.c.n_unwiped)):
                if not _empty_wal(connection, milliseconds=50):
                    return False
                # A row that moved between pages may have left a copy, which its deletion missed.
                connection.exec_driver_sql("VACUUM")
                if not _empty_wal(connection, milliseconds=2000):
                    return False
                # Unless another process has deleted more meanwhile.
                connection.execute(meta.update().filter_by(n_unwiped=n_unwiped).values(n_unwiped=0))
        return True


def _empty_wal(connection: Connection, milliseconds: int) -> bool:
    run = connection.exec_driver_sql
    usual = run("PRAGMA busy_timeout").scalar()
    run(f"PRAGMA busy_timeout = {milliseconds}")
    is_busy = run("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
    run(f"PRAGMA busy_timeout = {usual}")
    return not is_busy


def _set_up(connection: Connection) -> int:
    """Make the tables, or bring them up to date. Returns the format that was found."""
    if not sa.inspect(connection).has_table(tables.meta.name):
        tables.metadata.create_all(connection)
        connection.execute(tables.meta.insert().values(format=tables.FORMAT, n_unwiped=0))
    found: int = connection.execute(sa.select(tables.meta.c.format)).scalar_one()
    if found > tables.FORMAT:
        raise ServiceError(
            f"the database has format {found} and this release reads format {tables.FORMAT}; "
            "upgrade yails-stream"
        )
    if found < tables.FORMAT:
        from yails_service.store.migrations import upgrade  # Alembic is slow to import

        logger.info("Moving the database from format %d to %d", found, tables.FORMAT)
        upgrade(connection, found, tables.FORMAT)
    return found
