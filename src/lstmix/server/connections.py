"""Runs an app under uvicorn, so that clients who connect and say nothing cannot shut the others out."""

import asyncio
import socket
import sys
from contextlib import suppress
from typing import Any, ClassVar

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.h11_impl import H11Protocol

_HEADERS_SECONDS = 10.0
# Short of the 10 s after which Docker kills a process, so that every client hears why it gets no answer.
_SHUTDOWN_SECONDS = 8
_MAX_FILES = 4_096
# For the model's own files, and for the few batches of connections that are accepted but not yet counted.
_SPARE_FILES = 128
_ACCEPTED_AT_ONCE = 16
_BACKLOG = 2_048


class HttpServer(uvicorn.Server):
    """`run([listener])` serves `app` until a signal comes."""

    def __init__(self, app: ASGIApp) -> None:
        # Uvicorn takes a class, so what a server's connections share is kept on a class of their own.
        class Connection(_Connection):
            capacity = max(_allow_open_files() - _SPARE_FILES, _ACCEPTED_AT_ONCE)
            timers: ClassVar[dict[_Connection, asyncio.TimerHandle]] = {}

        config = uvicorn.Config(
            app,
            http=Connection,
            ws="none",
            loop="asyncio",
            backlog=_ACCEPTED_AT_ONCE,
            log_level="warning",
            timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
        )
        super().__init__(config)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        # asyncio takes one number for how many connections it accepts at once and how many may queue.
        for listener in sockets or []:
            listener.listen(_BACKLOG)


class _Connection(H11Protocol):
    """Uvicorn bounds neither the wait for a request's headers nor the number of connections.

    `timers` has every open connection, in the order in which they opened or were last answered.
    Beyond `capacity`, the first that is owed no answer makes room.
    """

    capacity: ClassVar[int]
    timers: ClassVar[dict["_Connection", asyncio.TimerHandle]]

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._start_timer()
        if len(self.timers) > self.capacity:
            # There always is one: this connection has sent nothing yet.
            oldest = next(each for each in self.timers if not each._is_owed_an_answer())
            oldest._stop_timer()
            oldest.transport.abort()

    def on_response_complete(self) -> None:
        if self in self.timers:
            self._start_timer()
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_timer()
        super().connection_lost(exc)

    def _start_timer(self) -> None:
        self._stop_timer()
        self.timers[self] = self.loop.call_later(_HEADERS_SECONDS, self._close_if_idle)

    def _stop_timer(self) -> None:
        if timer := self.timers.pop(self, None):
            timer.cancel()

    def _close_if_idle(self) -> None:
        # Once the headers are in, `Admission` bounds the wait for the body.
        if not self._has_request():
            self.transport.close()

    def _has_request(self) -> bool:
        return self.cycle is not None and not self.cycle.response_complete

    def _is_owed_an_answer(self) -> bool:
        return self._has_request() and not self.cycle.more_body


def _allow_open_files() -> int:
    """Raises this process's limit towards `_MAX_FILES`, and returns how many of those it may open."""
    if sys.platform == "win32":
        return 512  # As many sockets as `select` takes there.
    import resource

    def bounded(limit: int) -> int:
        return _MAX_FILES if limit == resource.RLIM_INFINITY else min(limit, _MAX_FILES)

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if bounded(soft) < bounded(hard):
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (bounded(hard), hard))
    return bounded(resource.getrlimit(resource.RLIMIT_NOFILE)[0])
