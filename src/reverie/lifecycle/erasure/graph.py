"""Erasing knowledge. An erased node stays as a retired stub, whose citations keep it from being extracted again."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from sqlalchemy import Row, bindparam, select

from reverie.knowledge import revisions
from reverie.knowledge.anchors import AWAITED, Anchors, anchors_awaiting, awaited_key, is_note
from reverie.knowledge.candidates import source_key, statement_key
from reverie.knowledge.consolidation.staging_area import ARTIFACT_FIELDS, artifact_key
from reverie.knowledge.draft import Draft
from reverie.knowledge.marks import RESTS_ON, mark_key
from reverie.knowledge.model import ANCHOR_TYPES, QUOTE, Edge, Node
from reverie.knowledge.relevance import rescore
from reverie.knowledge.rows import read_nodes, select_nodes
from reverie.lifecycle.erasure.borrowed_words import borrowings, erase_accounts, erase_borrowed
from reverie.lifecycle.erasure.job import Gone, Job
from reverie.privacy.markers import ERASED
from reverie.privacy.redactions import Redaction, words_of
from reverie.store import among
from reverie.store.schema.knowledge import edges, edges_at, nodes, past_edges, past_nodes, texts

_TEXTS_AT_ONCE = 2000
_IS_KNOWLEDGE = nodes.c.type.not_in(ANCHOR_TYPES)
_LEADING_TO = select(edges.c.source_id).where(edges_at(edges.c.target_id, bindparam("ids"))).distinct()
_PAST_MENTIONS = select(past_edges.c.source_id, past_edges.c.target_id).filter_by(type="mentions")
_PAST_MENTIONS_BY = _PAST_MENTIONS.where(edges_at(past_edges.c.source_id, bindparam("ids")))
_PAST_MENTIONS_OF = _PAST_MENTIONS.where(edges_at(past_edges.c.target_id, bindparam("ids")))


def erase_nodes(job: Job, ids: Collection[int]) -> None:
    """Erase nodes, their relations, and the extracted entities that nothing else mentions. Chains keep their links."""
    draft = job.draft
    draft.load(ids)
    going = {node_id for node_id in ids if draft.node(node_id).retired_for != "erased"}
    mentioned = {edge.target_id for edge in draft.edges_from(*going) if edge.type == "mentions"}
    wanted = {edge.target_id for edge in _edges_into(draft, mentioned) if edge.source_id not in going}
    going |= {entity for entity in mentioned - wanted if draft.node(entity).extracted}
    for edge in sorted(draft.edges_from(*going) | _edges_into(draft, going)):
        if edge.type not in ("cites", "supersedes"):
            draft.unlink(edge)
    revisions.erase_nodes(draft, going)
    job.counts.nodes += len(going)
    erase_collected(job, _collected_with(draft, going))


def erase_collected(job: Job, ids: Collection[int]) -> None:
    """Erase entities that were collected as garbage, of which only the texts are left."""
    about = select(texts.c.id, texts.c.node_id).filter_by(project_id=job.project.id)
    erased = set(job.draft.entry.erased)
    left = [row for row in job.connection.execute(about.where(among(texts.c.node_id, ids))) if row.id not in erased]
    job.draft.erase_texts(row.id for row in left)
    job.counts.nodes += len({row.node_id for row in left})


def erase_all_knowledge(job: Job) -> None:
    draft, here = job.draft, {"project_id": job.project.id}
    erase_nodes(job, draft.connection.scalars(select(nodes.c.id).filter_by(**here).where(_IS_KNOWLEDGE)).all())
    draft.erase_remaining_texts(draft.connection.scalars(select(texts.c.id).filter_by(**here)))


def erase_knowledge_from(job: Job, gone: Gone) -> None:
    """Erase what rests only on these sessions and events. What has other sources stops citing them."""
    draft = job.draft

    def from_there(table: Any) -> Any:
        there = among(table.c.session_id, gone.sessions) | among(table.c.event_id, gone.events)
        return select(table.c.id).where(table.c.project_id == job.project.id, there)

    anchors = set(draft.connection.scalars(from_there(nodes).where(nodes.c.type == "MEMORY")))
    anchors |= anchors_awaiting(draft, gone.sessions)
    citing = _nodes_citing(draft, anchors)
    marks = borrowings(draft.connection, job.project.id, gone)
    resting = {mark.node_id for mark in marks if mark.field == RESTS_ON}
    others = {node_id: cited - anchors for node_id, cited in _citations(draft, citing | resting).items()}
    going = {node_id for node_id in citing if not others[node_id]}
    going |= {node_id for node_id in resting if _is_one_call(draft, others[node_id])}
    # An entity cites only the first message that named it, but rests on every node that mentions it.
    for edge in sorted(_edges_into(draft, going)):
        if edge.type == "mentions" and edge.source_id not in going and edge.target_id in going:
            its_sources = others.get(edge.source_id) or _citations(draft, [edge.source_id])[edge.source_id]
            others[edge.target_id] = {min(its_sources)}
            going.remove(edge.target_id)
    for node_id in sorted(citing - going):
        _cite_only(draft, draft.node(node_id), others[node_id])
    _close_chains(draft, going)
    erase_nodes(job, going)
    # Another wording of a node that stays may have come from there, and a collected entity leaves its text behind.
    wordings = among(texts.c.node_id, citing - going) & texts.c.field.in_(["wording", QUOTE])
    leftovers = select(texts.c.id).where(
        texts.c.project_id == job.project.id, wordings | texts.c.node_id.in_(from_there(past_nodes))
    )
    draft.erase_remaining_texts(draft.connection.scalars(leftovers))
    erase_borrowed(job, marks)
    erase_accounts(job, gone, anchors)
    rescore(draft, sorted(citing - going))


def move_citations(job: Job, copies: Mapping[int, int]) -> None:
    """Make what cites each of these events cite its copy instead."""
    draft = job.draft
    found = _anchors_of(draft, copies)
    wanted = {anchor.id: copies[anchor.event_id] for anchor in found if anchor.event_id}
    anchors = Anchors(draft, set(wanted.values()), ())
    citing = _nodes_citing(draft, wanted)
    for node_id, cited in sorted(_citations(draft, citing).items()):
        moved = {anchors.of_message(wanted[anchor]) if anchor in wanted else anchor for anchor in sorted(cited)}
        _cite_only(draft, draft.node(node_id), moved)


def redact_knowledge(job: Job, redaction: Redaction, redacted_events: Mapping[int, str]) -> None:
    """`redacted_events` has the new text of each event that has changed."""
    draft = job.draft
    matching = [
        (row, text) for row in _suspect_texts(draft, redaction) if (text := redaction.text(row.text)) != row.text
    ]
    draft.load(row.node_id for row, _ in matching if row.node_id)
    going = _retellings(draft, redaction, redacted_events)
    for row, text in matching:
        if row.id in draft.nodes and not _can_be_reworded(draft.node(row.id), text):
            going.add(row.id)
    erase_nodes(job, going)
    erased = set(draft.entry.erased)
    for row, text in matching:
        if row.id not in erased:
            _reword(job, row, text)
    _forget_artifacts(draft, [row.text for row, _ in matching if row.field == "quoted"])


def _edges_into(draft: Draft, ids: Collection[int]) -> set[Edge]:
    """Read through the draft, so that what it has already changed counts."""
    sources = draft.connection.scalars(_LEADING_TO, {"ids": list(ids)}).all()
    return {edge for edge in draft.edges_from(*sources) if edge.target_id in ids}


def _collected_with(draft: Draft, erased: Collection[int]) -> set[int]:
    """The collected entities that these nodes once mentioned, and that only erased nodes ever did."""
    made = draft.connection.execute(_PAST_MENTIONS_BY, {"project": draft.project_id, "ids": list(erased)})
    entities = {mention.target_id for mention in made}
    if not entities:
        return set()
    mentions = draft.connection.execute(_PAST_MENTIONS_OF, {"ids": list(entities)}).all()
    ends = {end for mention in mentions for end in mention}
    draft.load(ends)
    standing = {end for end in ends if end in draft.nodes and draft.node(end).retired_for != "erased"}
    return entities - standing - {mention.target_id for mention in mentions if mention.source_id in standing}


def _anchors_of(draft: Draft, event_ids: Iterable[int]) -> list[Node]:
    memories = select_nodes().filter_by(project_id=draft.project_id, type="MEMORY")
    return read_nodes(draft.connection, memories.where(among(nodes.c.event_id, event_ids)))


def _nodes_citing(draft: Draft, anchors: Collection[int]) -> set[int]:
    return {edge.source_id for edge in _edges_into(draft, anchors) if edge.type == "cites"}


def _citations(draft: Draft, ids: Iterable[int]) -> defaultdict[int, set[int]]:
    cited = defaultdict(set)
    for edge in draft.edges_from(*ids):
        if edge.type == "cites":
            cited[edge.source_id].add(edge.target_id)
    return cited


def _is_one_call(draft: Draft, anchors: set[int]) -> bool:
    """The call by which an agent stored the user's words is no second source of them."""
    return len(anchors) == 1 and is_note(draft, min(anchors))


