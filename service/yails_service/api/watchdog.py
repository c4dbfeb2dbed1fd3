"""Time limits on waiting for a client."""

import asyncio
from collections.abc import Awaitable
from time import perf_counter
from typing import Any, TypeVar

Result = TypeVar("Result")


class Watchdog:
    """Ends the waits for clients that take too long. One timer serves them all.

    `asyncio.timeout` would set one for each request, at a tenth of a prediction's whole cost.
    """

    def __init__(self, seconds: float):
        self._seconds = seconds
        self._deadlines: dict[asyncio.Task[Any], float] = {}
        self._overdue: set[asyncio.Task[Any]] = set()
        self._timer: asyncio.TimerHandle | None = None

    async def wait(self, transfer: Awaitable[Result], since: float) -> Result:
        """Raises `TimeoutError` once its time is up. `since` is a reading of `perf_counter`."""
        task = asyncio.current_task()
        assert task is not None
        self._deadlines[task] = since + self._seconds
        if self._timer is None:
            self._check_later()
        try:
            return await transfer
        except asyncio.CancelledError:
            if task in self._overdue and task.uncancel() == 0:
                raise TimeoutError from None
            raise
        finally:
            del self._deadlines[task]
            self._overdue.discard(task)

    def _check_later(self) -> None:
        self._timer = asyncio.get_running_loop().call_later(self._seconds / 10, self._check)

    def _check(self) -> None:
        self._timer, now = None, perf_counter()
        for task, deadline in self._deadlines.items():
            if now > deadline and task not in self._overdue:
                self._overdue.add(task)
                task.cancel()
        if self._deadlines:
            self._check_later()
