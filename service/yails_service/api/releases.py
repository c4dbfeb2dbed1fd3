"""Routes that make, show and delete releases. A `PATCH` on the model serves one."""

from typing import Annotated

from fastapi import APIRouter, Body, Query, Response

from yails_service.api.dependencies import Called, Model, Name, PathId
from yails_service.api.responses import json_response
from yails_service.core import release_views
from yails_service.schemas.releases import ComparedRelease, ReleaseDraft, ReleaseList
from yails_service.schemas.values import Seq

router = APIRouter(prefix="/models/{name}/releases", tags=["releases"])


@router.post("", response_model=ComparedRelease, status_code=201)
async def add_release(
    name: Name, caller: Called, body: Annotated[ReleaseDraft | None, Body()] = None
) -> Response:
    """Freeze the scorecard, or upload one, as a release. It is scored from now on."""
    seq, id = await caller.service.add_release(name, body or {})
    live = await caller.service.registry.get(name, seq)
    return await live.scheduler.in_thread(
        lambda: json_response(release_views.compared(live.state, id), 201)
    )


@router.get("", response_model=ReleaseList)
async def list_releases(live: Model) -> Response:
    state = live.state
    return await live.scheduler.in_thread(
        lambda: json_response({"releases": [release_views.info(state, r) for r in state.releases]})
    )


@router.get("/{id}", response_model=ComparedRelease)
async def release(
    live: Model,
    id: PathId,
    to: Annotated[
        Seq | None, Query(description="Compare it to this release, not to today's foreground")
    ] = None,
) -> Response:
    """Its rules' stated and delivered figures, and its metrics beside the live model's."""
    return await live.scheduler.in_thread(
        lambda: json_response(release_views.compared(live.state, id, to))
    )


@router.delete("/{id}", status_code=204)
async def delete_release(name: Name, id: PathId, caller: Called) -> None:
    await caller.service.delete_release(name, id)
