"""Connections and transactions, off the event loop."""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

import sqlalchemy as sa
from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from yails_service.errors import ServiceError, UnavailableError
from yails_service.store import tables
from yails_service.store.dialects import is_lock_conflict, parse_url

logger = logging.getLogger(__name__)

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

TIMEOUT_SECONDS = 30
LOCK_RETRY_SECONDS = 0.1
N_READERS = 4
OWNER_ONLY = 0o600


class Database:
    """Runs a function of a connection in one transaction, which may be tried more than once."""

    def __init__(self, url: str):
        address, self._dialect = parse_url(url)
        self._writers = ThreadPoolExecutor(self._dialect.n_writers, "store-writer")
        self._readers = ThreadPoolExecutor(N_READERS, "store-reader")
        self._failures: dict[ThreadPoolExecutor, str] = {}
        file = Path(str(address.database)) if address.get_backend_name() == "sqlite" else None
        try:
            if file:
                with suppress(FileExistsError):  # SQLite gives its other files the same mode
                    file.touch(OWNER_ONLY, exist_ok=False)
            self._engine = sa.create_engine(
                address,
                isolation_level="AUTOCOMMIT",  # the driver opens no transactions; `_run` does
                paramstyle=self._dialect.paramstyle,
                pool_size=N_READERS + self._dialect.n_writers,
                hide_parameters=True,
                connect_args={
                    name: value
                    for name, value in self._dialect.connect_args.items()
                    if name not in address.query
                },
            )
            self._errors = (DBAPIError, self._engine.dialect.loaded_dbapi.Error)
            sa.event.listen(self._engine, "connect", self._configure)
            found = self._run(self._dialect.begin_setup, _set_up)
        except ModuleNotFoundError as error:
            raise ServiceError("PostgreSQL needs this package's postgres extra") from error
        except (OSError, DBAPIError) as error:
            cause = getattr(error, "orig", error)
            raise ServiceError(f"cannot open the database: {cause}") from error
        if file and found == 1:  # that format's files were made readable by all
            for suffix in ("", "-wal", "-shm"):
                with suppress(OSError):  # only its owner can change a file's mode
                    Path(f"{file.resolve()}{suffix}").chmod(OWNER_ONLY)

    @property
    def is_up(self) -> bool:
        """Whether the latest read and the latest write both went through."""
        return not self._failures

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
        begin = self._dialect.begin_read
        return await self._call(self._readers, self._run, begin, lambda c: work(c, *args, **kwargs))

    async def write(
        self,
        work: Callable[Concatenate[Connection, Arguments], Result],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        """Returns once the transaction is committed and synced."""
        begin = self._dialect.begin_write
        return await self._call(self._writers, self._run, begin, lambda c: work(c, *args, **kwargs))

    async def probe(self) -> None:
        """Try a small write, so that `is_up` recovers without waiting for a client."""
        await self.write(lambda c: c.execute(tables.meta.update().values(format=tables.FORMAT)))

    async def wipe(self) -> None:
        """If a model was deleted or a value forgotten, leave no trace of it in an SQLite file."""
        if self._dialect.wipe:
            await self._call(self._writers, self._wipe, seconds=None)

    def close(self) -> None:
        self._writers.shutdown()
        self._readers.shutdown()
        self._engine.dispose()

    async def _call(
        self,
        threads: ThreadPoolExecutor,
        work: Callable[..., Result],
        *args: object,
        seconds: float | None = TIMEOUT_SECONDS,
    ) -> Result:
        loop, is_locked_out = asyncio.get_running_loop(), False
        try:
            async with asyncio.timeout(seconds):
                while True:
                    try:
                        result = await loop.run_in_executor(threads, work, *args)
                        break
                    except self._errors as error:
                        is_locked_out = is_lock_conflict(error)
                        if not is_locked_out:
                            raise
                    await asyncio.sleep(LOCK_RETRY_SECONDS)
        except (*self._errors, TimeoutError) as error:
            if is_locked_out:
                raise UnavailableError("another replica holds the model; try again") from error
            cause = repr(getattr(error, "orig", error))
            if self._failures.get(threads) != cause:
                logger.error("The store fails: %s", cause)
            self._failures[threads] = cause
            raise UnavailableError("the store is down or full; try again") from error
        if self._failures.pop(threads, None) and self.is_up:
            logger.info("The store works again")
        return result

    def _run(self, begin: str, work: Callable[[Connection], Result]) -> Result:
        with self._engine.connect() as connection:
            try:
                with connection.begin():
                    connection.exec_driver_sql(begin)
                    return work(connection)
            except self._errors as error:
                # A session can stay unfit after its server recovers: a read-only one does.
                if not is_lock_conflict(error):
                    connection.invalidate()
                    self._engine.pool.dispose()
                raise

    def _wipe(self) -> None:
        meta = tables.meta
        with self._engine.connect() as connection:
            if not connection.scalar(sa.select(meta.c.needs_wipe)):
                return
            # Cleared first, so that another process's deletion meanwhile is not lost.
            connection.execute(meta.update().values(needs_wipe=False))
            try:
                for statement in self._dialect.wipe:
                    result = connection.exec_driver_sql(statement)
                    if result.returns_rows and result.scalar():
                        raise TimeoutError("a reader of the database keeps its old pages in use")
            except BaseException:
                connection.execute(meta.update().values(needs_wipe=True))
                raise

    def _configure(self, connection: Any, _: object) -> None:
        for statement in self._dialect.on_connect:
            connection.execute(statement)


def _set_up(connection: Connection) -> int:
    """Make the tables, or bring them up to date. Returns the format that was found."""
    if not sa.inspect(connection).has_table(tables.meta.name):
        tables.metadata.create_all(connection)
        connection.execute(tables.meta.insert().values(format=tables.FORMAT, needs_wipe=False))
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
