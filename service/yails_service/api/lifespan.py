"""Opening and closing the service behind an application."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, closing
from tempfile import TemporaryDirectory

from yails_service import demo
from yails_service.core.service import Service
from yails_service.settings import Settings
from yails_service.store.database import Database

logger = logging.getLogger(__name__)


class Lifespan:
    """The service opens at the application's start, and loads while requests already arrive.

    An application that is mounted in another is told of no start, so its first request opens it.
    """

    def __init__(self, settings: Settings):
        self.settings = settings
        self.failure: Exception | None = None  # why the service will never be ready
        self._service: Service | None = None
        self._resources = ExitStack()

    def service(self) -> Service:
        """Raises `ServiceError` if the database cannot be opened."""
        if self._service is None:
            self._service = Service(self._open_database(), self.settings)
            self._running = asyncio.create_task(self._run(self._service))
        return self._service

    @asynccontextmanager
    async def context(self, _app: object = None) -> AsyncIterator[None]:
        with self._resources:
            service = self.service()
            try:
                yield
            finally:
                self._service = None
                self._running.cancel()
                await asyncio.wait([self._running])
                await service.stop()

    def _open_database(self) -> Database:
        url = self.settings.database
        if self.settings.demo:
            url = f"sqlite:///{self._resources.enter_context(TemporaryDirectory())}/demo.db"
        return self._resources.enter_context(closing(Database(url)))

    async def _run(self, service: Service) -> None:
        try:
            await service.start()
            if self.settings.demo:
                await demo.feed(service)
        except Exception as error:
            logger.exception("The service cannot run")
            self.failure = error
