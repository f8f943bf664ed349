import hashlib
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import timedelta
from random import Random

import pytest
from sqlalchemy import select

from reverie import ReverieError
from reverie.lifecycle import retention
from reverie.sessions import content
from reverie.sessions.skeletons import session_events
from reverie.store import compaction, dialects
from reverie.store.schema.record import sessions
from tests.support.ageing import CONTENT, bring_in, busy_session, reduce_all, retain, retire_all, verified
from tests.support.inspection import every_byte, row_counts, texts
from tests.support.interfaces import cli_json, run_cli
from tests.support.transcripts import Claude, Codex


def names(removals):
    return [removal.session for removal in removals]


def traces(memory):
    stored = every_byte(memory)
    return [word for word in CONTENT if word in stored]


def holders(memory, query):
    return [hit.session for hit in memory.recall(query, mode="fast").hits]


def test_reduction_removes_content_and_keeps_who_did_what_when_and_at_what_cost(memory):
    bring_in(memory, busy_session(), Codex().user("marmalade again").assistant("nutmeg").tokens(input_tokens=9))
    memory.build_index()
    before, spent = memory.call("show_session", {"session": "s1"}), memory.usage()
    assert traces(memory) == list(CONTENT)

    assert names(reduce_all(memory).reduced) == ["s1", "c1"]

    assert traces(memory) == [] == texts(memory, "marmalade")
    emptied = [{**event, "text": None} for event in before["events"]]
    after = memory.call("show_session", {"session": "s1"})
    assert after == {**before, "content": "metadata_only", "title": None, "events": emptied}
    assert memory.usage() == spent
    counts = row_counts(memory)
    assert not any(counts[table] for table in ("segments", "pages", "vectors", "code_blocks", "unembedded"))
    assert verified(memory).problems == [] == retain(memory).reduced


def test_idle_time_counts_from_the_later_clock(memory, clock):
    bring_in(memory, Claude("old").user("a"), Claude("ahead", start=clock.now + timedelta(days=5)).user("b"))
    due = clock.now + timedelta(days=30)
    clock.advance(days=30, microseconds=-1)
    result = retain(memory)
    assert result.reduced == []
    assert [(row.session, row.due_at) for row in result.upcoming] == [("old", due), ("ahead", due + timedelta(days=5))]
    clock.advance(microseconds=1)
    assert retain(memory, reduce=-1).reduced == []
    assert names(retain(memory).reduced) == ["old"]


def test_new_activity_continues_and_old_content_never_returns(memory):
    session = busy_session()
    bring_in(memory, session)
    length = memory.show_session("s1").last_sequence
    for generation in (1, 2):
        reduce_all(memory)
        assert bring_in(memory, session).messages == 0
        assert memory.show_session("s1").content == "metadata_only"
        added = bring_in(memory, session.user(f"fresh thought {generation}"))
        assert (added.sessions, added.messages) == (0, 1)
        shown = memory.show_session("s1")
        assert [event.sequence for event in shown.events] == list(range(1, length + generation + 1))
        assert [event.text for event in shown.events if event.text] == [f"fresh thought {generation}"]
    assert [file.generation for file in memory.session_files("s1").files] == [1, 2, None]
    assert traces(memory) == [] == verified(memory).problems


def test_pages_cross_skeletons_and_whole_events(memory):
    memory.add_messages([{"session": "long", "text": f"m{number}"} for number in range(2100)])
    reduce_all(memory)
    memory.add_messages([{"session": "long", "text": "last"}])
    page = memory.show_session("long", cursor="1998", limit=103)
    assert [event.sequence for event in page.events] == list(range(1999, 2102))
    assert (page.events[-1].text, page.next) == ("last", None)


def test_a_repeated_message_is_searchable_while_any_session_holds_it(memory, clock):
    first = Claude("first").user("the marmalade plan")
    bring_in(memory, first)
    clock.advance(days=20)
    bring_in(memory, first.fork("second"), first.fork("third"))
    assert holders(memory, "marmalade") == ["first"]
    clock.advance(days=11)
    assert names(retain(memory).reduced) == ["first"]
    assert holders(memory, "marmalade") == ["second"]
    assert verified(memory).problems == []
    reduce_all(memory)
    assert holders(memory, "marmalade") == []
    bring_in(memory, first, first.fork("fourth"))
    assert holders(memory, "marmalade") == ["fourth"]


def test_a_merged_project_keeps_its_skeletons_and_takes_no_content_back(memory):
    bring_in(memory, busy_session(), Claude("other", "/work/site").user("hello"))
    reduce_all(memory)
    before = memory.show_session("s1").events
    memory.merge_projects("shop", "site")
    assert bring_in(memory, busy_session()).messages == 0
    assert memory.show_session("s1", project="site").events == before
    assert verified(memory).problems == []


