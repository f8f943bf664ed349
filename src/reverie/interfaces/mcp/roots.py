"""Which folder the agent works in. An editor may start the server anywhere, and name its workspace as MCP roots."""

import os
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from mcp import MCPError, types
from mcp.server import ServerRequestContext

from reverie.interfaces.working_folder import caller_in
from reverie.operations.caller import Caller

_ANSWER_SECONDS = 5
_QUESTION = "roots"


class Workspace:
    def __init__(self) -> None:
        self.caller = _caller_in(None)
        self._started_in = self._folder = Path.cwd()
        self._client_answers = True

    async def follow_roots(
        self, context: ServerRequestContext[Any], request: types.InputResponseRequestParams
    ) -> types.InputRequiredResult | None:
        """Ask the client for its roots, which may have changed since the last request.

        Since protocol 2026-07-28 a server asks by answering with a question, and the client repeats its request.
        """
        offered = context.session.client_capabilities
        if not (offered and offered.roots is not None and self._client_answers):
            return None
        if context.session.can_send_request:
            try:
                question = types.ListRootsRequest()
                self._follow(await context.session.send_request(question, types.ListRootsResult, _ANSWER_SECONDS))
            except (MCPError, ValueError):
                self._client_answers = False
        elif request.request_state != _QUESTION and not request.input_responses:
            questions: types.InputRequests = {_QUESTION: types.ListRootsRequest()}
            return types.InputRequiredResult(input_requests=questions, request_state=_QUESTION)
        elif isinstance(answer := (request.input_responses or {}).get(_QUESTION), types.ListRootsResult):
            self._follow(answer)
        return None

    def _follow(self, answer: types.ListRootsResult) -> None:
        """The folder that the server started in counts if it lies in a root. Otherwise the first root does."""
        roots = [folder for root in answer.roots if (folder := _local_folder(str(root.uri)))]
        stays = not roots or any(self._started_in.is_relative_to(root) for root in roots)
        folder = self._started_in if stays else roots[0]
        if folder != self._folder:
            self.caller, self._folder = _caller_in(str(folder)), folder


def _caller_in(folder: str | None) -> Caller:
    return caller_in(folder, name="mcp", is_person=False)


def _local_folder(uri: str) -> Path | None:
    parts = urlsplit(uri)
    path = url2pathname(parts.path)
    is_local = parts.scheme == "file" and parts.netloc in ("", "localhost")
    return Path(os.path.realpath(path)) if is_local and os.path.isdir(path) else None
