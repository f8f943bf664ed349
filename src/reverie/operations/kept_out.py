"""An agent whose session is not recorded may not store anything either, or its notes would retell the session."""

from contextlib import suppress
from pathlib import Path

from reverie.errors import ReverieError
from reverie.operations.caller import HOOK
from reverie.operations.context import Context
from reverie.privacy.private_spans import has_tag
from reverie.projects.catalog import all_projects
from reverie.projects.locations import location_of, values_of
from reverie.running_sessions import RunningSession, active_sessions, likely_callers
from reverie.sessions.hidden.spans import off_the_record_error, sessions_off_the_record
from reverie.unrecorded import is_switched_off, is_unrecorded


def require_recorded_session(context: Context) -> None:
    """A laptop checks this before it sends anything to its server."""
    callers = _calling_sessions(context)
    if is_switched_off() or any(is_unrecorded(context.home, session.id) for session in callers):
        raise ReverieError("permission_denied", "Nothing was stored: the user keeps this session out, by REVERIE_OFF.")
    if reason := _exclusion(context):
        raise ReverieError("permission_denied", f"Nothing was stored: this folder is {reason}.")
    for session in callers:
        if _is_off_the_record(context, session):
            raise off_the_record_error(session.id)


def _calling_sessions(context: Context) -> list[RunningSession]:
    location = context.caller.location
    if location is None or context.caller.name == HOOK:  # A hook stores none of the agent's words.
        return []
    place = location.key("root") or location.key("path")
    active = active_sessions(context.home)
    return likely_callers([(at, session) for at, session in active if place in location_of(session.folder).keys])


def _is_off_the_record(context: Context, session: RunningSession) -> bool:
    """A span may have opened or closed in this very turn, which no pass has imported yet."""
    with suppress(OSError):
        if session.transcript is None or has_tag(Path(session.transcript).read_bytes()):
            _import(context, session)
    with context.store.read() as connection:
        return session.id in sessions_off_the_record(connection, [it.id for it in all_projects(connection)])


def _import(context: Context, session: RunningSession) -> None:
    from reverie.ingest.importer import Importer
    from reverie.ingest.router import Router
    from reverie.ingest.writing.sinks import StoreSink
    from reverie.sources.registry import all_sources

    if session.transcript:
        paths = [Path(session.transcript)]
    else:
        paths = [path for source in all_sources() if source.name == session.agent for path in source.usual_paths()]
    router = Router(context.config.importing, chosen=None, fallback=context.default_target())
    sink = StoreSink(context.store, router, context.now, context.writable)
    Importer(context.store, router, sink, lambda _done, _total: None).run(paths)


def _exclusion(context: Context) -> str | None:
    settings, location = context.config.importing, context.caller.location
    if location is None or not (settings.exclude_projects or settings.exclude_paths):
        return None
    from reverie.ingest.router import Router
    from reverie.sources.entries import Conversation

    router = Router(settings, chosen=None, fallback=location)
    for folder in sorted(values_of(location.keys, "path")):
        if reason := router.refusal(context.store, Conversation("agent", "", folder=folder)):
            return reason
    return None