def test_retirement_removes_the_session_and_new_activity_revives_it(memory):
    session = busy_session()
    bring_in(memory, session)
    length = memory.show_session("s1").last_sequence
    result = retire_all(memory)
    assert (names(result.retired), result.reduced, result.upcoming) == (["s1"], [], [])
    assert bring_in(memory, session).sessions == 0
    assert memory.list_sessions().sessions == [] == traces(memory)
    assert memory.usage().responses == 0
    with pytest.raises(ReverieError, match="no session"):
        memory.show_session("s1")
    report = verified(memory)
    assert (report.sessions, report.retired_sessions, report.problems) == (0, 1, [])

    assert bring_in(memory, session.user("back again")).sessions == 1
    shown = memory.show_session("s1")
    assert [(event.sequence, event.text) for event in shown.events] == [(length + 1, "back again")]
    assert (shown.messages, shown.content, holders(memory, "back again")) == (1, "full", ["s1"])
    assert verified(memory).problems == []


def test_a_reduced_session_is_retired_later_and_knowledge_stays(memory, clock):
    bring_in(memory, busy_session())
    cited = memory.call("remember", {"text": "Deploys need a warm cache.", "project": "shop", "session": "s1"})
    noted = memory.call("remember", {"text": "Tabs, not spaces.", "project": "shop"})
    clock.advance(days=31)
    assert [row.action for row in retain(memory, retire="60d").upcoming] == ["retire"]
    clock.advance(days=30)
    assert names(retain(memory, retire="60d").retired) == ["s1"]
    assert row_counts(memory)["skeletons"] == 0
    citations = [memory.call("kg_get_node", {"id": node["id"]})["citations"][0] for node in (cited, noted)]
    assert [citation.get("source_removed", False) for citation in citations] == [True, False]
    assert texts(memory, "warm cache", mode="fast") == ["Deploys need a warm cache."]
    assert verified(memory).problems == []


def test_a_dry_run_says_what_the_real_one_does_and_a_hold_spares_a_session(memory, clock):
    bring_in(memory, busy_session("free"), busy_session("waiting"))
    clock.advance(days=31)
    held, counts = sessions.c.external_id == "waiting", row_counts(memory)
    plan = retain(memory, held=held, dry_run=True)
    assert row_counts(memory) == counts
    done = retain(memory, held=held)
    assert (names(done.reduced), names(done.held)) == (["free"], ["waiting"])
    assert (plan.reduced, plan.held, plan.bytes_freed) == (done.reduced, done.held, done.bytes_freed)
    assert done.bytes_freed > 500
    assert memory.show_session("waiting").content == "full"


def test_the_plan_holds_what_the_pass_would_not_digest(open_memory, database, clock):
    memory = open_memory(database, '[rem]\nidle_minutes = 600\n[storage.retention]\nmetadata_only_after = "1h"')
    memory.add_messages([{"session": "s1", "text": "Hello."}], project="shop")
    clock.advance(hours=2)
    plan = memory.retention_plan()
    assert (plan.reduced, names(plan.held), plan.metadata_only_after) == ([], ["s1"], "1h")


def test_activity_that_lands_after_the_choice_spares_the_session(memory, monkeypatch):
    session = busy_session()
    bring_in(memory, session)
    batches = retention.batches
    monkeypatch.setattr(retention, "batches", lambda *due: bring_in(memory, session.user("wait")) and batches(*due))
    assert reduce_all(memory).reduced == []
    assert traces(memory) == list(CONTENT)


def interrupt(*_arguments):
    raise KeyboardInterrupt


def test_an_interrupted_removal_is_undone_or_finished_even_with_retention_off(memory, monkeypatch):
    bring_in(memory, busy_session())
    before = memory.show_session("s1")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(content, "_promote_copies", interrupt)
        reduce_all(memory)
    assert (memory.show_session("s1"), holders(memory, "marmalade")[0]) == (before, "s1")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(retention, "compact", interrupt)
        reduce_all(memory)
    assert row_counts(memory)["pending_compactions"] == 1
    retain(memory, reduce=-1)
    assert row_counts(memory)["pending_compactions"] == 0
    assert traces(memory) == [] == verified(memory).problems


def crowd(memory):
    """Ten sessions that grow side by side, and so share pages and split them. The five large ones go idle."""
    for turn in range(20):
        noise = [hashlib.sha256(f"{turn} {number}".encode()).hexdigest() for number in range(6000)]
        memory.add_messages(
            [
                {"session": f"s{number % 10}", "text": f"{'marmalade' if number % 2 else 'stays'} {' '.join(words)}"}
                for number in range(50)
                for words in [noise[number::50][: 120 if number % 2 else 3]]
            ]
        )
    memory.context.clock.advance(days=31)
    memory.add_messages([{"session": f"s{number}", "text": "still here"} for number in range(0, 10, 2)])


