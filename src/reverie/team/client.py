"""Calling a server's operations."""

from functools import cache
from ipaddress import ip_address
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import msgspec

from reverie.config.environment import own_accounts
from reverie.errors import ReverieError
from reverie.team.membership import Membership
from reverie.team.wire import CALLER_HEADER, RemoteCaller, write_caller

if TYPE_CHECKING:
    import httpx2

CONNECT_SECONDS = 5
# Failures that say nothing against the request, which is worth sending again later.
PASSING = ("server_unreachable", "store_unavailable", "store_busy", "rate_limited")
# The server will not answer this laptop at all, which must not keep its owner from their private projects.
SHUT_OUT = (*PASSING, "unauthenticated")


class Client:
    def __init__(self, membership: Membership, timeout: float) -> None:
        self._membership = membership
        self._timeout = timeout

    def call(
        self,
        operation: str,
        arguments: object,
        result_type: Any = Any,
        remote_caller: RemoteCaller | None = None,
        seconds: float | None = None,
    ) -> Any:
        import httpx2

        url = self._membership.url
        headers = {"Authorization": f"Bearer {self._membership.token}", "Content-Type": "application/json"}
        try:
            response = _connections(url).post(
                f"{url}/api/{operation}",
                content=msgspec.json.encode(arguments),
                headers=headers | ({CALLER_HEADER: write_caller(remote_caller)} if remote_caller else {}),
                timeout=httpx2.Timeout(min(self._timeout, seconds or self._timeout), connect=CONNECT_SECONDS),
            )
        except httpx2.HTTPError as error:
            raise ReverieError("server_unreachable", f"{url} did not answer: {error}") from None
        if response.status_code != 200:
            raise _failure(url, response)
        try:
            return msgspec.json.decode(response.content, type=result_type)
        except msgspec.DecodeError as error:
            raise ReverieError(
                "server_unreachable", f"{url} did not answer as this version of Reverie does: {error}"
            ) from None


def checked_url(url: str, *, allow_http: bool) -> str:
    import httpx2

    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and httpx2.URL(url).host.encode("idna") and parts.port != 0
    except (ValueError, httpx2.InvalidURL):
        usable = False
    if not usable or not url.isprintable() or set(url) & set("@?# "):
        raise ReverieError("invalid_argument", "Write the server's address like https://reverie.example.com.")
    if parts.scheme == "http" and not allow_http and not _is_loopback(url):
        raise ReverieError(
            "invalid_argument", "Plain HTTP would show the token to the network. Use https://, or pass --allow-http."
        )
    return url.rstrip("/")


@cache
def _connections(url: str) -> "httpx2.Client":
    import httpx2

    with own_accounts():
        return httpx2.Client(trust_env=not _is_loopback(url))  # No proxy can reach this machine's loopback.


def _is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _failure(url: str, response: "httpx2.Response") -> ReverieError:
    try:
        return ReverieError(**msgspec.json.decode(response.content, type=dict[str, Any]))
    except (msgspec.DecodeError, TypeError):  # A proxy answered, not Reverie.
        code = "too_large" if response.status_code == 413 else "server_unreachable"
        return ReverieError(code, f"{url} answered with status {response.status_code}.")
