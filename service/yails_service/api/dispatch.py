"""The way in: check a request, read its body, and call its route."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, get_type_hints

from fastapi.routing import APIRoute
from pydantic import TypeAdapter
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from yails_service.api import traffic
from yails_service.api.access import Access, is_guarded, route_path
from yails_service.api.dependencies import Caller
from yails_service.api.lifespan import Lifespan
from yails_service.api.monitoring import Monitor
from yails_service.api.parsing import parse, parse_in_slices
from yails_service.api.responses import error_response
from yails_service.api.transfers import CHUNK_BYTES, Budget, Exchange, OverBudgetError
from yails_service.api.watchdog import Watchdog
from yails_service.errors import BusyError, FailedError, ServiceError
from yails_service.schemas.encoding import to_bytes

_MODEL_PATH = re.compile(r"(/v2)?/models/([^/]+)/?(.*)", re.DOTALL)


@dataclass(frozen=True, slots=True)
class DirectRoute:
    """A traffic route, called without FastAPI's dispatch."""

    route: APIRoute
    schema: TypeAdapter[Any]
    endpoint: Callable[[str, Any, Caller], Awaitable[object]]

    async def call(self, model: str, body: bytes, caller: Caller) -> bytes:
        if len(body) <= CHUNK_BYTES or not self.route.path.endswith("-batch"):
            asked = parse(self.schema, body)
        else:
            live = await caller.service.registry.get(model)
            asked = await parse_in_slices(self.schema, body, live.scheduler)
        return to_bytes(await self.endpoint(model, asked, caller))


_DIRECT_ROUTES = {
    route.path.rpartition("/")[2]: DirectRoute(
        route, TypeAdapter(get_type_hints(route.endpoint)["body"]), route.endpoint
    )
    for route in traffic.router.routes
    if isinstance(route, APIRoute)
}


@dataclass(frozen=True, slots=True)
class Target:
    """What a request's method and path tell."""

    path: str
    model: str
    is_guarded: bool
    is_import: bool
    direct: DirectRoute | None


@lru_cache(maxsize=1024)
def _find_target(method: str, full_path: str, prefix: str) -> Target:
    path = route_path(full_path, prefix)
    found = _MODEL_PATH.match(path)
    version, model, operation = found.groups() if found else (None, "", "")
    is_import = method == "PUT" and operation == "snapshot"
    direct = _DIRECT_ROUTES.get(operation) if method == "POST" and not version else None
    return Target(path, model, is_guarded(path), is_import, direct)


class Dispatcher:
    def __init__(self, app: ASGIApp, lifespan: Lifespan):
        self._app = app
        self._lifespan = lifespan
        self._settings = lifespan.settings
        self._access = Access(lifespan.settings)
        self._budget = Budget(lifespan.settings)
        self._watchdog = Watchdog(lifespan.settings.transfer_seconds)
        self._monitor = Monitor(lifespan)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        if scope.get("http_version") == "1.0":
            send = _closing(send)
        method, settings = scope["method"], self._settings
        target = _find_target(method, scope["path"], scope.get("root_path", ""))
        exchange = Exchange(self._budget, self._watchdog, target.model, receive, send)
        # FastAPI refuses a query string on these routes, in the words it uses for all others.
        direct = None if scope["query_string"] else target.direct
        if direct:
            scope["route"], scope["path_params"] = direct.route, {"name": target.model}
        try:
            if not target.is_guarded:  # health checks, pages, and routes that a user has added
                scope["caller"] = Caller(self._lifespan.service(), may_write=False)
                await self._app(scope, receive, exchange.send)
                return
            headers = dict(scope["headers"])
            # The key is checked first: a stranger's body is not worth reading.
            may_write = self._access.admit(method, target.path, headers, scope.get("server"))
            limit = settings.max_import_bytes if target.is_import else settings.max_body_bytes
            body = await exchange.read_body(int(headers.get(b"content-length", 0)), limit)
            caller = Caller(self._lifespan.service(), may_write)
            if direct:
                await exchange.send_json(await direct.call(target.model, body, caller))
            else:
                scope["caller"], scope["monitor"] = caller, self._monitor
                await self._app(scope, _replaying(body, receive), exchange.send)
        except ServiceError as error:
            await error_response(error, scope)(scope, receive, exchange.send)
        except OverBudgetError:
            busy = BusyError("too many large requests and replies are under way; try again")
            await error_response(busy, scope)(scope, receive, exchange.send)
        except ClientDisconnect:
            exchange.status = 499  # as nginx counts a client that has gone
        except Exception:
            if direct:  # FastAPI answers for its own routes
                await error_response(FailedError(), scope)(scope, receive, exchange.send)
            raise
        finally:
            exchange.close()
            route = getattr(scope.get("route"), "path", "other")
            self._monitor.observe(route, exchange.status, exchange.seconds)


def _closing(send: Send) -> Send:
    """zttp keeps an HTTP/1.0 connection alive without saying so, so the client awaits its end."""

    async def send_closing(message: Message) -> None:
        if message["type"] == "http.response.start":
            headers = [*message.get("headers", ()), (b"connection", b"close")]
            message = {**message, "headers": headers}
        await send(message)

    return send_closing


def _replaying(body: bytes, receive: Receive) -> Receive:
    """Give FastAPI a body that is read already."""
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay
