"""Operations as routes."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, NamedTuple

import anyio
import msgspec
from starlette.requests import Request
from starlette.responses import Response

from reverie.errors import ReverieError
from reverie.interfaces.http.recall_pool import RecallPool
from reverie.interfaces.http.replies import reply
from reverie.operations.dispatcher import run_operation
from reverie.operations.registry import OPERATIONS, Operation

# Paths that name a resource. What a path leaves out comes from the query of a GET, or the body of a POST.
_RESOURCES = {
    "archive_tree": ("POST", "/boards/{board_id:path}/archive/{entity_type}/{entity_id}"),
    "restore_tree": ("POST", "/boards/{board_id:path}/restore/{entity_type}/{entity_id}"),
    "session_document": ("GET", "/sessions/{session:path}/document"),
    "session_files": ("GET", "/sessions/{session:path}/files"),
}


class Endpoint(NamedTuple):
    method: str
    path: str
    operation: Operation


def endpoints() -> list[Endpoint]:
    remote = [operation for operation in OPERATIONS.values() if not operation.local_only]
    resources = [
        Endpoint(*_RESOURCES[operation.name], operation) for operation in remote if operation.name in _RESOURCES
    ]
    return [*(Endpoint("POST", f"/api/{operation.name}", operation) for operation in remote), *resources]


def handler(operation: Operation, recall_pool: RecallPool | None) -> Callable[[Request], Awaitable[Response]]:
    async def handle(request: Request) -> Response:
        body = await request.body()
        if recall_pool and operation.name == "recall":
            project = _from_body(body).get("project")
            return reply(await recall_pool.recall(request.state.memory.context.caller, project, body))

        def answer() -> Response:
            given = _from_body(body) if request.method == "POST" else _from_query(operation, request)
            return reply(run_operation(operation, request.state.memory.context, given | request.path_params))

        return await anyio.to_thread.run_sync(answer)

    return handle


async def no_such_operation(request: Request) -> Response:
    name = request.path_params["name"]
    if name not in OPERATIONS:
        raise ReverieError("unknown_operation", "There is no such operation. /openapi.json lists them.")
    if OPERATIONS[name].local_only:
        raise ReverieError("unknown_operation", f"{name} uses the disk of its machine, so no server offers it.")
    raise ReverieError("method_not_allowed", "Call an operation with POST.")


def _from_body(body: bytes) -> dict[str, Any]:
    try:
        return msgspec.json.decode(body or b"{}", type=dict[str, Any])
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise ReverieError("invalid_argument", f"The body must be a JSON object: {error}") from None


def _from_query(operation: Operation, request: Request) -> dict[str, Any]:
    given: dict[str, Any] = dict(request.query_params)
    for parameter in operation.parameters:
        if parameter.name in given:
            with suppress(msgspec.ValidationError):  # The operation says what is wrong with it.
                given[parameter.name] = msgspec.convert(given[parameter.name], parameter.annotation, strict=False)
    return given
