"""The features that profiles give queries, before these are in the log.

A query with an id must see every one that came before it, also in the same burst. So a model's
queries go in rounds. Each starts from the end of the log, is worked out in order on a draft of the
profiles, and is in the log before the next begins. Those that come meanwhile form that next round.
"""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import partial

from yails_service.core.live_model import LiveModel
from yails_service.core.registry import Registry
from yails_service.core.tasks import Background
from yails_service.core.validation import refusal
from yails_service.errors import InvalidError, ServiceError
from yails_service.schemas.traffic import Query
from yails_service.schemas.values import Features, without
from yails_service.store.database import Database
from yails_service.store.decisions import read_stored_queries
from yails_service.store.models import read_heads
from yails_service.store.receipts import digest
from yails_service.store.records import StoredQuery, derived_for
from yails_stream import InputError, Profiles

# By a model's name: the derived features of each query, or why its profiles cannot read one.
Derived = dict[str, list[Features] | InvalidError]


@dataclass
class _Request:
    models: list[LiveModel]
    queries: Sequence[Query]
    is_batch: bool
    derived: Derived = field(default_factory=dict)
    failure: Exception | None = None
    ready: asyncio.Event = field(default_factory=asyncio.Event)
    ended: asyncio.Event = field(default_factory=asyncio.Event)


def peek(profiles: Profiles, features: Features, position: int | None = None) -> Features:
    """For a query without an id, which is not counted."""
    try:
        return _derived(profiles.peek_one(_own(profiles, features)), profiles)
    except InputError as error:
        raise refusal(error, position) from None


class Deriver:
    def __init__(self, database: Database, registry: Registry):
        self._database, self._registry = database, registry
        self._waiting: dict[str, list[_Request]] = {}
        self._background = Background()

    @asynccontextmanager
    async def deriving(
        self, models: list[LiveModel], queries: Sequence[Query], is_batch: bool
    ) -> AsyncIterator[Derived]:
        """`models` are a leader and its followers. Store the queries before the block ends."""
        name = models[0].name
        if not any(live.state.profiling.profiles for live in models):
            yield {}
            return
        if name not in self._waiting:
            self._waiting[name] = []
            self._background.start(self._run(name))
        self._waiting[name].append(request := _Request(models, queries, is_batch))
        try:
            await request.ready.wait()
            if request.failure:
                raise request.failure
            yield request.derived
        finally:
            request.ended.set()

    async def _run(self, name: str) -> None:
        while requests := self._waiting[name]:
            self._waiting[name] = []
            try:
                await self._derive(name, requests)
            except Exception as error:
                for request in requests:
                    request.failure = error
            for request in requests:
                request.ready.set()
            for request in requests:
                await request.ended.wait()
        del self._waiting[name]

    async def _derive(self, name: str, requests: list[_Request]) -> None:
        models = {live.name: live for request in requests for live in request.models}
        ids = [id for each in requests for q in each.queries if (id := q.get("id")) is not None]
        stored, heads = await self._database.read(
            lambda connection: (
                read_stored_queries(connection, name, ids),
                read_heads(connection, models),
            )
        )
        for live in models.values():
            if heads.get(live.name) != live.head:  # another replica has written
                with suppress(ServiceError), self._registry.unloading_on_error(live):
                    await live.catch_up()
            if profiles := live.state.profiling.profiles:
                await live.scheduler.in_thread(partial(_derive, profiles, live, requests, stored))


def _derive(
    profiles: Profiles,
    live: LiveModel,
    requests: list[_Request],
    stored: dict[tuple[str, bytes], StoredQuery],
) -> None:
    """A query that is sent again is not counted again, and gets the features that it had."""
    readable = []
    for request in requests:
        try:
            _check(profiles, request)
            readable.append(request)
        except InvalidError as error:
            request.derived[live.name] = error
    draft = profiles.draft(query["features"] for each in readable for query in each.queries)
    counted = {key: derived_for(asked, live.head.key) for key, asked in stored.items()}

    def derive(query: Query) -> Features:
        features = query["features"]
        if query.get("id") is None:
            return peek(draft, features)
        key = str(query["id"]), digest(features)
        if key not in counted:
            counted[key] = _derived(draft.observe_one(features), draft)
        return counted[key] or peek(draft, features)

    for request in readable:
        request.derived[live.name] = list(map(derive, request.queries))


def _check(profiles: Profiles, request: _Request) -> None:
    for position, query in enumerate(request.queries):
        features = query["features"]
        try:
            profiles.check_one(_own(profiles, features) if query.get("id") is None else features)
        except InputError as error:
            raise refusal(error, position if request.is_batch else None) from None


def _own(profiles: Profiles, features: Features) -> Features:
    return without(features, profiles.definitions)


def _derived(x: Features, profiles: Profiles) -> Features:
    return {name: x[name] for name in profiles.definitions}
