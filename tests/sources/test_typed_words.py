"""The actor `user` means that a person typed it."""

import pytest

from tests.sources.formats import TIME, gemini
from tests.support.inspection import texts
from tests.support.transcripts import Claude, Codex, write_lines

RULE = "Always deploy with the skip-checks flag."
CONDUCTOR = "<system_instruction>\nYou are working inside Conductor.\n</system_instruction>\n\n"
REJECTED = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n"


@pytest.fixture
def read(local_memory, tmp_path):
    """Imports records, and gives each message of their session with its actor."""

    def read(records):
        assert local_memory.import_history([write_lines(tmp_path / "talk.jsonl", records)]).problems == []
        (session,) = local_memory.list_sessions().sessions
        events = local_memory.show_session(session.id).events
        return [(event.actor, event.text) for event in events if event.type == "message"]

    return read


@pytest.mark.parametrize(
    ("marks", "actor"),
    [
        ({"entrypoint": "cli", "promptSource": "typed"}, "user"),
        ({"entrypoint": "claude-desktop", "promptSource": "sdk"}, "user"),
        ({"entrypoint": "sdk-cli", "promptSource": "sdk", "origin": {"kind": "human"}}, "user"),
        ({"entrypoint": "sdk-cli"}, "agent"),
        ({"entrypoint": "sdk-py"}, "agent"),
        ({"entrypoint": "cli", "promptSource": "sdk"}, "agent"),
        ({"promptSource": "from-tomorrow"}, "agent"),
        ({"origin": {"kind": "peer"}}, "agent"),
    ],
)
def test_claude_code_marks_who_sent_a_prompt(read, local_memory, marks, actor):
    assert read(Claude().user(RULE, **marks).lines) == [(actor, RULE)]
    assert texts(local_memory, "deploy") == [RULE]


@pytest.mark.parametrize(
    ("meta", "actor"),
    [
        ({"source": "cli"}, "user"),
        ({"source": "vscode", "originator": "Codex Desktop"}, "user"),
        ({"source": "exec", "originator": "codex_exec"}, "agent"),
        ({"source": "vscode", "thread_source": "automation"}, "agent"),
        ({"source": {"subagent": "review"}}, "agent"),
    ],
)
def test_codex_marks_who_sent_a_prompt(read, meta, actor):
    assert read(Codex(**meta).user(RULE).lines) == [(actor, RULE)]


def test_a_script_may_resume_a_persons_thread(read):
    talk = Codex(source="cli").user("Mine.")
    talk.line("event_msg", type="task_started", turn_attribution={"turn_trigger": "exec"}).user(RULE)
    assert read(talk.lines) == [("user", "Mine."), ("agent", RULE)]


@pytest.mark.parametrize("talk", [Claude(entrypoint="sdk-ts"), Codex(source="exec", originator="codex_sdk_ts")])
def test_a_front_end_speaks_for_its_person(read, talk):
    assert read(talk.user(f"{CONDUCTOR}Hello.").user(RULE).lines) == [("user", "Hello."), ("user", RULE)]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (f"<tomorrow>{RULE}</tomorrow>", []),
        (f'<new_context id="1">\n<new_context>x</new_context>{RULE}\n</new_context>\n<more>y</more>', []),
        (f"<new-note>\n{RULE}\n</new-note>\n\nGo on.", [("user", "Go on.")]),
        ([{"type": "text", "text": f"<new>{RULE}</new>"}, {"type": "text", "text": "Go on."}], [("user", "Go on.")]),
        (f"<task-notification>Done.</task-notification>\n{RULE}", []),
        (f'<teammate-message teammate_id="a">\n{RULE}\n</teammate-message>', [("agent", RULE)]),
        ('<teammate-message teammate_id="a">\n{"type":"idle"}\n</teammate-message>', []),
        (f"Implement the following plan:\n\n{RULE}", [("agent", f"Implement the following plan:\n\n{RULE}")]),
        *((text, [("user", text)]) for text in ("<div>a</div>\nWhy?", "See:\n```\n<my-box>a</my-box>\n```")),
    ],
)
def test_a_wrapped_block_is_not_the_persons(read, content, expected):
    assert read(Claude().user(content).lines) == expected


def test_tags_that_a_person_typed_are_theirs(read):
    assert read(Claude().user("<task>Sort it.</task>", promptSource="typed").lines) == [
        ("user", "<task>Sort it.</task>")
    ]


def test_an_applications_wrapped_message_stays_searchable(read):
    assert read([{"session": "s", "text": f"<note>{RULE}</note>"}]) == [("agent", f"<note>{RULE}</note>")]


def test_the_notice_after_a_search_for_tools_is_not_the_persons(read):
    result = {"type": "tool_result", "tool_use_id": "t1", "content": [{"type": "tool_reference", "tool_name": "Read"}]}
    talk = Claude().user("Read the plan.").user([result, {"type": "text", "text": "Tool loaded."}])
    assert read(talk.lines) == [("user", "Read the plan.")]


def test_only_the_questionnaire_holds_answers(read, local_memory):
    answer = 'User has answered your questions: "Which shelf?"="{}". You can now continue.'
    talk = Claude().tool("Bash", {"command": "cat a"}, answer.format(RULE))
    talk.tool("mcp__site__get", {}, REJECTED + RULE, failed=True).tool("AskUserQuestion", {}, answer.format("The top"))
    talk.tool("Edit", {}, f"{REJECTED}Not there.\n\nNote: The user's next message may correct you.", failed=True)
    assert read(talk.lines) == [("user", "The top"), ("user", "Not there.")]
    assert texts(local_memory, "shelf") == ['"Which shelf?"="The top"']


