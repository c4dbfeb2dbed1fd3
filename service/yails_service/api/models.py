"""Routes that manage models and show what is in them."""

import asyncio
from typing import Annotated, Any

from fastapi import APIRouter, Body, Path, Request, Response

from yails_service.api.dependencies import NEEDS_WRITE_KEY, Called, Caller, Model, Name
from yails_service.api.responses import json_response
from yails_service.core import validation, views
from yails_service.core.live_model import LiveModel
from yails_service.schemas.models import ModelInfo, ModelList, ModelOptions
from yails_service.schemas.values import NAME_PATTERN
from yails_stream.profiles import read_model

FILE_TYPE = "application/octet-stream"
_FILE = {"content": {FILE_TYPE: {"schema": {"type": "string", "format": "binary"}}}}
_CREATED: dict[int | str, dict[str, Any]] = {201: {"model": ModelInfo, "description": "Created"}}

NewName = Annotated[str, Path(pattern=NAME_PATTERN, examples=["shop-1"])]

router = APIRouter(prefix="/models", tags=["models"])


@router.get("")
async def list_models(caller: Called) -> ModelList:
    return {"models": await caller.service.models.list_models()}


@router.put("/{name}", response_model=ModelInfo, responses=_CREATED)
async def create_model(
    name: NewName, caller: Called, body: Annotated[ModelOptions | None, Body()] = None
) -> Response:
    """Create a model. If it exists with these options already, nothing changes."""
    is_new = await caller.service.models.create(name, body or {})
    return await info_response(await caller.service.registry.get(name), caller, is_new)


@router.get("/{name}", response_model=ModelInfo)
async def describe_model(live: Model, caller: Called) -> Response:
    """Parameters, features and live metrics."""
    return await info_response(live, caller)


@router.patch("/{name}", response_model=ModelInfo)
async def configure_model(
    name: Name, body: Annotated[ModelOptions, Body()], caller: Called
) -> Response:
    """Change the options and the parameters that are named, and leave the others."""
    await caller.service.models.configure(name, body)
    return await info_response(await caller.service.registry.get(name), caller)


@router.delete("/{name}", status_code=204)
async def delete_model(name: Name, caller: Called) -> None:
    await caller.service.models.delete(name)


@router.get(
    "/{name}/snapshot",
    response_class=Response,
    responses={200: _FILE},
    dependencies=[NEEDS_WRITE_KEY],
)
async def export_model(live: Model) -> Response:
    """The file that `model.save` writes. It holds examples, so it needs a read-write key.

    The header `Yails-Seq` tells its place in the log.
    """
    seq, file = await live.export(with_profiles=True)
    with validation.must_load():  # it may replace a good backup
        await asyncio.to_thread(read_model, file)
    return Response(file, headers={"Yails-Seq": str(seq)}, media_type=FILE_TYPE)


@router.put(
    "/{name}/snapshot",
    response_model=ModelInfo,
    responses=_CREATED,
    openapi_extra={"requestBody": {**_FILE, "required": True}},
)
async def import_model(name: NewName, request: Request, caller: Called) -> Response:
    """Create a model from a file, or roll one back to it."""
    is_new = await caller.service.models.import_file(name, await request.body())
    return await info_response(await caller.service.registry.get(name), caller, is_new)


async def info_response(live: LiveModel, caller: Caller, is_new: bool = False) -> Response:
    """Of a model with many features or classes, this takes tens of milliseconds to work out."""
    settings, status = caller.service.settings, 201 if is_new else 200
    return await live.scheduler.in_thread(
        lambda: json_response(views.model_info(live, settings), status)
    )
