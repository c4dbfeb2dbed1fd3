"""Group commit: while one transaction syncs, the writes that arrive gather for the next."""

import asyncio
from collections import Counter, deque
from collections.abc import Sequence
from contextlib import suppress
from time import perf_counter
from typing import NamedTuple

from yails_service.core.live_model import LiveModel
from yails_service.core.registry import Registry
from yails_service.core.tasks import Background
from yails_service.core.writing.append import Committed, append
from yails_service.errors import BusyError, ServiceError
from yails_service.schemas.traffic import Receipt
from yails_service.settings import Settings
from yails_service.store.database import Database
from yails_service.store.log import Appended
from yails_service.store.records import Ask, Head, Write

QUIET_TURNS = 6  # from one reply to the same client's next write
GATHERING_SECONDS = 0.005
EVENTS_PER_COMMIT = 5000  # of one model, unless they are one write


class _Queued(NamedTuple):
    live: LiveModel
    write: Write
    checked_at: Head | None
    size: int
    reply: asyncio.Future[Receipt]


class _CommitQueue:
    """The models whose writes share transactions, each with the writes that wait."""

    def __init__(self) -> None:
        self.by_model: dict[str, deque[_Queued]] = {}
        self.n_arrived = 0

    def take(self) -> dict[str, list[_Queued]]:
        group: dict[str, list[_Queued]] = {}
        for name, writes in list(self.by_model.items()):
            part, room = group.setdefault(name, []), EVENTS_PER_COMMIT
            while writes and room > 0:
                part.append(writes.popleft())
                room -= part[-1].size
            if not writes:
                del self.by_model[name]
        return group


class Committer:
    def __init__(self, database: Database, registry: Registry, settings: Settings):
        self.n_commits = 0
        self.n_cut_short = 0  # waits that were ended for lack of room
        self._database = database
        self._registry = registry
        self._settings = settings
        self._queues: dict[str, _CommitQueue] = {}
        self._sizes = Counter[str]()  # by model, of the writes that are not yet learned
        self._background = Background()

    @property
    def n_queued(self) -> int:
        return self._sizes.total()

    def submit(
        self, live: LiveModel, write: Write, checked_at: Head | None, size: int = 1
    ) -> asyncio.Future[Receipt]:
        """The receipt comes once the write is synced and the models in memory have learned it.

        If the model's options have changed since `checked_at`, the outcome is a `StaleError`.
        """
        name, limit = live.name, self._settings.max_queued_events
        n_queued = self._sizes.get(name, 0)
        if n_queued and n_queued + size > limit:
            raise BusyError(f"at most {limit} events of a model may wait to be learned; try again")
        self._sizes[name] = n_queued + size
        live.n_writes_open += 1

        # Where the database locks rows, a model that is held up must keep no other waiting.
        key = name if self._database.locks_rows else ""
        queue = self._queues.get(key)
        if queue is None:
            queue = self._queues[key] = _CommitQueue()
            self._background.start(self._commit_until_empty(key))
        if name not in queue.by_model:
            queue.by_model[name] = deque()
        reply: asyncio.Future[Receipt] = asyncio.get_running_loop().create_future()
        queue.by_model[name].append(_Queued(live, write, checked_at, size, reply))
        queue.n_arrived += 1
        return reply

    async def close(self) -> None:
        await self._background.finish()

    async def _commit_until_empty(self, key: str) -> None:
        queue = self._queues[key]
        try:
            while queue.by_model:
                await _gather(queue)
                await self._commit(queue.take())
        finally:
            del self._queues[key]

    async def _commit(self, group: dict[str, list[_Queued]]) -> None:
        writes = {name: [(q.write, q.checked_at) for q in part] for name, part in group.items()}
        try:
            results = await self._database.write(append, writes, self._settings)
        except Exception as error:
            for part in group.values():
                self._reply(part, [error] * len(part))
            return
        self.n_commits += 1
        # Each model learns in a task of its own, so a large batch holds up no other model.
        for name, result in results.items():
            self.n_cut_short += result.n_cut_short
            self._background.start(self._learn(group[name], result))

    async def _learn(self, part: list[_Queued], result: Committed) -> None:
        for queued, outcome in zip(part, result.outcomes, strict=True):
            if isinstance(queued.write, Ask) and not queued.write.is_logged:
                _settle(queued.reply, outcome)  # a stored query need not wait for any learning
        try:
            for name, appended in result.logs.items():
                if appended.entries:
                    await self._advance(name, appended)
        finally:
            self._reply(part, result.outcomes)

    async def _advance(self, name: str, appended: Appended) -> None:
        # The writes are safe already. If the store fails now, the next poll catches up.
        with suppress(ServiceError):
            live = await self._registry.get(name)
            with self._registry.unloading_on_error(live):
                await live.advance(appended)
            self._registry.snapshot_if_due(live)

    def _reply(self, part: list[_Queued], outcomes: Sequence[Receipt | Exception]) -> None:
        name = part[0].live.name
        self._sizes[name] -= sum(queued.size for queued in part)
        if not self._sizes[name]:
            del self._sizes[name]
        for queued, outcome in zip(part, outcomes, strict=True):
            queued.live.n_writes_open -= 1
            if isinstance(outcome, Exception):
                queued.live.renew_screen()
            _settle(queued.reply, outcome)


async def _gather(queue: _CommitQueue) -> None:
    """Let in writes for as long as they keep coming: one commit costs as much as ten writes."""
    deadline, n_quiet = perf_counter() + GATHERING_SECONDS, 0
    while n_quiet < QUIET_TURNS and perf_counter() < deadline:
        n_before = queue.n_arrived
        await asyncio.sleep(0)
        n_quiet = n_quiet + 1 if queue.n_arrived == n_before else 0


def _settle(reply: asyncio.Future[Receipt], outcome: Receipt | Exception) -> None:
    if reply.done():
        return
    if isinstance(outcome, Exception):
        reply.set_exception(outcome)
    else:
        reply.set_result(outcome)
