import json

import pytest

from reverie import ReverieError
from reverie.sessions.summaries import Summary, save_summary
from reverie.work.calls.edits import line_key
from tests.support.inspection import every_byte, row_counts
from tests.support.transcripts import Claude, Codex
from tests.work.coding import MISSING_TABLE, Coding, cart_session, ids, imported, inside

WORK_TABLES = [f"session_{name}" for name in ("work", "branches", "edits", "commits", "commands", "errors")]


def test_sessions_are_found_by_what_they_did_straight_after_an_import(memory, shop):
    reader = Coding("reader", shop, day=2).user("What does the cart do?")
    reader.tool("Read", {"file_path": f"{shop}/src/cart.py"}).create("src/cart.py", "refused", failed=True)
    reader.run("git log --oneline", "1a2b3c4 Count the cart in cents").run("cat notes", "[main 9999999] Quoted")
    (shop / "src").mkdir()
    below = Coding("below", shop / "src", day=1).user("Tidy the cart.").create("cart.py", "x = 1\n")
    imported(memory, shop, cart_session(shop), reader, below)

    def found(**filters):
        return ids(memory.list_sessions(**filters))

    assert found(file="src/cart.py") == found(file="./src") == ["below", "cart"]
    assert found(file="cart.py") == found(file="src/car_.py") == found(commit="9999999") == []
    assert found(commit="1a2b") == found(commit="1A2B3C4" + "0" * 33) == found(branch="cents") == ["cart"]
    assert found(since="2026-03-03", until="2026-03-03") == ["below"]
    assert (found(source="codex"), len(found(source="claude-code"))) == ([], 3)
    with pytest.raises(ReverieError, match="hash"):
        found(commit="--all")


def test_codex_patches_shell_edits_and_quiet_commits_are_read(local_memory, tmp_path):
    talk = Codex().user("Split the tax out of the cart.")
    patch = "*** Begin Patch\n*** Update File: src/cart.py\n+import tax\n*** Add File: src/tax.py\n+RATE = 20\n"
    talk.line("response_item", type="custom_tool_call", name="apply_patch", call_id="p", input=patch)
    scripts = {
        "cd docs && cat > tax.md <<'EOF'\nrm -rf is only text here\nEOF": "",
        "sed -i 's/a/b/' setup.cfg && git commit -qam 'Split out the tax'": "",
        "git log --oneline -2": "5d6e7f8 Split out the tax\n1a2b3c4 Older work",
    }
    for number, (script, output) in enumerate(scripts.items()):
        call = {"name": "shell", "arguments": json.dumps({"command": ["bash", "-lc", script]})}
        talk.line("response_item", type="function_call", call_id=str(number), **call)
        talk.line("response_item", type="function_call_output", call_id=str(number), output=output)
    local_memory.import_history([talk.write(tmp_path / "rollout.jsonl")])
    work = local_memory.handoff("c1").work
    assert [file.path for file in work.files] == ["src/cart.py", "src/tax.py", "docs/tax.md", "setup.cfg"]
    assert [(commit.hash, commit.subject) for commit in work.commits] == [("5d6e7f8", "Split out the tax")]
    assert work.resume == "cd /work/shop && codex resume c1"


def printed(**result):
    return {"chunk_id": "a1", "wall_time_seconds": 0.1, **result}


def run_script(talk, commands, results):
    script = "\n".join(f"text(await tools.exec_command({json.dumps({'cmd': command})}));" for command in commands)
    lines = [one if isinstance(one, str) else json.dumps(one, separators=(",", ":")) for one in results]
    output = [{"type": "input_text", "text": text} for text in ("Script completed\nOutput:\n", *lines)]
    talk.line("response_item", type="custom_tool_call", name="exec", call_id=script, input=script)
    talk.line("response_item", type="custom_tool_call_output", call_id=script, output=output)
    return talk


LONG_STATUS = printed(exit_code=0, output=" M src/cart.py\n" * 40)
PASSED, FAILED, RUNNING = printed(exit_code=0, output=""), printed(exit_code=1, output=""), printed(output="")
COMMIT = "git commit -am 'Split out the tax'"


