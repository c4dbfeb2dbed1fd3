"""One model in memory: it follows its log, and makes the snapshots that let the log be cut."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Self

from yails_service.core.state import State, checked_snapshot
from yails_service.core.time_slices import Scheduler
from yails_service.core.validation import check_replay
from yails_service.errors import DamagedError, ServiceError, UnloadableError
from yails_service.schemas.traffic import Prediction
from yails_service.schemas.values import Features
from yails_service.settings import Settings
from yails_service.store import traffic
from yails_service.store.database import Database
from yails_service.store.log import Appended
from yails_service.store.models import Options
from yails_service.store.records import Entry, Head, decode
from yails_service.store.snapshots import (
    Backlog,
    NewSnapshot,
    Snapshot,
    read_backlog,
    save_snapshot,
)
from yails_stream import ModelFileError
from yails_stream.yails.screening import Screen

logger = logging.getLogger(__name__)

# Wide or slow events fill the log, and slow a replay, long before there are many of them.
LOG_BYTES_PER_SNAPSHOT = 16 * 2**20
LEARNING_SECONDS_PER_SNAPSHOT = 3
# A start after a crash replays the logs of all models, so none keeps a long one for long.
LONG_LOG = 1000
LONG_LOG_SECONDS = 60
CHANGES_PER_SNAPSHOT = 5000
# A snapshot's cost follows its size. Beyond this size, they come less often in proportion.
SMALL_SNAPSHOT_BYTES = 4 * 2**20
OVERHEAD_BYTES = 2**18  # the history, and the objects around the arrays


class LiveModel:
    """Queries read `state` at any time. Whatever changes it holds `_changing`."""

    state: State
    options: Options

    def __init__(self, name: str, database: Database, settings: Settings):
        self.name = name
        self.last_used = time.monotonic()
        self.n_writes_open = 0
        self.scheduler = Scheduler()
        self.unsaved_queries = deque[tuple[Features, Prediction]](maxlen=traffic.N_QUERIES)
        self._database, self._settings = database, settings
        self._changing = asyncio.Lock()
        self._snapshotting = asyncio.Lock()
        self._saving_queries = asyncio.Lock()
        self._screen: Screen | None = None
        self._is_screen_outdated = False
        self._measured = -1, 0  # a seq, and the bytes of memory at that
        self._key = self._revision = self._generation = 0
        # The newest snapshot that is known to be good, and the log since.
        self._good_generation = self._good_seq = self._good_bytes = self._log_bytes = 0
        self._good_since, self._learning_seconds = time.monotonic(), 0.0
        self._next_try = 0.0  # after a snapshot that would not load

    @classmethod
    async def load(cls, name: str, database: Database, settings: Settings) -> Self:
        live = cls(name, database, settings)
        await live._follow(await database.read(read_backlog, name, None))
        return live

    @property
    def head(self) -> Head:
        return Head(self._key, self._revision, self._generation, self.state.seq)

    @property
    def is_changing(self) -> bool:
        return self.n_writes_open > 0 or self._changing.locked()

    @property
    def n_bytes(self) -> int:
        """Of memory."""
        state = self.state
        if self._measured[0] != state.seq and not self.scheduler.is_in_thread:
            n_bytes = state.model.memory_used + state.scoreboard.n_bytes + OVERHEAD_BYTES
            self._measured = state.seq, n_bytes + state.releases.n_bytes + state.profiling.n_bytes
        return self._measured[1]

    @property
    def screen(self) -> Screen:
        """It counts on the writes that this process has accepted."""
        if self._screen is None or (self._is_screen_outdated and not self.n_writes_open):
            self._screen = self.state.model.screen(self._settings.max_model_bytes)
            self._is_screen_outdated = False
        return self._screen

    def renew_screen(self) -> None:
        """Stop counting refused writes, and features that the model has dropped."""
        self._is_screen_outdated = True

    async def advance(self, appended: Appended) -> None:
        """Apply what this process has just committed, and anything that came before it."""
        async with self._changing:
            head = appended.head
            is_same_model = head.key == self._key
            if is_same_model and appended.start == self.state.seq:
                for entry in appended.entries:
                    await self._apply(entry, self.state)
                if head.revision > self._revision:
                    self._revise(head, appended.options)
            elif not is_same_model or head.seq > self.state.seq:
                await self._read_backlog()

    async def catch_up(self, seq: int | None = None) -> None:
        """Reach `seq`, or the end of the log if that comes first."""
        async with self._changing:
            if seq is None or seq > self.state.seq:
                await self._read_backlog()

    @property
    def needs_snapshot(self) -> bool:
        n_records = self.state.seq - self._good_seq
        scale = max(1, self._good_bytes / SMALL_SNAPSHOT_BYTES)
        age = time.monotonic() - self._good_since
        may_try = not self._snapshotting.locked() and time.monotonic() > self._next_try
        return may_try and (
            n_records >= self._settings.snapshot_every * scale
            or (n_records >= LONG_LOG and age > LONG_LOG_SECONDS * scale)
            or self._log_bytes >= max(LOG_BYTES_PER_SNAPSHOT, 2 * self._good_bytes)
            or self._learning_seconds >= LEARNING_SECONDS_PER_SNAPSHOT * scale
            or len(self.state.history.segment["changes"]) >= CHANGES_PER_SNAPSHOT
            or self._good_generation != self._generation  # the newest one is damaged
        )

    async def snapshot(self) -> None:
        """Store the model as it is now, unless that is stored already."""

        async def save(new: NewSnapshot) -> int | None:
            kept_bytes = self._settings.history_bytes
            return await self._database.write(save_snapshot, self.name, new, kept_bytes)

        async with self._snapshotting:
            if (self._good_generation, self._good_seq) != (self._generation, self.state.seq):
                await self._snapshot(save)

    async def snapshot_with(self, save: Callable[[NewSnapshot], Awaitable[int | None]]) -> bool:
        """`save` gives the generation of what it stored, or None. Returns whether it stored it."""
        async with self._snapshotting:
            return await self._snapshot(save)

    async def save_queries(self) -> None:
        """They serve only the monitoring, so a failure costs no more than these."""
        async with self._saving_queries:
            answered = list(self.unsaved_queries)
            self.unsaved_queries.clear()
            if answered and self._database.is_up:
                with suppress(ServiceError):
                    await self._database.write(traffic.add_queries, self.name, self._key, answered)

    async def export(self, *, with_profiles: bool = False) -> tuple[int, bytes]:
        """The model's file and its `seq`, never in the middle of an entry."""
        async with self._changing:
            write = self.state.to_file if with_profiles else self.state.model.to_bytes
            return self.state.seq, await self.scheduler.in_thread(write)

    async def _snapshot(self, save: Callable[[NewSnapshot], Awaitable[int | None]]) -> bool:
        async with self._changing:
            state, at, segment = self.state, self.head, self.state.history.copy_segment()
            log_bytes, seconds = self._log_bytes, self._learning_seconds
            logger.debug("Snapshot of %r begins at record %d", self.name, at.seq)
            body = await self.scheduler.in_thread(state.to_snapshot)
            new = NewSnapshot(at, body, segment, self._good_generation)
        try:
            await asyncio.to_thread(checked_snapshot, body)
        except UnloadableError as error:  # the log still holds everything
            logger.error("Model %r: %s", self.name, error)
            self._next_try = time.monotonic() + LONG_LOG_SECONDS
            raise
        generation = await save(new)
        logger.debug("Snapshot of %r ends", self.name)
        if generation is None:
            await self.catch_up()
        elif self.state is state:
            state.history.drop_saved(len(segment["changes"]))
            self._generation = generation
            self._note_good(Snapshot(generation, at.seq, body))
            self._log_bytes -= log_bytes
            self._learning_seconds -= seconds
            self.renew_screen()
        return generation is not None

    async def _read_backlog(self) -> None:
        await self._follow(await self._database.read(read_backlog, self.name, self.head))

    async def _follow(self, backlog: Backlog) -> None:
        # A state built from a snapshot takes over only when it is up to date.
        head, options, snapshot, entries = backlog
        state = await self._open(snapshot) if snapshot else self.state
        if snapshot:
            self._log_bytes, self._learning_seconds = 0, 0.0
        for stored in entries:
            records = decode(stored.body)
            check_replay(self.name, state.model, records, self._settings.max_model_bytes)
            await self._apply(Entry(stored.time, records, len(stored.body)), state)
            await asyncio.sleep(0)
        if state.seq != head.seq:
            raise DamagedError(self.name, "a part of its log is missing")
        if snapshot:
            if self._key == head.key:
                state.outcomes |= self.state.outcomes
            self.state, self._key, self._generation = state, head.key, head.generation
            self._note_good(snapshot)
        if snapshot or head.revision != self._revision:
            self._revise(head, options)

    async def _apply(self, entry: Entry, state: State) -> None:
        state.time = entry.time
        try:
            self._learning_seconds += await self.scheduler.in_slices(entry.records, state.apply)
        except BaseException:
            # No log goes on from the middle of an entry. Under a key that no model has, the store
            # refuses this state's snapshots, and the next catch-up starts from a stored one.
            self._key = 0
            raise
        state.note()
        self._log_bytes += entry.n_bytes

    async def _open(self, snapshot: Snapshot) -> State:
        try:
            return await asyncio.to_thread(State.from_snapshot, snapshot.body, snapshot.seq)
        except ModelFileError as error:
            raise DamagedError(self.name, str(error)) from error

    def _revise(self, head: Head, options: Options) -> None:
        self._revision, self.options, self._screen = head.revision, options, None

    def _note_good(self, snapshot: Snapshot) -> None:
        self._good_generation, self._good_seq = snapshot.generation, snapshot.seq
        self._good_bytes, self._good_since = len(snapshot.body), time.monotonic()
