"""Bodies on their way in and out, bounded in size and in time."""

from collections import Counter
from io import BytesIO
from time import perf_counter

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive, Send

from yails_service.api.watchdog import Watchdog
from yails_service.errors import TooLargeError, TooSlowError
from yails_service.settings import Settings

CHUNK_BYTES = 2**18  # a client has `transfer_seconds` for each; a smaller body is not counted
LARGEST_BODIES_AT_ONCE = 8


class OverBudgetError(Exception):
    """No `ServiceError`, since FastAPI's handlers cannot take back a reply that it has begun."""


class Budget:
    """The bytes of the large bodies in hand. One model's may take half, to leave others room."""

    def __init__(self, settings: Settings):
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

    def __init__(
        self, budget: Budget, watchdog: Watchdog, model: str, receive: Receive, send: Send
    ):
        self.status = 500
        self.seconds = 0.0  # until the reply began
        self._began = perf_counter()
        self._n_held = 0
        self._budget = budget
        self._watchdog = watchdog
        self._model = model
        self._receive = receive
        self._send = send

    async def read_body(self, declared: int, limit: int) -> bytes:
        n_chunks, since = 0, self._began
        # One block of memory goes back to the system when it is freed; many chunks would not.
        with BytesIO() as body:
            while declared <= limit:
                try:
                    message = await self._watchdog.wait(self._receive(), since)
                except TimeoutError:
                    raise TooSlowError(f"the body stalled after {body.tell()} bytes") from None
                if message["type"] != "http.request":
                    raise ClientDisconnect
                body.write(message.get("body", b""))
                n_read = body.tell()
                if n_read > limit:
                    break
                if n_read // CHUNK_BYTES > n_chunks:
                    self._hold(n_read)
                    n_chunks, since = n_read // CHUNK_BYTES, perf_counter()
                if not message.get("more_body"):
                    return body.getvalue()
        raise TooLargeError(f"a body holds at most {limit} bytes")

    async def send_json(self, body: bytes) -> None:
        headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
        start = {"type": "http.response.start", "status": 200, "headers": headers}
        # The server takes a small reply at once, so that one needs no clock.
        send = self._send if len(body) <= CHUNK_BYTES else self.send
        self.status, self.seconds = 200, perf_counter() - self._began
        await send(start)
        await send({"type": "http.response.body", "body": body})

    async def send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            length = int(Headers(raw=message.get("headers", [])).get("content-length", 0))
            if length > CHUNK_BYTES:
                self._hold(length)
            self.status, self.seconds = message["status"], perf_counter() - self._began
        body = message.get("body", b"")
        while len(body) > CHUNK_BYTES:
            view = memoryview(body)
            await self._send_in_time(
                {**message, "body": bytes(view[:CHUNK_BYTES]), "more_body": True}
            )
            body = view[CHUNK_BYTES:]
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
            await self._watchdog.wait(self._send(message), perf_counter())
        except TimeoutError:
            raise ClientDisconnect from None
