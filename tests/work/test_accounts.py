"""How a session is told in a list, a handoff and a timeline."""

import pytest
from sqlalchemy import update

from reverie.store.schema.record import chunks
from tests.work.coding import CART, Coding, cart_session, ids, imported, inside

ROUNDED = "Totals are now rounded half to even, so that a refund mirrors its sale."


@pytest.mark.parametrize(
    ("reply", "summary"),
    [
        (f"{ROUNDED} To see it, you can run:\n```\nmake demo\n```", ROUNDED),
        (f"`★ Insight ─────`\nBankers like this way of rounding.\n`─────────`\n{ROUNDED}", ROUNDED),
        (f"{ROUNDED} Now let me look at the refunds.", ROUNDED),
        (
            "I have split the cart into two modules:\n\n| File | Lines |\n|---|---|\n| cart.py | 9 |",
            "I have split the cart into two modules.",
        ),
        ('{\n  "verdict": "The totals are rounded as they should be",\n  "score": 9\n}', None),
    ],
)
def test_a_summary_is_whole_sentences_about_what_was_done(local_memory, shop, reply, summary):
    imported(local_memory, shop, Coding("s", shop).user("Round the cart's totals.").assistant(reply))
    assert local_memory.list_sessions().sessions[0].summary == summary


def test_a_session_whose_prompt_says_little_is_named_after_its_commit(local_memory, shop):
    terse, named = (Coding(name, shop).user("implement") for name in ("terse", "named"))
    for session in (terse, named.line("custom-title", customTitle="Cents")):
        session.run("git commit -a", "[main 1a2b3c4] Count the cart in cents")
    imported(local_memory, shop, terse, named)
    assert "Goal: Count the cart in cents\nFirst request: implement\n" in local_memory.handoff("terse").text
    assert local_memory.handoff("named").session.title == "Cents"


def test_a_handoff_tells_the_main_change_and_not_only_the_last_errand(local_memory, shop):
    session = Coding("s", shop).user("Round the totals, since I get this:\\\nWARN drift of 1 cent")
    session.run("git fetch origin").create("src/cart.py", CART).run("pytest tests/test_cart.py -x").run("pytest")
    session.assistant(ROUNDED).user("Put it on the remote, and amend the commit first.")
    for made in ("1111111", "2222222"):
        session.run("git commit --amend", f"[main {made}] Round the totals")
    imported(local_memory, shop, session.assistant("It is pushed to the remote. Next time I will ask. All good?"))
    assert local_memory.handoff("s").text.splitlines()[3:-2] == [
        "Goal: Round the totals, since I get this",
        f"Main change: {ROUNDED}",
        "Last request: Put it on the remote, and amend the commit first.",
        "Outcome: It is pushed to the remote. Next time I will ask. All good?",
        "Files: src/cart.py",
        "Commits: 2222222 Round the totals",
        "Passed: pytest",
    ]


def test_a_main_change_that_the_outcome_repeats_is_told_once(local_memory, shop):
    session = Coding("s", shop).user("Round the cart's totals.").create("src/cart.py", CART).assistant(ROUNDED)
    imported(local_memory, shop, session.user("Push it.").assistant(f"It is pushed. {ROUNDED}"))
    assert local_memory.handoff("s").text.count(ROUNDED) == 1


def test_an_outcome_from_before_the_last_request_is_not_told_as_its_answer(local_memory, shop):
    imported(local_memory, shop, cart_session(shop).user("Now move the refunds to cents as well."))
    assert "lost a penny.\nLast request: Now move the refunds" in local_memory.handoff("cart").text


def test_files_in_a_worktree_that_the_session_added_are_the_repositorys(memory, shop):
    session = Coding("s", shop).user("Add the tax in a worktree.").run("git worktree add -b tax ../shop-tax main")
    for path in ("shop-tax/tax.py", "site/index.html"):
        session.tool("Write", {"file_path": f"{shop.parent}/{path}", "content": "x"})
    imported(memory, shop, session)
    assert [file.path for file in memory.handoff("s").work.files] == ["tax.py", f"{shop.parent}/site/index.html"]


def test_each_day_of_a_long_session_has_its_own_summary(memory, shop):
    session = cart_session(shop)
    session.start = session.start.replace(day=4)
    session.user("Now round the totals.").assistant(ROUNDED)
    session.start = session.start.replace(day=6)
    imported(memory, shop, session.user("<system-reminder>The session was reopened.</system-reminder>"))
    assert [day.sessions[0].summary[:16] for day in memory.timeline().days] == ["Totals are now r", "The total is now"]


def test_a_question_about_a_week_is_answered_with_its_sessions(memory, shop, clock):
    talk = Coding("talk", shop, day=-20).user("Last week I did nothing about what I do with the cart.")
    imported(memory, shop, cart_session(shop), talk)
    here = inside(memory, shop)
    clock.now = talk.start.replace(month=3, day=10)
    for question in ("What did I do last week?", "what did we work on on 2026-03-02", "What happened in March?"):
        (hit,) = here.recall(question).hits
        assert hit.session == "cart" and hit.text.endswith("Committed 1a2b3c4 Count the cart in cents")
    nothing = here.recall("What did I do yesterday?")
    assert (nothing.hits, nothing.notices) == ([], ["No session was active then (2026-03-09)."])
    assert "talk" in {hit.session for hit in here.recall("What did I do about the cart last week?").hits}
    assert ids(here.list_sessions(since="this week")) == ids(here.list_sessions(since="Sunday")) == []
    listed = here.list_sessions(since="last week")
    assert (ids(listed), listed.sessions[0].commits) == (["cart"], ["1a2b3c4 Count the cart in cents"])


