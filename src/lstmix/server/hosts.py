"""Keeps web pages away from a server on their reader's machine.

A page can point its own domain name at 127.0.0.1, and then call the server as its own site. This is DNS
rebinding. The browser still sends that name as `Host`, so only addresses and known names are answered.
"""

import ipaddress
from collections.abc import Iterable
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

_REFUSAL = "The server does not answer to the name in the Host header. Start it with --allow-host NAME."


class KnownHosts:
    """ASGI middleware. Starlette's own cannot pass every address, and its refusal names no remedy."""

    def __init__(self, app: ASGIApp, names: Iterable[str]) -> None:
        self.app = app
        self._names = {"localhost", *(name.lower() for name in names)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # Every browser sends the header, and some health checks do not.
        if scope["type"] == "http" and not self._is_known(Headers(scope=scope).get("host", "localhost")):
            await JSONResponse({"detail": _REFUSAL}, 403)(scope, receive, send)
        else:
            await self.app(scope, receive, send)

    def _is_known(self, header: str) -> bool:
        try:
            name = urlsplit(f"//{header}").hostname or ""
            if name not in self._names:
                ipaddress.ip_address(name)
        except ValueError:
            return False
        return True
