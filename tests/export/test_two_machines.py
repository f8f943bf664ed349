"""Importing an archive into a store that is in use merges it, in either direction and any number of times."""

import shutil
from itertools import count

import pytest

from reverie.knowledge.candidates import NodeCandidate
from reverie.knowledge.placement import place
from reverie.operations.memory.imports import ArchiveMerge
from reverie.store import Store
from tests.knowledge import graphs
from tests.support.ageing import reduce_all
from tests.support.inspection import every_byte, row_counts, texts
from tests.support.interfaces import cli_json, run_cli
from tests.support.llm_stub import LlmStub, node
from tests.support.repositories import repository
from tests.support.transcripts import Claude, Codex, write_lines
from tests.team.test_corrections import LINT, NPM, TABS, digested, nodes_of

CONFIG = "[embedding]\nenabled = false"
_NUMBERS = count()


def in_use(memory):
    """An empty store would restore an archive instead of merging it. A token adds no project to every merge."""
    memory.create_token("own", role="reader")
    return memory


@pytest.fixture
def desk(open_memory, database):
    return in_use(open_memory(database, CONFIG))


@pytest.fixture
def lap(open_memory):
    return in_use(open_memory("sqlite", CONFIG))


@pytest.fixture
def second_project(desk, lap):
    desk.remember("The desk is in use.", project="notes")
    lap.remember("The laptop is in use.", project="notes")


@pytest.fixture
def carry(tmp_path, clock, sqlite_template, monkeypatch):
    def ready_made(folder):  # Creating its tables is a third of a small merge. The command's test still does that.
        shutil.copy(sqlite_template, folder)
        return Store(folder)

    monkeypatch.setattr("reverie.merging.merger.Store", ready_made)

    def carried(source, target, **options):
        clock.advance(minutes=1)
        result = target.import_history([source.export(tmp_path / f"{next(_NUMBERS)}.reverie").path], **options)
        clock.advance(minutes=1)
        return result

    return carried


def bring(memory, tmp_path, *talks):
    return memory.import_history([talk.write(tmp_path / f"in/{next(_NUMBERS)}.jsonl") for talk in talks])


def said(memory, session):
    return [event.text for event in memory.show_session(session).events if event.type == "message" and event.text]


def statuses(memory):
    return {text: node.status for text, node in nodes_of(memory).items()}


@pytest.mark.usefixtures("second_project")
def test_history_arrives_once_and_tokens_never(desk, lap, carry, tmp_path):
    both = Claude("both").user("otter").assistant("heron")
    codex = Codex().user("walrus").assistant("pelican").tokens(input_tokens=9, output_tokens=4)
    bring(desk, tmp_path, both, codex)
    bring(lap, tmp_path, both.user("later"), codex, codex.child("c2", forked_from_id="c1").user("and then"))
    desk.add_messages([{"project": "shop", "session": "chat", "text": "ok"}] * 2)
    lap.create_token("ci", role="admin")
    before, own_tokens = row_counts(desk), desk.list_tokens().tokens
    assert (carry(lap, desk, dry_run=True).messages, row_counts(desk)) == (2, before)

    assert [carry(*pair).messages for pair in ((lap, desk), (desk, lap))] == [2, 2]
    settled = row_counts(desk), row_counts(lap)
    assert [carry(*pair).messages for pair in ((lap, desk), (desk, lap))] == [0, 0]
    assert (row_counts(desk), row_counts(lap)) == settled
    assert desk.usage().input_tokens == lap.usage().input_tokens == 19
    assert texts(desk, "walrus") == ["walrus"]
    assert bring(desk, tmp_path, both).messages == 0
    assert desk.list_tokens().tokens == own_tokens
    assert desk.verify().ok and lap.verify().ok


def test_lines_that_have_both_an_id_and_an_origin_come_once(desk, lap, carry, tmp_path):
    def line(number, kind, **data):
        return {"type": kind, "data": data, "id": f"e{number}", "timestamp": f"2026-03-02T10:00:0{number}Z"}

    start = line(0, "session.start", sessionId="c", producer="copilot-agent", context={"cwd": "/work/shop"})
    lines = [start, line(1, "session.info"), *(line(number, "user.message", content="otter") for number in (2, 3))]
    for memory in (desk, lap):
        assert memory.import_history([write_lines(tmp_path / "events.jsonl", lines)]).messages == 2
    before = row_counts(desk)["seen"]
    assert (carry(lap, desk).messages, row_counts(desk)["seen"], said(desk, "c")) == (0, before, ["otter"] * 2)


