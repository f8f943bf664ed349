"""`<private>` spans that run over messages, files, forks and calls."""

import json
from datetime import timedelta

import pytest

from reverie import ReverieError
from reverie.interfaces.doctor.diagnosis import diagnose
from reverie.operations.caller import Caller
from tests.sources.formats import chatgpt, spoken, write_files
from tests.support.inspection import every_byte
from tests.support.transcripts import START, Claude, Codex, write_lines

TALK = ["<private> A walrus.", "The walrus?", "Yes, walrus.", "Poor walrus.", "Bye, walrus.</private> On to kelp."]
KEPT = [*["[private]"] * 4, "[private] On to kelp."]
SESSION = "0b5e1c1e-1111-4222-8333-444455556666"


def alternating(talk, texts):
    for number, text in enumerate(texts):
        (talk.assistant if number % 2 else talk.user)(text)
    return talk


def messages(texts, session="s"):
    return [{"session": session, "text": text} for text in texts]


def said(memory, session):
    return [event.text for event in memory.show_session(session).events if event.type == "message"]


def line_by_line(memory, talk, path):
    for length in range(1, len(talk.lines) + 1):
        imported = memory.import_history([write_lines(path, talk.lines[:length])])
    return imported


DOORS = {
    "claude-code": lambda memory, path: memory.import_history([alternating(Claude(), TALK).write(path)]),
    "codex": lambda memory, path: memory.import_history([alternating(Codex(), TALK).write(path)]),
    "claude-code, live": lambda memory, path: line_by_line(memory, alternating(Claude(), TALK), path),
    "codex, live": lambda memory, path: line_by_line(memory, alternating(Codex(), TALK), path),
    "chatgpt": lambda memory, path: memory.import_history([write_files(path, {"c.json": [chatgpt(TALK)]})]),
    "messages": lambda memory, path: memory.import_history([write_lines(path, messages(TALK))]),
    "one call": lambda memory, _: memory.add_messages(messages(TALK)),
    "many calls": lambda memory, _: [memory.add_messages(messages([text])) for text in TALK][-1],
}


@pytest.mark.parametrize(
    ("database", "interface"),
    [("sqlite", door) for door in DOORS]
    + [("postgres", door) for door in ("claude-code", "codex, live", "many calls")],
)
def test_the_messages_between_two_tags_are_hidden(memory, tmp_path, interface):
    assert DOORS[interface](memory, tmp_path / "s1.jsonl").problems == []
    assert spoken(memory) == KEPT
    assert b"walrus" not in every_byte(memory) and memory.verify().ok
    assert memory.status().off_the_record == []


@pytest.mark.parametrize(
    ("database", "text", "kept", "reported"),
    [
        ("sqlite", "<private> blockchain seed is walrus", "[private]", False),
        ("sqlite", "  <PRIVATE> spanish passport walrus", "[private]", False),
        ("sqlite", "<private> tag walrus", "[private]", False),
        ("sqlite", "my pin<private>4821 walrus", "my pin[private]", True),
        ("sqlite", 'He said "<private> walrus', 'He said "[private]', True),
        ("postgres", "<private> tag walrus", "[private]", False),
        ("postgres", "my pin<private>4821 walrus", "my pin[private]", True),
    ],
)
def test_a_typed_opening_tag_hides_the_rest_whatever_stands_beside_it(memory, tmp_path, text, kept, reported):
    talk = Claude().line("queue-operation", operation="enqueue", content=text, uuid=None).user(text)
    talk.line("last-prompt", lastPrompt=text, uuid=None)
    paths = [talk.write(tmp_path / "s1.jsonl"), Codex().user(text).write(tmp_path / "c1.jsonl")]
    problems = memory.import_history(paths).problems + memory.add_messages(messages([text])).problems
    assert spoken(memory) == [kept] * 3 and b"walrus" not in every_byte(memory)
    assert ["lone `<private>`" in problem.reason for problem in problems] == [True] * 3 * reported


