"""Server-sent events. A stream samples its model, so learning pays nothing for it."""

import asyncio
from collections.abc import AsyncIterator, Iterator

import orjson
from fastapi import APIRouter
from fastapi.responses import StreamingResponse
from fastapi.sse import format_sse_event

from yails_service.api.dependencies import Called, Model
from yails_service.core import views
from yails_service.core.service import Service
from yails_service.core.state import State
from yails_service.errors import BusyError, ServiceError
from yails_service.schemas.metrics import Progress
from yails_service.schemas.rules import RuleMoved

LOOK_SECONDS = 0.25
LOOKS_PER_KEEP_ALIVE = 60
MEDIA_TYPE = "text/event-stream"
_UNBUFFERED = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}

router = APIRouter(tags=["models"])


@router.get(
    "/models/{name}/events",
    response_class=StreamingResponse,
    responses={200: {"content": {MEDIA_TYPE: {}}}},
)
async def events(live: Model, caller: Called) -> StreamingResponse:
    """`metrics` at once and whenever the model changes; `promotion` and `demotion` of rules."""
    limit = caller.service.settings.max_streams
    if caller.service.n_streams >= limit:
        raise BusyError(f"at most {limit} streams may be open")
    return StreamingResponse(
        _counted_watch(caller.service, live.name), 200, _UNBUFFERED, MEDIA_TYPE
    )


async def _counted_watch(service: Service, name: str) -> AsyncIterator[bytes]:
    service.n_streams += 1
    try:
        async for message in _watch(service, name):
            yield message
    finally:
        service.n_streams -= 1


async def _watch(service: Service, name: str) -> AsyncIterator[bytes]:
    seq, n_quiet_looks = -1, 0
    foreground: dict[int, str] | None = None
    while not service.is_stopping:
        try:
            state = (await service.model(name)).state
        except ServiceError:
            return
        n_quiet_looks += 1
        if state.seq != seq:
            before, foreground = foreground, {r.id: str(r) for r in state.model.foreground}
            moves = [] if before is None else list(_moves(state, before, foreground))
            seq, n_quiet_looks = state.seq, 0
            yield b"".join([*moves, _progress(state)])
        elif n_quiet_looks % LOOKS_PER_KEEP_ALIVE == 0:
            yield format_sse_event(comment="alive")
        await asyncio.sleep(LOOK_SECONDS)


def _moves(state: State, before: dict[int, str], now: dict[int, str]) -> Iterator[bytes]:
    for event, source, other in (("promotion", now, before), ("demotion", before, now)):
        for id, text in source.items():
            if id not in other:
                yield _message(event, {"seq": state.seq, "rule": {"id": id, "text": text}})


def _progress(state: State) -> bytes:
    n_learned, metrics = state.model.n_learned, views.metrics(state)
    return _message("metrics", {"seq": state.seq, "n_learned": n_learned, "metrics": metrics})


def _message(event: str, data: RuleMoved | Progress) -> bytes:
    return format_sse_event(event=event, data_str=orjson.dumps(data).decode())
