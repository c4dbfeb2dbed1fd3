"""The models that this process holds: loaded on first use, kept current, unloaded when idle."""

import asyncio
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from yails_service.core.live_model import LiveModel
from yails_service.core.tasks import Background
from yails_service.errors import (
    ConflictError,
    DamagedError,
    NoSuchModelError,
    ServiceError,
    UnavailableError,
    UnloadableError,
)
from yails_service.schemas.values import is_model_name
from yails_service.settings import Settings
from yails_service.store import catalog
from yails_service.store.database import Database
from yails_service.store.models import read_heads

logger = logging.getLogger(__name__)

PRELOAD_SECONDS = 1.5
PRELOAD_SECONDS_EACH = 0.5
RETRY_SECONDS = 5  # until a model that could not load is tried again


class Registry:
    def __init__(self, database: Database, settings: Settings):
        self.loaded: dict[str, LiveModel] = {}
        self.can_load = asyncio.Event()  # set once the kernels are compiled
        self._database = database
        self._settings = settings
        self._loading: dict[str, asyncio.Task[LiveModel]] = {}
        self._failures: dict[str, tuple[float, str]] = {}  # when to try again, and the cause
        self._making_room = asyncio.Lock()
        self._background = Background()

    @property
    def n_bytes(self) -> int:
        return sum(live.n_bytes for live in list(self.loaded.values()))

    async def get(self, name: str, min_seq: int | None = None) -> LiveModel:
        live = self.loaded.get(name) or await asyncio.shield(self._start_loading(name))
        live.last_used = time.monotonic()
        if min_seq and min_seq > live.state.seq:
            with self.unloading_on_error(live):
                await live.catch_up(min_seq)
            if min_seq > live.state.seq:
                detail = f"min_seq is {min_seq}, but the model's log ends at {live.state.seq}"
                raise ConflictError(detail, field="min_seq")
        if live.scheduler.is_in_thread:
            await live.scheduler.wait_for_thread()
        return live

    async def latest(self, name: str) -> LiveModel:
        """With all that any replica has written."""
        await self.refresh(name)
        return await self.get(name)

    async def followers_of(self, live: LiveModel) -> list[LiveModel]:
        followers = []
        for name in live.options.followers:
            with suppress(ServiceError):  # one that cannot load must not stop its leader
                followers.append(await self.get(name))
        return followers

    async def refresh(self, name: str) -> None:
        """Make a change that went straight to the store visible in this process."""
        if loading := self._loading.get(name):  # it may have read the store before the change
            await asyncio.wait([loading])
        self._failures.pop(name, None)
        if live := self.loaded.get(name):
            with suppress(NoSuchModelError), self.unloading_on_error(live):
                await live.catch_up()

    @contextmanager
    def unloading_on_error(self, live: LiveModel) -> Iterator[None]:
        """Drop a model that turns out to be deleted, or whose memory can no longer be trusted."""
        try:
            yield
        except Exception as error:
            if type(error) not in (UnavailableError, UnloadableError):  # a replay would not help
                self._drop(live)
            raise

    def snapshot_if_due(self, live: LiveModel) -> None:
        if live.needs_snapshot:
            self._background.start(self.snapshot(live))

    async def snapshot(self, live: LiveModel) -> None:
        try:
            with suppress(ServiceError), self.unloading_on_error(live):
                await live.snapshot()
        except Exception:  # the log still holds everything, and other models need their turn
            logger.exception("No snapshot of model %r could be made", live.name)

    async def snapshot_for_checkpoint(self, name: str) -> None:
        """It then holds little log. Raises if it would push out a good one, and not load itself."""
        live = await self.latest(name)
        with self.unloading_on_error(live):
            await live.snapshot()

    async def load_recent(self, first: str) -> None:
        """Load the models last written to. One that is slow to load goes on by itself."""
        since = time.time() - self._settings.idle_seconds
        recent = await self._database.read(catalog.models_written_since, since)
        deadline = time.monotonic() + PRELOAD_SECONDS
        for name in dict.fromkeys([first, *recent]):
            if time.monotonic() > deadline:
                break
            with suppress(ServiceError, TimeoutError):
                await asyncio.wait_for(self.get(name), PRELOAD_SECONDS_EACH)

    async def follow_replicas(self) -> None:
        while True:
            await asyncio.sleep(self._settings.poll_seconds)
            with suppress(UnavailableError):
                loaded = list(self.loaded.values())
                heads = await self._database.read(read_heads, [live.name for live in loaded])
                for live in loaded:
                    # A model that is being written to catches up by itself.
                    if heads.get(live.name) != live.head and not live.is_changing:
                        self._background.start(self._catch_up(live.name))

    async def tidy(self) -> None:
        idle_since = time.monotonic() - self._settings.idle_seconds
        for live in list(self.loaded.values()):
            if live.last_used < idle_since:
                await self._unload(live)
            else:
                self.snapshot_if_due(live)
        await self._make_room()

    async def close(self) -> None:
        """Leave no log to replay: the next release then starts from exactly these models."""
        for loading in list(self._loading.values()):
            loading.cancel()
            await asyncio.wait([loading])
        await self._background.finish()
        for live in list(self.loaded.values()):
            await live.save_queries()
            await self.snapshot(live)
            if not self._database.is_up:
                break

    def _start_loading(self, name: str) -> asyncio.Task[LiveModel]:
        if not is_model_name(name):
            raise NoSuchModelError(name)
        retry_at, cause = self._failures.get(name, (0, ""))
        if time.monotonic() < retry_at:
            raise DamagedError(name, cause)
        if name not in self._loading:
            self._loading[name] = asyncio.create_task(self._load(name))
        return self._loading[name]

    async def _load(self, name: str) -> LiveModel:
        try:
            await self.can_load.wait()
            await self._make_room()
            live = self.loaded[name] = await LiveModel.load(name, self._database, self._settings)
        except ServiceError:
            raise
        except Exception as error:  # such as a lack of memory: it is this model's problem alone
            logger.exception("Model %r cannot be loaded", name)
            self._failures[name] = time.monotonic() + RETRY_SECONDS, type(error).__name__
            raise DamagedError(name, type(error).__name__) from error
        finally:
            del self._loading[name]
        return live

    async def _catch_up(self, name: str) -> None:
        with suppress(ServiceError):
            await self.refresh(name)

    async def _make_room(self) -> None:
        """Unload the models that were used longest ago, until the rest fit the budget."""
        async with self._making_room:
            excess = self.n_bytes - self._settings.max_memory_bytes
            if excess <= 0:
                return
            # The last one stays, even if it alone is too large.
            for live in sorted(self.loaded.values(), key=lambda live: live.last_used)[:-1]:
                if await self._unload(live):
                    excess -= live.n_bytes
                if excess <= 0:
                    return

    async def _unload(self, live: LiveModel) -> bool:
        last_used = live.last_used
        if live.is_changing or not self._database.is_up:  # it could not come back
            return False
        await live.save_queries()
        await self.snapshot(live)
        is_unused = live.last_used == last_used and not live.is_changing and self._database.is_up
        if is_unused:
            self._drop(live)
        return is_unused

    def _drop(self, live: LiveModel) -> None:
        if self.loaded.get(live.name) is live:
            del self.loaded[live.name]
