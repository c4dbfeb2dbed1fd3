"""The page that shows the OpenAPI document. It needs no network, and works under any prefix."""

from importlib.resources import files
from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.openapi.docs import get_swagger_ui_html

from yails_service.api.responses import json_response

_SWAGGER_UI = files("fastapi_offline") / "static"
_MEDIA_TYPES = {"js": "text/javascript", "css": "text/css"}

router = APIRouter(include_in_schema=False)


@router.get("/docs")
async def page() -> Response:
    # A gateway may strip a prefix without saying so. Relative addresses are right either way.
    return get_swagger_ui_html(
        title="yails-stream API",
        openapi_url="docs/openapi.json",
        swagger_js_url="docs/swagger-ui-bundle.js",
        swagger_css_url="docs/swagger-ui.css",
        swagger_favicon_url="static/icon.svg",
        swagger_ui_parameters={"validatorUrl": None},
    )


@router.get("/docs/openapi.json")
async def document(request: Request) -> Response:
    """With a relative server, which the page understands and not every other tool does."""
    return json_response({**request.app.openapi(), "servers": [{"url": ".."}]})


@router.get("/docs/{name}")
async def swagger_file(name: Literal["swagger-ui-bundle.js", "swagger-ui.css"]) -> Response:
    media_type = _MEDIA_TYPES[name.rpartition(".")[2]]
    return Response((_SWAGGER_UI / name).read_bytes(), media_type=media_type)
