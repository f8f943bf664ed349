"""The proposers and the briefing together, through digestion."""

from tests.support.transcripts import Claude

DECISION = "We dropped Redis because of the licence."


def digested(memory, clock, transcript, folder):
    memory.import_history([transcript.write(folder / f"{transcript.shared['sessionId']}.jsonl")])
    clock.advance(hours=1)
    memory.rem_run()
    nodes = [node for node in memory.kg_list_nodes().nodes if node.type != "Entity"]
    return [(node.text, node.confidence, [citation.message for citation in node.citations]) for node in nodes]


def test_one_decision_among_junk_is_kept_and_still_briefed_a_year_later(open_memory, database, clock, tmp_path):
    memory = open_memory(database, "[embedding]\nenabled = false")
    chat = Claude().user("You are a careful assistant. Never guess.").user("Good morning!").user(DECISION)
    chat.tool("Bash", {"command": "make"}, "error: targets must be named").assistant("All 12 tests pass.")
    assert digested(memory, clock, chat, tmp_path) == [(DECISION, 0.9, ["s1-3"])]
    clock.advance(days=400)
    memory.maintain()
    assert f"user said] {DECISION}" in memory.briefing(project="shop").text


def test_memory_does_not_learn_from_its_own_briefing(memory, clock, tmp_path):
    first = digested(memory, clock, Claude().user(DECISION), tmp_path)
    briefing = memory.briefing(project="shop").text
    chat = Claude("s2").user(f"{briefing}\nCarry on with the cache.").assistant(DECISION)
    chat.user("Look it up.").tool("mcp__reverie__briefing", {}, briefing).assistant(DECISION)
    assert digested(memory, clock, chat, tmp_path) == first == [(DECISION, 0.9, ["s1-1"])]


def test_hasty_statements_reach_their_sections_and_a_switch_replaces(memory, clock):
    for number, said in enumerate(
        [
            "we decied to use npm",
            "dont commit .env files",
            "we swiched from npm to pnpm",
            "the bug was caused by a stale cookie",
        ]
    ):
        memory.add_messages([{"session": f"s{number}", "role": "user", "text": said}], project="shop")
        clock.advance(hours=1)
        memory.rem_run()
    assert [(line.section, line.text) for line in memory.briefing(project="shop").lines if line.node] == [
        ("The user's rules", "Don't commit .env files."),
        ("Decisions and rejected approaches", "We switched from npm to pnpm."),
        ("Traps and causes", "The bug was caused by a stale cookie."),
    ]
