"""Starting the MCP server from an agent's settings, with the environment that this agent would give it."""

import os
import re
import tempfile
import time
from collections.abc import Mapping
from typing import Any, NamedTuple

import anyio
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client

from reverie.errors import ReverieError
from reverie.privacy.secrets import mask_text

_ANSWER_SECONDS = 30
_LONGEST_REASON = 300
_CODEX_PASSES_ON = ("HOME", "LOGNAME", "PATH", "SHELL", "USER", "LANG", "LC_ALL", "TERM", "TMPDIR", "TZ")
_GEMINI_WITHHOLDS = re.compile("TOKEN|SECRET|PASSWORD|PASSWD|KEY|AUTH|CREDENTIAL|CREDS|PRIVATE|CERT", re.IGNORECASE)


class Launch(NamedTuple):
    command: tuple[str, ...]
    environment: tuple[tuple[str, str], ...]


class Started(NamedTuple):
    tools: list[str]
    seconds: float  # Until the tools were listed.


def launch_of(agent: str, entry: Mapping[str, Any]) -> Launch:
    command = entry["command"] if isinstance(entry["command"], list) else [entry["command"], *entry.get("args", [])]
    own = {str(name): str(value) for name, value in (entry.get("env") or entry.get("environment") or {}).items()}
    inherited = dict(os.environ)
    if agent == "codex":
        named = [*_CODEX_PASSES_ON, *entry.get("env_vars", [])]
        inherited = {name: value for name, value in inherited.items() if name in named}
    elif agent == "gemini-cli":
        inherited = {name: value for name, value in inherited.items() if not _GEMINI_WITHHOLDS.search(name)}
    if agent != "codex":
        own = {name: os.path.expandvars(value) for name, value in own.items()}
    return Launch(tuple(map(str, command)), tuple(sorted((inherited | own).items())))


def start(launch: Launch) -> Started:
    """List the server's tools, and have it read the store."""
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as complaints:
        try:
            return anyio.run(_converse, launch, complaints)
        except Exception as error:
            cause: BaseException = error
            while isinstance(cause, BaseExceptionGroup):
                cause = cause.exceptions[0]
            complaints.seek(0)
            late = f"no answer in {_ANSWER_SECONDS} s" if isinstance(cause, TimeoutError) else ""
            reason = late or complaints.read().strip().rpartition("\n")[2] or str(cause)
            raise ReverieError(
                "server_failed", f"Its MCP server fails: {mask_text(reason)[:_LONGEST_REASON]}"
            ) from error


async def _converse(launch: Launch, complaints: Any) -> Started:
    program, *arguments = launch.command
    server = StdioServerParameters(command=program, args=arguments, env=dict(launch.environment))
    began = time.monotonic()
    with anyio.fail_after(_ANSWER_SECONDS):
        async with Client(stdio_client(server, errlog=complaints)) as client:
            tools = [tool.name for tool in (await client.list_tools()).tools]
            seconds = time.monotonic() - began
            answer = await client.call_tool("list_sessions", {"limit": 1})
    if answer.is_error:
        raise ValueError((answer.structured_content or {}).get("message", "it refuses `list_sessions`"))
    return Started(tools, seconds)
