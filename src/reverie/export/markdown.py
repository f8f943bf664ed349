"""A session, or a project's knowledge, as Markdown. Stored text goes in code, where no renderer obeys it."""

import re
from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from typing import Any

from sqlalchemy import Connection, Row

from reverie.knowledge.model import KNOWLEDGE_TYPES, Status
from reverie.knowledge.queries.filters import Filter, listed
from reverie.knowledge.queries.node_views import Citation, NodeView, describe
from reverie.knowledge.queries.snapshot import Snapshot
from reverie.moments import from_micros
from reverie.sessions.events import EventRow
from reverie.sessions.reading.conversation import events_in_order
from reverie.sessions.reading.queries import FullTexts
from reverie.store.schema.record import split_event_id

_NODES_AT_ONCE = 500
_SECTIONS: dict[Status, str] = {"active": "", "superseded": ", superseded", "retired": ", retired"}
_BACKTICKS = re.compile("`+")
_OBEYED_BY_TERMINALS = re.compile(r"(?![\t\n]|\r\n)[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def session_blocks(connection: Connection, session: Row[Any]) -> Iterator[str]:
    yield f"# Session {_span(session.title or session.external_id)}"
    yield _facts(
        session=_span(session.external_id),
        project=_span(session.project),
        source=_span(session.source),
        branch=_span(session.branch),
        started=_time(session.created_at),
        last_active=_time(session.updated_at),
    )
    texts = FullTexts(connection, session)
    for event in events_in_order(connection, session):
        yield _heading(event)
        text = texts.of(event)
        yield "*No text is kept.*" if text is None else _fenced(text)


def knowledge_blocks(graph: Snapshot) -> Iterator[str]:
    """What holds, by type and newest first, then what was superseded and what was retired."""
    yield f"# Knowledge of {_span(graph.project.name)}"
    for status, qualifier in _SECTIONS.items():
        for kind in KNOWLEDGE_TYPES:
            nodes = listed(graph, Filter(type=kind, status=status), _NODES_AT_ONCE)
            heading = [f"## {kind}{qualifier}"]
            while page := list(islice(nodes, _NODES_AT_ONCE)):
                yield from heading
                heading = []
                for node in describe(graph, page):
                    yield from _node(node)


def _node(node: NodeView) -> Iterator[str]:
    yield f"### {_span(node.id)}"
    yield _fenced(node.text)
    yield _facts(
        said=_time(node.said_at),
        authority=node.authority,
        confidence=f"{node.confidence:.2f}",
        superseded_by=_span(node.superseded_by),
        retired=node.retired_for,
        reason=_span(node.reason),
        work_items=", ".join(map(_span, node.items)),
        sources="; ".join(map(_citation, node.citations)),
        **{field: _span(text) for field, text in node.details.items()},
    )


def _citation(citation: Citation) -> str:
    place = " message ".join(_span(name) for name in (citation.session, citation.message) if name)
    return f"{place} (removed)".strip() if citation.source_removed else place


def _heading(event: EventRow) -> str:
    is_message = event.type == "message"
    parts = [
        _span((event.speaker or event.actor) if is_message else event.type),
        _span(event.tool),
        "failed" if event.failed else "",
        event.stream and f"subagent {_span(event.stream)}",
        _time(from_micros(event.at)),
    ]
    return f"{'##' if is_message else '###'} {split_event_id(event.id)[1]}. {' · '.join(filter(None, parts))}"


def _facts(**facts: str | None) -> str:
    return "\n".join(f"- {name.replace('_', ' ').capitalize()}: {value}" for name, value in facts.items() if value)


def _time(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M:%S} UTC"


def _fenced(text: str) -> str:
    fence = _longer_run(text).ljust(3, "`")
    return f"{fence}text\n{_inert(text)}\n{fence}"


def _span(text: str | None) -> str:
    line = _inert(" ".join((text or "").split()))
    if not line:
        return ""
    ticks = _longer_run(line)
    gap = " " if "`" in line else ""
    return f"{ticks}{gap}{line}{gap}{ticks}"


def _longer_run(text: str) -> str:
    """More backticks than any run in the text has, so that it cannot close its own quotation."""
    return "`" * (max(map(len, _BACKTICKS.findall(text)), default=0) + 1)


def _inert(text: str) -> str:
    return _OBEYED_BY_TERMINALS.sub("\ufffd", text)
