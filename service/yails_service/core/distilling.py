"""BEXA's summaries, which may take seconds: each on a thread that nothing else waits for."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future
from threading import Thread

from yails_service.core.live_model import LiveModel
from yails_service.errors import BusyError, UnavailableError
from yails_stream import BEXAClassifier

MOST_AT_ONCE = 8
LOOK_SECONDS = 0.2


class Distiller:
    """A model has one search at a time. Requests that come meanwhile share the next one."""

    def __init__(self, is_stopping: Callable[[], bool]):
        self._is_stopping = is_stopping
        self._running: dict[str, tuple[int, asyncio.Future[BEXAClassifier]]] = {}

    async def distill(self, live: LiveModel) -> tuple[int, BEXAClassifier]:
        """Returns the `seq` at which the search began, and what it found."""
        wanted = live.state.seq
        while True:
            seq, search = self._running.get(live.name) or self._begin(live)
            while not search.done():
                if self._is_stopping():
                    raise UnavailableError("the service is stopping")
                await asyncio.wait([search], timeout=LOOK_SECONDS)
            await asyncio.sleep(0)  # until it has left `_running`
            if seq >= wanted:
                return seq, search.result()

    def _begin(self, live: LiveModel) -> tuple[int, asyncio.Future[BEXAClassifier]]:
        if len(self._running) >= MOST_AT_ONCE:
            raise BusyError(f"{MOST_AT_ONCE} other models are being distilled; try again")
        result: Future[BEXAClassifier] = Future()
        model = live.state.model

        def work() -> None:
            try:
                result.set_result(model.distill())
            except Exception as error:
                result.set_exception(error)

        # A daemon, because a process waits for the threads of an executor before it ends.
        Thread(target=work, name="distill", daemon=True).start()
        search = asyncio.wrap_future(result)
        search.add_done_callback(lambda _: self._running.pop(live.name))
        self._running[live.name] = live.state.seq, search
        return self._running[live.name]
