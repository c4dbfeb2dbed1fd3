"""Distilling and fitting a scorecard anew, which may take seconds: each on a copy of the model, and
on a thread that nothing else waits for."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from threading import Thread
from typing import Any, TypeVar

from yails_service.core.live_model import LiveModel
from yails_service.errors import BusyError, UnavailableError
from yails_stream import BEXAClassifier, RuleSet, YAILSClassifier

Result = TypeVar("Result")
Fit = Callable[[YAILSClassifier], Result]

MOST_AT_ONCE = 8
POLL_SECONDS = 0.2


def distill(model: YAILSClassifier) -> BEXAClassifier:
    return model.distill()


@dataclass(frozen=True)
class Freeze:
    """A call of `freeze` that can be compared with another."""

    max_rules: int | None
    monotone: dict[str, int] | None

    def __call__(self, model: YAILSClassifier) -> RuleSet:
        return model.freeze(self.max_rules, self.monotone)


class Fitter:
    """A model has one fit at a time. Equal requests that come meanwhile share the next one."""

    def __init__(self, is_stopping: Callable[[], bool]):
        self._is_stopping = is_stopping
        self._running: dict[str, tuple[Fit[Any], asyncio.Task[tuple[int, Any]]]] = {}

    async def run(self, live: LiveModel, fit: Fit[Result]) -> tuple[int, Result]:
        """Returns the `seq` of the model that was copied, and what was fitted."""
        wanted, uid = live.state.seq, live.options.uid  # a name may pass to another model
        while True:
            if uid not in self._running:
                if len(self._running) >= MOST_AT_ONCE:
                    detail = f"{MOST_AT_ONCE} other models are being distilled or fitted; try again"
                    raise BusyError(detail)
                self._running[uid] = fit, asyncio.create_task(self._on_copy(live, fit, uid))
            running, task = self._running[uid]
            while not task.done():
                if self._is_stopping():
                    raise UnavailableError("the service is stopping")
                await asyncio.wait([task], timeout=POLL_SECONDS)
            if running == fit and task.result()[0] >= wanted:
                return task.result()

    async def _on_copy(self, live: LiveModel, fit: Fit[Result], uid: str) -> tuple[int, Result]:
        result: Future[Result] = Future()

        def work(file: bytes) -> None:
            if result.set_running_or_notify_cancel():
                try:
                    result.set_result(fit(YAILSClassifier.from_bytes(file)))
                except Exception as error:
                    result.set_exception(error)

        try:
            # On a copy, since the event loop would otherwise wait at the model's lock.
            seq, file = await live.export()
            # A daemon, because a process waits for the threads of an executor before it ends.
            Thread(target=work, args=[file], name="fit", daemon=True).start()
            return seq, await asyncio.wrap_future(result)
        finally:
            del self._running[uid]
