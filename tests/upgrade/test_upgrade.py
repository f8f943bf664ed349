"""A newer parser, index or set of rules mends what is stored, and costs nothing that people have done."""

import pytest
from sqlalchemy import select

from reverie.index import writer as index_writer
from reverie.lifecycle import upgrade
from reverie.sources import registry
from reverie.sources.entries import Event
from reverie.store.schema.record import chunks
from reverie.text.terms import packed_terms
from tests.support.inspection import texts
from tests.support.llm_stub import LlmStub, Raw
from tests.support.receiver import Receiver
from tests.support.transcripts import Claude
from tests.upgrade.releases import newer_parser, newer_rules

NO_MODEL = "[embedding]\nenabled = false\n"
RULES = ["Always run the linter before you commit.", "Never deploy on Fridays.", "Always write dates as ISO 8601."]


@pytest.fixture
def memory(open_memory, database):
    return open_memory(database, NO_MODEL)


def bring_in(memory, tmp_path, *sessions):
    """The transcripts are deleted, as agents do, so only the stored lines are left."""
    for number, session in enumerate(sessions):
        path = session.write(tmp_path / f"{number}.jsonl")
        memory.import_history([path], project="shop")
        path.unlink()
    memory.context.clock.advance(hours=1)
    assert memory.maintain().ok


def stating(name, *rules):
    session = Claude(name)
    for rule in rules:
        session.user(rule).assistant("Understood.")
    return session


def stored_lines(memory):
    with memory.context.store.read() as connection:
        return connection.execute(select(chunks.c.digest, chunks.c.data).order_by(*chunks.primary_key)).all()


def statements(memory):
    return {node.text: node for node in memory.kg_list_nodes().nodes if node.type != "Entity"}


def mend_teapots(entry):
    for event in entry.events:
        event.text = event.text and event.text.replace("teapot", "kettle")
    if entry.usage:
        entry.usage.input_tokens = 1


def test_a_mended_parser_mends_events_usage_titles_and_the_index(memory, tmp_path, monkeypatch):
    bring_in(memory, tmp_path, Claude("s").user("Where is the teapot?").assistant("The teapot is in the shed."))
    lines, before = stored_lines(memory), memory.show_session("s")
    assert memory.status().outdated == 0 and memory.usage().input_tokens > 1

    newer_parser(monkeypatch, mend_teapots)
    assert memory.status().outdated == memory.maintain(dry_run=True).upgrade.waiting == 1
    assert memory.maintain().upgrade.sessions == 1

    after = memory.show_session("s")
    assert (after.title, after.updated_at) == ("Where is the kettle?", before.updated_at)
    assert [(event.sequence, event.id) for event in after.events] == [(one.sequence, one.id) for one in before.events]
    assert len(texts(memory, "kettle")) == 2 and texts(memory, "teapot") == []
    assert memory.usage().input_tokens == 1
    assert stored_lines(memory) == lines and memory.verify().ok
    assert memory.status().outdated == memory.maintain().upgrade.sessions == 0


def test_what_a_parser_no_longer_takes_for_speech_stops_being_a_rule(memory, tmp_path, monkeypatch):
    bring_in(memory, tmp_path, stating("s", *RULES))
    memory.kg_confirm_node(statements(memory)[RULES[0]].id)
    memory.retract(statements(memory)[RULES[1]].id)
    memory.remember("Invoices are kept for ten years.", project="shop")

    newer_parser(monkeypatch, lambda entry: setattr(entry, "events", []))
    assert memory.maintain().ok

    assert {text: node.retired_for for text, node in statements(memory).items()} == {
        RULES[0]: None,
        RULES[1]: "retracted",
        RULES[2]: "outdated",
        "Invoices are kept for ten years.": None,
    }
    assert statements(memory)[RULES[0]].citations[0].session == "s"
    assert memory.list_sessions().sessions[0].messages == 0 and memory.verify().ok


def test_newer_rules_reword_only_what_nobody_has_ruled_on(memory, tmp_path, monkeypatch):
    bring_in(memory, tmp_path, stating("s", *RULES, "Never log card numbers."))
    nodes = statements(memory)
    memory.retract(nodes[RULES[0]].id)
    memory.erase(node=nodes[RULES[1]].id)
    memory.remember("Write dates as the locale does.", supersedes=nodes[RULES[2]].id)

    newer_rules(monkeypatch, lambda one: {"type": "Fact", "text": f"{one.text} So it was said."})
    assert memory.maintain().ok

    active = {text for text, node in statements(memory).items() if node.status == "active"}
    assert active == {"Write dates as the locale does.", "Never log card numbers. So it was said."}
    assert memory.verify().ok


def test_a_node_stays_if_its_lines_are_gone_and_returns_if_later_rules_draw_it(
    open_memory, database, tmp_path, monkeypatch
):
    memory = open_memory(database, NO_MODEL + '[storage.retention]\nmetadata_only_after = "30d"')
    bring_in(memory, tmp_path, stating("old", RULES[0]))
    memory.context.clock.advance(days=31)
    bring_in(memory, tmp_path, stating("new", *RULES[:2]))

    with monkeypatch.context() as patches:
        newer_rules(patches, lambda _one: None)
        memory.maintain()
    assert [statements(memory)[rule].status for rule in RULES[:2]] == ["active", "retired"]
    newer_rules(monkeypatch, lambda _one: {}, by=2)
    memory.maintain()
    assert statements(memory)[RULES[1]].status == "active"


