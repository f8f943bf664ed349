"""A laptop joining a server, and the server's side of that."""

import re
from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace
from sqlalchemy import Connection, delete

from reverie.errors import ReverieError
from reverie.knowledge.authors import note_sender
from reverie.operations.context import Context
from reverie.operations.registry import operation
from reverie.operations.routes.route import Route
from reverie.privacy.secrets import mask_text
from reverie.projects.catalog import PERSONAL, Project, checked_name, ensure_project, find_project
from reverie.projects.identity import add_keys, owners_of
from reverie.store import take_lock
from reverie.store.schema.team import sent, shares
from reverie.team.client import Client, checked_url
from reverie.team.inbox import imports_of, receive
from reverie.team.link import Link, Received, Sent
from reverie.team.membership import Membership, end_membership, read_membership, write_membership
from reverie.team.remotes import is_clonable, is_named_after, location_of_remote, remotes_of
from reverie.team.wire import Line, Match, Spent

Chosen = Annotated[Sequence[str] | None, Meta(description="Projects by name; `.` is the working folder's.")]
Remote = Annotated[str, Meta(max_length=500, description="A git remote, as HOST/OWNER/NAME.")]

_TOKEN = re.compile(r"[!-~]+")


class Joined(Struct):
    url: str | None  # The URL is null once this machine has left.
    projects: dict[str, str]  # What is shared, and the server's name for each.
    all_projects: bool
    sent: Sent


class _Identity(Struct):
    name: str


@operation(toolset=None, role="admin", permission="team.join", local_only=True, command="join")
def join_team(
    context: Context,
    url: str,
    *,
    token: str | None = None,
    projects: Chosen = None,
    all_projects: Annotated[bool, Meta(description="Share every project but `personal`, later ones too.")] = False,
    allow_http: Annotated[bool, Meta(description="Allow plain HTTP to another machine.")] = False,
) -> Joined:
    """Work against a team's server, and send it the history of the chosen projects. Run it again to add more.

    Notes:
    - The token can also come from stdin or `REVERIE_TOKEN`, and is kept in the home's `team.json`.
    - Earlier work items, frameworks' values, sessions that retention has reduced, and any record over the server's body
      limit stay on the laptop.
    - A read of every project covers both stores, except Cypher and the graph's and digestion's counts, which are the
      server's. Upkeep with no project, and backups, cover the laptop.
    - A limited token can tie a remote to its project only if the repository has the project's name, so that it cannot
      draw other repositories in.
    """
    url, before = checked_url(url, allow_http=allow_http), read_membership(context.home)
    standing = before if before and before.url == url else Membership(url, "")
    token = (token or standing.token).strip()
    if not _TOKEN.fullmatch(token):
        raise ReverieError("invalid_argument", "Joining needs a token from `reverie token create` on the server.")
    membership = replace(standing, token=token, all_projects=all_projects or standing.all_projects)
    client = Client(membership, context.config.team.timeout_seconds)
    client.call("whoami", {}, _Identity)
    names = [_choose(context, client, name) for name in projects or ()]
    if standing is not before:
        _forget_server(context)
    write_membership(context.home, replace(membership, projects=tuple(dict.fromkeys([*standing.projects, *names]))))
    return sync(context)


@operation(toolset=None, role="admin", permission="team.join", local_only=True, command="leave")
def leave_team(context: Context, *, projects: Chosen = None) -> Joined:
    """Stop sharing some projects, or leave the server. What it has been sent stays there, and here."""
    link = _joined(context)
    if not projects:
        end_membership(context.home)
        _forget_server(context)
        return Joined(None, {}, False, Sent())
    with context.store.read() as connection:
        shared = link.shared(connection)
        waiting = [name for name in link.membership.projects if find_project(connection, name) is None]
        leaving = {
            name: find_project(connection, context.default_target() if name == "." else name) for name in projects
        }
    if unknown := [name for name, found in leaving.items() if found not in shared and name not in waiting]:
        raise ReverieError("not_found", f"The project {unknown[0]!r} is not shared.")
    staying = [project.name for project in shared if project not in leaving.values()]
    staying += [name for name in waiting if name not in leaving]
    write_membership(context.home, replace(link.membership, projects=tuple(staying), all_projects=False))
    return Joined(link.membership.url, {name: name for name in staying}, False, Sent())


@operation(toolset=None, role="admin", permission="team.join", local_only=True)
def sync(
    context: Context, *, again: Annotated[bool, Meta(description="Offer it all again, as after a restore.")] = False
) -> Joined:
    """Send the server whatever it lacks of the shared projects."""
    link = _joined(context)
    if again:
        _forget_server(context)
    outcome = link.send(context.progress)
    link.follow(context.now())
    with context.store.read() as connection:
        shared = link.shared(connection)
        waiting = {name: name for name in link.membership.projects if find_project(connection, name) is None}
    names = {project.name: link.server_name(project) for project in shared}
    warnings = [warning for project in shared for warning in link.tell_remotes(project, again=True)]
    outcome.problems = list(dict.fromkeys([*outcome.problems, *warnings]))
    return Joined(link.membership.url, names | waiting, link.membership.all_projects, outcome)


