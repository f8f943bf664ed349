"""Reverie as a session of the OpenAI Agents SDK."""

import asyncio
import json
import secrets
from collections.abc import Mapping
from typing import Any

from agents import TResponseInputItem
from agents.memory.session import SessionABC, await_session_mutation
from agents.memory.session_settings import SessionSettings, coerce_session_settings, resolve_session_limit

from reverie.operations.facade import Memory
from reverie.values.shelves import Put, Value


class ReverieSession(SessionABC):
    """A conversation that is also a Reverie session: what the user and the assistant say is recalled and digested."""

    def __init__(
        self,
        session_id: str,
        memory: Memory,
        *,
        project: str | None = None,
        session_settings: SessionSettings | dict[str, Any] | None = None,
    ) -> None:
        self.session_id = session_id
        self.memory = memory
        self.project = project
        self.session_settings = coerce_session_settings(session_settings or SessionSettings())

    async def get_items(self, limit: int | None = None) -> list[TResponseInputItem]:
        limit = resolve_session_limit(limit, self.session_settings)
        last = limit and max(limit, 0)
        found = await asyncio.to_thread(self.memory.get_values, self.session_id, project=self.project, last=last)
        return [json.loads(item.value) for item in found.values]

    async def add_items(self, items: list[TResponseInputItem]) -> None:
        if puts := [_put(item) for item in items]:
            await await_session_mutation(
                asyncio.to_thread(self.memory.put_values, self.session_id, puts, project=self.project, listed=True)
            )

    async def pop_item(self) -> TResponseInputItem | None:
        taken = await self._take(last=1)
        return json.loads(taken[0].value) if taken else None

    async def clear_session(self) -> None:
        await self._take(last=None)

    async def _take(self, last: int | None) -> list[Value]:
        taking = asyncio.to_thread(self.memory.take_values, self.session_id, project=self.project, last=last)
        return (await await_session_mutation(taking)).values


def _put(item: Mapping[str, Any]) -> Put:
    """Instructions, reasoning and tool traffic are kept and not indexed."""
    put = Put(secrets.token_hex(8), json.dumps(item))
    if item.get("role") in ("user", "assistant"):
        content = item.get("content") or ""
        parts = (
            [content] if isinstance(content, str) else [part.get("text") for part in content if isinstance(part, dict)]
        )
        put.role, put.text = item["role"], "\n".join(part for part in parts if isinstance(part, str))
    return put
