"""An agent whose session is not recorded may not store anything either, or its notes would retell the session."""

from reverie.errors import ReverieError
from reverie.operations.context import Context
from reverie.projects.locations import values_of
from reverie.unrecorded import is_switched_off


def require_recorded_session(context: Context) -> None:
    if is_switched_off():
        raise ReverieError("permission_denied", "Nothing was stored: the user keeps this session out, by REVERIE_OFF.")
    if reason := _exclusion(context):
        raise ReverieError("permission_denied", f"Nothing was stored: this folder is {reason}.")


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
