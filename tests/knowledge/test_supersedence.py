from reverie.lifecycle.verification import reindex
from reverie.operations.registry import OPERATIONS
from tests.knowledge.graphs import consolidate, decide, digest, edge, ids, node, refused


def chain_of(memory, link):
    return ids(memory.kg_get_supersedence_chain(link).chain)


def test_reads_default_to_the_head_and_the_whole_chain_is_reachable_from_any_link(memory):
    links = [None]
    for attempts in range(15):
        links.append(decide(memory, f"Retry webhooks {attempts} times.", links[-1]))
    del links[0]
    assert chain_of(memory, links[0]) == chain_of(memory, links[7]) == chain_of(memory, links[-1]) == links
    assert memory.kg_get_node(links[0]).superseded_by == links[1]
    assert ids(memory.recall("retry webhooks").hits) == links[-1:]
    assert ids(memory.kg_query_natural("retry webhooks").nodes) == links[-1:]
    assert ids(memory.kg_find_similar_decisions("retry webhooks").nodes) == links[-1:]
    everything = memory.recall("retry webhooks", include_superseded=True, limit=20).hits
    assert everything[0].id == links[-1] and sorted(ids(everything)) == sorted(links)
    assert ids(memory.kg_get_decision_history("webhooks 3").nodes) == links


def test_a_chain_has_no_cycle_and_no_fork(memory):
    first = decide(memory, "No retry.")
    second = decide(memory, "Retry five times.", first)
    third = decide(memory, "Back off with jitter.", second)
    for old in (third, first):
        with refused("supersedence_cycle"):
            consolidate(memory, edge(f"kg:{first}", "supersedes", f"kg:{old}"))
    with refused("already_superseded"):
        decide(memory, "Retry for ever.", first)
    assert decide(memory, "Back off with jitter.", third) == decide(memory, "Back off with jitter.", second) == third
    again = decide(memory, "No retry.", third)
    assert chain_of(memory, first) == [first, second, third, again]


def test_a_mistaken_supersedence_is_undone_by_a_later_commit(memory, clock):
    old = decide(memory, "Prices include tax.")
    new = decide(memory, "Logs are JSON.", old)
    then = clock.now
    clock.advance(hours=1)
    assert memory.kg_undo_supersedence(old).status == "active"
    assert chain_of(memory, new) == [new] and ids(memory.recall("tax").hits) == [old]
    assert memory.kg_get_node(old, known_at=then).status == "superseded"
    assert [found.type for found in memory.kg_get_neighbourhood(old, known_at=then).edges] == ["supersedes"]
    assert [row.action for row in memory.kg_list_commits().commits] == ["undo_supersedence", "remember", "remember"]
    with refused("conflict"):
        memory.kg_undo_supersedence(old)


def test_no_tool_deletes_a_decision():
    tools = [name for name, declared in OPERATIONS.items() if declared.toolset]
    assert "retract" in tools and not [name for name in tools if "delete" in name or name == "erase"]


def test_one_node_may_replace_several(memory):
    olds = [decide(memory, "Email by SMTP."), decide(memory, "Texts by modem.")]
    replaced = [edge("new", "supersedes", f"kg:{old}") for old in olds]
    new = consolidate(memory, node("new", "Decision", "All messages go through one gateway."), *replaced)["new"]
    assert chain_of(memory, olds[1]) == [*olds, new]


def test_an_earlier_saying_that_arrives_later_backdates_the_node(memory):
    said = digest(memory, "late", "Ship on Tuesdays.", at="2026-03-01").node
    digest(memory, "early", "Ship on Tuesdays.", at="2025-03-01")
    assert ids(memory.recall("Tuesdays", kinds=["node"], as_of="2025-06-01").hits) == [said.name]
    assert [cited.session for cited in memory.kg_get_node(said.name, as_of="2025-06-01").citations] == ["early"]


def test_after_an_edit_only_the_new_text_is_found_and_a_rebuilt_index_agrees(memory):
    memory.add_messages([{"project": "shop", "session": "s", "text": "Which port does staging use?"}])
    old = memory.remember("Staging listens on port 8080.", project="shop").id
    new = memory.remember("Staging listens on port 9090.", supersedes=old).id
    assert ids(memory.recall("9090").hits) == [new] and memory.recall("8080").hits == []
    memory.build_index()
    live = memory.recall("which port does staging listen on")
    assert live.hits[0].id == new and len(live.hits) == 2
    with memory.context.store.write() as connection:
        reindex(connection, memory.context.existing(connection, "shop").id)
    memory.build_index()
    assert memory.recall("which port does staging listen on") == live


def test_a_retired_features_decisions_stay_in_every_read_until_they_are_superseded(memory):
    spec = memory.create_item("shop", "spec", "Webhooks").id
    old = consolidate(memory, node("d", "Decision", "Retry webhooks five times."), artifact=spec)["d"]
    before = memory.kg_list_nodes(item=spec), memory.kg_list_commits()
    assert memory.archive_tree("shop", "spec", spec).kg_impact.nodes_kept == 1
    assert (memory.kg_list_nodes(item=spec), memory.kg_list_commits()) == before
    for read in (memory.kg_query_global, memory.kg_query_natural, memory.kg_get_decision_history):
        assert ids(read("webhooks").nodes) == [old]
    assert ids(memory.kg_get_related_context(spec).nodes) == [old]
    replacing = node("d", "Decision", "Back off with jitter."), edge("d", "supersedes", f"kg:{old}")
    new = consolidate(memory, *replacing, artifact=spec, content="v2")["d"]
    memory.restore_tree("shop", "spec", spec)
    assert chain_of(memory, old) == [old, new] and memory.kg_get_node(new).items == [spec]
