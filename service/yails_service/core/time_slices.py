"""Long work on the event loop, cut up so that other models and queries are served in between."""

import asyncio
from collections.abc import Callable, Sequence
from time import perf_counter
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
Work = Callable[[Sequence[Item], int], None]

SLICE_SECONDS = 0.001
# One slow item can make a slice this long. A rest then gives others the many rounds of a request.
LONG_SLICE_SECONDS = 0.005
REST_SECONDS = 0.003
GROWTH = 8  # a part is at most this many times as long as the one before


class _Progress(Generic[Item]):
    def __init__(self, items: Sequence[Item], work: Work[Item]):
        self._items, self._work = items, work
        self._start, self._size = 0, 1
        self.is_done = not items

    def go_on(self, seconds: float) -> float:
        """Work for about so long, and return how long it was."""
        began = now = perf_counter()
        while not self.is_done and now - began < seconds:
            self._work(self._items[self._start : self._start + self._size], self._start)
            self._start += self._size
            self.is_done = self._start >= len(self._items)
            before, now = now, perf_counter()
            fitting = int(self._size * seconds / max(now - before, 1e-9))
            self._size = max(1, min(fitting, self._size * GROWTH))
        return now - began


class Scheduler:
    """Gives one model a time slice per round of the event loop, however much it has to do."""

    def __init__(self) -> None:
        self.is_in_thread = False
        self.large_reply = asyncio.Lock()  # held while one is being built
        self._lock = asyncio.Lock()

    async def in_slices(self, items: Sequence[Item], work: Work[Item]) -> float:
        """Call `work(part, position of its first item)` on all items. Returns the time it took."""
        progress, total = _Progress(items, work), 0.0
        while not progress.is_done:
            async with self._lock:
                seconds = progress.go_on(SLICE_SECONDS)
                total += seconds
                # It holds the lock while it pauses, so that the model's other work waits too.
                if seconds >= SLICE_SECONDS:
                    await asyncio.sleep(REST_SECONDS if seconds > LONG_SLICE_SECONDS else 0)
        return total

    async def in_threaded_slices(self, items: Sequence[Item], work: Work[Item]) -> None:
        """The same for work that only reads the model, and of which one item may take long."""
        progress = _Progress(items, work)
        while not progress.is_done:
            await self.in_thread(lambda: progress.go_on(LONG_SLICE_SECONDS))

    async def in_thread(self, work: Callable[[], Result]) -> Result:
        """Run a call that cannot be cut up and that holds the model's own lock."""
        async with self._lock:
            self.is_in_thread = True
            try:
                return await asyncio.to_thread(work)
            finally:
                self.is_in_thread = False

    async def wait_for_thread(self) -> None:
        """Waiting at the model's own lock instead would stop the whole loop."""
        while self.is_in_thread:
            async with self._lock:
                pass