def _cite_only(draft: Draft, node: Node, anchors: set[int]) -> None:
    for anchor in _citations(draft, [node.id])[node.id] - anchors:
        draft.unlink(Edge(node.id, "cites", anchor))
    for anchor in sorted(anchors):
        draft.link(Edge(node.id, "cites", anchor))
    sources = [(draft.node(anchor).session_id, draft.node(anchor).event_id) for anchor in sorted(anchors)]
    if (node.session_id, node.event_id) not in sources:
        draft.change(node.id, session_id=sources[0][0], event_id=sources[0][1])


def _close_chains(draft: Draft, going: set[int]) -> None:
    """What was superseded only by something that goes holds again, or else passes to the next successor."""
    for edge in sorted(draft.edges_from(*going)):
        if edge.type == "supersedes" and edge.target_id not in going:
            old = draft.node(edge.target_id)
            heir = next((node for node in revisions.successors(draft, old) if node.id not in going), None)
            revisions.undo_supersedence(draft, old.id)
            if heir:
                revisions.supersede(draft, heir.id, old.id)
    for node_id in sorted(going):
        if draft.node(node_id).superseded_by:
            revisions.undo_supersedence(draft, node_id)


def _suspect_texts(draft: Draft, redaction: Redaction) -> Iterable[Row[Any]]:
    query = select(texts).filter_by(project_id=draft.project_id).order_by(texts.c.id).limit(_TEXTS_AT_ONCE)
    rows = draft.connection.execute(query).all()
    while rows:
        if redaction.suspects("\n".join(row.text for row in rows).encode()):
            yield from rows
        rows = draft.connection.execute(query.where(texts.c.id > rows[-1].id)).all()


