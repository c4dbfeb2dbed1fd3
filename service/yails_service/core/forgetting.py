"""The second half of `forget`: once its record is logged, purge the value from the store."""

import asyncio
from collections import defaultdict
from typing import NamedTuple

from yails_service.core.registry import Registry
from yails_service.core.state import State, checked_snapshot
from yails_service.errors import ConflictError, NotFoundError, UnloadableError
from yails_service.settings import Settings
from yails_service.store import checkpoints, purge, traffic
from yails_service.store.checkpoints import Content
from yails_service.store.database import Database
from yails_service.store.erasure import Erasure
from yails_service.store.models import read_model
from yails_service.store.snapshots import NewSnapshot
from yails_stream import ModelFileError


class Purged(NamedTuple):
    n_decisions: int = 0
    n_checkpoints: int = 0


class Purger:
    def __init__(self, database: Database, registry: Registry, settings: Settings):
        self._database, self._registry, self._settings = database, registry, settings
        self._locks: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def purge(self, name: str, seq: int | None = None) -> Purged:
        """Finish the erasure at this `seq`, or all that the model lists."""
        async with self._locks[name]:
            row = await self._database.read(read_model, name)
            erasures = [item for item in row.options.erasures if seq in (None, item.seq)]
            if not erasures:
                return Purged()
            await self._registry.get(name)  # without the model, the work could not be finished
            n_decisions = 0
            for erasure in erasures:
                n_decisions += await self._purge_decisions(name, erasure)
                await self._database.write(traffic.purge_queries, name, erasure)
                before: int | None = erasure.seq + 1
                while before:
                    before = await self._database.write(purge.purge_segment, name, erasure, before)
            return Purged(n_decisions, await self._purge_models(name, erasures))

    async def _purge_decisions(self, name: str, erasure: Erasure) -> int:
        database = self._database
        n_deleted = await database.write(purge.purge_ids, name, erasure)
        after: bytes | None = b""
        while after is not None:
            keys, after = await database.read(purge.find_decisions, name, erasure, after)
            if keys:
                n_deleted += await database.write(purge.purge_decisions, name, erasure, keys)
        return n_deleted

    async def _purge_models(self, name: str, erasures: list[Erasure]) -> int:
        """The checkpoints, and then the snapshots and the log. Returns the checkpoints' number."""
        database, done = self._database, set[int]()

        async def finish(new: NewSnapshot) -> int | None:
            last, kept_bytes = max(done, default=0), self._settings.history_bytes
            return await database.write(purge.finish, name, new, erasures, last, kept_bytes)

        while True:
            for checkpoint in await database.read(checkpoints.list_checkpoints, name):
                if checkpoint.id not in done:
                    await self._purge_checkpoint(name, checkpoint.id, erasures)
                    done.add(checkpoint.id)
            live = await self._registry.latest(name)
            with self._registry.unloading_on_error(live):
                if await live.snapshot_with(finish):
                    await live.catch_up()
                    return len(done)

    async def _purge_checkpoint(self, name: str, id: int, erasures: list[Erasure]) -> None:
        try:
            _, content = await self._database.read(checkpoints.read_checkpoint, name, id)
            body = await asyncio.to_thread(_without, content, erasures)
        except (NotFoundError, ConflictError, ModelFileError, UnloadableError):
            body = None  # it is of no use, and may hold anything
        await self._database.write(purge.replace_checkpoint, name, id, body)


def _without(content: Content, erasures: list[Erasure]) -> bytes:
    state = State.from_checkpoint(content)
    state.apply([erasure.record for erasure in erasures])
    state.seq -= len(erasures)  # they have no place in this checkpoint's log
    return checked_snapshot(state.to_snapshot())
