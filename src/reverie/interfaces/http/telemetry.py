"""The outer edge of a request: its log line, its metrics, and the answer if it fails."""

import logging
import time

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from reverie.errors import ReverieError
from reverie.interfaces.http.replies import refusal

_CLIENT_LEFT = 499

log = logging.getLogger(__name__)


class Observed:
    """Records the route's name and never its path or body, which hold users' text."""

    def __init__(self, app: ASGIApp, registry: CollectorRegistry) -> None:
        self._app = app
        ProcessCollector(registry=registry)
        self._requests = Counter("reverie_requests", "Requests answered.", ["route", "status"], registry=registry)
        self._seconds = Histogram("reverie_request_seconds", "Time to answer.", ["route"], registry=registry)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        start, status, state = time.perf_counter(), 0, scope.setdefault("state", {})

        async def noting(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, noting)
        except ClientDisconnect:
            status = _CLIENT_LEFT
        except Exception as error:
            if not isinstance(error, ReverieError):
                log.exception("A request failed")
                error = ReverieError("internal_error", "Reverie failed. The server's log says where.")
            if not status:
                await refusal(error)(scope, receive, noting)
        seconds, route = time.perf_counter() - start, getattr(scope.get("route"), "name", "other")
        self._requests.labels(route, status).inc()
        self._seconds.labels(route).observe(seconds)
        caller = state["memory"].context.caller.name if "memory" in state else None
        fields = {"route": route, "status": status, "ms": round(seconds * 1000, 1), "caller": caller}
        level = logging.DEBUG if route == "healthz" and status == 200 else logging.INFO
        log.log(level, "request", extra={"fields": fields})
