import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import select

from reverie import ReverieError
from reverie.hashing import key_of
from reverie.operations.caller import Caller
from reverie.privacy.phrases import LONGEST_PHRASE, Phrase
from reverie.store.schema import knowledge
from reverie.store.schema.index import vectors
from tests.erasure.stores import NO_MODEL, WORD, anchors, assert_sound, digest, holds, live, message, said
from tests.knowledge import graphs
from tests.support.ageing import bring_in, retain
from tests.support.inspection import texts
from tests.support.llm_stub import LlmStub
from tests.support.receiver import Receiver, Reply
from tests.support.transcripts import Claude, Codex, write_lines


def furnish(memory, folder):
    """Put the word in every kind of place."""
    session = Claude(gitBranch=f"try-{WORD.lower()}").user(f"We decided to use {WORD} for auth because it scales.")
    session.tool("Bash", {"command": f"curl {WORD.upper()}"}, json.dumps({"note": f'the "{WORD}" host'}))
    session.assistant("Prices stay in cents.")
    session.write(folder / "s1.jsonl")
    session.fork("s2").user("Go on").write(folder / "s2.jsonl")
    memory.import_history(folder)
    memory.add_messages(
        [message("Hello", session="chat", speaker=WORD, role=WORD), message("Hi", session=f"{WORD}-talk")]
    )
    digest(memory)
    memory.retract(memory.remember(f"{WORD} is down", project="shop").id, reason=f"{WORD} is up")
    memory.remember(f"Ana runs {WORD} on Fridays", project="shop")
    item = memory.create_item(board_id="shop", entity_type="spec", title=f"Try {WORD}", description=f"See {WORD}")
    memory.call("archive_tree", {"board_id": "shop", "entity_type": "spec", "entity_id": item.id, "reason": WORD})
    for committed in (True, False):
        begun = memory.kg_begin_consolidation(artifact_type="spec", artifact_id=WORD, raw_content="x", project="shop")
        candidate = {"candidate_id": "a", "node_type": "Bug", "title": "It leaks", "context": f"In {WORD}"}
        opened = {"consolidation_id": begun.consolidation_id}
        memory.call("kg_add_node_candidate", opened | {"candidate": candidate})
        if committed:
            memory.call("kg_commit_consolidation", opened | {"summary_text": f"About {WORD}"})
    (memory.home / "hooks.log").write_text(json.dumps({"message": f"Cannot read /{WORD}"}) + f'\n{{"cut": "{WORD}')
    return session


def test_text_is_in_no_byte_and_the_rest_stays(memory, tmp_path):
    furnish(memory, tmp_path)
    standing = anchors(memory)

    preview = memory.call("erase", {"text": WORD, "dry_run": True})
    assert holds(memory) and WORD in said(memory, "s1")[0]
    result = memory.call("erase", {"text": WORD})

    assert preview | {"touched": [], "matches": []} == result | {"dry_run": True} and WORD not in json.dumps(result)
    assert not holds(memory) and not any(WORD in text for text in texts(memory, WORD))
    assert said(memory, "s2")[0] == "We decided to use [erased] for auth because it scales."
    assert json.loads(said(memory, "s1")[2]) == {"note": 'the "[erased]" host'}
    assert texts(memory, "prices cents")[0] == "Prices stay in cents."
    assert {"Ana runs [erased] on Fridays", "It leaks"} <= live(memory)
    assert [item.title for item in memory.list_items(board_id="shop", include_archived=True).items] == ["Try [erased]"]
    assert anchors(memory) == standing
    last = memory.call("kg_list_commits", {"project": "shop"})["commits"][0]
    assert (last["action"], last["account"]["erased"]) == ("erase", "text")
    assert_sound(memory)


def test_text_does_not_return(memory, tmp_path):
    session = Claude().user(f"We decided to use {WORD} for auth.").tool("Bash", {"command": "ls"}, WORD)
    codex = Codex().user(f"Ask {WORD}").assistant("Asked")
    plain = [{"project": "shop", "session": "chat", "text": f"Call {WORD}"}]
    write_lines(tmp_path / "old/chat.jsonl", plain)
    for name, transcript in (("claude", session), ("codex", codex)):
        transcript.write(tmp_path / f"old/{name}.jsonl")
    memory.import_history(tmp_path / "old")
    memory.erase(text=WORD)

    respaced = (json.dumps(line, separators=(",", ":"), sort_keys=True) for line in codex.lines)
    write_lines(tmp_path / "new/chat.jsonl", [plain[0] | {"text": "First"}, *plain])
    (tmp_path / "new/codex.jsonl").write_text("\n".join(respaced) + "\n")
    session.write(tmp_path / "new/moved.jsonl")
    session.fork("s2").user("Go on").write(tmp_path / "new/fork.jsonl")
    codex.child("c2", forked_from_id="c1").write(tmp_path / "new/child.jsonl")
    assert memory.import_history([tmp_path / "old", tmp_path / "new"]).messages == 2
    memory.import_history(tmp_path / "old", project="elsewhere")
    digest(memory)
    assert memory.verify(repair=True).ok and not holds(memory)


