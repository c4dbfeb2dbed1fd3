"""Calls to one model of a running service. This imports neither River nor the learner."""

import os
import time
from typing import Any
from urllib.parse import quote, urlsplit

import urllib3
from pydantic_core import from_json, to_json

TIMEOUT = urllib3.Timeout(connect=10, read=60)
KEPT_SOCKETS = 64
RETRIED_STATUSES = (408, 429, 502, 503, 504)


class RemoteError(Exception):
    """The service refused a call or could not be reached; then `status` is None."""

    def __init__(
        self,
        message: str,
        status: int | None = None,
        position: int | None = None,
        field: str | None = None,
    ):
        super().__init__(message)
        self.status = status
        self.position = position
        self.field = field


class Connection:
    """A call that meets a busy or absent service is repeated for `retry_seconds`.

    So give every write an id. Threads and forks may share a connection.
    Without `api_key`, the first key in `YAILS_API_KEY` is sent.
    """

    def __init__(
        self,
        url: str,
        model: str = "default",
        api_key: str | None = None,
        retry_seconds: float = 30.0,
    ):
        self._url = url
        address = urlsplit(url)
        if address.scheme not in ("http", "https") or not address.hostname:
            raise ValueError(f"{url!r} is not a URL like http://127.0.0.1:8000")
        self._model_path = f"{address.path.rstrip('/')}/models/{quote(model, safe='')}"
        self._retry_seconds = retry_seconds
        self._headers = {"Content-Type": "application/json"}
        if key := (api_key or os.environ.get("YAILS_API_KEY", "").split(",")[0]).strip():
            if not (key.isascii() and key.isprintable()):
                raise ValueError("a key is made of printable ASCII characters")
            self._headers["Authorization"] = f"Bearer {key}"
        # By process: a fork that used its parent's sockets would read the others' replies.
        self._pools: dict[int, urllib3.HTTPConnectionPool] = {}

    def call(self, method: str, path: str = "", body: object = None) -> Any:
        """`call("POST", "/learn", event)`. The body is JSON-able, or JSON already as bytes."""
        content = body if body is None or isinstance(body, bytes) else to_json(body)
        deadline = time.monotonic() + self._retry_seconds
        pause = 0.05
        while True:  # urllib3's own retries are bounded by number, and not by time
            try:
                return self._call_once(method, path, content)
            except RemoteError as error:
                passing = error.status is None or error.status in RETRIED_STATUSES
                if not passing or time.monotonic() + pause > deadline:
                    raise
            time.sleep(pause)
            pause = min(2 * pause, 1.0)

    def close(self) -> None:
        if pool := self._pools.pop(os.getpid(), None):
            pool.close()

    def _call_once(self, method: str, path: str, content: bytes | None) -> Any:
        try:
            response = self._pool().urlopen(
                method, self._model_path + path, content, self._headers, retries=False
            )
        except urllib3.exceptions.HTTPError as error:
            raise RemoteError(f"cannot reach {self._url}: {error.__cause__ or error}") from error
        is_json = response.headers.get("Content-Type", "").startswith("application/json")
        reply = from_json(response.data) if is_json and response.data else {}
        if 200 <= response.status < 300:
            return reply
        message = f"{reply.get('detail', response.reason)} (HTTP {response.status})"
        raise RemoteError(message, response.status, reply.get("position"), reply.get("field"))

    def _pool(self) -> urllib3.HTTPConnectionPool:
        process = os.getpid()
        if process not in self._pools:
            pool = urllib3.connection_from_url(self._url, maxsize=KEPT_SOCKETS, timeout=TIMEOUT)
            self._pools.setdefault(process, pool)
        return self._pools[process]
