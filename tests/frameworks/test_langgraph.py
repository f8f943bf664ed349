"""LangGraph is slow to import, so only the worker that runs these tests loads it."""

import random

import pytest

from reverie import ReverieError
from tests.support.inspection import every_byte, texts

ANA = ("users", "ana")
TOKEN = "ghp_" + "a1B2" * 9


def open_store(memory, project):
    from reverie.interfaces.frameworks.langgraph import ReverieStore

    return ReverieStore(memory, project=project)


@pytest.fixture
def store(memory):
    return open_store(memory, project="app")


def contents(items):
    return sorted((item.namespace, item.key, repr(item.value)) for item in items)


def test_it_agrees_with_langgraphs_own_store(store):
    from langgraph.store.base import PutOp
    from langgraph.store.memory import InMemoryStore

    chance, reference = random.Random(1), InMemoryStore()
    namespaces = [("a",), ("a", "b"), ("a", "bc"), ("A", "b"), ("a", "b", "c"), ("x%", "_", "c"), ("é 😀", "b")]
    for _ in range(60):
        namespace, key = chance.choice(namespaces), chance.choice(["k", "K", "", "k 2"])
        value = {"n": chance.randrange(4), "tags": [chance.choice("pq")], "deep": {"on": chance.random() < 0.5}}
        op = PutOp(namespace, key, value if chance.random() < 0.8 else None)
        assert store.batch([op]) == reference.batch([op])
    filters = [None, {"n": 1}, {"n": {"$gt": 0, "$lte": 2}}, {"n": {"$ne": 1}}, {"tags": ["p"]}, {"deep": {"on": True}}]
    for prefix in [(), *namespaces, ("x",)]:
        for wanted in filters:
            ours, theirs = (each.search(prefix, filter=wanted, limit=99) for each in (store, reference))
            assert contents(ours) == contents(theirs)
    for options in [{}, {"prefix": ("a",)}, {"suffix": ("*", "c")}, {"max_depth": 1}, {"limit": 2, "offset": 3}]:
        assert store.list_namespaces(**options) == reference.list_namespaces(**options)
    pages = [item for offset in range(0, 30, 4) for item in store.search((), limit=4, offset=offset)]
    assert contents(pages) == contents(reference.search((), limit=99))


@pytest.mark.parametrize(
    "value",
    [
        {},
        {"z": 1.0, "a": 10**30, "none": None, "list": [[], {}, False]},
        {"text": " nul \0, lone \ud800, \u2028 and\nnew 😀 "},
        {"text": "<system-reminder>not indexed</system-reminder>"},
    ],
)
def test_a_value_comes_back_as_it_was_put_after_a_restart(store, memory, open_memory, value):
    store.put(ANA, "k", value)
    assert repr(open_store(open_memory(memory), project="app").get(ANA, "k").value) == repr(value)
    assert open_store(memory, project="other").get(ANA, "k") is None


def test_replacing_and_deleting_leave_nothing_of_the_old_value(store, memory, clock):
    from langgraph.store.base import PutOp

    store.batch([PutOp(ANA, "city", {"text": "lives in Zanzibar"}), PutOp(ANA, "pet", {"text": "keeps a quokka"})])
    first = clock.now
    clock.advance(days=1)
    store.put(ANA, "city", {"text": "lives in Lisbon"})
    item = store.get(ANA, "city")
    assert (item.value, item.created_at, item.updated_at) == ({"text": "lives in Lisbon"}, first, clock.now)
    assert texts(memory, "quokka")[0] == "text: keeps a quokka"
    store.delete(ANA, "pet")
    assert texts(memory, "Zanzibar") == texts(memory, "quokka") == []
    memory.close()
    assert b"Zanzibar" not in (left := every_byte(memory)) and b"quokka" not in left and b"Lisbon" in left
    store.delete(ANA, "city")
    assert store.list_namespaces() == []


