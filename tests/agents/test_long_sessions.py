"""Resuming, compaction and subagents, through each real agent."""

import pytest

from tests.agents.people import (
    RULE,
    connect,
    for_each_agent,
    hook_errors,
    interactive,
    messages,
    stored,
    tokens,
    tokens_in,
    turns,
    type_turn,
)
from tests.support.lab.steps import SUMMARY, delegate, following, say
from tests.support.lab.terminal import Terminal


def texts(lab):
    (session,) = messages(lab)
    return [text for _, text in session]


@pytest.mark.slow
@for_each_agent("gemini-cli")
def test_a_resumed_session_keeps_its_first_prompt_and_is_stored_once(lab, name):
    connect(lab, name)
    (lab.folder / "notes.txt").write_text("A line from the file.")
    lab.reverie("remember", "--type", "Constraint", "Always read @notes.txt before a release.")
    lab.model.answer = following({"Count the otters.": [say("Three.")], "Count the badgers.": [say("Four.")]})

    lab.ask(name, "Count the otters.")
    (resumed,) = turns(lab.ask(name, "Count the badgers.", resume=True))

    assert any("Count the otters." in prompt.partition("reverie-memory")[0] for prompt in resumed.prompts)
    assert "Always read @notes.txt" in resumed.text and "A line from the file." not in resumed.text
    assert texts(lab) == ["Count the otters.", "Three.", "Count the badgers.", "Four."]
    assert tokens(lab) in (tokens_in(turns(lab.model.requests)), tokens_in(lab.model.requests))


@for_each_agent()
def test_a_subagent_is_part_of_its_session_and_does_not_speak_for_the_person(lab, name):
    connect(lab, name)
    task = "Always use tabs in every file."
    lab.model.answer = following({"Send a helper.": delegate(task), task: [say("The helper is here.")]})

    requests = lab.ask(name, "Send a helper.")
    lab.reverie("import")

    (session,) = messages(lab)
    assert ("assistant", "The helper is here.") in session and ("user", task) not in session
    assert tokens(lab) in (tokens_in(turns(requests)), tokens_in(requests))
    assert not any("user said" in line and "tabs" in line for line in lab.reverie("briefing").stdout.splitlines())


@for_each_agent()
def test_after_compaction_the_agent_is_still_briefed_and_nothing_is_stored_twice(lab, name):
    connect(lab, name)
    long_reply = "Three. They weigh " + ", ".join(f"{number * 7919 % 10007} grams" for number in range(600))
    lab.model.answer = following(
        {
            "Count the otters.": [say(long_reply)],
            "Count the badgers.": [say("Four.")],
            "Count the foxes.": [say("Five.")],
        }
    )

    with interactive(lab, name) as terminal:
        type_turn(lab, terminal, "Count the otters.", "Three.")
        type_turn(lab, terminal, "Count the badgers.", "Four.")
        terminal.enter("/compress" if name == "gemini-cli" else "/compact")
        terminal.wait_until(lambda: any(request.reply == SUMMARY for request in lab.model.requests))
        terminal.pause(3)  # The agent is still putting the summary in place.
        type_turn(lab, terminal, "Count the foxes.", "Five.")

    last = next(request for request in lab.model.requests if request.reply == "Five.")
    assert "concerned otters" in last.text and RULE in last.text
    expected = ["Count the otters.", "Three.", "Count the badgers.", "Four.", "Count the foxes.", "Five."]
    assert [text.partition(" They")[0] for text in texts(lab) if not text.startswith("/")] == expected
    assert hook_errors(lab) == []


@for_each_agent()
def test_the_command_in_a_handoff_resumes_that_session_from_anywhere(lab, name):
    connect(lab, name)
    lab.model.answer = following({"Count the otters.": [say("Thirteen.")], "Count the foxes.": [say("Five.")]})
    lab.ask(name, "Count the otters.")
    (first,) = stored(lab, "list_sessions")["sessions"]
    lab.ask(name, "Count the badgers.")
    handoff = stored(lab, "handoff", session=first["id"])["text"]
    command = handoff.partition("Resume: ")[2].splitlines()[0]

    with Terminal(lab, ["sh", "-c", f"cd / && {command}"]) as terminal:
        terminal.wait_for("Thirteen.")
        terminal.pause(3)  # The history is drawn before the prompt takes keys.
        type_turn(lab, terminal, "Count the foxes.", "Five.")

    assert [text for _, text in messages(lab)[-1]] == ["Count the otters.", "Thirteen.", "Count the foxes.", "Five."]
    resumed = next(request for request in lab.model.requests if request.reply == "Five.")
    assert any("Count the otters." in prompt.partition("reverie-memory")[0] for prompt in resumed.prompts)
