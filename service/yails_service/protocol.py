"""HTTP by zttp, which is quick, and by h11 for a connection whose headers are too long for it."""

from uvicorn.protocols.http.h11_impl import H11Protocol
from uvicorn.protocols.http.zttp_impl import ZttpProtocol

LONGEST_LINE = 16 << 10  # that zttp takes; it has no setting for this


class Protocol(ZttpProtocol):
    _head = b""  # what has come since the last reply
    _last: object = None  # the request that had that reply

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
