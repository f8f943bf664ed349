"""The briefing's lines that come from the knowledge graph."""

from collections import Counter
from itertools import product
from typing import Any, get_args

from sqlalchemy import func, select, text

from reverie.briefing.lines import DECISIONS, NOTES, RULES, TRAPS, Line, Priority, Request, Section
from reverie.knowledge.authors import authors_of
from reverie.knowledge.marks import marks_in, texts_on
from reverie.knowledge.model import KNOWLEDGE_TYPES, MODEL, PROVISIONAL_BELOW, QUOTE, RULE_TYPES, Authority, Node
from reverie.knowledge.rows import load_nodes
from reverie.knowledge.user_rules import is_rule
from reverie.projects.catalog import PERSONAL, Project
from reverie.recall.statuses import live_rivals
from reverie.store.schema.knowledge import nodes
from reverie.text.gists import clipped
from reverie.text.wording import subject_of
from reverie.zones import local_day

_TYPES = [name for name in KNOWLEDGE_TYPES if name != "Entity"]
_SECTION_OF = {"Decision": DECISIONS, "Alternative": DECISIONS, "Bug": TRAPS, "Learning": TRAPS}
_SPEAKERS = {"user": "user said", "assistant": "assistant said", "agent": "an agent stored"}
_STANDING = {"user": 0.25, "agent": 0.15, "assistant": 0.0}  # Added to relevance, so that age alone does not bury it.

# Each kind is a short range of the index: a type and an authority, or what a person vouched for, however low it ranks.
_KINDS = [
    *(f"type = '{name}' AND authority = '{who}'" for name, who in product(_TYPES, get_args(Authority))),
    *(f"type = '{name}' AND authority = 'user' AND extracted = false" for name in _TYPES),
]
# It is text, since SQLAlchemy takes far longer to build and compile fifty selects than a database takes to run them.
_BEST_OF_EACH_KIND = text(
    " UNION ALL ".join(
        f"SELECT id FROM (SELECT id FROM nodes WHERE project_id = :project AND status = 'active' AND {kind} "
        "ORDER BY relevance_score DESC, id DESC LIMIT :most) AS best"
        for kind in _KINDS
    )
)


def node_lines(request: Request) -> list[Line]:
    found = [line for project in request.projects for line in _lines_of(request, project)]
    return sorted(found, key=_rank, reverse=True)


def _lines_of(request: Request, project: Project) -> list[Line]:
    connection = request.connection
    pinned = {mark.node_id for mark in marks_in(connection, project.id, "pinned")}
    best = connection.scalars(_BEST_OF_EACH_KIND, {"project": project.id, "most": request.most_lines})
    live = [node for node in load_nodes(connection, project.id, {*best, *pinned}).values() if node.status == "active"]
    _count_unread(request, project, live)
    ids = [node.id for node in live]
    text_of = {mark.node_id: mark.text for mark in texts_on(connection, project.id, ids, "text")}
    quote_of: dict[int, str] = {}
    for mark in texts_on(connection, project.id, ids, QUOTE):
        quote_of[mark.node_id] = _closer(text_of.get(mark.node_id, ""), mark.text, quote_of.get(mark.node_id))
    disputed = live_rivals(connection, project.id, ids)
    questioned = {mark.node_id for mark in marks_in(connection, project.id, "withdrawal")}
    authors = authors_of(connection, live)
    lines = []
    for node in live:
        if node.id not in text_of:
            continue
        labels = [node.name, str(local_day(node.last_said_at)), _speaker(node)]
        if node.id in authors:
            labels.insert(-1, f"from {authors[node.id]}")
        if len(request.worked_in) > 1 or project.name == PERSONAL:
            labels.append(clipped(project.name, 60))
        if node.type == "Alternative":
            labels.append("rejected")
        if node.id in disputed:
            labels.append("disputed")
        if _is_guess(node):
            labels.append("a guess")
        if node.type == "Bug" and node.extracted:
            labels.append("a past bug")
        if node.id in questioned:
            labels.append("an agent asks to withdraw it")
        section = RULES if is_rule(node, text_of[node.id], node.id in quote_of) else _section_of(node)
        line = Line(section, text_of[node.id], labels, project, node, priority=_priority(node, node.id in pinned))
        if (quote := quote_of.get(node.id)) and quote.casefold().rstrip(".!") not in line.text.casefold():
            line.quote = quote
        lines.append(line)
    return lines


def _closer(note: str, quote: str, other: str | None) -> str:
    """A rule that was asked for again has several quotations, and most are errands that say only a part of it."""
    return quote if other is None else max(quote, other, key=lambda one: len(subject_of(one) & subject_of(note)))


def _count_unread(request: Request, project: Project, read: list[Node]) -> None:
    for (node_type, authority), count in Counter((node.type, node.authority) for node in read).items():
        if count >= request.most_lines:
            alike = {"project_id": project.id, "type": node_type, "authority": authority, "status": "active"}
            stored = request.connection.execute(select(func.count()).select_from(nodes).filter_by(**alike)).scalar_one()
            section = RULES if node_type in RULE_TYPES and authority == "user" else _SECTION_OF.get(node_type, NOTES)
            request.unread[section] = request.unread.get(section, 0) + stored - count


def _speaker(node: Node) -> str:
    authority = node.authority or "agent"
    return "a model noted" if authority == "agent" and node.agent == MODEL else _SPEAKERS[authority]


def _is_guess(node: Node) -> bool:
    return node.confidence < PROVISIONAL_BELOW


def _priority(node: Node, is_pinned: bool) -> Priority:
    if is_pinned:
        return Priority.PINNED
    is_vouched_for = node.authority == "user" and not node.extracted and not _is_guess(node)
    return Priority.VOUCHED_FOR if is_vouched_for else Priority.OTHER


def _rank(line: Line) -> tuple[Any, ...]:
    node = line.node
    assert node
    standing = 0 if line.section == TRAPS else _STANDING[node.authority or "agent"]  # Anybody may find a cause.
    return not _is_guess(node), node.relevance_score + standing, node.last_said_at, node.id


def _section_of(node: Node) -> Section:
    return NOTES if _is_guess(node) else _SECTION_OF.get(node.type, NOTES)
