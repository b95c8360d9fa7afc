"""Lets a request's body in only if it is small enough, arrives in time, and finds the server with room."""

import asyncio
from contextlib import suppress

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from lstmix.server.schemas import Limits

_LINGER_SECONDS = 5


class Admission:
    """ASGI middleware. Starlette's own body limit bounds neither time nor number, and names no limit."""

    def __init__(self, app: ASGIApp, limits: Limits) -> None:
        self.app = app
        self.limits = limits
        self._n_inside = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] != "POST":
            return await self.app(scope, receive, send)
        is_whole = False

        async def watched() -> Message:
            nonlocal is_whole
            message = await receive()
            is_whole = not message.get("more_body")
            return message

        try:
            await self._admit(scope, watched, send)
        except ClientDisconnect:
            pass
        except HTTPException as refusal:
            headers = {"Connection": "close", **(refusal.headers or {})}
            response = JSONResponse({"detail": refusal.detail}, refusal.status_code, headers)
            await send(
                {
                    "type": "http.response.start",
                    "status": refusal.status_code,
                    "headers": response.raw_headers,
                }
            )
            await send({"type": "http.response.body", "body": response.body, "more_body": True})
            # Most clients read only once they have sent all, and would see a reset in place of the answer.
            with suppress(TimeoutError, asyncio.CancelledError):
                async with asyncio.timeout(_LINGER_SECONDS):
                    while not is_whole:
                        await watched()
            await send({"type": "http.response.body"})

    async def _admit(self, scope: Scope, receive: Receive, send: Send) -> None:
        if self._n_inside >= self.limits.requests:
            busy = f"The server has {self.limits.requests:,} requests in progress. Try again shortly."
            raise HTTPException(429, busy, {"Retry-After": "1"})
        self._n_inside += 1
        try:
            unread = [{"type": "http.request", "body": await self._body(Request(scope, receive))}]

            async def replay() -> Message:
                return unread.pop() if unread else await receive()

            # Only JSON is spoken here, and curl and urllib call a body a form unless told otherwise.
            MutableHeaders(scope=scope)["content-type"] = "application/json"
            await self.app(scope, replay, send)
        except asyncio.CancelledError:
            # Uvicorn ends the requests that outlast its shutdown in this way, and would answer them with 500.
            raise HTTPException(503, "The server is stopping. Try again.", {"Retry-After": "1"}) from None
        finally:
            self._n_inside -= 1

    async def _body(self, request: Request) -> bytes:
        self._check_size(int(request.headers.get("content-length", 0)))
        body = bytearray()
        try:
            async with asyncio.timeout(self.limits.body_seconds):
                async for chunk in request.stream():
                    body += chunk
                    self._check_size(len(body))
        except TimeoutError:
            raise HTTPException(
                408, f"The body took over {self.limits.body_seconds:g} s to arrive."
            ) from None
        return bytes(body)

    def _check_size(self, size: int) -> None:
        if size > self.limits.body_bytes:
            raise HTTPException(
                413, f"The body is over the limit of {self.limits.body_bytes:,} bytes. Send less at a time."
            )
