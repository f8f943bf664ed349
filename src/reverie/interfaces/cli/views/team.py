"""Tokens, and a laptop's link to its server."""

from datetime import datetime

from reverie.interfaces.cli.terminal import cell, console, counted, notify, printable, say, table
from reverie.interfaces.cli.views import view
from reverie.operations.caller import OWNER
from reverie.operations.team.membership import Joined
from reverie.operations.team.tokens import Flags, NewToken, Tokens, WhoAmI


@view.register
def _new_token(result: NewToken) -> None:
    say(result.token, "bold")
    say(f"For {result.name}, in {_listed(result.projects)}, {_until(result.expires_at)}. It is not shown again.")


@view.register
def _tokens(result: Tokens) -> None:
    rows = [
        (
            token.id,
            token.name,
            token.role,
            " ".join(token.flags),
            _listed(token.projects),
            token.expires_at,
            token.status,
        )
        for token in result.tokens
    ]
    headings = ["Id", "Name", "Role", "Further flags", "Projects", "Expires", "Status"]
    table(headings, rows, empty="No tokens. `reverie token create` makes one.")


@view.register
def _identity(result: WhoAmI) -> None:
    role = f", as {result.role}" if result.role not in (None, result.name) else ""
    say(f"{result.name}{role}, in {_listed(result.projects)}, {_until(result.expires_at)}.", "bold")
    if server := result.server:
        say(f"{server.url}: {server.reason}" if server.reason else f"Joined to {server.url}.")
    if result.role != OWNER:  # The owner has every flag, so none is listed.
        console().print(printable(f"Flags: {', '.join((server or result).flags)}"), style="dim")


@view.register
def _flags(result: Flags) -> None:
    table(["Flag", "Weakest role"], result.flags.items())


@view.register
def _joined(result: Joined) -> None:
    if result.url is None:
        say("This machine works by itself again. What the server was sent stays there.")
        return
    notify(result.sent.problems)
    if result.projects:
        table(["Shared project", "On the server"], result.projects.items())
    elif not result.all_projects:
        notify(["No project is shared. Choose some with `reverie join URL --project NAME`."])
    say(f"Working against {result.url}. Sent {counted(result.sent.messages, 'new message')}.")


def _until(expiry: datetime | None) -> str:
    return f"until {cell(expiry)}" if expiry else "with no expiry"


def _listed(projects: list[str] | None) -> str:
    return "every project" if projects is None else ", ".join(projects)
