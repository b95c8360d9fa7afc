"""Runs an app under uvicorn, so that clients who connect and say nothing cannot shut the others out.

Uvicorn has no option that bounds the wait for a request's headers, or that makes room for a new connection.
"""

import asyncio
import socket
import sys
from contextlib import suppress
from typing import Any

import uvicorn
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.protocols.http.h11_impl import H11Protocol

from lstmix.server.schemas import Limits

_MAX_FILES = 4_096
# For the model's own files, and for the few batches of connections that are accepted but not yet counted.
_SPARE_FILES = 128
_ACCEPTED_AT_ONCE = 16
_BACKLOG = 2_048

# A client's address and port.
_Client = tuple[str, int]


def http_server(app: ASGIApp, listener: socket.socket, limits: Limits) -> uvicorn.Server:
    """Its `run([listener])` serves `app` until a signal comes."""
    connections = _Connections(app, limits.idle_seconds)

    class Counted(H11Protocol):
        """These two methods are asyncio's, so nothing here depends on how uvicorn works inside."""

        def connection_made(self, transport: Any) -> None:
            super().connection_made(transport)
            # asyncio takes one number for how many connections it accepts at once and how many may queue.
            with suppress(OSError):  # A server that is stopping has closed it.
                listener.listen(_BACKLOG)
            # A client that has already left has no address.
            self._peer = (transport.get_extra_info("peername") or ("", 0))[:2]
            connections.add(self._peer, transport)

        def connection_lost(self, exc: Exception | None) -> None:
            connections.remove(self._peer)
            super().connection_lost(exc)

    config = uvicorn.Config(
        connections,
        http=Counted,
        ws="none",
        loop="asyncio",
        lifespan="off",
        proxy_headers=False,  # They would hide which connection a request came by.
        backlog=_ACCEPTED_AT_ONCE,
        log_level="warning",
        timeout_graceful_shutdown=limits.shutdown_seconds,
    )
    return uvicorn.Server(config)


class _Connections:
    """ASGI middleware. It closes idle connections: after `idle_seconds`, or to make room for a new one."""

    def __init__(self, app: ASGIApp, idle_seconds: float) -> None:
        self._app = app
        self._idle_seconds = idle_seconds
        self._capacity = max(_allow_open_files() - _SPARE_FILES, _ACCEPTED_AT_ONCE)
        self._open: dict[_Client, asyncio.Transport] = {}
        # Those that are owed no answer, with the one that has been so for longest first.
        self._timers: dict[_Client, asyncio.TimerHandle] = {}

    def add(self, client: _Client, transport: asyncio.Transport) -> None:
        self._open[client] = transport
        self._start_timer(client)
        if len(self._open) > self._capacity:
            oldest = next(iter(self._timers))
            self._open[oldest].abort()
            self.remove(oldest)

    def remove(self, client: _Client) -> None:
        self._open.pop(client, None)
        self._stop_timer(client)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        client = scope["client"]
        if timer := self._timers.get(client):
            timer.cancel()  # Once the headers are in, `Admission` bounds the wait for the body.

        async def watched() -> Message:
            message = await receive()
            if message["type"] == "http.request" and not message.get("more_body"):
                self._stop_timer(client)
            return message

        try:
            await self._app(scope, watched, send)
        finally:
            self._start_timer(client)

    def _start_timer(self, client: _Client) -> None:
        self._stop_timer(client)
        if transport := self._open.get(client):
            self._timers[client] = asyncio.get_running_loop().call_later(self._idle_seconds, transport.close)

    def _stop_timer(self, client: _Client) -> None:
        if timer := self._timers.pop(client, None):
            timer.cancel()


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
