"""What sessions did."""

import shlex
import textwrap

from reverie.briefing.handoffs import listed
from reverie.interfaces.cli.terminal import cell, say, table
from reverie.interfaces.cli.views import view
from reverie.operations.memory.authors import Why
from reverie.operations.memory.work import Branches, Handoff, Timeline
from reverie.text.gists import clipped

_WIDTH = 110


@view.register
def _handoff(result: Handoff) -> None:
    for line in result.text.split("\n"):
        say(line)


@view.register
def _timeline(result: Timeline) -> None:
    for day in result.days:
        say(f"{day.day:%A} {day.day}", "bold")
        for session in day.sessions:
            say(f"  {session.title or '(untitled)'}", "cyan")
            say(f"    {' · '.join(filter(None, [session.project, session.branch, session.source, session.id]))}", "dim")
            if session.summary:
                _paragraph(clipped(session.summary, 2 * _WIDTH - 20), "    ")
            if session.files:
                others = session.file_count - len(session.files[:3])
                say(f"    Edited {', '.join(session.files[:3])}{f' (and {others} more)' if others else ''}")
            if session.commits:
                say(f"    Committed {listed(session.commits, 2, '; ')}")
            if session.pull_requests:
                say(f"    Opened {listed(session.pull_requests, 3)}")
        say()
    if not result.days:
        say("No session was active then.")


@view.register
def _why(result: Why) -> None:
    say(result.path + (f":{result.line}" if result.line else ""), "bold")
    for commit in result.commits:
        say(f"{commit.hash[:9]} {cell(commit.authored_at)} {commit.subject}")
    for session in result.sessions:
        say(f"\n{session.title or '(untitled)'}", "cyan")
        say(f"{session.source} · {cell(session.updated_at)} · {session.id}", "dim")
        hits = [hit for hit in result.hits if (hit.project, hit.session) == (session.project, session.id)]
        for hit in hits:
            status = f", with a statement since {hit.status}" if hit.status else ""
            _paragraph(f"{'Said' if hit.actor == 'assistant' else 'Asked'} (#{hit.sequence}{status}): {hit.text}", "  ")
        if hits:
            named = f"{shlex.quote(session.id)} -p {shlex.quote(session.project)}"
            say(f"  reverie show {named} --around {hits[0].sequence}", "dim")


@view.register
def _branches(result: Branches) -> None:
    rows = [(branch.updated_at, branch.sessions, branch.name) for branch in result.branches]
    table(["Last active", "Sessions", "Branch"], rows, numeric=["Sessions"], empty="No session recorded a branch.")


def _paragraph(text: str, indent: str) -> None:
    for line in textwrap.wrap(text, _WIDTH, initial_indent=indent, subsequent_indent=indent, break_long_words=False):
        say(line)
