from datetime import timedelta

import pytest

from reverie.knowledge.tick import tick_if_due
from reverie.operations.caller import Caller
from reverie.operations.context import NO_HISTORY_HERE
from reverie.projects.locations import location_of
from tests.knowledge.graphs import consolidate, decide, edge, ids, node, refused
from tests.support.inspection import row_counts
from tests.support.interfaces import cli_json, mcp_client, run_cli


@pytest.fixture
def shop(memory):
    rules = consolidate(
        memory,
        node("decision", "Decision", "Store money as integer cents."),
        node("alternative", "Alternative", "Use floating point."),
        node("constraint", "Constraint", "Totals must match the bank's to the cent."),
        edge("decision", "relates_to", "alternative"),
        artifact="money",
    )
    return rules | consolidate(
        memory,
        node("bug", "Bug", "Refunds were a cent short."),
        node("learning", "Learning", "Round once, at the end."),
        edge("bug", "violates", f"kg:{rules['constraint']}"),
        edge("learning", "validates", "bug"),
        artifact="incident",
    )


def test_typed_reads_follow_their_edges(memory, shop):
    assert ids(memory.kg_list_alternatives(shop["decision"]).nodes) == [shop["alternative"]]
    explained = memory.kg_explain_constraint(shop["constraint"])
    assert shop["decision"] in ids(explained.origins) and ids(explained.violations) == [shop["bug"]]
    [lesson] = memory.kg_get_learning_from_bugs("refunds").learnings
    assert (lesson.learning.id, ids(lesson.bugs)) == (shop["learning"], [shop["bug"]])
    assert memory.kg_schema_info().edge_types["violates"].targets == ("Constraint",)
    with refused("invalid_argument"):
        memory.kg_explain_constraint(shop["bug"])


def test_related_context_keeps_to_its_depth_direction_types_and_size(memory, shop):
    def related(artifact, **options):
        found = ids(memory.kg_get_related_context(artifact, **options).nodes)
        return {name for name, node_id in shop.items() if node_id in found}

    own = {"decision", "alternative", "constraint"}
    assert related("money") == set(shop)
    assert related("money", max_depth=1) == related("money", rel_types="violates,tests") == own | {"bug"}
    assert related("money", direction="outgoing") == own
    assert related(shop["learning"]) == {"learning", "bug", "constraint"}
    assert related("money", min_confidence=0.9) == related("unknown") == set()
    cut = memory.kg_get_related_context("money", max_rows=4)
    assert (len(cut.nodes), cut.truncated, memory.kg_get_related_context("money").truncated) == (4, True, False)


def test_pages_cover_every_project_once(memory, shop):
    everything = {*shop.values(), memory.remember("Elsewhere.", project="other").id}
    seen, cursor = [], None
    for _ in range(3):
        page = memory.kg_list_nodes(limit=2, cursor=cursor)
        seen, cursor = seen + ids(page.nodes), page.next
    assert sorted(seen) == sorted(everything) and cursor is None
    assert ids(memory.kg_list_nodes(type="Bug").nodes) == [shop["bug"]]
    newest = memory.kg_list_commits(limit=2)
    assert len(memory.kg_list_commits(cursor=newest.next).commits) == 1


def test_a_caller_sees_and_changes_nothing_of_another_project(memory, shop):
    own = memory.remember("Refunds take a week.", project="other").id
    with memory.context.store.read() as connection:
        limited = memory.acting_for(
            Caller("guest", is_owner=True, project_ids=frozenset([memory.context.existing(connection, "other").id]))
        )
    for by_id in (
        limited.kg_get_node,
        limited.kg_get_supersedence_chain,
        limited.kg_get_neighbourhood,
        limited.retract,
    ):
        with refused("not_found"):
            by_id(shop["bug"])
    assert ids(limited.kg_query_global("refunds").nodes) == ids(limited.kg_list_nodes().nodes) == [own]
    assert limited.kg_get_related_context(shop["bug"]).nodes == []
    assert {row.project for row in limited.kg_list_commits().commits} == {"other"}
    assert {found.project for found in memory.kg_query_global("refunds").nodes} == {"shop", "other"}


def test_old_decisions_sink_after_a_tick_and_stay_in_direct_reads(memory, clock):
    old = decide(memory, "Cache product pages in Redis.")
    clock.advance(days=400)
    new = decide(memory, "Cache product pages in Varnish for an hour.")
    fresh = memory.kg_get_node(old).relevance_score
    assert ids(memory.kg_find_similar_decisions("cache product pages").nodes) == [old, new]
    assert memory.kg_tick_run_now().nodes_recomputed == 1
    assert memory.kg_get_node(old).relevance_score < fresh
    a_half_life_later = memory.kg_get_node(old).said_at + timedelta(days=90)
    assert memory.kg_get_node(old, known_at=a_half_life_later).relevance_score == pytest.approx(fresh - 0.2, abs=2e-4)
    assert ids(memory.kg_find_similar_decisions("cache product pages").nodes) == [new, old]
    assert ids(memory.kg_query_natural("cache product pages").nodes) == [new, old]
    assert ids(memory.kg_get_decision_history("cache").nodes) == [old, new]
    assert ids(memory.kg_get_decision_history("cache", since="2027-01-01").nodes) == [new]
    assert memory.kg_tick_run_now().nodes_recomputed == 0
    assert memory.kg_tick_run_now(force_full_rebuild=True).nodes_recomputed == 2


