"""Which provider may read which session."""

from collections.abc import Collection

from sqlalchemy import ColumnElement, exists, false, true

from reverie.config.sections import LlmSettings
from reverie.projects.catalog import PERSONAL
from reverie.rem.llm.providers.environment import COMMANDS, own_program
from reverie.rem.progress import unread_past
from reverie.store.schema.llm import llm_pauses, llm_readings
from reverie.store.schema.record import projects, sessions


def installed_agents() -> list[str]:
    return [agent for agent, command in COMMANDS.items() if own_program(command)]


def provider_for(settings: LlmSettings, source: str) -> str:
    return source if settings.provider == "agent" else settings.provider


def awaits_model(settings: LlmSettings, paused: Collection[str] = ()) -> ColumnElement[bool]:
    """True of sessions that a model has yet to read, and may."""
    if not settings.is_on or settings.provider in paused:
        return false()
    has_provider: ColumnElement[bool] = true()
    if settings.provider == "agent":
        has_provider = sessions.c.source.in_([agent for agent in installed_agents() if agent not in paused])
    is_personal = (
        exists().where(projects.c.id == sessions.c.project_id, projects.c.name == PERSONAL).correlate(sessions)
    )
    return has_provider & ~is_personal & unread_past(llm_readings.c.through)


def is_held_for_model(settings: LlmSettings) -> ColumnElement[bool]:
    """True of sessions that count as undigested until a model has read them. None waits for an agent that cannot."""
    provider = sessions.c.source if settings.provider == "agent" else settings.provider
    cannot = exists().where(llm_pauses.c.provider == provider, llm_pauses.c.cause == "unsupported").correlate(sessions)
    return awaits_model(settings) & ~cannot
