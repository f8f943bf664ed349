"""What a request must pass before it reaches anything: host, origin, token, rate and size."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from math import ceil

import anyio
from limits import RateLimitItemPerSecond
from limits.storage import MemoryStorage
from limits.strategies import SlidingWindowCounterRateLimiter
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from reverie.errors import ReverieError
from reverie.interfaces.http.replies import refusal
from reverie.operations.caller import Caller
from reverie.operations.facade import Memory
from reverie.operations.permissions import authenticate
from reverie.team.tokens import digest_of
from reverie.team.wire import CALLER_HEADER, read_caller

LOOPBACK = ("localhost", "127.0.0.1", "::1")
_BURST_SECONDS = 2


class SameSite:
    """Keeps out web pages: those of other sites, and those whose name has been pointed at this address."""

    def __init__(self, app: ASGIApp, hosts: Iterable[str]) -> None:
        self._app = app
        self._hosts = {*LOOPBACK, *map(_host_name, hosts)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        error = None if scope["type"] == "lifespan" else self._objection(Headers(scope=scope))
        await (refusal(error) if error else self._app)(scope, receive, send)

    def _objection(self, headers: Headers) -> ReverieError | None:
        host = headers.get("host", "").lower()
        if _host_name(host) not in self._hosts:
            return ReverieError("foreign_host", "This server does not go by that name. See `serve --allow-host`.")
        if any(origin.lower() not in (f"http://{host}", f"https://{host}") for origin in headers.getlist("origin")):
            return ReverieError("foreign_origin", "Pages of other sites may not call this server.")
        return None


class Gate:
    """Admits the holder of a token, and leaves the memory as they may use it in `request.state.memory`."""

    def __init__(self, memory: Memory, owner_token: tuple[str, datetime] | None = None) -> None:
        """`owner_token`, with its expiry, is stored nowhere and acts as the memory's own caller."""
        self._memory = memory
        self._settings = memory.context.config.server
        self._owner = {digest_of(owner_token[0]): owner_token[1]} if owner_token else {}
        seconds = max(_BURST_SECONDS, ceil(1 / self._settings.requests_per_second))
        self._rate = RateLimitItemPerSecond(round(self._settings.requests_per_second * seconds), seconds)
        self._limiter = SlidingWindowCounterRateLimiter(MemoryStorage())

    def around(self, app: ASGIApp) -> ASGIApp:
        async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
            headers = Headers(scope=scope)
            caller = await self._caller(headers)
            scope.setdefault("state", {})["memory"] = self._memory.acting_for(caller)
            await app(scope, await self._bounded(headers, receive), send)

        return guarded

    async def _caller(self, headers: Headers) -> Caller:
        scheme, _, token = headers.get("authorization", "").partition(" ")
        token = token.strip() if scheme.lower() == "bearer" else ""
        digest = digest_of(token)
        if token:
            self._spend(digest)
        if digest in self._owner and self._memory.context.now() < self._owner[digest]:
            return self._memory.context.caller
        caller = await anyio.to_thread.run_sync(authenticate, self._memory.context, token)
        if CALLER_HEADER not in headers:
            return caller
        remote_caller = read_caller(headers[CALLER_HEADER])
        # A token that may add history can already speak as the user, in a message. No other gains that by saying so.
        believed = caller.is_person or caller.may("messages.add")
        is_person = remote_caller.is_person and believed
        return replace(caller, location=remote_caller.location, is_person=is_person, timezone=remote_caller.timezone)

    def _spend(self, digest: bytes) -> None:
        if not self._limiter.hit(self._rate, digest.hex()):
            rate = self._settings.requests_per_second
            raise ReverieError("rate_limited", f"A token may make {rate:g} requests a second. Try again shortly.")

    async def _bounded(self, headers: Headers, receive: Receive) -> Receive:
        """Reads the body here, so that REST and MCP refuse a large one alike, and before they parse any of it."""
        megabytes = self._settings.max_body_megabytes
        too_large = ReverieError("too_large", f"A request may have {megabytes} MB. Send it in parts.")
        if int(headers.get("content-length", 0)) > megabytes << 20:
            raise too_large
        body, more = bytearray(), True
        while more:
            message = await receive()
            if message["type"] == "http.disconnect":
                raise ClientDisconnect
            body += message.get("body", b"")
            more = message.get("more_body", False)
            if len(body) > megabytes << 20:
                raise too_large
        unread: list[Message] = [{"type": "http.request", "body": bytes(body)}]

        async def replayed() -> Message:
            return unread.pop() if unread else await receive()

        return replayed


def _host_name(host: str) -> str:
    """The host without its port, or the brackets of an IPv6 address."""
    name, colon, port = host.lower().rpartition(":")
    has_port = colon and port.isdigit() and (":" not in name or name.endswith("]"))
    return (name if has_port else host.lower()).strip("[]")