@pytest.mark.parametrize(
    ("commands", "results", "told"),
    [
        (["git status", "pytest"], [LONG_STATUS, FAILED], {"failed"}),
        (["rg tax", "pytest"], [FAILED, PASSED], {"Passed"}),
        (["rg tax", "pytest"], [[{"value": FAILED}, {"value": PASSED}]], {"Passed"}),
        (["pytest"], [{"status": "fulfilled", "value": RUNNING}], set()),
        (["pytest"], ["1 failed in 0.1s"], {"failed"}),
        (["pytest"], [LONG_STATUS, FAILED], set()),
        (["pytest", COMMIT], [FAILED, PASSED], {"failed", "Commits"}),
        (["git status", COMMIT], [LONG_STATUS, FAILED], set()),
        ([COMMIT], [RUNNING], set()),
    ],
)
def test_each_command_of_a_codex_script_has_its_own_ending(local_memory, tmp_path, commands, results, told):
    talk = run_script(Codex().user("Split the tax out of the cart."), commands, results)
    local_memory.import_history([talk.write(tmp_path / "rollout.jsonl")])
    text = local_memory.handoff("c1").text
    assert {word for word in ("Passed", "failed", "Commits") if word in text} == told


def test_the_commands_of_a_codex_script_are_read_by_what_they_printed(local_memory, tmp_path):
    talk = Codex().user("Split the tax out of the cart.")
    results = {
        "python report.py": {"exit_code": 1, "output": "Loading\nValueError: the rate is missing\nDone\n"},
        "ruff check": {"exit_code": 0, "output": ""},
        "cargo test": {"session_id": 7, "output": "Compiling shop\n"},
        "git commit -am 'Split out the tax'": {"exit_code": 0, "output": "[tax 5d6e7f8] Split out the tax\n 1 file\n"},
    }
    for command, result in results.items():
        run_script(talk, [command], [printed(**result)])
    local_memory.import_history([talk.write(tmp_path / "rollout.jsonl")])

    handoff = local_memory.handoff("c1")
    assert [commit.hash for commit in handoff.work.commits] == ["5d6e7f8"]
    assert "Passed: ruff check" in handoff.text and "cargo test" not in handoff.text
    assert local_memory.recall("ValueError: the rate is missing").hits[0].text.startswith("ValueError: the rate is")


def test_a_session_read_a_line_at_a_time_equals_one_read_whole(open_memory, local_memory, memory, shop):
    session = cart_session(shop).create("src/tax.py", "no", failed=True).run("make lint", "E1", failed=True)
    imported(local_memory, shop, session)
    lines, session.lines = session.lines, []
    for line in lines:
        session.lines.append(line)
        imported(memory, shop, session)
        memory.list_branches()
    assert memory.handoff("cart").work == local_memory.handoff("cart").work


@pytest.mark.parametrize(
    ("prompts", "title"),
    [
        (["hi", "Why is the cart slow?"], "Why is the cart slow?"),
        (["--- TASK ---\nRound the prices to cents."], "Round the prices to cents."),
        (
            ["Implement the following plan:\n\n# Plan: Move prices to cents\n\n## Context\nFloats."],
            "Move prices to cents",
        ),
        (["Hello there!", "continue"], None),
    ],
)
def test_a_title_says_what_was_asked(local_memory, tmp_path, prompts, title):
    talk = Claude()
    for prompt in prompts:
        talk.user(prompt).assistant("Yes.")
    local_memory.import_history([talk.write(tmp_path / "s.jsonl")])
    assert local_memory.list_sessions().sessions[0].title == title


def test_a_handoff_tells_the_latest_session_on_the_branch_within_its_budget(memory, shop):
    busy = Coding("busy", shop, day=1).user("Rename every module after its table.")
    for number in range(150):
        busy.create(f"src/tables/module_{number}.py", "x\n")
    imported(memory, shop, cart_session(shop), busy)
    assert memory.handoff(branch="cents").text.splitlines()[2:-1] == [
        "Session: cart (claude-code) on cents, 2026-03-02",
        "Goal: Make the cart add up its total in whole cents.",
        "Outcome: The total is now in cents, because floats lost a penny.",
        "Open:",
        "- Refunds are still to be moved.",
        "Files: src/cart.py",
        "Commits: 1a2b3c4 Count the cart in cents",
        "Pull requests: https://git.example/acme/shop/pull/7",
        "Passed: uv run pytest",
        f"Resume: cd {shop} && claude --resume cart",
    ]
    for budget in (150, 550):
        text = inside(memory, shop).handoff(max_tokens=budget).text
        assert len(text.encode()) <= 3 * budget and "--resume busy" in text


def test_a_short_handoff_counts_the_open_items_that_it_leaves_out(local_memory, shop):
    todos = [{"content": f"Move the {name} into whole cents as well", "status": "pending"} for name in "abcde"]
    imported(local_memory, shop, cart_session(shop).tool("TodoWrite", {"todos": todos}))
    assert "more)" not in local_memory.handoff(branch="cents").text
    assert "- (and 4 more)" in local_memory.handoff(branch="cents", max_tokens=200).text