def test_projects_meet_by_their_remote(desk, lap, carry, tmp_path):
    for memory, folder, remote in (
        (desk, "shop", "shop"),
        (lap, "store", "shop"),
        (desk, "a/api", "a"),
        (lap, "b/api", "b"),
    ):
        clone = repository(tmp_path / folder, f"git@example.test:team/{remote}.git")
        bring(memory, tmp_path, Claude(folder.replace("/", "-"), clone).user("otter"))
    for _ in range(2):
        carry(lap, desk)
    sizes = {project.name: project.sessions for project in desk.list_projects().projects if project.sessions}
    assert sizes == {"shop": 2, "api": 1, "team/api": 1}


def test_a_session_that_is_here_in_another_project_comes_once_and_is_erased_there(desk, lap, carry, tmp_path):
    talks = [Claude("a").user("otter"), Claude("b").user("heron"), Claude("c").user("walrus")]
    bring(lap, tmp_path, *talks)
    bring(desk, tmp_path, *talks[:2])
    desk.import_history([talks[2].write(tmp_path / "c.jsonl")], project="apart")
    result = carry(lap, desk)
    assert result.messages == 0 and "`reverie projects merge apart shop`" in result.problems[0].reason
    lap.erase(session="c")
    carry(lap, desk, erase=True)
    assert texts(desk, "walrus") == []


@pytest.mark.usefixtures("second_project")
def test_the_latest_correction_wins_on_both(desk, lap, carry):
    nodes = digested(lap, TABS, LINT, NPM)
    cents = lap.remember("Prices are cents.", project="shop").id
    lap.retract(nodes[TABS].id)
    lap.remember("Any package manager will do.", supersedes=nodes[NPM].id)
    assert carry(lap, desk).merge.notes == 5
    assert digested(desk) and statuses(desk) == statuses(lap)

    desk.retract(cents)
    desk.kg_reinstate_node(nodes[TABS].id)
    desk.kg_undo_supersedence(nodes[NPM].id)
    wanted = statuses(desk)
    for pair in [(lap, desk), (desk, lap)] * 2:
        carry(*pair)
    assert statuses(desk) == statuses(lap) == wanted
    assert (wanted["Prices are cents."], wanted[TABS], wanted[NPM]) == ("retired", "active", "active")


def test_digesting_here_does_not_redo_what_was_undone_there(desk, lap, carry, clock):
    old = digested(lap, "Always use npm for installs.")["Always use npm for installs."]
    clock.advance(days=1)
    digested(lap, "From now on use pnpm, not npm.", session="t")
    lap.kg_undo_supersedence(old.id)
    carry(lap, desk)
    for session in "st":
        digested(desk, session=session)
    assert list(statuses(desk).values()) == ["active", "active"]
    settled = row_counts(desk)
    carry(lap, desk)
    assert row_counts(desk) == settled


def test_rules_that_disagree_become_a_conflict(desk, lap, carry):
    desk.remember(TABS, type="Preference", project="shop")
    lap.remember("Never use tabs for indentation.", type="Preference", project="shop")
    carry(lap, desk)
    assert desk.briefing(project="shop").text.count("disputed") == 2


@pytest.mark.usefixtures("second_project")
def test_erasures_are_shown_and_wait_for_a_yes(desk, lap, carry, tmp_path):
    talks = [Claude("gone").user("My quillmark diagnosis"), Claude("kept").user("Meet Zebrawood at noon").user("Bye")]
    bring(lap, tmp_path, *talks)
    note = lap.remember("The inkwell is behind the till.", project="shop").id
    lap.remember("Zebrawood has the spare key.", project="shop")
    carry(lap, desk)
    lap.erase(session="gone")
    lap.erase(text="Zebrawood")
    lap.erase(node=note)
    words = [b"quillmark", b"Zebrawood", b"inkwell"]

    carry(desk, lap)
    assert not any(word in every_byte(lap) for word in words)
    waiting = carry(lap, desk).merge.erasures
    assert [(erased.kind, erased.dry_run) for erased in waiting] == [("session", True), ("node", True), ("text", True)]
    assert [session.id for session in waiting[0].touched] == ["gone"]
    assert all(word in every_byte(desk) for word in words)

    carry(lap, desk, erase=True)
    assert not any(word in every_byte(desk) for word in words)
    assert said(desk, "kept") == said(lap, "kept") == ["Meet [erased] at noon", "Bye"]
    assert bring(desk, tmp_path, *talks).messages == 0
    assert carry(lap, desk).merge.erasures == carry(desk, lap).merge.erasures == []
    assert desk.verify().ok and lap.verify().ok


