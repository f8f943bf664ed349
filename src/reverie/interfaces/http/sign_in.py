"""Links that sign a browser in once. A browser keeps its addresses, so a link holds a ticket and never the token."""

import secrets
from threading import Event
from typing import NamedTuple

from starlette.requests import Request
from starlette.responses import Response

from reverie.errors import ReverieError
from reverie.interfaces.http.replies import reply
from reverie.team.tokens import digest_of


class Invitation(NamedTuple):
    link: str
    used: Event


_waiting: dict[bytes, tuple[dict[str, str | None], Event]] = {}  # Empty except in the process of `reverie ui`.


def invite(url: str, token: str, project: str | None = None, branch: str | None = None) -> Invitation:
    """A tab that shows nothing yet opens on the briefing of `project` and `branch`."""
    ticket, used = secrets.token_urlsafe(24), Event()
    _waiting[digest_of(ticket)] = {"token": token, "project": project, "branch": branch}, used
    return Invitation(f"{url}/#ticket={ticket}", used)


async def redeem(request: Request) -> Response:
    waiting = _waiting.pop(digest_of(request.headers.get("reverie-ticket", "")), None)
    if waiting is None:
        raise ReverieError("unauthenticated", "This link has been used. `reverie ui` has printed a new one.")
    welcome, used = waiting
    used.set()
    return reply(welcome)
