"""Starting work with what earlier sessions know."""

from collections import Counter
from collections.abc import Sequence
from math import ceil
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct, structs

from reverie.briefing.composer import DEFAULT_TOKENS, compose
from reverie.briefing.instruction_files import MOST_KEYS, said_in_files
from reverie.briefing.lines import BYTES_PER_TOKEN, BriefingLine, Request
from reverie.briefing.quotations import quoted
from reverie.errors import ReverieError
from reverie.operations.context import NO_HISTORY_HERE, Context
from reverie.operations.registry import operation
from reverie.operations.routes.route import Arguments, Call, Route, Stores
from reverie.operations.upkeep.repository import glance_at_projects, glance_at_repository
from reverie.operations.working_copy import name_working_branch, readable_ids, working_branch, working_checkout
from reverie.projects.catalog import PERSONAL
from reverie.projects.checkouts import checkout_of
from reverie.work.deriver import catch_up
from reverie.work.repository.history import live_checkouts

_EVENTS_CAUGHT_UP = 20_000  # A start hook cannot wait for more of a large import, and `maintain` does the rest.
_OFFLINE = "This machine is offline from the team's server, so what teammates have said is missing.\n"

AlreadySaid = Annotated[
    Sequence[int],
    Meta(
        max_length=MOST_KEYS,
        description="What a laptop's instruction files say.",
        extra_json_schema={"x-internal": True},
    ),
]
AsHook = Annotated[
    bool,
    Meta(
        description="With the hooks' budget, and as if from the project's checkout on this machine.",
        extra_json_schema={"x-internal": True},
    ),
]


class Briefing(Struct, omit_defaults=True):
    text: str
    notices: list[str] = []
    # The rest repeats `text` for a program to show, and is not sent over MCP.
    lines: list[BriefingLine] = []
    left_out: list[BriefingLine] = []  # The best of what did not fit.
    left_out_counts: dict[str, int] = {}  # All that did not fit, by section.


def _budget(max_tokens: int | None) -> int:
    return DEFAULT_TOKENS if max_tokens is None else max_tokens


def _said_in_checkout(context: Context, project: str | None) -> list[int]:
    checkout = working_checkout(context, project)
    return said_in_files(checkout.root) if checkout else []


def _catch_up(context: Context, project: str | None) -> None:
    project_ids = readable_ids(context, project, all_projects=False)
    catch_up(context.store, project_ids, most_events=_EVENTS_CAUGHT_UP, keeps_briefings=True)


def _as_hook_asks(context: Context, project: str | None, branch: str | None) -> Arguments:
    """What a hook would add to a call, after the look at the repository that its working folder would prompt.

    The web UI has no working folder, and yet must show what the agent gets.
    """
    roots = []
    if project is not None:
        with context.store.read() as connection:
            within = context.readable(connection, project)
            roots = [Path(root) for found in within for root in live_checkouts(connection, found.id)]
        _catch_up(context, project)  # The glance asks about the branches that this finds.
        glance_at_projects(context, within)
    on_branch = [root for root in roots if (found := checkout_of(root)) and found.branch() == branch]
    said = said_in_files((on_branch or roots)[0]) if roots else []
    return {"max_tokens": context.config.hooks.briefing_tokens, "already_said": said, "as_hook": False}


def _describe_checkout(stores: Stores, arguments: Arguments) -> None:
    name_working_branch(stores, arguments)
    if arguments["as_hook"]:
        arguments.update(_as_hook_asks(stores.context, arguments["project"], arguments["branch"]))
    arguments["already_said"] = arguments["already_said"] or _said_in_checkout(stores.context, arguments["project"])


def _merge_briefings(local: Call, remote: Call, arguments: Arguments) -> Briefing:
    """This machine's part may take a third of the budget, and the server's takes what is left."""
    budget = _budget(arguments["max_tokens"])
    ours: Briefing = local(arguments | {"max_tokens": budget // 3})
    own_text = f"\n{ours.text}" if ours.text else ""
    spent = ceil(len(own_text.encode()) / BYTES_PER_TOKEN)
    theirs: Briefing = remote(arguments | {"max_tokens": max(budget - spent, 0)})
    counts = dict(Counter(theirs.left_out_counts) + Counter(ours.left_out_counts))
    text = (theirs.text + own_text).lstrip()
    return Briefing(text, theirs.notices, theirs.lines + ours.lines, theirs.left_out + ours.left_out, counts)


def _brief_from_laptop(stores: Stores, arguments: Arguments, error: ReverieError) -> Briefing:
    """An agent starts better from this machine's history than from none."""
    budget = _budget(arguments["max_tokens"])
    spent = ceil(len(_OFFLINE) / BYTES_PER_TOKEN)
    ours: Briefing = stores.local(arguments | {"max_tokens": max(budget - spent, 0)}, with_copies=True)
    text = ours.text.replace("\n", f"\n{_OFFLINE}", 1)  # A hook hands over the text alone.
    if not text and budget > 2 * spent:
        text = quoted(_OFFLINE.strip())
    return structs.replace(ours, text=text, notices=[f"{error} This is from this machine's history alone."])


@operation(
    toolset="memory",
    role="reader",
    permission="memory.briefing",
    default_tool=True,
    route=Route(
        prepare=_describe_checkout, merge=_merge_briefings, with_personal="always", when_offline=_brief_from_laptop
    ),
)
def briefing(
    context: Context,
    *,
    project: str | None = None,
    branch: Annotated[str | None, Meta(description="By default the working folder's.")] = None,
    max_tokens: Annotated[int, Meta(ge=0, le=100_000)] | None = None,
    already_said: AlreadySaid = (),
    as_hook: AsHook = False,
) -> Briefing:
    """What to know before starting: where work stopped, the user's rules, decisions and known traps.

    Notes:
    - `max_tokens` is 1,500 by default, counted at three bytes a token.
    - The user's later word on a rule is found by vectors and shared words. The more they have said since, the closer it
      must be. It outlives retention, but not erasure.
    - A command is listed for each of tests, lint, types, build and an all-in-one check: the one that passed in most
      sessions, unless the last two could not get it to pass.
    - What `AGENTS.md`, `CLAUDE.md`, `.claude/CLAUDE.md`, `CLAUDE.local.md` or `GEMINI.md` has word for word is left
      out, and counted.
    - A branch counts as merged if `main` or `master` has its commits, their subjects, its pull request's number or most
      of its lines. A briefing from a working folder looks again if a ref has moved, for at most 1.5 seconds.
    - A start hook that runs out of time hands over the last briefing, unless something in it has been withdrawn or
      erased since.
    """
    branch = branch or working_branch(context, project)
    if as_hook and context.caller.is_owner:
        return briefing(context, project=project, branch=branch, **_as_hook_asks(context, project, branch))
    said = frozenset(already_said or _said_in_checkout(context, project))
    _catch_up(context, project)
    glance_at_repository(context, project)
    with context.store.read() as connection:
        within = context.readable(connection, project)
        projects = list(dict.fromkeys(within + context.readable(connection, PERSONAL)))
        budget = _budget(max_tokens)
        composed = compose(
            Request(connection, context.views, projects, budget, context.now(), context.caller.location, branch, said)
        )
    # A briefing is of one project, so the usual hint to look in all of them does not apply.
    notices = [it for it in context.scope_notices(project, False, within) if it != NO_HISTORY_HERE]
    return Briefing(composed.text, notices, composed.lines, composed.left_out, composed.left_out_counts)
