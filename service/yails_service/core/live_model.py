"""One model in memory: it follows its log, and writes the snapshots that let the log be cut."""

import asyncio
import logging
import time
from typing import Self

from yails_service.core.state import State
from yails_service.core.time_slices import Share
from yails_service.errors import DamagedError
from yails_service.store.append import Appended
from yails_service.store.database import Database
from yails_service.store.records import Head, decode
from yails_service.store.snapshots import History, Snapshot, read_history, save_snapshot
from yails_stream import ModelFileError

logger = logging.getLogger(__name__)

# Wide events fill the log, and slow a replay, long before there are many of them.
LOG_BYTES_PER_SNAPSHOT = 16 * 2**20
# A start after a crash replays the logs of all models, so none keeps a long one for long.
LONG_LOG = 1000
LONG_LOG_SECONDS = 60


class LiveModel:
    """Queries read `state` at any time. Whatever changes it holds `_changing`."""

    state: State

    def __init__(self, name: str, database: Database):
        self.name = name
        self.last_used = time.monotonic()
        self.n_writes_open = 0
        self.share = Share()
        self._database = database
        self._changing = asyncio.Lock()
        self._snapshotting = asyncio.Lock()
        self._key = self._generation = 0
        # The newest snapshot that is known to be good, and the log since.
        self._good_generation = self._good_seq = self._log_bytes = 0
        self._good_since = time.monotonic()

    @classmethod
    async def load(cls, name: str, database: Database) -> Self:
        live = cls(name, database)
        await live._follow(await database.read(read_history, name, None))
        return live

    @property
    def head(self) -> Head:
        return Head(self._key, self._generation, self.state.seq)

    @property
    def is_changing(self) -> bool:
        return self.n_writes_open > 0 or self._changing.locked()

    async def advance(self, appended: Appended) -> None:
        """Apply what this process has just committed, and anything that came before it."""
        async with self._changing:
            head = appended.head
            is_same_model = head.key == self._key
            if is_same_model and head.seq - len(appended.records) == self.state.seq:
                self._log_bytes += appended.n_bytes
                await self.share.in_slices(appended.records, self.state.apply)
            elif not is_same_model or head.seq > self.state.seq:
                await self._read_missed()

    async def catch_up(self, seq: int | None = None) -> None:
        """Reach `seq`, or the end of the log if that comes first."""
        async with self._changing:
            if seq is None or seq > self.state.seq:
                await self._read_missed()

    def needs_snapshot(self, every: int) -> bool:
        n_records = self.state.seq - self._good_seq
        return not self._snapshotting.locked() and (
            n_records >= every
            or (n_records >= LONG_LOG and time.monotonic() - self._good_since > LONG_LOG_SECONDS)
            or self._log_bytes >= LOG_BYTES_PER_SNAPSHOT
            or self._good_generation != self._generation  # the newest one is damaged
        )

    async def snapshot(self) -> None:
        async with self._snapshotting:
            async with self._changing:
                if (self._good_generation, self._good_seq) == (self._generation, self.state.seq):
                    return
                state, at, keep, n_bytes = (
                    self.state,
                    self.head,
                    self._good_generation,
                    self._log_bytes,
                )
                logger.debug("Snapshot of %r begins at record %d", self.name, at.seq)
                body = await asyncio.to_thread(state.to_snapshot)
            await asyncio.to_thread(State.from_snapshot, body, at.seq)  # it must open again
            saved = await self._database.write(save_snapshot, self.name, at, body, keep)
            logger.debug("Snapshot of %r ends", self.name)
            if saved is None:
                await self.catch_up()
            elif self.state is state:
                self._generation = self._good_generation = saved.generation
                self._good_seq, self._good_since = saved.seq, time.monotonic()
                self._log_bytes -= n_bytes

    async def export(self) -> tuple[int, bytes]:
        """The model's file and its `seq`, never in the middle of a batch."""
        async with self._changing:
            return self.state.seq, await asyncio.to_thread(self.state.model.to_bytes)

    async def _read_missed(self) -> None:
        await self._follow(await self._database.read(read_history, self.name, self.head))

    async def _follow(self, history: History) -> None:
        # A state built from a snapshot takes over only when it is up to date.
        head, snapshot, entries = history
        state = await self._open(snapshot) if snapshot else self.state
        for entry in entries:
            await self.share.in_slices(decode(entry), state.apply)
            await asyncio.sleep(0)
        if state.seq != head.seq:
            raise DamagedError(self.name, "a part of its log is missing")
        if snapshot:
            self.state, self._key, self._generation = state, head.key, head.generation
            self._good_generation, self._good_seq = snapshot.generation, snapshot.seq
            self._good_since, self._log_bytes = time.monotonic(), 0
        self._log_bytes += sum(map(len, entries))

    async def _open(self, snapshot: Snapshot) -> State:
        try:
            return await asyncio.to_thread(State.from_snapshot, snapshot.body, snapshot.seq)
        except ModelFileError as error:
            raise DamagedError(self.name, str(error)) from error
