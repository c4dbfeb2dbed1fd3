"""Run the service until it is told to stop."""

import asyncio
import gc
import logging
import signal
import socket
import sys
from contextlib import ExitStack, closing, suppress
from itertools import islice
from tempfile import TemporaryDirectory

import uvicorn

from yails_service.api.express import Express
from yails_service.api.front import Front
from yails_service.core.service import DEFAULT_MODEL, Service
from yails_service.demo import drifting_stream
from yails_service.errors import ServiceError
from yails_service.schemas.traffic import Event
from yails_service.settings import Settings
from yails_service.store.database import Database

DEMO_EVENTS_PER_SECOND = 200


def serve(settings: Settings) -> None:
    """Raises `ServiceError` if the database cannot be opened."""
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.WARNING)
    for package in ("yails_service", "uvicorn"):
        logging.getLogger(package).setLevel(settings.log_level.upper())
    # The store's threads need the interpreter for moments only, but many times per commit.
    sys.setswitchinterval(0.0005)
    with ExitStack() as stack:
        url = settings.database
        if settings.demo:
            url = f"sqlite:///{stack.enter_context(TemporaryDirectory())}/demo.db"
        service = Service(stack.enter_context(closing(Database(url))), settings)
        config = uvicorn.Config(
            Front(service),
            host=settings.host,
            port=settings.port,
            http=Express,
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=75,  # longer than the usual load balancer's
            timeout_graceful_shutdown=settings.shutdown_seconds,
        )
        server = _Server(config, service)
        # When it is done, uvicorn raises the signal again, which would end the process at once.
        for stop in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop, server.handle_exit)
        server.run()
        if server.failure:
            raise server.failure


class _Server(uvicorn.Server):
    """Listens while the service loads, and stops the service after the last request."""

    def __init__(self, config: uvicorn.Config, service: Service):
        super().__init__(config)
        self._service = service
        self.failure: Exception | None = None

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self._service.background.start(self._start_service())

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._service.is_stopping = True  # ends the event streams, which uvicorn waits for
        await super().shutdown(sockets)
        await self._service.stop()

    async def _start_service(self) -> None:
        try:
            await self._service.start()
        except Exception as error:
            self.failure, self.should_exit = error, True
            return
        # A batch makes many containers and no cycles; the collector need not keep looking at them.
        gc.freeze()
        gc.set_threshold(50_000)
        if self._service.settings.demo:
            await _feed_demo(self._service)


async def _feed_demo(service: Service) -> None:
    stream = drifting_stream()
    while True:
        tenth = islice(stream, DEMO_EVENTS_PER_SECOND // 10)
        events: list[Event] = [{"features": x, "label": y} for x, y in tenth]
        with suppress(ServiceError):  # a visitor may have deleted the model
            await service.learn_batch(DEFAULT_MODEL, events)
        await asyncio.sleep(0.1)
