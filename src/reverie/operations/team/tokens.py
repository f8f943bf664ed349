"""Tokens, and who is calling."""

import re
import secrets
from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import asdict
from sqlalchemy import Connection

from reverie.errors import ReverieError
from reverie.operations.arguments import When, moment
from reverie.operations.caller import OWNER
from reverie.operations.context import Context
from reverie.operations.permissions import all_flags, caller_of, covers
from reverie.operations.registry import Role, operation
from reverie.operations.routes.route import Arguments, Route, Stores
from reverie.privacy.secrets import mask_text
from reverie.projects.catalog import PERSONAL, all_projects
from reverie.team.client import CONNECT_SECONDS, PASSING
from reverie.team.tokens import Grant, all_grants, issue, revoke

ProjectList = Annotated[list[str], Meta(min_length=1, max_length=1000)]

_NAME = re.compile(r"\w[\w .@+:/-]{0,99}")
_LIFETIME = re.compile(r"(\d{1,5})([smhd])")
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}


class Identity(Struct):
    name: str
    role: str | None
    flags: list[str]
    projects: list[str] | None  # Null is every project.
    expires_at: datetime | None


class ServerState(Struct):
    url: str
    state: Literal["ok", "unreachable", "refused"]
    reason: str | None = None
    name: str | None = None  # The name, role and flags are those of this machine's token.
    role: str | None = None
    flags: list[str] = []


class WhoAmI(Identity):
    server: ServerState | None = None  # On a joined laptop, `flags` are the owner's, for the private projects.


class TokenSummary(Identity):
    """Its `flags` are those given singly."""

    id: str
    status: str
    created_by: str
    created_at: datetime


class NewToken(TokenSummary):
    token: str


class Tokens(Struct):
    tokens: list[TokenSummary]


class Flags(Struct):
    flags: dict[str, Role]


def _with_server(stores: Stores, local_arguments: Arguments, _remote_arguments: Arguments) -> WhoAmI:
    owner: WhoAmI = stores.local(local_arguments)
    link = stores.context.link()
    assert link
    url = link.membership.url
    try:
        token: Identity = link.client.call("whoami", {}, Identity, seconds=CONNECT_SECONDS)
    except ReverieError as error:
        owner.server = ServerState(url, "unreachable" if error.code in PASSING else "refused", error.message)
        return owner
    server = ServerState(url, "ok", None, token.name, token.role, token.flags)
    return WhoAmI(token.name, token.role, owner.flags, token.projects, token.expires_at, server)


@operation(toolset=None, role="reader", permission="", route=Route("both", when_shared=_with_server))
def whoami(context: Context) -> WhoAmI:
    """Say who is calling, and what they may do. A joined laptop also says how its server answers."""
    caller = context.caller
    if caller.is_owner:
        return WhoAmI(caller.name, OWNER, list(all_flags()), None, None)
    with context.store.read() as connection:
        names = _names(connection, caller.project_ids)
    return WhoAmI(caller.name, caller.role, sorted(caller.flags), names, caller.expires_at)