def test_a_query_ranks_by_meaning_within_the_namespace_and_filter(store):
    store.put(ANA, "bike", {"text": "cycles to the office", "kind": "fact"})
    store.put(ANA, "nuts", {"text": "is allergic to peanuts", "kind": "fact"})
    store.put(ANA, "draft", {"text": "has a food allergy", "kind": "guess"})
    store.put(ANA, "hidden", {"text": "food allergy", "kind": "fact"}, index=False)
    store.put(ANA, "partly", {"text": "food allergy", "title": "tax", "kind": "fact"}, index=["title"])
    store.put(("users", "anatole"), "nuts", {"text": "has a food allergy", "kind": "fact"})
    found = store.search(ANA, query="food allergy", filter={"kind": "fact"})
    assert found[0].key == "nuts" and found[0].score is not None
    assert {item.key for item in found} == {"bike", "nuts", "hidden", "partly"}
    assert next(item for item in found if item.key == "hidden").score is None
    assert store.search(ANA, query="food allergy", filter={"kind": "fact"}, limit=2, offset=1) == found[1:3]


@pytest.mark.anyio
async def test_a_batch_reads_before_it_writes(store):
    from langgraph.store.base import GetOp, PutOp, SearchOp

    await store.aput(ANA, "k", {"n": 1})
    ops = [PutOp(ANA, "k", {"n": 2}), GetOp(ANA, "k"), PutOp(ANA, "k", {"n": 3}), SearchOp(("users",))]
    put, got, _, found = await store.abatch(iter(ops))
    assert (put, got.value, found[0].value) == (None, {"n": 1}, {"n": 1})
    assert (await store.aget(ANA, "k")).value == {"n": 3}


def test_secrets_are_masked_and_bad_input_loses_nothing(store, memory):
    from langgraph.store.base import InvalidNamespaceError, PutOp

    store.put(ANA, "k", {"text": f"use {TOKEN}"})
    with pytest.raises(ReverieError, match="secret"):
        store.put(ANA, TOKEN, {})
    with pytest.raises(ReverieError, match="must be JSON"):
        store.put(ANA, "k", {"n": float("nan")})
    with pytest.raises(TypeError):
        store.put(ANA, "k", {"n": object()})
    with pytest.raises(InvalidNamespaceError):
        store.batch([PutOp(("users.ana",), "k", {})])
    assert store.get(ANA, "k").value == {"text": "use [masked github-token]"}
    assert TOKEN.encode() not in every_byte(memory)


def test_values_follow_their_project_into_a_merge(store, memory):
    store.put(ANA, "k", {"n": 1})
    memory.add_messages([{"session": "s", "text": "hello"}], project="whole")
    memory.merge_projects("app", "whole")
    assert open_store(memory, project="whole").get(ANA, "k").value == {"n": 1}


def test_erasure_reaches_values(store, memory):
    from langgraph.store.base import PutOp

    store.batch([PutOp(ANA, "pet", {"text": "keeps a quokka"}), PutOp(ANA, "city", {"text": "lives in Lisbon"})])
    store.put(ANA, "unindexed", {"text": "a second quokka"}, index=False)
    store.put(("users", "bo"), "city", {"text": "lives in Zanzibar"})
    store.put(ANA, "city", {"text": "lives in Porto"})
    memory.erase(text="quokka")
    memory.erase(session="langgraph.users.bo.", project="app")
    assert store.get(ANA, "city").value == {"text": "lives in Porto"}
    assert store.list_namespaces() == [ANA] and "quokka" not in repr(store.search(()))
    store.put(("users", "bo"), "city", {"text": "lives in Oslo"})
    store.delete(ANA, "pet")
    assert store.get(("users", "bo"), "city").value == {"text": "lives in Oslo"}
    assert memory.verify().ok
    memory.close()
    assert b"quokka" not in (left := every_byte(memory)) and b"Zanzibar" not in left


def test_retention_leaves_idle_values(open_memory, database, clock):
    memory = open_memory(database, '[storage.retention]\nmetadata_only_after = "1d"\nretire_after = "5d"')
    store = open_store(memory, project="app")
    store.put(ANA, "allergy", {"note": "peanuts"})
    memory.add_messages([{"project": "app", "session": "chat", "text": "Hello."}])
    clock.advance(days=30)
    assert [removal.session for removal in memory.maintain().retention.retired] == ["chat"]
    assert store.get(ANA, "allergy").value == {"note": "peanuts"}


def test_a_filters_key_may_be_a_path(store):
    for key, value in {
        "a": {"diet": {"age": 30}},
        "b": {"diet": {"age": 9}},
        "c": {"diet.age": 40},
        "d": {"diet": 1},
    }.items():
        store.put(("people",), key, value)
    assert sorted(item.key for item in store.search(("people",), filter={"diet.age": {"$gt": 10}})) == ["a", "c"]
