"""Refuses, before reading their bodies, requests from other sites and uploads past the limits."""

from collections.abc import Iterable
from ipaddress import ip_address
from urllib.parse import urlsplit

from fastapi import HTTPException
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from epiframe.web.schema import MOST_BYTES, TOO_LARGE

_ENVELOPE = 1 << 16  # a form's own bytes; requests this small are never refused as too many
_MOST_ARRIVING = 4 * MOST_BYTES
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def busy() -> HTTPException:
    return HTTPException(429, "The server is busy. Try again in a moment.", {"Retry-After": "2"})


class Guard:
    def __init__(self, app: ASGIApp, hosts: Iterable[str]) -> None:
        self._app, self._hosts = app, {"localhost", *(host.lower() for host in hosts)}
        self._arriving = 0  # bytes, of the requests that have no answer yet

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        received = 0

        async def receive_within_limits() -> Message:
            nonlocal received
            message = await receive()
            received += (size := len(message.get("body", b"")))
            self._arriving += size
            self._check_size(received, self._arriving)
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        try:
            self._check_site(headers := Headers(scope=scope))
            declared = int(headers.get("content-length", 0))
            self._check_size(declared, self._arriving + declared)
        except HTTPException as error:
            refusal = JSONResponse({"detail": error.detail}, error.status_code, error.headers)
            return await refusal(scope, receive, send_with_headers)
        try:
            await self._app(scope, receive_within_limits, send_with_headers)
        finally:
            self._arriving -= received

    def _check_size(self, own: int, of_all: int) -> None:
        if own > MOST_BYTES + _ENVELOPE:
            raise HTTPException(413, TOO_LARGE)
        if own > _ENVELOPE and of_all > _MOST_ARRIVING:
            raise busy()

    def _check_site(self, headers: Headers) -> None:
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        if not self._is_ours(host):
            raise HTTPException(403, "Unknown host name. Start the server with --allow-host NAME.")
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            raise HTTPException(403, "Pages of other sites may not use this server.")

    def _is_ours(self, host: str) -> bool:
        """Another site can point its name at this server, but cannot have our address as origin."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in self._hosts or bool(ip_address(name))
        except ValueError:
            return False
