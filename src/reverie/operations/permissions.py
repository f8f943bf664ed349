"""The one registry of permission flags, and the caller that a token stands for."""

from functools import cache
from typing import get_args

from reverie.errors import ReverieError
from reverie.operations.board.items import ENTITY_FLAGS
from reverie.operations.caller import Caller
from reverie.operations.context import Context
from reverie.operations.registry import OPERATIONS, Role
from reverie.team.tokens import PREFIX, Grant, grant_of

ROLES: tuple[Role, ...] = get_args(Role)  # The weakest role comes first.
METRICS_FLAG = "metrics.read"


@cache
def all_flags() -> dict[str, Role]:
    """Every flag, with the weakest role that has it."""
    flags: dict[str, Role] = {METRICS_FLAG: "reader"}
    flags |= dict.fromkeys(ENTITY_FLAGS, "agent")
    flags |= {declared.permission: declared.role for declared in OPERATIONS.values() if declared.permission}
    return dict(sorted(flags.items()))


@cache
def flags_of(role: str | None) -> frozenset[str]:
    """An unknown role has none."""
    included = ROLES[: ROLES.index(role) + 1] if role in ROLES else ()
    return frozenset(flag for flag, weakest in all_flags().items() if weakest in included)


def caller_of(grant: Grant) -> Caller:
    flags = flags_of(grant.role).union(grant.flags)
    return Caller(
        grant.name,
        flags=flags,
        project_ids=None if grant.project_ids is None else frozenset(grant.project_ids),
        # What a program stores must not pass for its user's word.
        is_person=grant.role == "admin" or flags <= flags_of("reader"),
        role=grant.role,
        expires_at=grant.expires_at,
    )


def authenticate(context: Context, token: str) -> Caller:
    """The store is asked every time, so that a revocation holds at once on every server."""
    if token.startswith(PREFIX):
        with context.store.connect() as connection:
            grant = grant_of(connection, token)
            connection.commit()  # A rollback would make psycopg drop the connection's prepared statements.
        if grant and grant.status(context.now()) == "active":
            return caller_of(grant)
    raise ReverieError(
        "unauthenticated", "The token is missing, unknown, expired or revoked. Send `Authorization: Bearer TOKEN`."
    )


def covers(caller: Caller, other: Caller) -> bool:
    """Whether `other` can do nothing, now or with flags that later versions add, that `caller` cannot."""
    if caller.is_owner:
        return True
    return (
        not other.is_owner
        and other.flags <= caller.flags
        and flags_of(other.role) <= flags_of(caller.role)
        and (caller.project_ids is None or (other.project_ids is not None and other.project_ids <= caller.project_ids))
        and (caller.expires_at is None or (other.expires_at is not None and other.expires_at <= caller.expires_at))
    )
