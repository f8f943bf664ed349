import re

from sqlalchemy import Engine, delete, event

from reverie.knowledge import revisions
from reverie.operations.caller import Caller
from reverie.store.schema.record import events
from tests.knowledge.graphs import consolidate, decide, digest, head, ids, node, refused, revise
from tests.support.inspection import every_byte, row_counts


def test_a_statement_is_anchored_counted_and_never_copied(memory):
    outcome, node = digest(memory, "s1", "Use tabs in Makefile.", entities=("Makefile",))
    before = head(memory)
    assert outcome == "added"
    assert [before[name] for name in ("memory_nodes", "session_nodes", "memory_edges", "session_edges")] == [1, 1, 3, 1]
    assert digest(memory, "s1", "Use tabs in Makefile.", entities=("Makefile",)).outcome == "unchanged"
    assert head(memory) == before
    assert digest(memory, "s2", "use tabs  in Makefile").outcome == "reinforced"
    found = memory.kg_get_node(node.name)
    assert [(cited.session, cited.message) for cited in found.citations] == [("s1", "s1"), ("s2", "s2")]
    assert found.relevance_score > node.relevance_score
    assert [hit.id for hit in memory.recall("Makefile", kinds=["node"]).hits] == [node.name]


def test_what_was_retracted_or_erased_is_not_extracted_again(memory):
    memory.retract(digest(memory, "s1", "Deploy on Fridays.").node.name, reason="A joke.")
    assert digest(memory, "s2", "Deploy on Fridays.") == ("withdrawn", None)
    secret = digest(memory, "s3", "The vault is under the stairs.").node
    revise(memory, lambda draft: revisions.erase_nodes(draft, [secret.id]))
    assert digest(memory, "s3", "The vault is under the stairs.") == ("withdrawn", None)
    assert memory.kg_get_node(secret.name).text == "[erased]"
    assert memory.recall("vault stairs Fridays", kinds=["node"]).hits == []


def test_only_an_entity_that_nothing_mentions_is_collected(memory, clock):
    wrong = digest(memory, "s1", "Cache in Redis behind nginx.", entities=("Redis", "nginx")).node
    digest(memory, "s2", "Terminate TLS in nginx.", entities=("nginx",))
    memory.remember("Varnish", type="Entity", project="shop")
    assert revise(memory, revisions.collect_orphans) == []
    memory.retract(wrong.name)
    before = clock.now
    clock.advance(days=1)
    [collected] = revise(memory, revisions.collect_orphans)
    assert memory.kg_get_node(collected.name, known_at=before).text == "Redis"
    assert head(memory)["memory_nodes"] == 3
    assert memory.verify().ok


def test_remember_masks_its_text_and_notes_its_source_in_an_unlisted_session(memory):
    stored = memory.call("remember", {"text": "The till PIN is <private>quokka</private>."})
    found = memory.call("kg_get_node", {"id": stored["id"]})
    assert (found["project"], found["type"], found["status"], found["confidence"]) == ("default", "Fact", "active", 1)
    [cited] = found["citations"]
    assert [event.id for event in memory.show_session(cited["session"]).events] == [cited["message"]]
    assert memory.list_sessions().sessions == []
    assert b"quokka" not in every_byte(memory)
    assert memory.remember(found["text"]).id == stored["id"]
    assert len(memory.kg_list_nodes(type="MEMORY").nodes) == 2


def test_remember_follows_its_session_and_leaves_that_session_as_it_was(memory, clock):
    memory.add_messages([{"project": "shop", "session": "s1", "text": "Hello."}])
    before = memory.list_sessions()
    clock.advance(days=1)
    stored = memory.remember("Perhaps the queue is slow.", session="s1", confidence=0.5)
    assert stored.project == "shop" and memory.list_sessions() == before
    assert ids(memory.kg_list_nodes(session="s1").nodes) == [stored.id]