def test_a_lone_tag_hides_the_later_blocks_of_its_message(local_memory, tmp_path):
    blocks = [{"type": "text", "text": text} for text in ("Kelp.", "And <private> a", "walrus")]
    local_memory.import_history([Claude().user(blocks).assistant("Otters.").write(tmp_path / "s1.jsonl")])
    assert spoken(local_memory)[0].startswith("Kelp.\n\nAnd [private]") and spoken(local_memory)[1] == "Otters."
    assert b"walrus" not in every_byte(local_memory)


def test_a_span_never_ends_by_itself_and_says_that_it_is_open(local_memory, tmp_path):
    talk = Claude().user("Kelp.").user("<private>").user("We decided to use Walrus for the queue.")
    local_memory.import_history([talk.write(tmp_path / "s1.jsonl")])
    talk.start += timedelta(minutes=70)
    local_memory.import_history([talk.assistant("Walrus it is.").write(tmp_path / "s1.jsonl")])
    status = local_memory.status()
    assert status.off_the_record == ["s1"] and "off_the_record" in [found.code for found in status.divergences]
    assert local_memory.show_session("s1").off_the_record_since == START + timedelta(seconds=1)
    assert any("open `<private>` span" in check.detail for check in diagnose(local_memory.context.home).checks)
    local_memory.import_history([talk.user("</private>").user("Otters.").write(tmp_path / "s1.jsonl")])
    assert spoken(local_memory) == ["Kelp.", *["[private]"] * 4, "Otters."]
    assert local_memory.show_session("s1").off_the_record_since is None
    assert b"alrus" not in every_byte(local_memory)


def test_naming_a_tag_costs_only_the_rest_of_one_typed_message(memory, tmp_path):
    output, reply = "connect to <private> failed, twice", "Type </private> to end it, or `<private>` and `</private>`."
    talk = Claude().tool("Bash", {"command": "ping"}, output).assistant("<private> is the tag.").assistant(reply)
    talk.user("What does <private> do?").assistant("It hides.").user("And </private> ends it?").user("Kelp.")
    memory.import_history([talk.write(tmp_path / "s1.jsonl")])
    assert output in [event.text for event in memory.show_session("s1").events]
    assert spoken(memory) == [
        "<private> is the tag.",
        reply,
        "What does [private]",
        "It hides.",
        "And </private> ends it?",
        "Kelp.",
    ]


def test_only_a_typed_closing_tag_in_the_same_session_ends_a_span(local_memory, tmp_path):
    talk = Claude().user("<private>").tool("Fetch", {}, "</private>").assistant("</private>")
    talk.user("Does `</private>` end it?").user("walrus")
    local_memory.import_history([talk.write(tmp_path / "s1.jsonl")])
    local_memory.add_messages([*messages(["</private>"], "t"), *messages(["Otters."], "t")], project="shop")
    assert b"walrus" not in every_byte(local_memory) and said(local_memory, "t") == ["</private>", "Otters."]
    assert local_memory.status().off_the_record == ["s1"]


def test_reading_a_file_again_neither_closes_nor_reopens_a_span(local_memory, tmp_path):
    talk = alternating(Claude(), TALK).user("</private> again?").user("<private>")
    local_memory.import_history([talk.write(tmp_path / "a/s1.jsonl")])
    local_memory.import_history([talk.user("walrus").write(tmp_path / "b/s1.jsonl")])
    local_memory.import_history([talk.user("</private>").user("Otters.").write(tmp_path / "c/s1.jsonl")])
    assert spoken(local_memory) == [*KEPT, "</private> again?", *["[private]"] * 3, "Otters."]


def test_a_span_hides_tools_across_batches_and_keeps_usage(local_memory, tmp_path):
    talk = Claude().user("<private>").line("ai-title", aiTitle="walrus")
    for _ in range(20):
        talk.tool("Read", {"file_path": "walrus"}, "walrus " * 100_000)
    path = talk.user("</private>").assistant("Kelp.").write(tmp_path / "s1.jsonl")
    local_memory.import_history([path])
    assert b"walrus" not in every_byte(local_memory)
    assert (spoken(local_memory)[-1], local_memory.usage().responses) == ("Kelp.", 21)
    local_memory.erase(session="s1")
    assert local_memory.import_history([path], project="other").sessions == 0