def test_new_messages_are_not_censored(memory):
    unnamed = message(f"Call {WORD}", id=None)
    memory.add_messages([unnamed, message(f"Call {WORD}")])
    memory.erase(text=WORD)

    assert memory.add_messages([message(f"Call {WORD}"), message(f"Call {WORD}", id="m2"), unnamed]).messages == 2
    assert said(memory, "s1") == ["Call [erased]"] * 2 + [f"Call {WORD}"] * 2


def test_a_named_project_limits_it(memory):
    memory.add_messages([message(f"Call {WORD}"), message(f"Call {WORD}", project="blog")])
    assert memory.erase(text=WORD, project="shop").projects == ["shop"]
    assert (said(memory, "s1"), said(memory, "s1", "blog")) == (["Call [erased]"], [f"Call {WORD}"])


def test_its_vectors_go(open_memory, database):
    memory = open_memory(database)
    memory.add_messages([message("Remember that my diagnosis is type two diabetes"), message("Ship it", id="m2")])
    memory.build_index()

    def stored():
        with memory.context.store.read() as connection:
            return set(connection.scalars(select(vectors.c.vector)))

    before = stored()
    memory.erase(text="my diagnosis is type two diabetes")
    memory.build_index()
    assert len(stored()) == 2 and len(stored() & before) == 1


def test_knowledge_that_retells_it_goes(local_memory):
    sentence = f"We decided to use {WORD} for auth because it scales."
    local_memory.add_messages([message(f"Morning. {sentence} Never deploy on Fridays.")])
    digest(local_memory)
    assert any(WORD in text for text in live(local_memory))

    local_memory.erase(text=f"Morning. {sentence}")
    assert not holds(local_memory) and live(local_memory) == {"Never deploy on Fridays."}


def test_a_cut_title_or_summary_keeps_no_start_of_it(local_memory, tmp_path):
    session = Claude().user("a" * 90 + " qwertyuiopasdfghjkl")
    session.tool("Bash", {"command": "a" * 390 + " qwertyuiopasdfghjkl"}).write(tmp_path / "s.jsonl")
    local_memory.import_history(tmp_path)
    local_memory.erase(text="qwertyuiopasdfghjkl")
    assert not holds(local_memory, "qwerty")


def test_names_skeletons_and_merged_knowledge_lose_it(open_memory, database):
    memory = open_memory(database, f'{NO_MODEL}\n[storage.retention]\nmetadata_only_after = "1d"')
    memory.add_messages([message("Hello", speaker=WORD), message("Hello", project=f"{WORD} app")])
    memory.remember(f"Ana runs {WORD}", project="later")
    memory.merge_projects("later", "shop")
    memory.context.clock.advance(days=5)
    memory.maintain()
    assert memory.show_session("s1", project="shop").content == "metadata_only"

    assert WORD not in str(memory.erase(text=WORD))
    assert not holds(memory) and memory.show_session("s1", project="shop").events[0].speaker == "[erased]"
    assert "Ana runs [erased]" in live(memory)
    assert_sound(memory)


@pytest.mark.parametrize(("setting", "is_known"), [("metadata_only_after", False), ("retire_after", True)])
def test_no_fork_brings_it_back_after_retention_removed_its_source(open_memory, database, tmp_path, setting, is_known):
    memory = open_memory(database, f'{NO_MODEL}\n[storage.retention]\n{setting} = "1d"')
    opening = f"We decided to use {WORD} for auth because it scales." if is_known else "Hello"
    session = Claude().user(opening).assistant(f"{WORD} it is.")
    memory.import_history(session.write(tmp_path / "s1.jsonl"))
    memory.context.clock.advance(days=5)
    assert memory.maintain().retention.bytes_freed and bool(memory.erase(text=WORD).nodes) == is_known

    memory.import_history(session.fork("s2").user("Own words").write(tmp_path / "s2.jsonl"))

    assert said(memory, "s2") == ["Own words"] and not holds(memory)
    assert_sound(memory)


def test_a_removed_line_that_a_fork_still_held_was_searched_and_may_land_again(memory):
    first = Claude().user("Plain words").user(f"Call {WORD}")
    bring_in(memory, first)
    memory.context.clock.advance(days=20)
    bring_in(memory, first.fork("s2"))
    memory.context.clock.advance(days=20)
    assert len(retain(memory).reduced) == 1
    memory.erase(text=WORD)
    bring_in(memory, first.fork("s3"))
    assert said(memory, "s3") == ["Plain words"]


