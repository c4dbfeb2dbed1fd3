"""The HTTP service, its clients and the `yails` command line."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fastapi import FastAPI

    from yails_service.settings import Settings


def create_app(settings: "Settings | None" = None) -> "FastAPI":
    """The service as an ASGI application. Without `settings`, `YAILS_*` variables are read."""
    # Clients and the command line import this package too, and need no server.
    from yails_service.api.app import build_app
    from yails_service.api.lifespan import Lifespan
    from yails_service.settings import Settings

    return build_app(Lifespan(settings or Settings()))