def test_an_erasure_of_what_is_not_here_needs_no_yes_and_still_holds(desk, lap, carry, tmp_path):
    talks = [Claude("gone").user("My quillmark diagnosis"), Claude("kept").user("Meet Zebrawood at noon")]
    bring(lap, tmp_path, *talks)
    lap.erase(session="gone")
    lap.erase(text="Zebrawood")
    assert carry(lap, desk).merge.erasures == []
    assert bring(desk, tmp_path, *talks).messages == 0
    assert said(desk, "kept") == ["Meet [erased] at noon"]


def test_what_was_said_here_after_an_erasure_there_stays(desk, lap, carry, tmp_path):
    talk = Claude().user("otter")
    bring(lap, tmp_path, talk)
    bring(desk, tmp_path, talk.user("heron"))
    lap.erase(session="s1")
    carry(lap, desk, erase=True)
    assert said(desk, "s1") == ["heron"]
    assert carry(desk, lap).messages == 1


def test_retention_there_removes_nothing_here(open_memory, desk, lap, carry, tmp_path, clock):
    for memory in (desk, lap):
        bring(memory, tmp_path, Claude().user("otter"))
    clock.advance(days=40)
    assert open_memory(lap, f'{CONFIG}\n[storage.retention]\nmetadata_only_after = "30d"').maintain().retention.reduced
    lap.erase(text="Zebrawood")
    assert carry(lap, desk, erase=True).merge.erasures == []
    assert said(desk, "s1") == ["otter"]


def test_the_command_shows_what_would_go(desk, lap, carry, tmp_path):
    for memory in (desk, lap):
        bring(memory, tmp_path, Claude("regret").user("otter"))
    lap.erase(session="regret")
    archive = lap.export(tmp_path / "lap.reverie").path
    asked = run_cli(desk, "import", archive)
    assert "regret" in asked.stdout + asked.stderr and "--yes" in asked.stdout + asked.stderr
    assert texts(desk, "otter") == ["otter"]
    assert cli_json(desk, "import", archive, "--yes")["merge"]["erasures"][0]["sessions"] == 1
    assert texts(desk, "otter") == []


def settle(carry, desk, lap):
    """Merge both ways, and check that a second round changes nothing."""
    for pair in ((lap, desk), (desk, lap)):
        carry(*pair)
    settled = row_counts(desk), row_counts(lap)
    for pair in ((lap, desk), (desk, lap)):
        assert carry(*pair).merge == ArchiveMerge(0, 0, [], 0, 0, 0, 0)
    assert (row_counts(desk), row_counts(lap)) == settled
    assert desk.verify().ok and lap.verify().ok


def board(memory):
    listed = memory.list_items("shop", include_archived=True).items
    return {item.id: (item.title, item.description, item.parents, item.archived) for item in listed}


def test_a_pin_and_its_removal_travel(desk, lap, carry):
    rule = digested(lap, TABS)[TABS].id
    lap.pin_node(rule)
    settle(carry, desk, lap)
    for memory, pinned in ((desk, False), (lap, True), (lap, False)):
        assert nodes_of(memory)[TABS].pinned != pinned
        memory.pin_node(nodes_of(memory)[TABS].id, pinned=pinned)
        settle(carry, desk, lap)
        assert nodes_of(desk)[TABS].pinned == nodes_of(lap)[TABS].pinned == pinned


