"""Every route of the server."""

from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from datetime import datetime
from functools import cache
from typing import Any

import anyio
from mcp.server import ServerRequestContext
from mcp.server.streamable_http_manager import StreamableHTTPASGIApp, StreamableHTTPSessionManager
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest
from sqlalchemy import select
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from reverie.errors import ReverieError
from reverie.interfaces.http.guards import Gate, SameSite
from reverie.interfaces.http.openapi import openapi_document
from reverie.interfaces.http.recall_pool import RecallPool
from reverie.interfaces.http.replies import reply
from reverie.interfaces.http.rest import endpoints, handler, no_such_operation
from reverie.interfaces.http.sign_in import redeem
from reverie.interfaces.http.telemetry import Observed
from reverie.interfaces.mcp.server import build_server
from reverie.interfaces.mcp.tools import chosen_tools
from reverie.interfaces.web.pages import page_routes
from reverie.operations.facade import Memory
from reverie.operations.permissions import METRICS_FLAG

THREADS = 16  # Fewer than the database's connections, so that requests queue here and not for one of those.


def build_app(
    memory: Memory,
    *,
    hosts: Iterable[str] = (),
    toolsets: Sequence[str] = (),
    owner_token: tuple[str, datetime] | None = None,
    recall_pool: RecallPool | None = None,
) -> Starlette:
    registry, document = CollectorRegistry(), cache(openapi_document)
    tools = [tool for tool in chosen_tools(toolsets) if not tool.local_only]
    # Without sessions, any server behind a load balancer can take any request.
    mcp = StreamableHTTPSessionManager(
        build_server(tools, _memory_of),
        stateless=True,
        json_response=True,
        max_request_body_size=memory.context.config.server.max_body_megabytes << 20,
    )

    def healthz(_request: Request) -> Response:
        try:
            with memory.context.store.read() as connection:
                connection.execute(select(1))
        except ReverieError as error:  # Its message names the database's address, and this route is open.
            raise ReverieError("store_unavailable", "The database cannot be reached.") from error
        return reply({"status": "ok"})

    def metrics(request: Request) -> Response:
        request.state.memory.context.caller.require(METRICS_FLAG)
        request.state.memory.context.caller.require_every_project()
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    @asynccontextmanager
    async def lifespan(_app: Starlette) -> AsyncIterator[None]:
        anyio.to_thread.current_default_thread_limiter().total_tokens = THREADS
        async with mcp.run():
            yield

    gated = [Middleware(Gate(memory, owner_token).around)]
    routes = [
        *(
            Route(path, handler(operation, recall_pool), methods=[method], name=operation.name, middleware=gated)
            for method, path, operation in endpoints()
        ),
        Route("/api/{name:path}", no_such_operation, methods=["GET", "POST"], name="other", middleware=gated),
        Route("/mcp", StreamableHTTPASGIApp(mcp), name="mcp", middleware=gated),
        Route("/metrics", metrics, middleware=gated),
        Route("/healthz", healthz),
        Route("/openapi.json", lambda _request: reply(document()), name="openapi"),
        Route("/sign-in", redeem, methods=["POST"], name="sign_in"),
        *page_routes(),
    ]
    around = [
        Middleware(Observed, registry),
        Middleware(SameSite, [*hosts, *memory.context.config.server.allowed_hosts]),
    ]
    return Starlette(routes=routes, middleware=around, lifespan=lifespan)


def _memory_of(context: ServerRequestContext[Any]) -> Memory:
    assert context.request
    memory: Memory = context.request.state.memory
    return memory.acting_for(replace(memory.context.caller, is_person=False))