def home_bytes(memory):
    return sum(path.stat().st_size for path in memory.home.iterdir())


def rewrites(memory):
    """SQLite counts each rewrite as a change of the schema."""
    with memory.context.store.read() as connection:
        return connection.exec_driver_sql("PRAGMA schema_version").scalar_one()


def test_the_file_shrinks_and_keeps_no_stale_copy(local_memory):
    crowd(local_memory)
    size = home_bytes(local_memory)
    assert len(retain(local_memory).reduced) == 5
    assert home_bytes(local_memory) < size / 4
    assert traces(local_memory) == []


def test_a_large_file_shrinks_without_a_rewrite_and_any_erasure_rewrites_it(local_memory, monkeypatch):
    memory = local_memory
    for name, value in {"_QUICKLY_REWRITTEN": 0, "_MOST_KEPT_PER_FREED": 0, "_PAGES_PER_TURN": 300}.items():
        monkeypatch.setattr(compaction, name, value)
    crowd(memory)
    memory.close()
    size, before = home_bytes(memory), rewrites(memory)
    assert len(retain(memory).reduced) == 5
    assert home_bytes(memory) < size / 3 and rewrites(memory) == before
    assert memory.erase(text="marmalade").projects == []
    assert rewrites(memory) > before and traces(memory) == [] == memory.verify().problems


def test_a_large_file_gives_back_the_room_of_turns_that_landed_one_by_one(local_memory, monkeypatch):
    memory = local_memory
    for name in ("_QUICKLY_REWRITTEN", "_MOST_KEPT_PER_FREED"):
        monkeypatch.setattr(compaction, name, 0)
    for turn in range(200):
        memory.add_messages([{"session": "s", "text": "Go on.", "metadata": {"n": Random(turn).randbytes(3000).hex()}}])
    memory.context.clock.advance(days=31)
    memory.rem_run()
    memory.close()
    size = home_bytes(memory)
    assert len(retain(memory).reduced) == 1
    memory.close()
    assert size - home_bytes(memory) > 200 * 3000 * 0.9
    assert memory.verify().problems == []


def test_a_long_read_puts_off_the_clearing_and_keeps_no_writer_out(open_memory, local_memory, monkeypatch):
    monkeypatch.setattr(dialects, "BUSY_SECONDS", 1.5)  # Less than the pass waits for the read.
    bring_in(local_memory, busy_session())
    writer = open_memory(local_memory)
    with open_memory(local_memory).context.store.read() as reading, ThreadPoolExecutor(1) as thread:
        reading.execute(select(sessions)).all()
        passing = thread.submit(reduce_all, open_memory(local_memory))
        while not wait([passing], 0.1).done:
            writer.add_messages([{"session": "other", "at": "2030-01-01", "text": "meanwhile"}])
        assert "still on the disk" in passing.result().notices[0]
    assert retain(local_memory).notices == [] == traces(local_memory)


def test_a_store_with_no_endpoint_reads_back_through_the_cli(open_memory, database):
    memory = open_memory(database, '[storage.retention]\nmetadata_only_after = "30d"\nretire_after = "3650d"')
    bring_in(memory, busy_session())
    reduce_all(memory)
    assert "(removed)" in run_cli(memory, "show", "s1").stdout
    assert cli_json(memory, "session-files", "s1", "--numbers", 1)["files"][0]["receiver"] == "unconfirmed"
    assert "retire" in run_cli(memory, "retention-plan").stdout.splitlines()[-1]


def test_a_skeleton_gives_back_every_column_but_the_text(memory):
    odd = {"session": "odd", "id": "=", "speaker": "Zoë\n", "at": "1000-01-02T00:00:00Z", "text": "early"}
    memory.add_messages([odd, {**odd, "id": "2", "at": "2020-01-01T00:00:00.000001Z"}])
    bring_in(memory, busy_session(), Codex().user("hello"))

    def stored():
        with memory.context.store.read() as connection:
            rows = connection.execute(select(sessions).order_by(sessions.c.id)).all()
            return [event for row in rows for event in session_events(connection, row)]

    before = stored()
    assert len(reduce_all(memory).reduced) == 3
    assert stored() == [event._replace(text=None, pointer=None) for event in before]


def test_a_dry_run_of_maintain_names_what_the_pass_then_removes(open_memory, database, clock):
    memory = open_memory(database, '[embedding]\nenabled = false\n[storage.retention]\nmetadata_only_after = "30d"')
    bring_in(memory, busy_session())
    clock.advance(days=31)

    preview = memory.maintain(dry_run=True).retention

    assert names(preview.reduced) == names(memory.retention_plan().reduced) == ["s1"] and traces(memory)
    assert memory.maintain().retention.reduced == preview.reduced
