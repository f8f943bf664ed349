"""Projects, sessions and usage."""

import msgspec

from reverie.interfaces.cli.terminal import cell, counted, gist, more, notify, say, table
from reverie.interfaces.cli.views import view
from reverie.operations.memory.projects import Merged, Projects, Renamed
from reverie.sessions.reading.finder import Occurrences
from reverie.sessions.reading.queries import SessionEvent, SessionPage, Transcript
from reverie.sessions.usage import Spend, UsageReport

_FOLDED_LENGTH = 160
_TITLE_LENGTH = 80


@view.register
def _projects(result: Projects) -> None:
    rows = [(project.name, project.sessions, project.messages, project.updated_at) for project in result.projects]
    headings = ["Project", "Sessions", "Messages", "Last active"]
    table(headings, rows, numeric=["Sessions", "Messages"], empty="No projects yet. Start with `reverie import`.")


@view.register
def _renamed(result: Renamed) -> None:
    say(f"Renamed to {result.name}. The old name still works.")


@view.register
def _merged(result: Merged) -> None:
    moved = f", with {counted(result.sessions_moved, 'session')}" if result.sessions_moved else ""
    say(f"Merged into {result.name}{moved}.")


@view.register
def _sessions(result: SessionPage) -> None:
    empty = "No sessions." if result.notices else "No session matches. `reverie import` brings in new history."
    rows = [
        (session.updated_at, session.project, session.id, session.messages, _title(session.title, session.content))
        for session in result.sessions
    ]
    headings = ["Last active", "Project", "Session", "Messages", "Title"]
    table(headings, rows, numeric=["Messages"], empty=empty, ends_in_prose=True)
    more(result.next)


@view.register
def _transcript(result: Transcript) -> None:
    say(_title(result.title, result.content) or result.id, "bold")
    say(f"{result.project} · {result.source} · {result.id} · {cell(result.created_at)}", "dim")
    for event in result.events:
        _event(event)
    if result.off_the_record_since:
        say(f"\nOff the record since {cell(result.off_the_record_since)}, until </private> is typed.", "yellow")
    if not result.events:
        say(f"No events here. The last is #{result.last_sequence}.")
    more(result.next)


@view.register
def _occurrences(result: Occurrences) -> None:
    for event in result.events:
        say(f"#{event.sequence} {event.type.replace('_', ' ')}: {' '.join(event.text.split())}")
    if not result.total:
        say("That text is not in this session.")
        return
    shown = f", of which these are the first {len(result.events):,}" if len(result.events) < result.total else ""
    say(f"Found in {counted(result.total, 'event')}{shown}. `reverie show SESSION --around NUMBER` opens one.", "dim")


def _event(event: SessionEvent) -> None:
    text = "(removed)" if event.text is None else event.text
    if event.type == "message":
        who = (event.speaker or event.actor) + (" (subagent)" if event.stream else "")
        say(f"\n#{event.sequence} {who} · {cell(event.at)}", "bold cyan" if event.actor == "user" else "bold green")
        say(f"{text}…" if event.truncated else text)
        return
    if event.type == "tool_call":
        text = _arguments_in(text)
    if text.strip() or event.tool or event.failed:
        label = event.tool or ("error" if event.failed else event.type.removeprefix("tool_"))
        say(f"  #{event.sequence} {label}: {gist(text, _FOLDED_LENGTH)}", "red" if event.failed else "dim")


def _arguments_in(call: str) -> str:
    """A tool's arguments without the JSON around them, which would fill the line."""
    try:
        return " · ".join(map(str, msgspec.json.decode(call, type=dict).values()))
    except (msgspec.DecodeError, RecursionError):
        return call


@view.register
def _usage(result: UsageReport) -> None:
    numbers = ["Input", "Output", "Cache read", "Cache write", "Cost"]
    rows = [(getattr(row, result.by), *_spend(row)) for row in result.rows]
    if rows:
        rows.append(("Total", *_spend(result)))
    empty = "No usage is recorded here. Coding agents record their tokens; chat exports do not."
    table([result.by.capitalize(), *numbers], rows, numeric=numbers, empty=empty)
    if result.unpriced_models:
        notify([f"No price is known for {', '.join(result.unpriced_models)}."])


def _spend(spend: Spend) -> tuple[object, ...]:
    cost = f"${spend.known_cost_usd:,.2f}"
    if spend.cost_usd is None:
        cost = f"{cost} + unknown" if spend.known_cost_usd else "unknown"
    return spend.input_tokens, spend.output_tokens, spend.cache_read_tokens, spend.cache_write_tokens, cost


def _title(title: str | None, content: str) -> str:
    return "(metadata only)" if content == "metadata_only" else gist(title or "", _TITLE_LENGTH)
