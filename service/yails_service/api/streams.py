"""Server-sent events. A stream samples its model, so learning pays nothing for it."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from time import monotonic
from typing import NamedTuple
from weakref import WeakKeyDictionary

from fastapi import APIRouter
from fastapi.responses import StreamingResponse
from fastapi.sse import format_sse_event

from yails_service.api.dependencies import Called, Model
from yails_service.core import views
from yails_service.core.service import Service
from yails_service.core.state import State
from yails_service.errors import BusyError, ServiceError
from yails_service.schemas.encoding import to_bytes
from yails_service.schemas.metrics import Progress
from yails_service.schemas.rules import RuleMoved
from yails_stream.yails.changes import Mark

POLL_SECONDS = 0.25
POLLS_PER_KEEP_ALIVE = 60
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


class _Sample(NamedTuple):
    time: float
    seq: int
    mark: Mark
    progress: bytes


# The streams of one model share each sample, since working out its metrics takes milliseconds.
_latest_samples: WeakKeyDictionary[State, _Sample] = WeakKeyDictionary()


async def _watch(service: Service, name: str) -> AsyncIterator[bytes]:
    sent: _Sample | None = None
    n_quiet_polls = 0
    while not service.is_stopping:
        try:
            sample = _sample((await service.registry.get(name)).state)
        except ServiceError:
            return
        n_quiet_polls += 1
        if sample is not sent:
            moves = list(_moves(sent, sample)) if sent else []
            sent, n_quiet_polls = sample, 0
            yield b"".join([*moves, sample.progress])
        elif n_quiet_polls % POLLS_PER_KEEP_ALIVE == 0:
            yield format_sse_event(comment="alive")
        await asyncio.sleep(POLL_SECONDS)


def _sample(state: State) -> _Sample:
    sample = _latest_samples.get(state)
    if sample is None or (sample.seq != state.seq and monotonic() - sample.time > POLL_SECONDS / 2):
        model, metrics = state.model, views.metrics(state)
        progress: Progress = {"seq": state.seq, "n_learned": model.n_learned, "metrics": metrics}
        sample = _Sample(monotonic(), state.seq, model.mark(), _message("metrics", progress))
        _latest_samples[state] = sample
    return sample


def _moves(before: _Sample, now: _Sample) -> Iterator[bytes]:
    for _, id, went, came in now.mark.changes_since(before.mark):
        if not (went and came):
            moved: RuleMoved = {"seq": now.seq, "rule": {"id": id, "text": str(came or went)}}
            yield _message("promotion" if came else "demotion", moved)


def _message(event: str, data: RuleMoved | Progress) -> bytes:
    return format_sse_event(event=event, data_str=to_bytes(data).decode())