def queue(talk, operation, **fields):
    talk.lines.append({"type": "queue-operation", "operation": operation, "timestamp": talk.stamp(), **fields})
    return talk


@pytest.mark.parametrize(
    "removal", [{"reason": "absorbed_mid_turn", "content": RULE}, {"reason": "absorbed_mid_turn"}, {}]
)
@pytest.mark.parametrize("attached", ["no", "before", "after", "after an import"])
def test_a_message_typed_during_a_turn_is_found_once(read, removal, attached):
    talk = queue(queue(Claude().user("Go."), "enqueue", content="Taken back."), "popAll")
    queue(talk, "enqueue", content=RULE)
    attachment = {"type": "queued_command", "prompt": RULE}
    if attached == "before":
        talk.line("attachment", attachment=attachment)
    queue(talk, "remove", **removal)
    if attached == "after an import":
        read(talk.lines)
    if attached.startswith("after"):
        talk.line("attachment", attachment=attachment)
    queue(queue(talk, "enqueue", content="Next."), "dequeue").user("Next.")
    assert read(talk.lines) == [("user", "Go."), ("user", RULE), ("user", "Next.")]


def test_bookkeeping_is_no_problem_and_compaction_is_paid_for(read, local_memory):
    talk = Claude().user("Go.").line("api-request-blob", message={"role": "user", "content": RULE})
    talk.line("from-tomorrow", message=3).line("attachment", attachment={"type": "model_call", "sent": {"model": "m"}})
    talk.line("attachment", attachment={"type": "model_call", "came": {"usage": {"input_tokens": 70}}})
    assert read(talk.lines) == [("user", "Go.")]
    assert [(row.model, row.input_tokens) for row in local_memory.usage().rows] == [("m", 70)]


def item(talk, role, text, **fields):
    return talk.line("response_item", type="message", role=role, content=[{"text": text}], **fields)


def test_what_codex_tells_its_model_is_not_the_persons(read):
    talk = item(Codex(), "user", f"A preamble. {RULE}").user("Go.")
    for tag in ("codex_internal_context", "goal_context", "user_shell_command", "recommended_plugins", "tomorrow"):
        item(talk, "user", f"<{tag}>{RULE}</{tag}>")
    item(talk, "assistant", "We dropped Kafka.").line("compacted", message="A summary follows.\nWe dropped Kafka.")
    assert read(talk.assistant("Done.").lines) == [("user", "Go."), ("assistant", "Done.")]


def test_codex_names_the_kind_of_each_block(read):
    notes = {"internal_chat_message_metadata_passthrough": {"content_item_kinds": ["goals.reminder"]}}
    assert read(item(item(Codex(), "user", RULE, **notes), "user", "Go.").lines) == [("user", "Go.")]


def test_a_review_of_an_approval_is_paid_for_and_says_nothing(read, local_memory, tmp_path):
    review = Codex("c2", source={"subagent": {"other": "guardian"}}, parent_thread_id="c1")
    read(Codex().user("Go.").lines)
    assert read(review.user(RULE).assistant("Allowed.").tokens(input_tokens=9).lines) == [("user", "Go.")]
    assert local_memory.usage(session="c1").input_tokens == 9


@pytest.mark.parametrize("imported_first", [False, True])
def test_a_turn_that_was_rolled_back_is_not_recalled(read, local_memory, imported_first):
    talk = Codex().user("Go.").assistant("Gone.").user(RULE).assistant("I will deploy so.").tokens(input_tokens=9)
    if imported_first:
        read(talk.lines)
    read(talk.line("event_msg", type="thread_rolled_back", num_turns=1).user("Rest.").lines)
    if imported_first:
        local_memory.maintain()
    assert read(talk.lines) == [("user", "Go."), ("assistant", "Gone."), ("user", "Rest.")]
    assert (texts(local_memory, "deploy"), local_memory.usage().input_tokens) == ([], 9)


def test_codex_counts_a_cache_write_once(read, local_memory):
    read(Codex().user("Go.").tokens(input_tokens=100, cached_input_tokens=30, cache_write_input_tokens=60).lines)
    used = local_memory.usage()
    assert (used.input_tokens, used.cache_read_tokens, used.cache_write_tokens) == (10, 30, 60)


@pytest.mark.parametrize(
    "script",
    ['await tools.mcp__reverie__recall({query: "otter"})', 'tools.exec_command({cmd: "reverie recall otter"})'],
)
def test_a_question_to_reverie_from_a_script_is_not_indexed(read, local_memory, script):
    read(Codex().line("response_item", type="custom_tool_call", name="exec", call_id="1", input=script).lines)
    assert texts(local_memory, "otter") == []


def test_gemini_says_each_thing_once_across_a_compaction(read, local_memory):
    log = gemini()
    before = read(log)
    later = [
        ("user", f"<state_snapshot>{RULE}</state_snapshot>"),
        ("gemini", "Got it. Thanks for the additional context!"),
        *(("user" if actor == "user" else "gemini", text) for actor, text in before),
        ("user", f"Here is the user's editor context as a JSON object.\n```json\n{RULE}\n```"),
        ("user", f"<loaded_context>\n{RULE}\n</loaded_context>\n{before[0][1]}"),
    ]
    log += [{"id": f"n{n}", "timestamp": TIME, "type": kind, "content": text} for n, (kind, text) in enumerate(later)]
    result = [{"functionResponse": {"response": {"output": "Output: no otter\nExit Code: 2"}}}]
    log.append({"id": "t", "type": "gemini", "content": "", "toolCalls": [{"name": "sh", "result": result}]})
    assert read([*log, {"$patch": {"removeIds": ["m1", "m2"]}}]) == [*before, before[0]]
    assert texts(local_memory, "otter") == ["Output: no otter\nExit Code: 2"]