def _retellings(draft: Draft, redaction: Redaction, redacted_events: Mapping[int, str]) -> set[int]:
    """Extracted nodes that tell a part of the phrase: they use words of it that none of their sources has now."""
    found = _anchors_of(draft, redacted_events)
    left = {anchor.id: words_of(redacted_events[anchor.event_id]) for anchor in found if anchor.event_id}
    citing = _nodes_citing(draft, left)
    cited = _citations(draft, citing)
    resting = {node_id for node_id in citing if draft.node(node_id).extracted and cited[node_id] <= left.keys()}
    mentions = [edge for edge in _edges_into(draft, resting) if edge.type == "mentions"]
    resting -= {edge.target_id for edge in mentions if edge.source_id not in resting}
    worded = select(texts.c.id, texts.c.text).filter_by(project_id=draft.project_id).where(among(texts.c.id, resting))
    return {
        node_id
        for node_id, text in draft.connection.execute(worded)
        if (words_of(redaction.text(text)) & redaction.words()).difference(*(left[key] for key in cited[node_id]))
    }


def _can_be_reworded(node: Node, text: str) -> bool:
    return node.type != "Entity" and bool(words_of(text.replace(ERASED, "")))


def _reword(job: Job, row: Row[Any], text: str) -> None:
    draft = job.draft
    draft.erase_texts([row.id])
    if row.id in draft.nodes:
        draft.keep_text("text", text, row.id, statement_key(draft.node(row.id).type, text))
        job.counts.nodes += 1
        return
    job.counts.other += 1
    if row.field not in ("text", "quoted", "wording"):  # Only the ledger, or nothing, refers to those.
        draft.keep_text(row.field, text, row.node_id, _key_after(row, text))


def _forget_artifacts(draft: Draft, quoted: Collection[str]) -> None:
    """Any of these texts may be an artifact's id, from which its commits made the keys of other texts."""
    keys = [artifact_key(field, text) for text in quoted for field in ARTIFACT_FIELDS]
    keyed = select(texts.c.id).filter_by(project_id=draft.project_id).where(among(texts.c.key, keys))
    draft.erase_remaining_texts(draft.connection.scalars(keyed))


def _key_after(row: Row[Any], text: str) -> int | None:
    """A mark's key tells only its kind. Any other was made from the old text, and would confirm a guess of it."""
    key: int | None = row.key
    if key in (None, mark_key(row.field)):
        return key
    return awaited_key(text) if row.field == AWAITED else source_key(text)
