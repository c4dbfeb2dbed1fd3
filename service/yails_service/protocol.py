"""uvicorn's zttp protocol with buffered writes, and h11 where the headers are too long for it."""

import asyncio
from typing import Any, cast

from uvicorn.protocols.http.h11_impl import H11Protocol
from uvicorn.protocols.http.zttp_impl import ZttpProtocol

LONGEST_LINE = 16 << 10  # that zttp takes; it has no setting for this
BUFFER_BYTES = 16 << 10


class BufferedTransport:
    """Joins the small writes of one round of the event loop.

    uvicorn writes a reply's head and its body apart, and a packet costs as much as a prediction.
    """

    def __init__(self, transport: asyncio.Transport, loop: asyncio.AbstractEventLoop):
        self._transport, self._loop = transport, loop
        self._buffer = b""
        self.is_closing = transport.is_closing

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def write(self, data: bytes) -> None:
        if not self._buffer:
            self._loop.call_soon(self.flush)
        self._buffer += data
        if len(self._buffer) > BUFFER_BYTES:  # a slow reader must still hold up its sender
            self.flush()

    def flush(self) -> None:
        data, self._buffer = self._buffer, b""
        if data and not self.is_closing():
            self._transport.write(data)

    def close(self) -> None:
        self.flush()
        self._transport.close()


class Protocol(ZttpProtocol):
    _head = b""  # what has come since the last reply
    _last: object = None  # the request that had that reply

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._buffered = BufferedTransport(transport, self.loop)
        self.transport = cast(asyncio.Transport, self._buffered)

    def eof_received(self) -> None:
        self._buffered.flush()  # the transport closes next

    def data_received(self, data: bytes) -> None:
        cycle = self.cycle
        if cycle is None or (cycle.response_complete and not cycle.more_body):
            self._last, self._head = cycle, self._head + data
        super().data_received(data)
        if self.cycle is not self._last:
            self._head = b""

    def handle_remote_protocol_error(self) -> None:
        """If it is malformed too, h11 refuses it in turn."""
        if len(self._head) < LONGEST_LINE or self.cycle is not self._last:
            return super().handle_remote_protocol_error()
        self.connections.discard(self)
        other = H11Protocol(self.config, self.server_state, self.app_state)
        other.connection_made(self.transport)
        self.transport.set_protocol(other)
        return other.data_received(self._head)
