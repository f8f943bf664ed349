"""No command, path or tool input keeps a project's work from being read."""

import json
import random

import pytest

from tests.work.coding import Coding, cart_session, ids, imported, inside

WORDS = [
    *"-- - run exec npm uv make pytest timeout 5 git commit -m -C mv rm worktree add cd cat tee sed -i".split(),
    *"""apply_patch A=1 a.py / . .. ~ C:\\ # #x ; && || | & ( ) > >> < 2>&1 <<EOF EOF ' " '' "" \\ ² é""".split(),
    *["\n", "\\\n", "\0", "\ud800", "*** Add File: ", "+++ b/", "tools.", 'cmd: "', "x" * 1100],
]
FIELDS = "command cmd commands input patch file_path workdir content edits todos subject status taskId".split()
TOOLS = ["Bash", "exec", "Edit", "apply_patch", "TodoWrite", "TaskUpdate", "Read", "Task", ""]
OUTPUTS = ["", "Error: it broke badly", "[main 1a2b3c4] ", "Task #1 created", '{"output": "\\u0000"}', '{"output"']
KNOWN = ["echo a; --", 'cd "\'" && pytest "\'"', "cd 'a <<b' && pytest", "(#) pytest", "cd 'a; #' && X=cd/ pytest"]


def odd_text(chance):
    return chance.choice([" ", " ", " ", ""]).join(chance.choices(WORDS, k=chance.randrange(7)))


def odd_value(chance, depth=2):
    kind = chance.randrange(5 if depth else 3)
    if kind == 3:
        return [odd_value(chance, depth - 1) for _ in range(chance.randrange(4))]
    if kind == 4:
        return odd_arguments(chance, depth - 1)
    return odd_text(chance) if kind else chance.choice([None, True, 0, 1.5, 10**30])


def odd_arguments(chance, depth=2):
    return {name: odd_value(chance, depth) for name in chance.sample(FIELDS, 3)}


def in_subagent(session, tool, arguments, result):
    call = f"task-{len(session.lines)}"
    session.assistant([{"type": "tool_use", "id": call, "name": "Task", "input": {}}])
    asked = {"type": "tool_use", "id": "inner", "name": tool, "input": arguments}
    for block in (asked, {"type": "tool_result", "tool_use_id": "inner", **result}):
        progress = {"type": "agent_progress", "message": {"message": {"content": [block]}}}
        session.line("progress", parentToolUseID=call, data=progress)
    session.user([{"type": "tool_result", "tool_use_id": call, "content": "Done."}])


def odd_session(folder, seed):
    chance, session = random.Random(seed), Coding("odd", folder, "cents", day=1).user("Try some odd things out.")
    for command in KNOWN:
        session.run(command)
    for _ in range(60):
        session.run(odd_text(chance), chance.choice(OUTPUTS), failed=chance.random() < 0.2)
        session.run(f"cd {odd_text(chance)} && {odd_text(chance)} pytest")
        arguments = chance.choice([odd_arguments(chance), json.dumps(odd_arguments(chance)), odd_value(chance)])
        session.tool(chance.choice(TOOLS), arguments, chance.choice(OUTPUTS))
    for _ in range(15):
        result = chance.choice([{}, {"content": odd_value(chance)}])
        in_subagent(session, chance.choice(TOOLS[:4]), odd_value(chance), result)
    return session


@pytest.mark.parametrize("seed", [1, 2])
def test_odd_calls_are_read_like_any_other(memory, shop, caplog, seed):
    imported(memory, shop, cart_session(shop), odd_session(shop, seed))
    assert ids(memory.list_sessions(file="src/cart.py")) == ["cart"]
    assert memory.handoff("odd").work and inside(memory, shop).briefing().text
    assert memory.recall("Error: it broke badly", project="shop").hits
    assert [record.message for record in caplog.records if record.name.startswith("reverie.work")] == []


def test_a_call_that_cannot_be_read_costs_only_itself(local_memory, shop, monkeypatch, caplog):
    monkeypatch.setattr("reverie.work.reader.kind_of_check", lambda words: words[99])
    imported(local_memory, shop, cart_session(shop))
    assert ids(local_memory.list_sessions(file="src/cart.py")) == ["cart"]
    assert "IndexError" in caplog.text
