"""Keeps idle and stalled clients from using up the server. uvicorn limits neither."""

import asyncio
import sys
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

HEAD_SECONDS = 10.0  # for a request's line and headers
STALL_SECONDS = 20.0  # for an upload or a download to move on by _LEAST_PROGRESS
MOST_CONNECTIONS = 1_000
_LEAST_PROGRESS = 20_000  # bytes


def connection_limit() -> int:
    """It leaves over half of the process's files to the index and to connections on their way."""
    if sys.platform == "win32":
        return 200  # select() takes 512 sockets there
    import resource

    files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return MOST_CONNECTIONS if files < 0 else max(4, min(MOST_CONNECTIONS, files // 3))


class TimedProtocol(HttpToolsProtocol):
    """Times a connection only while it is the client's turn."""

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._timer: asyncio.TimerHandle | None = None
        self._is_uploading = False
        self._received = 0
        self._wait_for_client(HEAD_SECONDS)
        if len(self.connections) > connection_limit():
            self._make_room()

    def connection_lost(self, error: Exception | None) -> None:
        self._stop_waiting()
        super().connection_lost(error)

    def on_headers_complete(self) -> None:
        self._is_uploading = True
        super().on_headers_complete()
        self._wait_for_client(STALL_SECONDS)

    def on_body(self, body: bytes) -> None:
        self._received += len(body)
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._is_uploading = False
        super().on_message_complete()
        if self.cycle and self.cycle.response_complete:  # it was refused before it had all come
            self._wait_for_client(HEAD_SECONDS)
        else:
            self._stop_waiting()

    def on_response_complete(self) -> None:
        super().on_response_complete()
        if self.cycle.response_complete or self._is_uploading:
            is_sending = self.transport.get_write_buffer_size() > 0
            self._wait_for_client(STALL_SECONDS if is_sending else HEAD_SECONDS)

    def pause_writing(self) -> None:
        super().pause_writing()
        self._wait_for_client(STALL_SECONDS)

    def resume_writing(self) -> None:
        super().resume_writing()
        if not (self._is_uploading or self.cycle.response_complete):
            self._stop_waiting()

    def _wait_for_client(self, seconds: float) -> None:
        self._stop_waiting()
        self._since = self.loop.time()
        self._timer = self.loop.call_later(seconds, self._check, self._progress())

    def _stop_waiting(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None

    def _progress(self) -> int:
        return self._received - self.transport.get_write_buffer_size()

    def _check(self, before: int) -> None:
        if self._progress() - before >= _LEAST_PROGRESS:
            self._wait_for_client(STALL_SECONDS)
        else:
            self._drop()

    def _make_room(self) -> None:
        """The client that has kept us waiting longest goes: this one, if all others are at work."""
        waiting = (c for c in self.connections if isinstance(c, TimedProtocol) and c._timer)
        min(waiting, key=lambda connection: connection._since)._drop()

    def _drop(self) -> None:
        self._stop_waiting()
        self.connections.discard(self)
        self.transport.abort()
