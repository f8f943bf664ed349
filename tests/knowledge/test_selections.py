"""A reader that stays open follows the ledger, and finds what a new reader would."""

import pytest

from reverie.knowledge import revisions
from reverie.knowledge.draft import Draft
from reverie.knowledge.queries.selections import Selection, Selections
from reverie.store.schema.knowledge import nodes

ACTIVE = Selection((nodes.c.type == "Fact") & (nodes.c.status == "active"))


@pytest.fixture
def memory(open_memory, database):
    return open_memory(database, "[embedding]\nenabled = false")


def found(memory):
    return {node.id for node in memory.kg_query_natural("cache", project="shop").nodes}


def test_searches_follow_each_kind_of_change(memory):
    first = memory.remember("The cache is Redis.", project="shop").id
    assert found(memory) == {first}
    second = memory.remember("The cache is Varnish.", supersedes=first).id
    third = memory.remember("Warm the cache nightly.", project="shop", type="Decision").id
    assert found(memory) == {second, third}
    memory.retract(third)
    assert found(memory) == {second}
    memory.kg_reinstate_node(third)
    assert found(memory) == {second, third}
    merged = memory.remember("Pages leave the cache hourly.", project="blog").id
    memory.merge_projects("blog", "shop")
    assert found(memory) == {second, third, merged}


def test_only_what_changed_is_read_again(memory, monkeypatch):
    for number in range(5):
        memory.remember(f"Cache {number} is warm.", project="shop")
    found(memory)
    read, counts = Selections._read, []
    monkeypatch.setattr(Selections, "_read", lambda *a, **k: (rows := read(*a, **k), counts.append(len(rows)))[0])
    memory.remember("Another cache exists.", project="shop")
    assert len(found(memory)) == 6 and sum(counts) == 1


def test_what_was_read_before_a_rollback_is_not_built_on(memory):
    memory.remember("The cache is Redis.", project="shop")
    with pytest.raises(InterruptedError), memory.context.store.write() as connection:
        project_id = memory.context.existing(connection, "shop").id
        [node_id] = (
            memory.context.views.view(connection, [project_id]).selections(connection).rows(ACTIVE)["id"].tolist()
        )
        draft = Draft(connection, project_id, "test", memory.context.now())
        revisions.retire(draft, node_id, "retracted")
        draft.seal("retract")
        assert len(memory.context.views.view(connection, [project_id]).selections(connection).rows(ACTIVE)) == 0
        raise InterruptedError
    for text in ("Mail goes by post.", "Tax is added last."):
        memory.remember(text, project="shop")
    with memory.context.store.read() as connection:
        assert len(memory.context.views.view(connection, [project_id]).selections(connection).rows(ACTIVE)) == 3
