"""Invented sessions, as the proposers receive them."""

from reverie.sessions.events import EventRow
from reverie.store.schema.record import event_id


def user(text):
    return {"type": "message", "actor": "user", "text": text}


def assistant(text):
    return {"type": "message", "actor": "assistant", "text": text}


def tool(name, details="src/app.py"):
    return {"type": "tool_call", "actor": "assistant", "tool": name, "text": f"{name} {details}".strip()}


def session(*events):
    return [EventRow(1, event_id(7, sequence), at=sequence, **event) for sequence, event in enumerate(events, 1)]