def test_a_timeline_puts_each_deed_on_its_local_day(memory, shop):
    session = cart_session(shop)
    session.start = session.start.replace(day=4, hour=23)
    imported(memory, shop, session.user("Now the tax.").create("src/tax.py", "RATE = 20\n"))
    for zone, last in (("UTC", "2026-03-04"), ("Asia/Tokyo", "2026-03-05")):
        days = memory.call("timeline", {"since": "2026-03-01", "timezone": zone})["days"]
        assert [(day["day"], day["sessions"][0]["files"]) for day in days] == [
            (last, ["src/tax.py"]),
            ("2026-03-02", ["src/cart.py"]),
        ]
    assert memory.timeline(since="2026-03-03", until="2026-03-03").days == []


def test_a_models_summary_outlives_derivation_but_no_erasure(memory, shop):
    imported(memory, shop, cart_session(shop))
    with memory.context.store.write() as connection:
        save_summary(connection, 1, Summary("Cents in the cart", "Totals use integers now.", ["Move the refunds"]))
    memory.maintain()
    handed = memory.handoff("cart")
    assert (handed.session.title, handed.work.outcome) == ("Cents in the cart", "Totals use integers now.")
    assert handed.work.open == ["Move the refunds"]
    memory.erase(text="cart_lines")
    assert row_counts(memory)["summaries"] == 0
    assert b"cart_lines" not in every_byte(memory)
    assert ids(memory.list_sessions(file="src/cart.py")) == ["cart"]
    memory.erase(session="cart")
    assert not any(map(row_counts(memory).get, WORK_TABLES))


def test_retention_takes_what_a_session_did(open_memory, database, clock, shop):
    memory = open_memory(database, '[embedding]\nenabled = false\n[storage.retention]\nmetadata_only_after = "30d"')
    imported(memory, shop, cart_session(shop))
    memory.maintain()
    assert all(map(row_counts(memory).get, WORK_TABLES))
    clock.advance(days=40)
    memory.maintain()
    assert not any(map(row_counts(memory).get, WORK_TABLES))
    assert memory.recall(MISSING_TABLE, kinds=["message"]).hits == []
    assert "Retention has removed" in memory.handoff("cart").text


def test_a_subagents_calls_are_read_from_its_parents_progress_records(local_memory, shop):
    parent = Coding("parent", shop).user("Have the tax added.")
    parent.assistant([{"type": "tool_use", "id": "task", "name": "Task", "input": {"prompt": "Add the tax."}}])
    child = Coding("child", shop).create("tax.py", "RATE = 20\n").create("vat.py", "refused", failed=True)
    for line in (
        child.run("git commit -qm 'Add the tax'").run("git push", "To origin\n   1111111..2222222  a -> a").lines
    ):
        parent.line(
            "progress", parentToolUseID="task", data={"type": "agent_progress", "agentId": "a", "message": line}
        )
    imported(local_memory, shop, parent.user([{"type": "tool_result", "tool_use_id": "task", "content": "Done."}]))
    assert [file.path for file in local_memory.handoff().work.files] == ["tax.py"]
    assert ids(local_memory.list_sessions(commit="2222222")) == ["parent"]


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("replace", {"file_path": "/work/shop/tax.py", "old_string": "a", "new_string": "RATE = 20"}),
        ("edit", {"path": "tax.py", "edits": [{"oldText": "a", "newText": "RATE = 20"}]}),
        ("newFileCreated", {"path": "tax.py", "content": "RATE = 20"}),
        ("editedExistingFile", {"path": "tax.py", "content": "------- SEARCH\na\n=======\nRATE = 20\n+++++++ REPLACE"}),
        ("run_commands", {"commands": ["ls", "tee tax.py <<EOF\nRATE = 20\nEOF"]}),
        ("exec", 'await tools.apply_patch("*** Begin Patch\\n*** Add File: tax.py\\n+RATE = 20\\n*** End Patch");'),
    ],
)
def test_each_agents_way_of_editing_gives_the_file_and_its_lines(local_memory, tmp_path, tool, arguments):
    local_memory.import_history([Claude().user("Add the tax.").tool(tool, arguments).write(tmp_path / "s.jsonl")])
    assert ids(local_memory.find_authors(["tax.py"], line_keys=[line_key("RATE = 20")])) == ["s1"]


def test_a_session_goes_by_the_branch_that_it_ended_on(local_memory, shop):
    session = Coding("s", shop).user("Start on the tax.").run("git switch -c tax", "Switched to a new branch 'tax'")
    imported(local_memory, shop, session)
    assert local_memory.timeline().days[0].sessions[0].branch == "tax"
    assert local_memory.list_sessions().sessions[0].branch == "tax"