@pytest.mark.parametrize("subagents_first", [False, True])
def test_a_span_reaches_summaries_subagents_and_saved_output(memory, tmp_path, subagents_first):
    def subagent(name, seconds, text):
        talk = Claude(SESSION, start=START + timedelta(seconds=seconds), isSidechain=True, agentId=name)
        talk.user(f"Find the {text}.").assistant(f"Found the {text}.")
        talk.start += timedelta(minutes=5)
        talk.assistant(f"More on the {text}.").write(tmp_path / SESSION / f"subagents/agent-{name}.jsonl")
        (tmp_path / SESSION / f"subagents/agent-{name}.meta.json").write_text(json.dumps({"description": text}))

    talk = Claude(SESSION).tool("Bash", {}, "Saved to tool-results/b1.txt").user("<private>")
    talk.tool("Bash", {}, "Saved to tool-results/b2.txt").user("walrus").user("</private>").user("Kelp.")
    talk.user("Summary: they spoke of a walrus.", isCompactSummary=True).line("ai-title", aiTitle="Of a walrus")
    talk.lines.insert(0, {"type": "summary", "summary": "A walrus"})
    main = talk.write(tmp_path / f"{SESSION}.jsonl")
    subagent("a0early", -30, "heron")
    subagent("a1inside", 3, "walrus")
    write_files(tmp_path / SESSION / "tool-results", {"b1.txt": ["puffin"], "b2.txt": ["walrus"]})
    for path in (tmp_path / SESSION, main) if subagents_first else (tmp_path,):
        memory.import_history([path])
    stored = every_byte(memory)
    assert b"walrus" not in stored and b"puffin" in stored and b"More on the heron" in stored
    assert memory.verify().ok


def test_a_pair_in_a_typed_message_keeps_later_summaries_out(local_memory, tmp_path):
    talk = Claude().user("It is <private>a walrus</private>.").assistant("Kelp.")
    local_memory.import_history([talk.user("Of a walrus.", isCompactSummary=True).write(tmp_path / "s1.jsonl")])
    assert spoken(local_memory) == ["It is [private].", "Kelp."] and b"walrus" not in every_byte(local_memory)


@pytest.mark.parametrize("order", [slice(None), slice(None, None, -1)])
def test_a_fork_that_ends_inside_a_span_stays_off_the_record(memory, tmp_path, order):
    talk = alternating(Claude().user("Otters."), TALK[:3])
    fork = talk.fork("s2").user("More walrus.")
    talk.user("</private>")
    for path in [talk.write(tmp_path / "s1.jsonl"), fork.write(tmp_path / "s2.jsonl")][order]:
        memory.import_history([path])
    assert b"walrus" not in every_byte(memory) and memory.status().off_the_record == ["s2"]
    assert said(memory, "s2")[0] == "Otters."


def test_a_resume_that_begins_inside_a_span_is_off_the_record(local_memory, tmp_path):
    talk = alternating(Claude(), TALK[:3])
    resumed = talk.fork("s2").user("More walrus.").user("</private>").user("Kelp.")
    local_memory.import_history([talk.write(tmp_path / "s1.jsonl")])
    local_memory.import_history([write_lines(tmp_path / "s2.jsonl", resumed.lines[1:])])
    assert b"walrus" not in every_byte(local_memory) and said(local_memory, "s2")[-1] == "Kelp."


def test_codex_children_and_compactions_do_not_bring_a_span_back(local_memory, tmp_path):
    talk = alternating(Codex(), TALK).assistant("Kelp it is.")
    spawned = {"subagent": {"thread_spawn": {"parent_thread_id": "c1"}}}
    child = talk.child("c2", source=spawned).assistant("Otters.")
    bare_fork = Codex("c3", start=START + timedelta(seconds=3), forked_from_id="c1").user("That walrus again.")
    talk.line("compacted", message="They spoke of a walrus.")
    local_memory.import_history([one.write(tmp_path / f"{one.session}.jsonl") for one in (talk, child, bare_fork)])
    assert b"walrus" not in every_byte(local_memory) and "Otters." in said(local_memory, "c1")


