"""The answers to the requests that open a connection, which need neither the SDK nor the store.

They are the SDK's own answers, as a test checks. Whatever is unusual is left to the SDK.
"""

import json
import os
from functools import cache
from importlib.metadata import version
from typing import Any

from reverie.interfaces.mcp.instructions import INSTRUCTIONS

# The default tools and the prompts. scripts/mcp_listings.py writes it from the declarations.
LISTINGS_FILE = os.path.join(os.path.dirname(__file__), "listings.json")

STATEFUL_VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")  # These open with `initialize`.
STATELESS_VERSION = "2026-07-28"  # Each request names it, and the client's capabilities.

_META = "io.modelcontextprotocol/"
_CAPABILITIES = {"prompts": {"listChanged": False}, "tools": {"listChanged": False}}
_LISTINGS = {"tools/list": "tools", "prompts/list": "prompts"}


@cache
def server_info() -> dict[str, str]:
    return {"name": "reverie", "version": version("reverie")}


class Handshake:
    def __init__(self, listings: dict[str, Any]) -> None:
        self._listings = listings
        self._initialized = False

    def answer(self, method: str, parameters: dict[str, Any]) -> dict[str, Any] | None:
        greeting = {"capabilities": _CAPABILITIES, "instructions": INSTRUCTIONS}
        name = _LISTINGS.get(method, "")
        listing = {name: self._listings[name]} if name in self._listings and not parameters.get("cursor") else None
        if method == "initialize":
            if not _is_usual_opening(parameters):
                return None
            self._initialized = True
            return greeting | {"protocolVersion": parameters["protocolVersion"], "serverInfo": server_info()}
        if self._initialized:
            return listing
        result = greeting | {"supportedVersions": [STATELESS_VERSION]} if method == "server/discover" else listing
        if result is None or not _is_stateless(parameters):
            return None
        about = {f"{_META}serverInfo": server_info()}
        return result | {"resultType": "complete", "cacheScope": "private", "ttlMs": 0, "_meta": about}


def default_listings() -> dict[str, Any]:
    with open(LISTINGS_FILE, "rb") as file:
        listings: dict[str, Any] = json.load(file)
    return listings


def _is_usual_opening(parameters: dict[str, Any]) -> bool:
    client = parameters.get("clientInfo")
    return (
        parameters.get("protocolVersion") in STATEFUL_VERSIONS
        and isinstance(parameters.get("capabilities"), dict)
        and isinstance(client, dict)
        and all(isinstance(client.get(key), str) for key in ("name", "version"))
    )


def _is_stateless(parameters: dict[str, Any]) -> bool:
    meta = parameters.get("_meta")
    return (
        isinstance(meta, dict)
        and meta.get(f"{_META}protocolVersion") == STATELESS_VERSION
        and isinstance(meta.get(f"{_META}clientCapabilities"), dict)
    )
