"""The models that this process holds: loaded on first use, kept current, dropped when idle."""

import asyncio
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from yails_service.core.live_model import LiveModel
from yails_service.core.tasks import Background
from yails_service.errors import DamagedError, NoSuchModelError, ServiceError, UnavailableError
from yails_service.schemas.values import is_model_name
from yails_service.settings import Settings
from yails_service.store import catalog
from yails_service.store.database import Database
from yails_service.store.snapshots import read_heads

logger = logging.getLogger(__name__)

TIDY_SECONDS = 1.0
PRELOAD_SECONDS = 1.5


class Registry:
    def __init__(self, database: Database, settings: Settings):
        self.loaded: dict[str, LiveModel] = {}
        self.can_load = asyncio.Event()  # set once the kernels are compiled
        self._database = database
        self._settings = settings
        self._loading: dict[str, asyncio.Task[LiveModel]] = {}
        self._background = Background()

    async def get(self, name: str) -> LiveModel:
        live = self.loaded.get(name)
        if live is None:
            if not is_model_name(name):
                raise NoSuchModelError(name)
            if name not in self._loading:
                self._loading[name] = asyncio.create_task(self._load(name))
            live = await asyncio.shield(self._loading[name])
        live.last_used = time.monotonic()
        return live

    async def refresh(self, name: str) -> None:
        """Make a change that went straight to the store visible in this process."""
        if loading := self._loading.get(name):  # it may have read the store before the change
            await asyncio.wait([loading])
        if live := self.loaded.get(name):
            with suppress(NoSuchModelError), self.watching(live):
                await live.catch_up()

    @contextmanager
    def watching(self, live: LiveModel) -> Iterator[None]:
        """Drop a model that turns out to be deleted, or whose memory can no longer be trusted."""
        try:
            yield
        except Exception as error:
            store_is_down = type(error) is UnavailableError
            if not store_is_down:
                self._drop(live)
            raise

    def snapshot_if_due(self, live: LiveModel) -> None:
        if live.needs_snapshot(self._settings.snapshot_every):
            self._background.start(self._snapshot(live))

    async def load_recent(self) -> None:
        """Load the models last written to. Those that would delay the start load on first use."""
        since = time.time() - self._settings.idle_seconds
        deadline = time.monotonic() + PRELOAD_SECONDS
        for name in await self._database.read(catalog.models_written_since, since):
            if time.monotonic() > deadline:
                break
            with suppress(NoSuchModelError, DamagedError):
                await self.get(name)

    async def follow_replicas(self) -> None:
        while True:
            await asyncio.sleep(self._settings.poll_seconds)
            with suppress(UnavailableError):
                loaded = list(self.loaded.values())
                heads = await self._database.read(read_heads, [live.name for live in loaded])
                for live in loaded:
                    # A model that is being written to catches up by itself.
                    if heads.get(live.name) != live.head and not live.is_changing:
                        self._background.start(self._catch_up(live))

    async def keep_tidy(self) -> None:
        while True:
            await asyncio.sleep(TIDY_SECONDS)
            with suppress(UnavailableError):
                await self._tidy()

    async def close(self) -> None:
        """Leave no log to replay: the next release then starts from exactly these models."""
        await self._background.finish()
        for live in list(self.loaded.values()):
            await self._snapshot(live)
            if not self._database.is_up:
                break

    async def _load(self, name: str) -> LiveModel:
        try:
            await self.can_load.wait()
            live = self.loaded[name] = await LiveModel.load(name, self._database)
            return live
        finally:
            del self._loading[name]

    async def _catch_up(self, live: LiveModel) -> None:
        with suppress(ServiceError), self.watching(live):
            await live.catch_up()

    async def _snapshot(self, live: LiveModel) -> None:
        try:
            with suppress(ServiceError), self.watching(live):
                await live.snapshot()
        except Exception:  # the log still holds everything, and other models need their turn
            logger.exception("No snapshot of model %r could be made", live.name)

    async def _tidy(self) -> None:
        if not self._database.is_up:
            await self._database.probe()
        for name in await self._database.read(catalog.models_with_expired_queries):
            await self._database.write(catalog.drop_expired_queries, name)
        for live in list(self.loaded.values()):
            if self._is_idle(live):
                await self._snapshot(live)
                if self._is_idle(live) and self._database.is_up:
                    self._drop(live)
            else:
                self.snapshot_if_due(live)

    def _is_idle(self, live: LiveModel) -> bool:
        is_unused = time.monotonic() - live.last_used > self._settings.idle_seconds
        return is_unused and not live.n_writes_open

    def _drop(self, live: LiveModel) -> None:
        if self.loaded.get(live.name) is live:
            del self.loaded[live.name]
