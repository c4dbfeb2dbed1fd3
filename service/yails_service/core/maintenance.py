"""What the service does unasked. Any replica may do any of it, and none waits for another job."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from yails_service.core.committer import Committer
from yails_service.core.forgetting import Purger
from yails_service.core.registry import Registry
from yails_service.core.tasks import Background
from yails_service.core.writing.queries import WAITS_ENDED_AT_ONCE
from yails_service.errors import ServiceError, UnloadableError
from yails_service.settings import Settings
from yails_service.store import catalog, checkpoints, purge
from yails_service.store.database import Database
from yails_service.store.records import EndWaits

logger = logging.getLogger(__name__)

PAUSE_SECONDS = 1.0
ABANDONED_SECONDS = 10  # until an erasure that its own request has not finished is taken over
MODELS_AT_ONCE = 8


class Maintenance:
    def __init__(
        self,
        database: Database,
        registry: Registry,
        committer: Committer,
        purger: Purger,
        settings: Settings,
    ):
        self._database, self._registry, self._settings = database, registry, settings
        self._committer, self._purger = committer, purger

    def start(self, background: Background) -> None:
        settings = self._settings
        background.start(self._registry.follow_replicas())
        background.start(_repeat(self._tidy))
        background.start(_repeat(self._finish_wipe))
        for find, seconds, work in (
            (catalog.models_with_ended_waits, settings.query_ttl_seconds, self._end_waits),
            (checkpoints.models_due, settings.checkpoint_seconds, self._add_checkpoint),
            (purge.models_erasing_for, ABANDONED_SECONDS, self._finish_erasures),
        ):
            background.start(self._for_models(partial(self._database.read, find, seconds), work))
        background.start(self._for_models(self._models_asked, self._save_queries))

    async def _tidy(self) -> None:
        if not self._database.is_up:
            await self._database.probe()
        await self._registry.tidy()

    async def _for_models(
        self,
        find: Callable[[], Awaitable[Sequence[str]]],
        work: Callable[[str], Awaitable[None]],
    ) -> None:
        """Keep doing `work` for the models that `find` names. A slow one holds up no other."""
        busy: set[str] = set()
        room = asyncio.Semaphore(MODELS_AT_ONCE)
        tasks = Background()

        async def work_on(name: str) -> None:
            try:
                async with room:
                    with suppress(ServiceError):
                        await work(name)
            finally:
                busy.remove(name)

        async def poll() -> None:
            for name in await find():
                if name not in busy:
                    busy.add(name)
                    tasks.start(work_on(name))

        try:
            await _repeat(poll)
        finally:
            await tasks.cancel()

    async def _models_asked(self) -> list[str]:
        return [name for name, live in self._registry.loaded.items() if live.unsaved_queries]

    async def _save_queries(self, name: str) -> None:
        if live := self._registry.loaded.get(name):
            await live.save_queries()

    async def _end_waits(self, name: str) -> None:
        n_ended = WAITS_ENDED_AT_ONCE
        while n_ended >= WAITS_ENDED_AT_ONCE:
            receipt = await self._committer.submit(await self._registry.get(name), EndWaits(), None)
            n_ended = receipt["learned"]

    async def _add_checkpoint(self, name: str) -> None:
        seconds, n_kept = self._settings.checkpoint_seconds, self._settings.kept_checkpoints
        if name in self._registry.loaded:
            try:
                await self._registry.snapshot_for_checkpoint(name)
            except UnloadableError:
                n_kept = 0
        await self._database.write(checkpoints.add_daily, name, seconds, n_kept)

    async def _finish_erasures(self, name: str) -> None:
        await self._purger.purge(name)
        await self._database.wipe()

    async def _finish_wipe(self) -> None:
        if self._database.is_wipe_due:
            await self._database.wipe()


async def _repeat(job: Callable[[], Coroutine[Any, Any, None]]) -> None:
    while True:
        await asyncio.sleep(PAUSE_SECONDS)
        try:
            with suppress(ServiceError):  # the store has logged why it fails
                await job()
        except Exception:
            logger.exception("Maintenance failed, and goes on")