@operation(toolset=None, role="reader", permission="projects.read", command="projects match", route=Route("laptop"))
def match_project(
    context: Context,
    project: str,
    *,
    remote: Remote | None = None,
    tie: Annotated[bool, Meta(description="The project is this repository, which has a new remote.")] = False,
) -> Match:
    """Find the project that is the same repository as a laptop's. A token that may add history creates it."""
    name = checked_name(project)
    with context.store.write() as connection:
        take_lock(connection, "project names")
        remote = remote and mask_text(remote)
        found = (
            _tied(context, connection, name, remote) if tie and remote else _matched(context, connection, name, remote)
        )
        return Match(found.name, remotes_of(connection, found.id)) if found else Match(None, [])


@operation(toolset=None, role="agent", permission="messages.add", route=Route("laptop"))
def add_history(context: Context, project: str, lines: Sequence[Line], *, usage: Sequence[Spent] = ()) -> Received:
    """Land records that a laptop has read. One that its session has had before is not added again."""
    imports = imports_of(lines)
    with context.store.write() as connection:
        project_id = context.writable(connection, project).id
        added = receive(connection, project_id, imports, usage, context.now())
        if not context.caller.is_owner:
            note_sender(
                connection, project_id, {line.entry.conversation.session for line in lines}, context.caller.name
            )
    return Received(added.sessions, added.messages)


def _matched(context: Context, connection: Connection, name: str, remote: str | None) -> Project | None:
    writes, limited = context.caller.may("messages.add"), context.caller.project_ids is not None
    named = next(iter(context.readable(connection, name)), None)
    if not remote:
        return named or (context.writable(connection, name) if writes and not limited else None)
    location = location_of_remote(remote, name)
    clone = find_project(connection, location)
    if clone and context.readable(connection, clone.name):
        return clone
    if named and not remotes_of(connection, named.id):
        # A limited token that could claim any remote would draw other people's repositories into its project.
        if writes and clone is None and (not limited or is_named_after(remote, named.name)):
            add_keys(connection, named.id, location.keys)
        return named
    if limited and named and not all(map(is_clonable, [remote, *remotes_of(connection, named.id)])):
        return named  # Nothing says that it is another repository, and the token was made for it.
    if not writes or limited:
        return None
    if named is None:
        add_keys(connection, context.writable(connection, name).id, location.keys)
    return context.writable(connection, location)


def _tied(context: Context, connection: Connection, name: str, remote: str) -> Project | None:
    """A remote that leads to another project stays there."""
    named, location = next(iter(context.readable(connection, name)), None), location_of_remote(remote, name)
    if named and context.caller.may("messages.add") and not owners_of(connection, location.keys):
        is_first = not any(map(is_clonable, remotes_of(connection, named.id)))
        if context.caller.project_ids is None or (is_first and is_named_after(remote, named.name)):
            add_keys(connection, named.id, location.keys)
    return named


def _choose(context: Context, client: Client, name: str) -> str:
    """This machine's name for a chosen project. A clone of the server's repository is it, whatever its folder."""
    if name == "." and context.caller.location:
        with context.store.write() as connection:
            return ensure_project(connection, context.caller.location, context.now()).name
    with context.store.read() as connection:
        here, personal = find_project(connection, checked_name(name)), find_project(connection, PERSONAL)
    if name == PERSONAL or (here and here == personal):
        raise ReverieError("invalid_argument", f"The project {PERSONAL!r} never leaves this machine.")
    match: Match = Match(name, []) if here else client.call("match_project", {"project": name}, Match)
    if match.name is None:
        raise ReverieError("not_found", f"There is no project {name!r} here, or for this token on the server.")
    locations = [location_of_remote(remote, name) for remote in match.remotes if is_clonable(remote)]
    with context.store.write() as connection:
        clone = next(filter(None, (find_project(connection, location) for location in locations)), None)
        if clone:
            add_keys(connection, clone.id, [f"name:{name}"])
        elif locations:
            add_keys(
                connection,
                ensure_project(connection, name, context.now()).id,
                [location.keys[0] for location in locations],
            )
    return name


def _joined(context: Context) -> Link:
    if link := context.link():
        return link
    raise ReverieError("not_joined", "This machine has not joined a server. See `reverie join`.")


def _forget_server(context: Context) -> None:
    with context.store.write() as connection:
        for table in (shares, sent):
            connection.execute(delete(table))
