"""Filling a graph as digestion and agents do."""

from contextlib import contextmanager

import pytest
from sqlalchemy import select

from reverie import ReverieError
from reverie.knowledge.candidates import NodeCandidate
from reverie.knowledge.draft import Draft
from reverie.knowledge.ledger import head_of
from reverie.knowledge.placement import place
from reverie.store.schema.record import events, split_event_id


def digest(memory, session, text, *, at=None, **fields):
    """Extract one decision from a session of one message, as digestion would."""
    memory.add_messages([{"project": "shop", "session": session, "id": session, "text": text, "at": at}])
    with memory.context.store.read() as connection:
        event = connection.scalar(select(events.c.id).filter_by(message_id=session))
    said, source = NodeCandidate("said", "Decision", text, "user", 0.9, (event,), **fields), split_event_id(event)[0]
    return revise(memory, lambda draft: place(draft, [said], digested_session=source)).placed["said"]


def add_graph(memory, project, nodes, edges):
    revise(memory, lambda draft: place(draft, nodes, edges), project)


def revise(memory, change, project="shop"):
    with memory.context.store.write() as connection:
        draft = Draft(connection, memory.context.writable(connection, project).id, "owner", memory.context.now())
        result = change(draft)
        draft.seal("test")
    return result


def head(memory):
    with memory.context.store.read() as connection:
        return head_of(connection, memory.context.existing(connection, "shop").id)


def node(name, node_type, title, **more):
    return {"candidate_id": name, "node_type": node_type, "title": title, **more}


def edge(source, edge_type, target):
    names = {"candidate_id": f"{source} {edge_type} {target}", "from_candidate_id": source, "to_candidate_id": target}
    return {**names, "edge_type": edge_type}


def staged(memory, *candidates, artifact="design", content="v1", project="shop"):
    opened = memory.kg_begin_consolidation("spec", artifact, content, project=project).consolidation_id
    for candidate in candidates:
        add = memory.kg_add_node_candidate if "node_type" in candidate else memory.kg_add_edge_candidate
        add(opened, candidate)
    return opened


def consolidate(memory, *candidates, **options):
    return memory.kg_commit_consolidation(staged(memory, *candidates, **options)).node_ids


def decide(memory, text, supersedes=None, **options):
    return memory.remember(text, type="Decision", project="shop", supersedes=supersedes, **options).id


def ids(found):
    return [member.id for member in found]


@contextmanager
def refused(code):
    with pytest.raises(ReverieError) as raised:
        yield
    assert raised.value.code == code, raised.value
