"""BEXA's summaries, which may take seconds: each on a thread that nothing else waits for."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future
from threading import Thread

from yails_service.core.live_model import LiveModel
from yails_service.errors import BusyError, UnavailableError
from yails_stream import BEXAClassifier, YAILSClassifier

MOST_AT_ONCE = 8
LOOK_SECONDS = 0.2


class Distiller:
    """A model has one search at a time. Requests that come meanwhile share the next one."""

    def __init__(self, is_stopping: Callable[[], bool]):
        self._is_stopping = is_stopping
        self._running: dict[str, asyncio.Task[tuple[int, BEXAClassifier]]] = {}

    async def distill(self, live: LiveModel) -> tuple[int, BEXAClassifier]:
        """Returns the `seq` of the model that was searched, and what was found."""
        wanted = live.state.seq
        while True:
            if live.name not in self._running:
                if len(self._running) >= MOST_AT_ONCE:
                    raise BusyError(f"{MOST_AT_ONCE} other models are being distilled; try again")
                self._running[live.name] = asyncio.create_task(self._search(live))
            search = self._running[live.name]
            while not search.done():
                if self._is_stopping():
                    raise UnavailableError("the service is stopping")
                await asyncio.wait([search], timeout=LOOK_SECONDS)
            if search.result()[0] >= wanted:
                return search.result()

    async def _search(self, live: LiveModel) -> tuple[int, BEXAClassifier]:
        result: Future[BEXAClassifier] = Future()

        def work(file: bytes) -> None:
            if result.set_running_or_notify_cancel():
                try:
                    result.set_result(YAILSClassifier.from_bytes(file).distill())
                except Exception as error:
                    result.set_exception(error)

        try:
            # On a copy, since the event loop would otherwise wait at the model's lock.
            seq, file = await live.export()
            # A daemon, because a process waits for the threads of an executor before it ends.
            Thread(target=work, args=[file], name="distill", daemon=True).start()
            return seq, await asyncio.wrap_future(result)
        finally:
            del self._running[live.name]