def test_of_each_part_of_a_work_item_the_later_change_wins(desk, lap, carry, clock):
    spec = lap.create_item("shop", "spec", "Coupons").id
    card = lap.create_item("shop", "card", "Round down", parents=[spec]).id
    other = desk.create_item("shop", "spec", "Payments").id
    assert carry(lap, desk).merge.items == 2
    desk.edit_item("shop", card, title="Round up", description="Ask Finance.")
    desk.link_item("shop", card, other)
    clock.advance(minutes=1)
    lap.edit_item("shop", card, title="Round half even")
    lap.archive_tree("shop", "spec", spec)
    settle(carry, desk, lap)
    assert board(desk) == board(lap)
    assert board(lap)[card] == ("Round half even", "Ask Finance.", sorted([spec, other]), True)

    desk.restore_tree("shop", "spec", spec)
    desk.unlink_item("shop", card, spec)
    settle(carry, desk, lap)
    assert board(desk) == board(lap)
    assert (board(lap)[card][2:], board(lap)[spec][3]) == (([other], False), False)


@pytest.mark.usefixtures("second_project")
def test_erasing_reaches_the_other_board_after_a_yes(desk, lap, carry):
    card = lap.create_item("shop", "card", "Call Zebrawood").id
    carry(lap, desk)
    lap.erase(text="Zebrawood")
    carry(desk, lap)
    assert [erased.items for erased in carry(lap, desk).merge.erasures] == [1]
    assert (board(lap)[card][0], board(desk)[card][0]) == ("Call [erased]", "Call Zebrawood")
    carry(lap, desk, erase=True)
    assert b"Zebrawood" not in every_byte(desk)
    desk.edit_item("shop", card, title="Call the quillmark office")
    settle(carry, desk, lap)
    assert board(lap)[card][0] == "Call the quillmark office"

    lap.erase(project="shop")
    later = desk.create_item("shop", "card", "Start again").id
    carry(desk, lap)
    assert "quillmark" in carry(lap, desk).merge.erasures[0].notices[0]
    assert (list(board(lap)), list(board(desk))) == ([later], [card, later])
    carry(lap, desk, erase=True)
    assert b"quillmark" not in every_byte(desk)
    settle(carry, desk, lap)


@pytest.mark.parametrize(("database", "listed"), [("sqlite", False), ("sqlite", True), ("postgres", False)])
def test_values_travel_with_their_replacements_and_removals(desk, lap, carry, clock, listed):
    def put(memory, **values):
        clock.advance(minutes=1)
        puts = [{"key": key, "value": value and f'"{value}"', "text": value or ""} for key, value in values.items()]
        memory.put_values("prefs", puts, project="shop", listed=listed)

    def held(memory):
        return {one.key: one.value.strip('"') for one in memory.get_values("prefs", project="shop").values}

    put(lap, colour="quillmark", size="small", font="serif")
    assert carry(lap, desk).merge.values == 3
    put(desk, size="medium", colour=None)
    put(lap, size="large", pet="otter")
    settle(carry, desk, lap)
    assert held(desk) == held(lap) == {"font": "serif", "size": "large", "pet": "otter"}
    assert (texts(desk, "otter"), texts(lap, "quillmark"), texts(desk, "medium")) == (["otter"], [], [])
    assert len(desk.list_sessions(project="shop").sessions) == listed

    lap.take_values("prefs", project="shop")
    settle(carry, desk, lap)
    assert held(desk) == {}


def test_a_reduced_session_brings_its_usage_and_notes_and_does_not_bar_its_transcript(desk, lap, carry, tmp_path):
    talk = Claude().user(TABS).assistant("Noted.", input_tokens=70)
    bring(lap, tmp_path, talk)
    digested(lap, session="s1")
    reduce_all(lap)
    assert carry(lap, desk).merge.reduced == 1
    settle(carry, desk, lap)
    assert [(one.id, one.content) for one in desk.list_sessions(project="shop").sessions] == [("s1", "metadata_only")]
    assert (desk.show_session("s1").events, statuses(desk)) == ([], {TABS: "active"})
    assert desk.status(project="shop").divergences == []
    assert desk.usage().input_tokens == 70
    bring(desk, tmp_path, talk)
    assert (said(desk, "s1"), desk.usage().input_tokens) == ([TABS, "Noted."], 70)