@pytest.mark.parametrize(
    "word", ["source", "folder", "path", "2026", "title", "Fact", "token", "attempt", "person", "memory"]
)
def test_a_word_that_reverie_uses_too_breaks_nothing(open_memory, tmp_path, word):
    with Receiver() as receiver, LlmStub(lambda _shown: 400) as model:
        memory = open_memory("sqlite", f"{NO_MODEL}\n{receiver.config()}{model.config()}[rem]\nkg_queue_max_attempts=1")
        talks = {"a": Claude().user("We decided to use Redis.").assistant("Good"), "b": Codex().user("Hello")}
        paths = [talk.write(tmp_path / f"{name}.jsonl") for name, talk in talks.items()]
        memory.import_history(paths)
        memory.add_messages([message("My diary", project="personal")])
        memory.remember("A note", project="shop")
        memory.context.clock.advance(days=1)
        assert not memory.rem_run().ok
        receiver.usual = Reply(401)
        assert not memory.push().ok
        begun = memory.kg_begin_consolidation(artifact_type="spec", artifact_id="x", raw_content="x", project="shop")
        opened = {"consolidation_id": begun.consolidation_id}
        candidate = {"candidate_id": "a", "node_type": "Fact", "title": "It leaks"}
        memory.call("kg_add_node_candidate", opened | {"candidate": candidate})

        memory.erase(text=word)

        for name, talk in talks.items():
            talk.user("More").write(tmp_path / f"{name}.jsonl")
        imported = memory.import_history(paths)
        assert (imported.messages, imported.sessions, imported.problems) == (2, 0, [])
        assert memory.call("kg_commit_consolidation", opened)["nodes_added"] == 1
        assert memory.kg_dead_letter_list().dead_letters[0].errors[0].occurred_at == memory.context.clock.now
        receiver.usual = Reply()
        assert memory.push().ok and b"diary" not in receiver.every_byte()
        assert receiver.totals("agent.token.usage", "query_source") == {"main": 15}
    assert_sound(memory)


def test_a_stored_value_loses_it(memory):
    value = json.dumps({"card": 4111111111111111, "colour": "red"})
    memory.call("put_values", {"shelf": "prefs", "values": [{"key": "k", "value": value}], "project": "shop"})
    memory.erase(text="4111111111111111")
    assert not holds(memory, "4111111111111111") and holds(memory, '"colour": "red"')
    assert_sound(memory)


@pytest.mark.parametrize("text", ["", "e", "the", " .,-! ", "Message", "erased", "x" * (LONGEST_PHRASE + 1)])
def test_a_text_that_would_wreck_the_store_is_refused(local_memory, text):
    local_memory.add_messages([message("the message")])
    with pytest.raises(ReverieError) as refusal:
        local_memory.erase(text=text, project="shop")
    assert refusal.value.code == "invalid_argument" and said(local_memory, "s1") == ["the message"]


@given(st.text('abZ9é東😀 "\\/\n<&', max_size=12), st.integers(0, 2), st.booleans())
def test_any_escaping_is_found_and_json_stays_valid(middle, depth, ascii_only):
    phrase = f"qq{middle}zz"
    written = f"before {phrase.upper()} after"
    for _ in range(depth + 1):
        written = json.dumps({"v": written}, ensure_ascii=ascii_only)
    value = Phrase(phrase).record(written.encode())
    for _ in range(depth + 1):
        value = json.loads(value)["v"]
    assert value == "before [erased] after"


def test_the_longest_text_works():
    phrase = ("東京, é! " * LONGEST_PHRASE)[: LONGEST_PHRASE - 1] + "x"
    assert Phrase.checked(phrase).text(f"a {phrase} b") == "a [erased] b"


def test_a_mark_that_holds_the_word_stays_without_it(local_memory):
    rule = local_memory.remember("Never deploy on Fridays.", type="Constraint", project="shop").id
    agent = local_memory.acting_for(Caller(is_owner=True, is_person=False))
    agent.retract(rule, reason=f"The {WORD} launch is on a Friday")
    local_memory.erase(text=WORD)
    assert "The [erased] launch is on a Friday" in repr(local_memory.list_review(project="shop"))


def test_a_note_still_goes_with_its_session_after_the_word_left_the_id(local_memory):
    local_memory.remember("Prices are in cents.", project="shop", session=f"{WORD} trip")
    local_memory.add_messages([message("Hello.", session=f"{WORD} trip")])
    local_memory.erase(text=WORD)
    (session,) = local_memory.list_sessions(project="shop").sessions
    local_memory.erase(session=session.id)
    assert live(local_memory) == set()
    assert_sound(local_memory)


def test_no_key_that_was_made_from_the_word_stays(local_memory):
    local_memory.remember("Prices are in cents.", project="shop", session=WORD)
    graphs.consolidate(local_memory, graphs.node("one", "Fact", "Tours start at nine."), artifact=WORD)
    made = {key_of(f"{field}\0{WORD}") for field in ("awaited", "source", "content_hash", "consolidation_id")}

    def keys_left():
        with local_memory.context.store.read() as connection:
            return made.intersection(connection.scalars(select(knowledge.texts.c.key)))

    assert keys_left() == made
    local_memory.erase(text=WORD)
    assert keys_left() == set()
    assert_sound(local_memory)
