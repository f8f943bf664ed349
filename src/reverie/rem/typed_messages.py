"""A project's latest prompts, in which to look for what its person asks again and again."""

from sqlalchemy import Connection, func, select

from reverie.store.schema.record import events

MESSAGES_COMPARED = 1_000
CHARACTERS_COMPARED = 2_000


def typed_messages(connection: Connection, project_id: int, through: int | None = None) -> list[tuple[int, str]]:
    """Each prompt's event id and opening, in the order of the ids, up to the event `through`."""
    typed = (
        select(events.c.id, func.substr(events.c.text, 1, CHARACTERS_COMPARED))
        .filter_by(project_id=project_id, type="message", actor="user", stream=None, repeated=False)
        .where(events.c.text.is_not(None))
        .order_by(events.c.id.desc())
        .limit(MESSAGES_COMPARED)
    )
    if through is not None:
        typed = typed.where(events.c.id <= through)
    return sorted((event_id, text) for event_id, text in connection.execute(typed))
