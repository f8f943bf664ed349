from itertools import permutations

import pytest

from reverie import ReverieError
from reverie.rem.relations.stances import disagree, plainly_replaces, stance_of
from tests.rem.talk import NO_VECTORS, axes, digest, say, statements
from tests.support.inspection import texts

A = "We decided to use Redis for the session cache."
B = "We switched from Redis to Memcached for the session cache."
C = "We switched from Memcached to Valkey for the session cache because of the licence."
BACK = "We switched from Memcached to Redis for the session cache."
RIVAL = "We decided to use Hazelcast for the session cache."


def active(memory, **filters):
    return {text for text, node in statements(memory, **filters).items() if node["status"] == "active"}


@pytest.mark.parametrize(
    ("new", "old", "relation"),
    [
        (B, A, "replaces"),
        ("We switched from Redis to Memcached last week.", A, "replaces"),
        ("We replaced Redis with Valkey for caching.", "We use Redis.", "conflict"),
        ("We switched from Postgres to SQLite in the unit tests.", "We decided to use Postgres.", "conflict"),
        ("We switched from Redis to Valkey in the session cache tests.", A, "conflict"),
        ("We dropped Redis because it was corrupt, and recreated it.", A, None),
        ("From now on use pnpm, not npm.", "Always use npm to install packages.", "replaces"),
        ("We dropped Redis because of the licence.", A, "replaces"),
        ("We no longer use Redis.", "We store sessions in Redis.", "replaces"),
        ("We no longer use Redis; we use Valkey now.", A, "replaces"),
        ("We moved from Heroku to Fly.io for hosting.", "We deploy on Heroku.", "replaces"),
        ("We switched the job queue from Celery to RQ.", "Our job queue is Celery.", "replaces"),
        ("We decided to use pnpm instead of npm.", "We use npm.", "replaces"),
        ("We switched from Python 3.11 to Python 3.12.", "We use Python 3.11 for the workers.", "replaces"),
        ("We switched from Python 3.11 to Python 3.12.", "We use Python 3.9 for the workers.", None),
        (B, "We use Redis for rate limiting.", "conflict"),
        ("Use a map instead of a list.", "Use a list for pending jobs.", "conflict"),
        (RIVAL, A, "conflict"),
        ("Never use tabs for indentation.", "Always use tabs for indentation.", "conflict"),
        ("The request timeout is 60 seconds.", "The request timeout is 30 seconds.", "conflict"),
        ("We have not switched from Redis to Memcached.", A, None),
        (B, "We never use Redis for the session cache.", None),
        (B, "We switched from Redis to Kafka for events.", None),
        (B, "Redis needs a password in staging.", None),
        ("We use Redis for rate limiting.", A, None),
        ("We use Stripe for payments.", A, None),
        ("The checkout page is slow.", "The checkout page is public.", None),
    ],
)
def test_how_one_statement_stands_to_another(new, old, relation):
    pair = stance_of(new), stance_of(old)
    assert ("replaces" if plainly_replaces(*pair) else "conflict" if disagree(*pair) else None) == relation


@pytest.mark.parametrize("story", [[A, B, C], [A, B, BACK]])
def test_the_latest_statement_stands_in_any_import_order(memory, story):
    for project, order in enumerate(permutations(range(3))):
        here = {"project": f"order{project}"}
        for month in order:
            say(memory, f"s{month}", story[month], at=f"2026-0{month + 1}-10T09:00:00Z", **here)
            digest(memory)
        assert active(memory, **here) == {story[2]}, order
        assert texts(memory, "session cache", **here)[0] == story[2], order
        for month, text in enumerate(story):
            then = memory.recall("session cache", kinds=["node"], as_of=f"2026-0{month + 1}-20", **here).hits
            assert [hit.text for hit in then if hit.text in story] == [text], order
            assert active(memory, as_of=f"2026-0{month + 1}-20", **here) == {text}, order
        chain = memory.call("kg_get_supersedence_chain", {"decision_id": statements(memory, **here)[A]["id"]})["chain"]
        assert [link["text"] for link in chain] == story, order
    assert memory.list_conflicts().total == 0
    assert memory.verify().ok


def test_a_switch_never_replaces_what_was_said_after_it(memory):
    say(memory, "late", A, at="2026-03-01")
    digest(memory)
    say(memory, "early", B, at="2025-03-01")
    digest(memory)
    assert active(memory) == {A, B}


def test_a_switch_within_one_session_can_be_undone_for_good(memory):
    say(memory, "s", A, B)
    digest(memory)
    assert active(memory) == {B}
    memory.kg_undo_supersedence(statements(memory)[A]["id"])
    say(memory, "later", B)
    digest(memory, again=True)
    assert active(memory) == {A, B}


def test_only_the_user_replaces_and_only_without_doubt(open_memory):
    memory = open_memory("sqlite", NO_VECTORS)
    say(memory, "a", A)
    say(memory, "b", "What happened to the cache?")
    say(memory, "b", B, role="assistant")
    say(memory, "c", "I think we switched from Redis to Valkey for the session cache.")
    digest(memory)
    assert A in active(memory)
    assert {conflict.old.text for conflict in memory.list_conflicts().conflicts} >= {A}


@pytest.mark.parametrize(("resolution", "left"), [("keep_new", {RIVAL}), ("keep_old", {A}), ("keep_both", {A, RIVAL})])
def test_a_conflict_is_stored_listed_and_settled(memory, resolution, left):
    say(memory, "a", A)
    say(memory, "b", RIVAL)
    assert [state["topology"]["conflictCount"] for state in digest(memory)["perSessionStates"]] == [0, 1]
    assert (active(memory), axes(memory)) == ({A, RIVAL}, (0, 2, 2, 1))
    [conflict] = memory.list_conflicts().conflicts
    assert (conflict.session, conflict.new.text, conflict.old.text) == ("b", RIVAL, A)
    assert conflict.old.id in str(memory.call("kg_find_contradictions"))
    assert memory.settle_conflict(conflict.id, resolution).status == "settled"
    assert (active(memory), axes(memory)[3]) == (left, 0)
    assert conflict.old.id not in str(memory.call("kg_find_contradictions"))
    assert [found.resolution for found in memory.list_conflicts(include_settled=True).conflicts] == [resolution]
    with pytest.raises(ReverieError, match="already settled"):
        memory.settle_conflict(conflict.id, "keep_new")
    assert memory.verify().ok


def test_conflicts_with_open_work_lapse_when_it_is_archived(memory):
    titles = [
        "Shard the Redis cluster",
        "Export invoices as CSV",
        "Migrate from Redis to Memcached",
        "Dark mode toggle",
    ]
    cards = [
        memory.call("create_item", {"board_id": "shop", "entity_type": "card", "title": title})["id"]
        for title in titles
    ]
    say(memory, "s", B, "We no longer need to export invoices as CSV.", "Is the dark mode toggle obsolete?")
    digest(memory)
    found = {(conflict.type, conflict.old.id, conflict.new.kind) for conflict in memory.list_conflicts().conflicts}
    assert found == {("SUPERSEDES", cards[0], "node"), ("OBSOLETES", cards[1], "message")}
    memory.call("archive_tree", {"board_id": "shop", "entity_type": "card", "entity_id": cards[0]})
    assert [conflict.old.text for conflict in memory.list_conflicts().conflicts] == [titles[1]]