@operation(toolset=None, role="admin", permission="tokens.create", command="token create", route=Route("server"))
def create_token(
    context: Context,
    name: Annotated[str, Meta(description="Who or what holds it. The ledger records this name.")],
    *,
    role: Role | None = None,
    flags: Annotated[Sequence[str] | None, Meta(description="Single permissions, besides the role's.")] = None,
    projects: Annotated[ProjectList | None, Meta(description="Limit it to these projects.")] = None,
    expires: Annotated[When, Meta(description="A lifetime such as 12h or 90d, or a time.")] = None,
) -> NewToken:
    """Create a token. It is shown once, and stored only as a hash.

    Notes:
    - A token can create, list and revoke only tokens that are no stronger. Revoking it leaves those that it created.
    - A token that is limited to projects follows them through a rename. If one is merged into a project outside its
      limit, the token no longer reaches it.
    """
    if not _NAME.fullmatch(name) or name == OWNER or mask_text(name) != name:
        raise ReverieError(
            "invalid_argument", f"A token's name is up to 100 letters, digits and . @ + : / -, other than {OWNER}."
        )
    if unknown := set(flags or ()) - all_flags().keys():
        raise ReverieError("invalid_argument", f"There is no flag {min(unknown)!r}. See `reverie token flags`.")
    if PERSONAL in (projects or ()):
        raise ReverieError("invalid_argument", f"No token reaches the project {PERSONAL!r}.")
    if not role and not flags:
        raise ReverieError("invalid_argument", "Give the token a role (reader, agent or admin), or single flags.")
    with context.store.write(keeps_briefings=True) as connection:
        grant = Grant(
            id=f"tok_{secrets.token_hex(6)}",
            name=name,
            role=role,
            flags=sorted(set(flags or ())),
            project_ids=sorted({context.writable(connection, one).id for one in projects}) if projects else None,
            created_by=context.caller.name,
            created_at=context.now(),
            expires_at=_token_expiry(context, expires),
        )
        if not covers(context.caller, caller_of(grant)):
            raise ReverieError(
                "permission_denied",
                "A token cannot create one with a stronger role, more flags, more projects or a longer life.",
            )
        return NewToken(**asdict(_token_summary(context, connection, grant)), token=issue(connection, grant))


@operation(toolset=None, role="admin", permission="tokens.read", command="token list", route=Route("server"))
def list_tokens(context: Context) -> Tokens:
    """List tokens, without their secrets."""
    with context.store.read() as connection:
        return Tokens([_token_summary(context, connection, grant) for grant in _managed_tokens(context, connection)])


@operation(toolset=None, role="admin", permission="tokens.revoke", command="token revoke", route=Route("server"))
def revoke_token(context: Context, name: Annotated[str, Meta(description="A token's id, or its name.")]) -> Tokens:
    """Revoke a token, or all of one name. It holds at once on every server."""
    with context.store.write(keeps_briefings=True) as connection:
        named = [grant for grant in _managed_tokens(context, connection) if name in (grant.id, grant.name)]
        if not named:
            raise ReverieError("not_found", "No token has that id or name. See `reverie token list`.")
        revoke(connection, [grant.id for grant in named], context.now())
        revoked = [grant._replace(revoked_at=context.now()) for grant in named]
        return Tokens([_token_summary(context, connection, grant) for grant in revoked])


@operation(toolset=None, role="reader", permission="", command="token flags", route=Route("server"))
def list_flags(context: Context) -> Flags:
    """List every permission flag, with the weakest role that has it."""
    return Flags(dict(all_flags()))


def _managed_tokens(context: Context, connection: Connection) -> list[Grant]:
    """The tokens that reach no further than the caller does, however long they last."""
    caller = replace(context.caller, expires_at=None)
    return [grant for grant in all_grants(connection) if covers(caller, caller_of(grant))]


def _token_expiry(context: Context, expires: When) -> datetime | None:
    if lifetime := _LIFETIME.fullmatch(str(expires)):
        end: datetime | None = context.now() + timedelta(**{_UNITS[lifetime[2]]: int(lifetime[1])})
    else:
        end = moment("expires", expires, end_of_day=True)
    if end and end <= context.now():
        raise ReverieError("invalid_argument", "`expires` is not in the future.")
    return end or context.caller.expires_at


def _token_summary(context: Context, connection: Connection, grant: Grant) -> TokenSummary:
    identity = (grant.name, grant.role, grant.flags, _names(connection, grant.project_ids), grant.expires_at)
    return TokenSummary(*identity, grant.id, grant.status(context.now()), grant.created_by, grant.created_at)


def _names(connection: Connection, project_ids: Collection[int] | None) -> list[str] | None:
    if project_ids is None:
        return None
    return sorted(project.name for project in all_projects(connection) if project.id in project_ids)