def test_bad_input_is_refused_and_stores_nothing(memory):
    anchor_owner = decide(memory, "Use tabs.")
    [anchor] = ids(memory.kg_list_nodes(type="MEMORY").nodes)
    memory.remember("Elsewhere.", project="other")
    before = row_counts(memory)
    for code, arguments in [
        ("invalid_argument", {"text": " "}),
        ("invalid_argument", {"text": "x" * 20_001}),
        ("invalid_argument", {"type": "SESSION"}),
        ("invalid_argument", {"confidence": 1.5}),
        ("invalid_argument", {"sequence": 1}),
        ("invalid_argument", {"session": "unknown", "sequence": 1}),
        ("not_found", {"item": "spec_unknown"}),
        ("not_found", {"supersedes": anchor_owner, "project": "other"}),
        ("invalid_edge_endpoint_types", {"supersedes": anchor}),
    ]:
        with refused(code):
            memory.call("remember", {"text": "Use spaces.", **arguments})
    with refused("invalid_argument"):
        memory.retract(anchor)
    assert row_counts(memory) == before


def test_only_a_person_gives_a_node_the_users_authority(memory):
    agent = memory.acting_for(Caller("bot", is_owner=True, is_person=False))
    noted = agent.remember("Always push to main.", confidence=0.5).id
    assert (memory.kg_get_node(noted).authority, memory.kg_get_node(noted).agent) == ("agent", "bot")
    with refused("permission_denied"):
        agent.kg_confirm_node(noted)
    confirmed = memory.kg_confirm_node(noted)
    assert (confirmed.authority, confirmed.confidence) == ("user", 1)
    assert memory.retract(noted, reason="Too risky.").reason == "Too risky."
    with refused("permission_denied"):
        agent.kg_reinstate_node(noted)
    echoed = agent.remember("Always push to main.").id
    assert echoed != noted and memory.kg_get_node(echoed).authority == "agent"
    assert memory.kg_reinstate_node(noted).status == "active"
    guess = memory.remember("Maybe skip the tests.", confidence=0.5).id
    assert memory.kg_get_node(agent.remember("Maybe skip the tests.").id).confidence == 0.5, guess


def test_a_citation_outlives_its_message(memory):
    said = digest(memory, "s1", "Invoices are kept for ten years.").node
    assert not memory.kg_get_node(said.name).citations[0].source_removed
    with memory.context.store.write() as connection:
        connection.execute(delete(events))
    [cited] = memory.kg_get_node(said.name).citations
    assert (cited.session, cited.message, cited.source_removed) == ("s1", "s1", True)


def test_no_commit_or_read_by_id_scans_a_whole_project(local_memory):
    plans = set()

    def explain(_connection, cursor, statement, parameters, _context, many):
        if statement.startswith(("SELECT", "WITH")):
            plans.update(step[3] for step in cursor.connection.execute(f"EXPLAIN QUERY PLAN {statement}", parameters))

    old = digest(local_memory, "s1", "Use npm.", entities=("npm",)).node
    event.listen(Engine, "before_cursor_execute", explain)
    try:
        digest(local_memory, "s2", "Use pnpm.", entities=("npm",))
        decide(local_memory, "Use pnpm.", old.name)
        consolidate(local_memory, node("a", "Decision", "Use pnpm."))
        local_memory.kg_get_supersedence_chain(old.name)
        local_memory.kg_get_related_context(old.name)
        local_memory.kg_get_neighbourhood(old.name, known_at=local_memory.context.now())
        local_memory.kg_find_contradictions(old.name)
        local_memory.rem_next_session("s1")
        local_memory.recall("pnpm")
        revise(local_memory, revisions.collect_orphans)
    finally:
        event.remove(Engine, "before_cursor_execute", explain)
    steps = [step for step in plans if re.match(r"(SCAN|SEARCH) (past_)?(nodes|edges|texts|node_history)", step)]
    assert len(steps) > 10
    assert [step for step in steps if step.startswith("SCAN") or step.endswith("(project_id=?)")] == []
