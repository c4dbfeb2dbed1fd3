"""Run the service on uvicorn until it is told to stop."""

import asyncio
import gc
import logging
import signal
import sys

import uvicorn

from yails_service.api.app import build_routes
from yails_service.api.dispatch import Dispatcher
from yails_service.api.lifespan import Lifespan
from yails_service.errors import ServiceError
from yails_service.protocol import Protocol
from yails_service.settings import Settings

WATCH_SECONDS = 0.1
MAX_HEADER_BYTES = 128 << 10  # of a request
# uvicorn warns of each request that offers HTTP/2, as Java's client does, and then serves it.
_UPGRADE_WARNINGS = ("Unsupported upgrade request", "No supported WebSocket library")


def serve(settings: Settings) -> None:
    """Raises `ServiceError` if the database cannot be opened, or the service cannot run."""
    _set_up_logging(settings)
    # The store's threads need the interpreter for moments only, but many times per commit.
    sys.setswitchinterval(0.0005)
    # Loading the kernels makes many containers, as a batch does, and little of it is garbage.
    gc.set_threshold(50_000)
    lifespan = Lifespan(settings)
    config = uvicorn.Config(
        # No middleware will be added, so traffic can skip FastAPI's outer layers.
        Dispatcher(build_routes(lifespan), lifespan),
        host=settings.host,
        port=settings.port,
        http=Protocol if settings.http_parser == "zttp" else "h11",
        h11_max_incomplete_event_size=MAX_HEADER_BYTES,
        ws="none",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=75,  # longer than the usual load balancer's
        timeout_graceful_shutdown=settings.shutdown_seconds,
    )
    server = uvicorn.Server(config)
    # When it is done, uvicorn raises the signal again, which would end the process at once.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, server.handle_exit)
    with asyncio.Runner(loop_factory=config.get_loop_factory()) as runner:
        runner.run(_run(server, lifespan))
    if lifespan.failure:
        raise ServiceError(f"the service cannot run: {lifespan.failure}")


def _set_up_logging(settings: Settings) -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.WARNING)
    for package in ("yails_service", "uvicorn"):
        logging.getLogger(package).setLevel(settings.log_level.upper())
    logging.getLogger("uvicorn.error").addFilter(
        lambda record: not str(record.msg).startswith(_UPGRADE_WARNINGS)
    )


async def _run(server: uvicorn.Server, lifespan: Lifespan) -> None:
    lifespan.service()  # opened here, a wrong database gives a message and no traceback
    watching = asyncio.create_task(_watch(server, lifespan))
    await server.serve()
    watching.cancel()


async def _watch(server: uvicorn.Server, lifespan: Lifespan) -> None:
    """Tell the server when the service fails, and the service when the server stops."""
    service, was_ready = lifespan.service(), False
    while not (server.should_exit or lifespan.failure):
        if service.ready.is_set() and not was_ready:
            gc.freeze()  # what is loaded by now stays
            was_ready = True
        await asyncio.sleep(WATCH_SECONDS)
    server.should_exit = True
    service.is_stopping = True  # ends the event streams, which uvicorn waits for