def test_citations_and_edges_raise_relevance(memory, shop):
    for _ in range(2):
        memory.remember("Said twice.", project="shop", confidence=0.7)
    memory.remember("Said once.", project="shop", confidence=0.7)
    memory.kg_tick_run_now(force_full_rebuild=True)
    score = {found.text: found.relevance_score for found in memory.kg_list_nodes().nodes}
    assert score["Said twice."] > score["Said once."]
    assert score["Refunds were a cent short."] > score["Use floating point."] > score["Said once."]


def test_the_tick_follows_its_settings(open_memory, database, clock):
    memory = open_memory(database, "[graph]\nkg_decay_tick_interval_minutes = 4320\nkg_decay_tick_staleness_days = 1")
    decide(memory, "Ship on Tuesdays.")
    with memory.context.store.read() as connection:
        project_ids = [memory.context.existing(connection, "shop").id]
    recomputed = []
    for _ in range(5):
        recomputed.append(
            tick_if_due(memory.context.store, memory.context.config.graph, project_ids, clock.now).nodes_recomputed
        )
        clock.advance(days=2)
    assert recomputed == [0, 0, 1, 0, 1]


def test_a_read_in_a_folder_with_no_history_says_how_to_look_further(local_memory, tmp_path):
    decide(local_memory, "Ship on Tuesdays.")
    elsewhere = local_memory.acting_for(Caller("agent", is_owner=True, location=location_of(str(tmp_path))))
    for read in (elsewhere.kg_find_similar_decisions, elsewhere.kg_get_learning_from_bugs):
        assert NO_HISTORY_HERE in read("shipping").notices
    for read in ("kg_find_contradictions", "get_rem_pipeline_state", "list_conflicts", "kg_dead_letter_list"):
        assert elsewhere.call(read)["notices"] == [NO_HISTORY_HERE]
    assert local_memory.kg_query_global("shipping", project="shpo").notices == ["There is no project 'shpo'."]


def test_a_node_that_answers_ranks_above_the_talk_around_it(local_memory):
    talk = [
        "Why is the session store so slow today? Redis looks busy.",
        "I looked at the Redis dashboard, and the session store shows many evictions during the sale.",
        "Should we drop Redis?",
        "There are several options. We could keep Redis and give it more memory, or move sessions elsewhere.",
    ]
    roles = ["user", "assistant"] * 2
    local_memory.add_messages([{"session": "s", "text": t, "role": r} for t, r in zip(talk, roles, strict=True)])
    answer = local_memory.remember("We dropped Redis because its licence changed.", type="Decision").id
    local_memory.remember("The office plant needs water on Mondays.")
    for _ in ("by words", "with vectors"):
        assert local_memory.recall("why did we drop Redis?").hits[0].id == answer
        assert local_memory.recall("evictions during the sale").hits[0].kind == "message"
        local_memory.build_index()


@pytest.mark.anyio
async def test_an_agent_stores_a_note_and_a_person_confirms_it(local_memory):
    async with mcp_client(local_memory) as client:
        stored = (await client.call_tool("remember", {"text": "Builds need Node 22."})).structured_content
        found = (await client.call_tool("recall", {"query": "Node version"})).structured_content
    assert [(hit["id"], hit["actor"]) for hit in found["hits"]] == [(stored["id"], "agent")]
    assert "said by the user" in run_cli(local_memory, "confirm", stored["id"]).stdout
    assert "Node 22" in run_cli(local_memory, "graph", "related", stored["id"]).stdout
    assert cli_json(local_memory, "verify")["ok"]


def test_the_terminal_shows_the_schema_and_the_start_of_a_text_without_spaces(local_memory):
    local_memory.remember("队列" * 150)
    assert "队列队列" in run_cli(local_memory, "graph", "nodes", "--all").stdout
    lines = [line.split() for line in run_cli(local_memory, "graph", "schema").stdout.splitlines()]
    assert ["mentions", "any", "node", "Entity"] in lines


def test_ticks_add_nothing_to_an_idle_store(memory, clock):
    node = decide(memory, "Cache product pages in Redis.")
    memory.maintain()
    before = row_counts(memory)
    for _ in range(5):
        clock.advance(days=8)
        assert memory.maintain().decay.rescored == 1
    assert row_counts(memory) | {"growth_samples": 0} == before | {"growth_samples": 0}
    decide(memory, "Cache product pages in Redis.")
    memory.retract(node)
    assert memory.verify().ok
