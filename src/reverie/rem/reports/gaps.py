"""Gaps in a session's work: code that was changed with no test run after."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime

from msgspec import Struct
from sqlalchemy import Connection, select

from reverie.sessions.events import EventRow
from reverie.sessions.skeletons import FULL
from reverie.store import among
from reverie.store.schema.record import event_id, events, projects, sessions, split_event_id
from reverie.store.schema.rem import digests
from reverie.text.lazy_patterns import lazy_pattern

_MOST_EDITS_KEPT = 200
_EDITING_TOOL = lazy_pattern(
    r"(?:multi|notebook)?edit(?:_file)?|write(?:_file)?|(?:apply_?)?patch|(?:str_?|search_)?replace|create_file",
    re.IGNORECASE,
)
_CODE_FILE = lazy_pattern(
    r"\.(?:pyi?|[cm]?[jt]sx?|go|rs|java|kts?|scala|rb|php|swift|cs|c|cc|cpp|h|hpp|exs?|dart|lua|sql|vue|svelte|zig)$"
)
_TEST_RUN = lazy_pattern(
    r"(?:^|[;&|(\n]|-l?c )\s{0,9}(?:\w{1,40}=\S{0,200} |timeout \w{1,9} |time |npx |bunx "
    r"|(?:\S{0,200}/)?python[\d.]{0,5} (?:-m )?"
    r"|(?:uv|poetry|pipenv|hatch|pdm) run |(?:bundle|pnpm|mise) exec (?:-- )?){0,6}(?:\S{0,200}/)?"
    r"(?:pytest|unittest|tox|nox|jest|vitest|mocha|rspec|phpunit|ctest|gotestsum|bats"
    r"|(?:go|cargo|npm|pnpm|yarn|bun|deno|node|make|just|mise|task|mix|dotnet|swift|mvnw?|gradlew?|bazel|rake|rails"
    r"|flutter|zig|playwright|manage\.py)(?: run| build| -\S{1,60}){0,4} (?:--)?(?:test|nextest|check|verify|ci))\b"
    r"|(?:^ |\n)(?:Run|Re-?run)\b[^\n]{0,60}\btests?\b"  # The agent's own description of the call.
)


class Gap(Struct):
    type: str
    project: str
    session: str
    at: datetime
    files: list[str]


def untested_edits(earlier: Sequence[int], new_events: Iterable[EventRow]) -> list[int]:
    """The sequence numbers of edits to code that no test run has followed, given those found before."""
    edits: dict[object, int] = {sequence: sequence for sequence in earlier}
    for event in new_events:
        if event.type == "tool_result" and event.failed:
            edits.pop(event.call_id, None)
        elif event.type == "tool_call" and event.tool and event.text:
            if not _EDITING_TOOL.fullmatch(event.tool):
                if _TEST_RUN.search(event.text.removeprefix(event.tool)):
                    edits.clear()
            elif not event.repeated and _code_files(event.tool, event.text):
                edits[event.call_id or event.id] = split_event_id(event.id)[1]
    return list(edits.values())[-_MOST_EDITS_KEPT:]


def gaps_in(connection: Connection, project_ids: Collection[int], limit: int) -> Iterator[Gap]:
    """The gaps of the most recently active sessions that have any."""
    with_gaps = (
        select(sessions, digests.c.untested, projects.c.name)
        .join(digests, digests.c.session_id == sessions.c.id)
        .join(projects, projects.c.id == sessions.c.project_id)
        .where(among(sessions.c.project_id, project_ids), digests.c.untested.is_not(None), sessions.c.content == FULL)
        .order_by(sessions.c.updated_at.desc(), sessions.c.id.desc())
    )
    for session in connection.execute(with_gaps.limit(limit)).all():
        ids = [event_id(session.id, sequence) for sequence in session.untested]
        edits = select(events.c.tool, events.c.text).where(
            events.c.project_id == session.project_id, among(events.c.id, ids)
        )
        if files := {file for tool, text in connection.execute(edits) for file in _code_files(tool, text or "")}:
            yield Gap("TEST_GAP", session.name, session.external_id, session.updated_at, sorted(files))


def _code_files(tool: str, call_text: str) -> list[str]:
    return [line for line in call_text.removeprefix(tool).strip().splitlines() if _CODE_FILE.search(line)]