@pytest.mark.parametrize("erased_on", ["desk", "lap"])
def test_erasing_a_session_that_came_reduced_reaches_every_machine(open_memory, desk, lap, carry, tmp_path, erased_on):
    talk, third = Claude().user(TABS).assistant("Noted.", input_tokens=70), open_memory("sqlite", CONFIG)
    for memory in (lap, third):
        bring(memory, tmp_path, talk)
    digested(lap, session="s1")
    reduce_all(lap)
    carry(lap, desk)
    first, second = (desk, lap) if erased_on == "desk" else (lap, desk)
    first.erase(session="s1")
    for other in (second, third):
        assert carry(first, other, erase=True).merge.erasures[0].sessions == 1
    settle(carry, desk, lap)
    for memory in (desk, lap, third):
        assert bring(memory, tmp_path, talk).messages == memory.usage().input_tokens == 0
        assert memory.list_sessions(project="shop").sessions == [] and TABS.encode() not in every_byte(memory)


def test_a_notes_links_travel(desk, lap, carry):
    def links(memory):
        query = "MATCH (a)-[r]->(b) WHERE NOT b:MEMORY AND NOT b:SESSION RETURN a.text, type(r), b.text"
        return sorted(memory.kg_query_cypher(query, project="shop").rows)

    card = lap.create_item("shop", "card", "Round down").id
    lap.remember("Prices are cents.", project="shop", item=card)
    drawn = graphs.digest(lap, "s", "We keep carts in Valkey.", entities=("Valkey",)).node.name
    lap.pin_node(drawn)
    graphs.consolidate(
        lap,
        graphs.node("cache", "Decision", "Cache the totals."),
        graphs.node("slow", "Alternative", "Add up on each request."),
        graphs.edge("cache", "relates_to", "slow"),
        graphs.edge("cache", "depends_on", f"kg:{drawn}"),
    )
    assert carry(lap, desk).merge.links == 3
    settle(carry, desk, lap)
    assert links(desk) == links(lap) and len(links(desk)) == 3
    assert nodes_of(desk)["Prices are cents."].items == [card]


@pytest.mark.parametrize(
    ("database", "against", "known_here"),
    [
        ("sqlite", "a note", False),
        ("sqlite", "a note", True),
        ("sqlite", "a work item", False),
        ("sqlite", "a work item", True),
        ("postgres", "a note", False),
        ("postgres", "a work item", True),
    ],
)
def test_keeping_both_and_reopening_travel(desk, lap, carry, clock, known_here, against):
    def open_conflicts():
        for memory in (desk, lap):
            digested(memory)
        return [memory.list_conflicts(project="shop").total for memory in (desk, lap)]

    if against == "a note":
        digested(lap, TABS, "Never use tabs for indentation.")
    else:
        lap.create_item("shop", "card", "Export invoices as CSV")
        digested(lap, "We no longer need to export invoices as CSV.")
    if known_here:
        carry(lap, desk)
        assert open_conflicts() == [1, 1]
    for memory in (lap, desk):
        clock.advance(minutes=1)
        memory.settle_conflict(memory.list_conflicts().conflicts[0].id, "keep_both")
        carry(*((desk, lap) if memory is lap else (lap, desk)))
        settle(carry, desk, lap)
        assert open_conflicts() == [0, 0] and "disputed" not in desk.briefing(project="shop").text
        desk.reopen_conflict(desk.list_conflicts(include_settled=True).conflicts[0].id)
        settle(carry, desk, lap)
        assert open_conflicts() == [1, 1]


def test_an_undone_confirmation_travels(desk, lap, carry, clock):
    note = graphs.revise(lap, lambda draft: place(draft, [NodeCandidate("a", "Constraint", TABS, "agent")]))
    name = note.placed["a"].node.name
    for verdict, authority in [("accept", "user"), ("undo", "agent")] * 2:
        clock.advance(minutes=1)
        lap.review_node(name, verdict)
        carry(desk, lap)
        settle(carry, desk, lap)
        assert nodes_of(desk)[TABS].authority == nodes_of(lap)[TABS].authority == authority


REWORDED = "Indent with tabs."


@pytest.fixture
def model():
    def answer(shown):
        changes = [node(REWORDED, shown[0]["n"], type="Preference", quote=TABS)]
        return {"title": "Indentation", "summary": "Zebrawood chose tabs.", "open_items": [], "changes": changes}

    with LlmStub(answer) as stub:
        yield stub