@pytest.mark.parametrize(("answer", "status"), [(Raw("", "content_filter"), "active"), ([], "retired")])
def test_newer_rules_leave_a_node_as_a_models_reading_left_it(open_memory, tmp_path, monkeypatch, answer, status):
    with LlmStub(lambda _messages: answer) as model:
        memory = open_memory("sqlite", NO_MODEL + model.config())
        bring_in(memory, tmp_path, stating("s", RULES[1]))
        assert statements(memory)[RULES[1]].status == status

        newer_rules(monkeypatch, lambda _one: {})
        assert memory.maintain().upgrade.sessions == 1

    assert statements(memory)[RULES[1]].status == status


def test_a_found_message_is_pushed_once_and_no_model_is_asked(open_memory, database, tmp_path, monkeypatch):
    def find_more(entry):
        if entry.usage:
            entry.usage.response += " by another key"
            entry.events = [*entry.events, Event("message", "user", "Never ship the walrus.")]

    with Receiver() as receiver, LlmStub(lambda _messages: []) as model:
        memory = open_memory(database, NO_MODEL + receiver.config() + "\n" + model.config())
        bring_in(memory, tmp_path, Claude("s").user("How is the build set up here?").assistant("It uses make."))
        asked, lines, tokens = len(model.requests), receiver.logs("lines"), memory.usage().output_tokens

        newer_parser(monkeypatch, find_more)
        done = memory.maintain()

        assert done.ok and done.push.metric_points == 0 and receiver.logs("lines") == lines
        assert len(model.requests) == asked
    assert memory.usage().output_tokens == tokens
    assert texts(memory, "walrus", kinds=["message"]) == ["Never ship the walrus."] and memory.verify().ok


def test_a_found_message_is_shown_where_it_was_said(memory, tmp_path, monkeypatch):
    asked = ["How is the build set up here?", "Please look at the walrus module too.", "Now write the release notes."]
    session = Claude("s")
    for request in asked:
        session.user(request).assistant("I have looked into that, and written down what I found in the manual.")

    def miss_the_walrus(entry):
        entry.events = [event for event in entry.events if "walrus" not in (event.text or "")]

    with monkeypatch.context() as older:
        newer_parser(older, miss_the_walrus)
        bring_in(memory, tmp_path, session)
    monkeypatch.setattr(registry, "SHARED_VERSION", registry.SHARED_VERSION + 2)
    assert memory.maintain().upgrade.sessions == 1

    assert [event.sequence for event in memory.show_session("s").events] == [1, 2, 6, 3, 4, 5]
    for view in ("all", "conversation"):
        first = memory.show_session("s", view=view, limit=3)
        assert [event.sequence for event in memory.show_session("s", view=view, cursor=first.next).events] == [3, 4, 5]
        assert [event.sequence for event in memory.show_session("s", view=view, around=6, limit=3).events] == [2, 6, 3]
    assert f"Last request: {asked[2]}" in memory.handoff("s").text.replace("“", "").replace('"', "")


def test_erased_text_stays_erased(memory, tmp_path, monkeypatch):
    bring_in(memory, tmp_path, Claude("s").user("The zebrawood teapot is mine."), Claude("gone").user("A teapot."))
    memory.erase(text="zebrawood")
    memory.erase(session="gone")
    newer_parser(monkeypatch, mend_teapots)
    assert memory.maintain().ok
    assert texts(memory, "kettle") == ["The [erased] kettle is mine."] and memory.verify().ok


def test_a_pass_is_bounded_and_takes_the_newest_first(memory, tmp_path, monkeypatch):
    bring_in(memory, tmp_path)
    for day in (2, 3, 1):
        start = memory.context.now().replace(day=day)
        bring_in(memory, tmp_path, Claude(f"day {day}", start=start).user(f"The teapot of day {day}."))
    newer_parser(monkeypatch, mend_teapots)
    monkeypatch.setattr(upgrade, "_PASS_SESSIONS", 2)

    assert memory.maintain().upgrade.waiting == memory.status().outdated == 1
    assert texts(memory, "teapot") == ["The teapot of day 1."]
    assert memory.maintain().upgrade.waiting == 0


def test_a_parser_that_fails_costs_only_that_session(memory, tmp_path, monkeypatch):
    def fail_on_one(entry):
        if entry.conversation.session == "bad":
            raise KeyError("a fault")
        mend_teapots(entry)

    bring_in(memory, tmp_path, Claude("bad").user("A teapot."), Claude("good").user("Another teapot."))
    newer_parser(monkeypatch, fail_on_one)
    done = memory.maintain()
    assert not done.ok and "bad" in done.errors[0].message and done.upgrade.waiting == 1
    assert texts(memory, "teapot") == ["A teapot."]


def test_a_newer_analyzer_indexes_again_and_keeps_the_vectors(open_memory, database, tmp_path, monkeypatch):
    memory = open_memory(database)
    bring_in(memory, tmp_path, stating("s", "Never warm the teapot."))
    for module in ("sessions", "knowledge"):
        monkeypatch.setattr(f"reverie.{module}.policies.INDEX_VERSION", index_writer.INDEX_VERSION + 1)
    monkeypatch.setattr("reverie.text.terms.packed_terms", lambda run: packed_terms(run) + packed_terms("samovar"))

    done = memory.maintain()

    assert (done.upgrade.sessions, done.index.embedded) == (1, 0)
    assert {hit.kind for hit in memory.recall("samovar", mode="fast").hits} == {"message", "node"}
    assert memory.verify().ok
