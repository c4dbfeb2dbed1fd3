"""The FastAPI application: all routes, and their OpenAPI document."""

from importlib.metadata import version

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer
from starlette.exceptions import HTTPException

from yails_service import dashboard
from yails_service.api import (
    audit,
    docs,
    inference,
    metrics,
    models,
    monitoring,
    releases,
    rules,
    streams,
    traffic,
)
from yails_service.api.dependencies import refuse_stray_parameters
from yails_service.api.dispatch import Dispatcher
from yails_service.api.lifespan import Lifespan
from yails_service.api.parsing import first_fault
from yails_service.api.responses import ERROR_RESPONSES, error_response
from yails_service.dashboard import about
from yails_service.errors import FailedError, ServiceError

ROUTERS = (
    traffic.router,
    models.router,
    rules.router,
    releases.router,
    audit.router,
    metrics.router,
    streams.router,
    inference.router,
    monitoring.router,
    about.router,
)
OPEN_ROUTERS = (monitoring.health_router, inference.health_router, docs.router, dashboard.router)


def build_app(lifespan: Lifespan) -> FastAPI:
    app = build_routes(lifespan)
    # Middleware that is added later goes around this, and so sees every request.
    app.add_middleware(Dispatcher, lifespan)
    return app


def build_routes(lifespan: Lifespan | None = None) -> FastAPI:
    """They need a `Dispatcher` in front of them."""
    app = FastAPI(
        title="yails-stream",
        summary="An online classifier whose model is a short list of readable rules",
        version=version("yails-stream"),
        lifespan=lifespan.context if lifespan else None,
        responses=ERROR_RESPONSES,
        # FastAPI would look for an OpenTelemetry provider on each request, which is slow.
        telemetry={"tracing": False, "metrics": False, "logs": False},
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        strict_content_type=False,  # `Access` checks it where it matters
        exception_handlers=dict.fromkeys(
            (ServiceError, RequestValidationError, HTTPException, Exception), _report
        ),
    )
    # `Access` checks the keys. `HTTPBearer` only tells OpenAPI about them.
    checks = [Depends(HTTPBearer(auto_error=False)), Depends(refuse_stray_parameters)]
    for router in ROUTERS:
        app.include_router(router, dependencies=checks)
    for router in OPEN_ROUTERS:
        app.include_router(router)
    return app


async def _report(request: Request, error: Exception) -> Response:
    headers = {}
    if isinstance(error, RequestValidationError):
        error = first_fault(error.errors())
        error.position = None  # here a number is a place in the JSON text, not in a batch
    elif isinstance(error, HTTPException):
        status, headers = error.status_code, dict(error.headers or {})
        error = ServiceError(error.detail)
        error.status = status
    elif not isinstance(error, ServiceError):
        error = FailedError()
    response = error_response(error, request.scope)
    response.headers.update(headers)
    return response