def read(open_memory, memory, model):
    memory.context.clock.advance(hours=2)
    open_memory(memory, f"{CONFIG}\n{model.config()}").maintain()


def active(memory):
    return [text for text, status in statuses(memory).items() if status == "active"]


@pytest.mark.parametrize("digested_here", [False, True])
def test_what_a_model_wrote_travels_and_is_paid_for_once(open_memory, desk, lap, carry, tmp_path, model, digested_here):
    talk = Claude().user(TABS).assistant("Noted.")
    bring(lap, tmp_path, talk)
    read(open_memory, lap, model)
    if digested_here:
        bring(desk, tmp_path, talk)
        assert TABS in digested(desk, session="s1")
    assert carry(lap, desk).merge.readings == 1
    read(open_memory, desk, model)
    settle(carry, desk, lap)
    assert (active(desk), active(lap), len(model.requests)) == ([REWORDED], [REWORDED], 1)
    assert desk.list_sessions(project="shop").sessions[0].summary == "Zebrawood chose tabs."
    assert desk.status(project="shop").undigested == 0

    desk.retract(nodes_of(desk)[REWORDED].id)
    lap.erase(text="Zebrawood")
    carry(lap, desk, erase=True)
    settle(carry, desk, lap)
    assert active(lap) == [] and b"Zebrawood" not in every_byte(desk)


def test_a_models_wording_does_not_outlive_a_retraction_of_the_patterns(open_memory, desk, lap, carry, tmp_path, model):
    for memory in (desk, lap):
        bring(memory, tmp_path, Claude().user(TABS).assistant("Noted."))
    read(open_memory, lap, model)
    desk.retract(digested(desk, session="s1")[TABS].id)
    for pair in [(lap, desk), (desk, lap)] * 2:
        carry(*pair)
        assert active(pair[1]) == []
    settle(carry, desk, lap)


def test_a_summary_of_what_was_erased_here_stays_there(open_memory, desk, lap, carry, tmp_path, model):
    for memory in (desk, lap):
        bring(memory, tmp_path, Claude().user(TABS).assistant("Noted, Zebrawood."))
    read(open_memory, lap, model)
    desk.erase(text="Zebrawood")
    assert carry(lap, desk).merge.readings == 0
    assert b"Zebrawood" not in every_byte(desk)


def test_a_rule_that_lost_a_word_to_an_erasure_still_travels(desk, lap, carry):
    digested(lap, "Always load the secrets with Zebrawood before testing.")
    lap.erase(text="Zebrawood")
    carry(lap, desk)
    digested(desk)
    assert active(desk) == active(lap) == ["Always load the secrets with [erased] before testing."]


@pytest.mark.parametrize("erasure", [{"text": "Zebrawood"}, {"project": "shop"}])
def test_an_erased_value_goes_from_the_other_machine_after_a_yes(desk, lap, carry, erasure):
    lap.put_values("prefs", [{"key": "pet", "value": '{"name": "Zebrawood"}'}], project="shop")
    carry(lap, desk)
    lap.erase(**erasure)
    carry(desk, lap)
    assert b"Zebrawood" not in every_byte(lap)
    assert carry(lap, desk).merge.erasures
    assert "Zebrawood" in desk.get_values("prefs", project="shop").values[0].value
    carry(lap, desk, erase=True)
    assert b"Zebrawood" not in every_byte(desk)
    settle(carry, desk, lap)
    assert desk.get_values("prefs", project="shop") == lap.get_values("prefs", project="shop")


def test_values_that_retention_reduced_there_are_not_removed_here(desk, lap, carry):
    lap.put_values("chat", [{"key": "1", "value": '"otter"', "text": "otter"}], project="shop", listed=True)
    carry(lap, desk)
    reduce_all(lap)
    lap.put_values("chat", [{"key": "2", "value": '"heron"', "text": "heron"}], project="shop", listed=True)
    settle(carry, desk, lap)
    for memory, keys in ((desk, ["1", "2"]), (lap, ["2"])):
        assert [one.key for one in memory.get_values("chat", project="shop").values] == keys
