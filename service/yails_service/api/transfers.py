"""Bodies on their way in and out, bounded in size and in time."""

import asyncio
from collections import Counter
from time import perf_counter

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive, Send

from yails_service.errors import TooLargeError, TooSlowError
from yails_service.settings import Settings

PIECE = 2**18  # a client has `transfer_seconds` for each; a smaller body is not counted
LARGEST_BODIES_AT_ONCE = 8


class OverBudgetError(Exception):
    """No `ServiceError`, since FastAPI's handlers cannot take back a reply that it has begun."""


class Budget:
    """The bytes of the large bodies in hand. One model's may take half, to leave others room."""

    def __init__(self, settings: Settings):
        self.seconds_per_piece = settings.transfer_seconds
        self._largest_body = settings.max_body_bytes
        self._limit = LARGEST_BODIES_AT_ONCE * settings.max_body_bytes
        self._held: Counter[str] = Counter()

    def grow(self, model: str, before: int, after: int) -> None:
        """Let one exchange hold `after` bytes instead of `before`."""
        # A model's file may be larger than the whole budget, and must still be able to pass.
        extra = min(after, self._largest_body) - before
        if self._held.total() + extra > self._limit or self._held[model] + extra > self._limit / 2:
            raise OverBudgetError
        self._held[model] += after - before

    def release(self, model: str, n_bytes: int) -> None:
        self._held -= Counter({model: n_bytes})


class Exchange:
    """One request and its reply. `send` stands in for the server's own."""

    status = 500
    replied_at = 0.0
    _n_held = 0

    def __init__(self, budget: Budget, model: str, receive: Receive, send: Send):
        self._budget = budget
        self._model = model
        self._receive = receive
        self._send = send

    async def read_body(self, declared: int, limit: int) -> bytes:
        chunks: list[bytes] = []
        n_read = n_pieces = 0
        try:
            async with asyncio.timeout(self._budget.seconds_per_piece) as clock:
                while declared <= limit:
                    message = await self._receive()
                    if message["type"] != "http.request":
                        raise ClientDisconnect
                    chunks.append(message.get("body", b""))
                    n_read += len(chunks[-1])
                    if n_read > limit:
                        break
                    if n_read // PIECE > n_pieces:
                        n_pieces = n_read // PIECE
                        self._hold(n_read)
                        now = asyncio.get_running_loop().time()
                        clock.reschedule(now + self._budget.seconds_per_piece)
                    if not message.get("more_body"):
                        return b"".join(chunks)
        except TimeoutError:
            raise TooSlowError(f"the body stalled after {n_read} bytes") from None
        finally:
            chunks.clear()  # an error's traceback would keep them
        raise TooLargeError(f"a body holds at most {limit} bytes")

    async def send_json(self, body: bytes) -> None:
        headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
        start = {"type": "http.response.start", "status": 200, "headers": headers}
        # The server takes a small reply at once, so that one needs no clock.
        send = self._send if len(body) <= PIECE else self.send
        self.status, self.replied_at = 200, perf_counter()
        await send(start)
        await send({"type": "http.response.body", "body": body})

    async def send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            length = int(Headers(raw=message.get("headers", [])).get("content-length", 0))
            if length > PIECE:
                self._hold(length)
            self.status, self.replied_at = message["status"], perf_counter()
        body = message.get("body", b"")
        while len(body) > PIECE:
            view = memoryview(body)
            await self._send_in_time({**message, "body": bytes(view[:PIECE]), "more_body": True})
            body = view[PIECE:]
        await self._send_in_time({**message, "body": bytes(body)} if body else message)

    def close(self) -> None:
        if self._n_held:
            self._budget.release(self._model, self._n_held)

    def _hold(self, n_bytes: int) -> None:
        if n_bytes > self._n_held:
            self._budget.grow(self._model, self._n_held, n_bytes)
            self._n_held = n_bytes

    async def _send_in_time(self, message: Message) -> None:
        try:
            async with asyncio.timeout(self._budget.seconds_per_piece):
                await self._send(message)
        except TimeoutError:
            raise ClientDisconnect from None
