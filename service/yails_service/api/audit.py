"""Routes into a model's past: decisions, history and checkpoints, and forgetting a value."""

from typing import Annotated

from fastapi import APIRouter, Body, Path, Query, Response

from yails_service.api.dependencies import Called, Model, Name, PathId
from yails_service.api.models import info_response
from yails_service.api.responses import json_response
from yails_service.core import audit
from yails_service.core.hiding import Hider, hide
from yails_service.schemas.audit import (
    ChangeKind,
    CheckpointInfo,
    CheckpointList,
    DecisionInfo,
    DecisionPage,
    Forgotten,
    HistoryPage,
    Status,
    ValueToForget,
)
from yails_service.schemas.models import ModelInfo
from yails_service.schemas.values import MAX_ID, MAX_TEXT, Seq
from yails_service.store.queue import PLACE_BYTES

MAX_PAGE = 1000
_PLACE = f"^[0-9a-f]{{{2 * PLACE_BYTES}}}$"

router = APIRouter(prefix="/models/{name}", tags=["audit"])


@router.get("/decisions", response_model=DecisionPage)
async def review_queue(
    live: Model,
    caller: Called,
    status: Status | None = None,
    label: Annotated[
        str | None,
        Query(max_length=MAX_TEXT, description="The answer: text as it is, or `1` or `true`"),
    ] = None,
    limit: Annotated[int, Query(ge=1, le=MAX_PAGE)] = 100,
    before: Annotated[str | None, Query(pattern=_PLACE, description="A page's `next`")] = None,
) -> Response:
    """The decisions with this status that were given this label, the likeliest first."""
    database, show_values = caller.service.database, caller.may_write
    return json_response(
        await audit.queue(database, live, status, label, before, limit, show_values)
    )


@router.get("/decisions/{id:path}", response_model=DecisionInfo)
async def decision(
    live: Model, id: Annotated[str, Path(max_length=MAX_ID, examples=["day-2"])], caller: Called
) -> Response:
    """The query with this id, as it was first answered, and its label if that has come."""
    return json_response(await audit.decision(caller.service.database, live, id, caller.may_write))


@router.get("/history", response_model=HistoryPage)
async def history(
    live: Model,
    caller: Called,
    limit: Annotated[int, Query(ge=1, le=MAX_PAGE)] = 100,
    before: Annotated[Seq | None, Query(description="A page's `next`")] = None,
    kind: ChangeKind | None = None,
) -> Response:
    """The changes of the foreground and what people did to the model, newest first."""
    page = await audit.changes(caller.service.database, live, before, kind, limit)
    if not caller.may_write:
        await hide(live, page["changes"], Hider.change)
    return json_response(page)


@router.get("/checkpoints")
async def list_checkpoints(name: Name, caller: Called) -> CheckpointList:
    found = await caller.service.models.list_checkpoints(name)
    return {"checkpoints": [audit.checkpoint_info(checkpoint) for checkpoint in found]}


@router.post("/checkpoints", status_code=201)
async def add_checkpoint(name: Name, caller: Called) -> CheckpointInfo:
    """Keep a copy of the model and its metrics as they are now."""
    return audit.checkpoint_info(await caller.service.models.add_checkpoint(name))


@router.post("/checkpoints/{id}/restore", response_model=ModelInfo)
async def restore(name: Name, id: PathId, caller: Called) -> Response:
    """Roll the model back. A checkpoint is made first, so this can be undone too."""
    await caller.service.models.restore(name, id)
    return await info_response(await caller.service.registry.get(name), caller)


@router.post("/forget")
async def forget(name: Name, body: Annotated[ValueToForget, Body()], caller: Called) -> Forgotten:
    """Remove a value from the model, from its followers, and from all that is stored for them."""
    return await caller.service.forget(name, body["feature"], body["value"])
