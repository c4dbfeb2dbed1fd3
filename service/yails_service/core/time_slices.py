"""Long work on the event loop, cut up so that other models and queries are served in between."""

import asyncio
from collections.abc import Callable, Sequence
from time import perf_counter
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

SLICE_SECONDS = 0.001
GROWTH = 8  # a part is at most this many times as long as the one before


class Share:
    """One model's share of the processor: a slice per round of the loop, whatever it has to do."""

    def __init__(self) -> None:
        self.is_in_thread = False
        self.large_reply = asyncio.Lock()  # held while one is being built
        self._turn = asyncio.Lock()

    async def in_slices(
        self, items: Sequence[Item], work: Callable[[Sequence[Item], int], None]
    ) -> float:
        """Call `work(part, position of its first item)` on all items. Returns the time it took."""
        start, size, seconds = 0, 1, 0.0
        while start < len(items):
            async with self._turn:
                now = perf_counter()
                deadline = now + SLICE_SECONDS
                while start < len(items) and now < deadline:
                    work(items[start : start + size], start)
                    start += size
                    began, now = now, perf_counter()
                    seconds += now - began
                    fitting = int(size * SLICE_SECONDS / max(now - began, 1e-9))
                    size = max(1, min(fitting, size * GROWTH))
                if now >= deadline:
                    await asyncio.sleep(0)  # with the turn in hand, so the model's other work waits
        return seconds

    async def in_thread(self, work: Callable[[], Result]) -> Result:
        """Run a call that cannot be cut up and that holds the model's own lock."""
        async with self._turn:
            self.is_in_thread = True
            try:
                return await asyncio.to_thread(work)
            finally:
                self.is_in_thread = False

    async def wait_for_thread(self) -> None:
        """Waiting at the model's own lock instead would stop the whole loop."""
        while self.is_in_thread:
            async with self._turn:
                pass


async def in_slices(items: Sequence[Item], work: Callable[[Sequence[Item], int], None]) -> None:
    """The same for work that belongs to no model."""
    await Share().in_slices(items, work)
