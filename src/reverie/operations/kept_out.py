"""An agent whose session is not recorded may not store anything either, or its notes would retell the session."""

from contextlib import suppress
from pathlib import Path

from reverie.errors import ReverieError
from reverie.operations.caller import HOOK
from reverie.operations.calling_sessions import calling_sessions
from reverie.operations.context import Context
from reverie.privacy.private_spans import has_tag
from reverie.projects.catalog import all_projects
from reverie.projects.locations import values_of
from reverie.running_sessions import RunningSession
from reverie.sessions.hidden.spans import off_the_record_error, sessions_off_the_record
from reverie.unrecorded import has_unrecorded, is_switched_off, is_unrecorded

_SWITCHED_OFF = "Nothing was stored: the user keeps this session out, by REVERIE_OFF."


def require_recorded_session(context: Context, operation: str, arguments: object) -> None:
    """A laptop checks this before it sends anything to its server."""
    if is_switched_off():
        raise ReverieError("permission_denied", _SWITCHED_OFF)
    if reason := _exclusion(context):
        raise ReverieError("permission_denied", f"Nothing was stored: this folder is {reason}.")
    if context.caller.location is None or context.caller.name == HOOK:  # A hook stores none of the agent's words.
        return
    for session in calling_sessions(context.home, context.caller.location, operation, arguments):
        if _may_be_kept_out(context, session):
            _require_recorded(context, session)


def _off_the_record(context: Context) -> list[str]:
    with context.store.read() as connection:
        return sessions_off_the_record(connection, [project.id for project in all_projects(connection)])


def _may_be_kept_out(context: Context, session: RunningSession) -> bool:
    if not session.transcript or has_unrecorded(context.home) or _off_the_record(context):
        return True
    with suppress(OSError):
        return has_tag(Path(session.transcript).read_bytes())
    return False


def _require_recorded(context: Context, session: RunningSession) -> None:
    """No pass has imported this turn. It may have opened or closed a span, or begun a switched-off session's fork."""
    with suppress(OSError):
        _import(context, session)
    if is_unrecorded(context.home, session.id):
        raise ReverieError("permission_denied", _SWITCHED_OFF)
    if session.id in _off_the_record(context):
        raise off_the_record_error(session.id)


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