def test_in_a_chat_last_week_is_what_people_said_of_it(local_memory):
    local_memory.add_messages([{"session": "s", "text": "Last week I went hiking."}])
    assert local_memory.recall("What did I do last week?").hits[0].text == "Last week I went hiking."


@pytest.mark.parametrize(
    ("tool", "arguments", "is_told"),
    [
        ("mcp__reverie__remember", {"text": "Refunds mirror sales."}, True),
        ("reverie_retract", {"id": "fac_1"}, True),
        ("Bash", {"command": "reverie remember 'Refunds mirror sales.'"}, True),
        ("Bash", {"command": "cd /code/reverie && make"}, True),
        ("mcp__reverie__recall", {"query": "remember"}, False),
        ("Bash", {"command": "reverie remember 'Refunds mirror sales.' && reverie recall refunds"}, False),
    ],
)
def test_only_reading_memory_makes_a_reply_an_echo(local_memory, shop, tool, arguments, is_told):
    session = Coding("s", shop).user("Round the cart's totals.").create("src/cart.py", CART)
    imported(local_memory, shop, session.tool(tool, arguments).assistant(ROUNDED))
    assert (ROUNDED in local_memory.handoff("s").text) == is_told


@pytest.mark.parametrize(
    ("asked", "reply"),
    [
        ("Run the linter before each commit, please.", "Understood, I will run the linter first."),
        (
            "Danke, das ist alles für heute, bis morgen.",
            "Gern geschehen! Melde dich einfach, wenn du noch etwas brauchst.",
        ),
    ],
)
def test_closing_talk_does_not_take_the_place_of_the_work(local_memory, shop, asked, reply):
    imported(local_memory, shop, cart_session(shop).user(asked).assistant(reply))
    for text in (local_memory.handoff("cart").text, local_memory.briefing(project="shop").text):
        assert "The total is now in cents" in text and "Refunds are still" in text
        assert reply[:12] not in text and f"Last request: {asked}" in text


@pytest.mark.parametrize(
    ("closing", "is_request"),
    [
        ("Thanks", False),
        ("ok great, thank you", False),
        ("Ok great, thank you very much!", False),
        ("Perfect, that works. Thanks, that's all for today.", False),
        ("Thanks, now do that for all of them.", True),
        ("Thanks, but that is not working for me.", True),
    ],
)
def test_thanks_alone_are_not_the_last_request(local_memory, shop, closing, is_request):
    asked = "Now move the refunds to cents as well."
    imported(local_memory, shop, cart_session(shop).user(asked).assistant("Moved.").user(closing).assistant("Sure."))
    for text in (local_memory.handoff("cart").text, local_memory.briefing(project="shop").text):
        assert f"Last request: {closing if is_request else asked}" in text


def test_a_request_that_met_a_question_is_still_the_last_request(local_memory, shop):
    session = cart_session(shop).user("Now move the refunds to cents as well.").assistant("The old ones too?")
    imported(local_memory, shop, session)
    assert "lost a penny.\nLast request: Now move the refunds" in local_memory.handoff("cart").text


def test_a_session_of_talk_does_not_hide_the_work_before_it(local_memory, shop):
    talk = Coding("talk", shop, "cents", day=1).user("Linting each time is too slow for my taste.")
    talk.tool("mcp__reverie__recall", {"query": "linting"}).assistant("Understood, only before a push.")
    talk.user("Thanks, that is all for today.").assistant("You are welcome.")
    imported(local_memory, shop, cart_session(shop), talk)
    text = inside(local_memory, shop).briefing(branch="cents").text
    assert "Open: Refunds are still" in text and "Talked of since: Linting each time" in text
    for told in (text, local_memory.handoff("talk").text):
        assert "welcome" not in told


def test_a_brief_reply_to_another_agents_report_is_an_outcome(local_memory, shop):
    session = cart_session(shop).user('<teammate-message teammate_id="t">3 failures in billing</teammate-message>')
    imported(local_memory, shop, session.assistant("The suite fails in billing, because a migration drops a column."))
    assert "The suite fails in billing" in local_memory.handoff("cart").text


def test_a_design_without_tools_is_work_too(local_memory, shop):
    plan = Coding("plan", shop, "cents", day=1).user("Design the move of invoices to the new ledger.")
    plan.assistant("The invoices move in three phases, starting with a shadow table that mirrors each write. " * 5)
    imported(local_memory, shop, cart_session(shop), plan)
    assert "Done: The invoices move" in local_memory.briefing(project="shop").text


def test_a_damaged_line_does_not_cost_the_briefing(local_memory, shop):
    session = cart_session(shop).user("Look up the refunds.").run("reverie recall refunds", "x").assistant("Nothing.")
    imported(local_memory, shop, session)
    before = local_memory.briefing(project="shop").text
    with local_memory.context.store.write() as connection:
        connection.execute(update(chunks).values(data=b"damaged"))
    assert local_memory.briefing(project="shop").text == before
