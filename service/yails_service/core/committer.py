"""Group commit: while one transaction syncs, the writes that arrive gather for the next."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from time import perf_counter
from typing import NamedTuple

from yails_service.core.live_model import LiveModel
from yails_service.core.registry import Registry
from yails_service.core.tasks import Background
from yails_service.errors import BusyError, ServiceError
from yails_service.schemas.traffic import Receipt
from yails_service.settings import Settings
from yails_service.store.append import Appended, append
from yails_service.store.database import Database
from yails_service.store.records import Write

QUIET_TURNS = 6  # from one reply to the same client's next write
GATHERING_SECONDS = 0.002


class _Queued(NamedTuple):
    live: LiveModel
    write: Write
    n_events: int
    reply: asyncio.Future[Receipt]


class Committer:
    def __init__(self, database: Database, registry: Registry, settings: Settings):
        self.n_queued = 0  # events, until they are learned
        self.n_commits = 0
        self._database = database
        self._registry = registry
        self._settings = settings
        self._queue: list[_Queued] = []
        self._is_running = False
        self._background = Background()

    def submit(self, live: LiveModel, write: Write, n_events: int = 1) -> asyncio.Future[Receipt]:
        """The receipt comes once the write is synced and the model in memory has learned it."""
        limit = self._settings.max_queued_events
        if self.n_queued and self.n_queued + n_events > limit:
            raise BusyError(f"at most {limit} events may wait to be learned; try again")
        reply: asyncio.Future[Receipt] = asyncio.get_running_loop().create_future()
        self._queue.append(_Queued(live, write, n_events, reply))
        self.n_queued += n_events
        live.n_writes_open += 1
        if not self._is_running:
            self._is_running = True
            self._background.start(self._commit_until_empty())
        return reply

    async def close(self) -> None:
        await self._background.finish()

    async def _commit_until_empty(self) -> None:
        try:
            while self._queue:
                await self._gather()
                group, self._queue = self._queue, []
                await self._commit(group)
        finally:
            self._is_running = False

    async def _gather(self) -> None:
        """Let in writes for as long as they keep coming: one commit costs as much as ten writes."""
        deadline, n_quiet = perf_counter() + GATHERING_SECONDS, 0
        while n_quiet < QUIET_TURNS and perf_counter() < deadline:
            n_before = len(self._queue)
            await asyncio.sleep(0)
            n_quiet = n_quiet + 1 if len(self._queue) == n_before else 0

    async def _commit(self, group: list[_Queued]) -> None:
        by_model: dict[str, list[_Queued]] = defaultdict(list)
        for queued in group:
            by_model[queued.live.name].append(queued)
        writes = {name: [queued.write for queued in part] for name, part in by_model.items()}
        try:
            results = await self._database.write(append, writes, self._settings)
        except Exception as error:
            self._reply(group, [error] * len(group))
            return
        self.n_commits += 1
        # Each model learns in a task of its own, so a large batch holds up no other model.
        for name, result in results.items():
            self._background.start(self._learn(by_model[name], result))

    async def _learn(self, part: list[_Queued], result: Appended | ServiceError) -> None:
        live = part[-1].live
        if isinstance(result, ServiceError):
            self._reply(part, [result] * len(part))
            return
        try:
            # The writes are safe already. If the store fails now, the next poll catches up.
            with suppress(ServiceError), self._registry.watching(live):
                await live.advance(result)
                self._registry.snapshot_if_due(live)
        finally:
            self._reply(part, result.outcomes)

    def _reply(self, part: list[_Queued], outcomes: Sequence[Receipt | Exception]) -> None:
        for (live, _, n_events, reply), outcome in zip(part, outcomes, strict=True):
            self.n_queued -= n_events
            live.n_writes_open -= 1
            if reply.cancelled():
                continue
            if isinstance(outcome, Exception):
                reply.set_exception(outcome)
            else:
                reply.set_result(outcome)