@pytest.mark.parametrize("arguments", [{"note": "a <private> b", "n": [1]}, {"a": "<private>x", "b": ["y</private>"]}])
def test_a_call_s_arguments_stay_valid_json(memory, arguments):
    item = {"type": "function_call", "call_id": "c", "arguments": json.dumps(arguments)}
    memory.call("put_values", {"shelf": "talk", "values": [{"key": "k", "value": json.dumps(item)}]})
    (kept,) = memory.get_values("talk").values
    hidden = {"a": "[private]", "b": ["[private]"]}
    assert json.loads(json.loads(kept.value)["arguments"]) == (arguments if "note" in arguments else hidden)


def test_an_application_s_conversation_goes_off_the_record_too(local_memory):
    for number, text in enumerate(TALK):
        item = {"role": "assistant" if number % 2 else "user", "content": text}
        put = {"key": str(number), "value": json.dumps(item), "text": text, "role": item["role"]}
        local_memory.call("put_values", {"shelf": "talk", "values": [put], "listed": True})
    kept = [json.loads(value.value)["content"] for value in local_memory.get_values("talk").values]
    assert kept == [KEPT[0], KEPT[-1]] and b"walrus" not in every_byte(local_memory)


def test_nothing_is_remembered_from_a_session_that_is_off_the_record(local_memory):
    local_memory.add_messages(messages(["<private>"]), project="shop")
    with pytest.raises(ReverieError, match="off the record"):
        local_memory.remember("Ana keeps a walrus.", project="shop", session="s")
    local_memory.remember("The till is blue. <private> Ana keeps a walrus.", project="shop")
    assert [node.text for node in local_memory.kg_list_nodes().nodes] == ["The till is blue. [private]"]


@pytest.mark.parametrize("project", ["shop", "personal"])
def test_a_note_from_a_span_s_first_turn_goes_when_that_turn_is_imported(memory, clock, tmp_path, project):
    agent = memory.acting_for(Caller("mcp", is_owner=True, is_person=False))
    older = agent.call("remember", {"text": "The till is blue.", "project": "shop"})
    clock.advance(minutes=1)
    talk = Claude(start=clock()).user("<private> Ana keeps a walrus.")
    private = agent.call(
        "remember", {"text": "Ana keeps a walrus.", "quote": "Ana keeps a walrus.", "project": project}
    )
    anothers = agent.remember("Kelp sells well.", project="shop")
    talk.tool("mcp__reverie__remember", {"text": "Ana keeps a walrus."}, json.dumps(private))
    talk.tool("Bash", {"command": "cat old.log"}, f"{json.dumps(older)} {anothers.id}")
    memory.import_history([talk.write(tmp_path / "s1.jsonl")], project="shop")

    assert {node.text for node in memory.kg_list_nodes(status="active").nodes} == {
        "The till is blue.",
        "Kelp sells well.",
    }
    with pytest.raises(ReverieError, match="off the record"):
        agent.retract(anothers.id, reason="The walrus eats it all.")
    assert b"walrus" not in every_byte(memory) and memory.verify().ok


def test_the_agent_s_later_bookkeeping_does_not_show_a_span(local_memory, tmp_path):
    talk = alternating(Claude(), TALK)
    talk.lines += [
        {"type": "last-prompt", "sessionId": "s1", "lastPrompt": "Bye, walrus…"},  # It is cut before the tag.
        {"type": "file-history-snapshot", "snapshot": {"trackedFileBackups": {"walrus.txt": {}}}},
    ]
    local_memory.import_history([talk.write(tmp_path / "s1.jsonl")])
    assert said(local_memory, "s1") == KEPT and b"walrus" not in every_byte(local_memory)
