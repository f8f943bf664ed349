import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from sqlalchemy import func, select, update

from reverie import ReverieError
from reverie.projects.catalog import lock_project
from reverie.sessions.activity import append_event, repair_recency
from reverie.store.schema.index import vectors
from reverie.store.schema.record import sessions
from tests.rem.talk import DECISION, GUESS, NO_VECTORS, axes, digest, nodes, say, statements


def after(memory, **span):
    memory.context.clock.advance(**span)
    done = memory.maintain()
    assert done.errors == []
    return done


def session_row(connection, name):
    return connection.execute(select(sessions).filter_by(external_id=name)).one()


def test_a_guess_fades_and_retires_on_the_record_of_a_session_that_stays_quiet(memory):
    say(memory, "quiet", GUESS, DECISION, at="2020-01-01T00:00:00Z")
    say(memory, "other", "hello", at="2020-02-01T00:00:00Z")
    listed = memory.list_sessions().sessions
    after(memory, days=30)
    confidences = [statements(memory)[GUESS]["confidence"]]
    for _ in range(8):
        after(memory, days=1)
        confidences.append(statements(memory)[GUESS]["confidence"])
    assert confidences == [0.5, 0.45, 0.4, 0.35, 0.3, 0.25, 0.2, 0.15, 0.15]
    guess = statements(memory)[GUESS]
    assert (guess["status"], guess["retired_for"]) == ("retired", "decayed")
    events = [
        (one.sequence, one.type, one.actor, one.run_id, one.id) for one in memory.show_session("quiet").events[2:]
    ]
    kinds = ["memory.decayed"] * 6 + ["memory.retired"]
    assert events == [(sequence, kind, "memory", None, guess["id"]) for sequence, kind in enumerate(kinds, 3)]
    assert [(one.id, one.updated_at) for one in memory.list_sessions().sessions] == [
        (one.id, one.updated_at) for one in listed
    ]
    assert axes(memory) == (0, 2, 2, 0)
    after(memory, days=365)
    assert DECISION in memory.call("briefing", {"project": "shop"})["text"]
    assert memory.verify().ok


def test_a_machine_that_slept_reaches_the_same_state(memory, clock):
    sleepers = {33: "nap", 45: "sleep"}
    for project in ("awake", *sleepers.values()):
        say(memory, "s", GUESS, project=project)
    for day in range(1, 46):
        clock.advance(days=1)
        memory.maintain(project="awake")
        if sleeper := sleepers.get(day):
            assert statements(memory, project=sleeper) == {}  # Nothing has touched it yet.
            memory.maintain(project=sleeper)
            awake, asleep = (statements(memory, project=project)[GUESS] for project in ("awake", sleeper))
            assert awake["confidence"] < 0.5
            assert [awake.get(key) == asleep.get(key) for key in ("confidence", "status", "retired_at")] == [True] * 3


def test_new_evidence_restarts_the_wait_and_a_preference_waits_longer(memory):
    taste = memory.remember("Probably prefers short replies.", type="Preference", confidence=0.5).id
    say(memory, "a", GUESS)
    after(memory, days=33)
    say(memory, "b", GUESS)
    after(memory, days=30)
    assert statements(memory)[GUESS]["confidence"] == 0.5
    after(memory, days=117)
    assert memory.kg_get_node(taste).confidence == 0.5
    after(memory, days=1)
    assert memory.kg_get_node(taste).confidence == 0.45


@pytest.mark.parametrize("setting", ["metadata_only_after", "retire_after"])
def test_decay_neither_postpones_retention_nor_needs_the_session(open_memory, database, setting):
    memory = open_memory(database, f"{NO_VECTORS}[storage.retention]\n{setting} = '32d'\n")
    say(memory, "s", GUESS)
    assert after(memory, days=31).decay.decayed == 1
    retention = after(memory, days=1).retention
    assert len(retention.reduced + retention.retired) == 1
    assert after(memory, days=10).decay.retired == 1
    if setting == "metadata_only_after":
        kinds = [event.type for event in memory.show_session("s").events]
        assert kinds == ["message", "memory.decayed", "memory.decayed", "memory.retired"]
    assert memory.verify().problems == []


def test_a_dry_run_says_what_is_due_and_changes_nothing(memory, clock):
    say(memory, "a", GUESS, DECISION)
    digest(memory)
    memory.retract(statements(memory)[DECISION]["id"])
    say(memory, "b", "hello")
    clock.advance(days=40)
    before = nodes(memory), axes(memory)
    due = memory.maintain(dry_run=True)
    assert (due.digest.sessions, due.decay.retired, due.garbage.collected) == (1, 1, 1)
    assert (nodes(memory), axes(memory)) == before
    done = memory.maintain()
    assert (done.digest.sessions, done.decay.retired, done.garbage.collected) == (1, 1, 1)


def test_several_processes_weaken_a_belief_once(memory, open_memory, clock):
    say(memory, "s", GUESS)
    digest(memory)
    clock.advance(days=32)
    with ThreadPoolExecutor(3) as threads:
        passes = list(threads.map(lambda worker: worker.maintain(), [open_memory(memory) for _ in range(3)]))
    assert sorted(done.decay.decayed for done in passes) == [0, 0, 1]
    assert [event.type for event in memory.show_session("s").events] == ["message", "memory.decayed"]


def test_collection_takes_orphaned_entities_with_their_vectors_and_leaves_anchors(open_memory, database, clock):
    def node_vectors():
        with memory.context.store.read() as connection:
            return connection.scalar(select(func.count()).where(vectors.c.document < 0))

    memory = open_memory(database)
    say(memory, "s", DECISION)
    say(memory, "without edges", "hello")
    memory.remember("Acme", type="Entity", project="shop")
    assert after(memory, minutes=11).garbage.collected == 0
    anchors = nodes(memory, type="MEMORY") + nodes(memory, type="SESSION")
    assert (len(anchors), node_vectors()) == (4, 3)
    earlier = clock.now
    clock.advance(seconds=1)
    memory.retract(statements(memory)[DECISION]["id"])
    assert memory.maintain().garbage.collected == 1
    assert ([entity["text"] for entity in nodes(memory, type="Entity")], node_vectors()) == (["Acme"], 2)
    assert len(nodes(memory, type="Entity", known_at=earlier.isoformat())) == 2
    assert nodes(memory, type="MEMORY") + nodes(memory, type="SESSION") == anchors
    assert memory.verify().ok


def test_a_failing_step_blocks_no_other(open_memory, tmp_path):
    memory = open_memory("sqlite", f"[embedding]\nmodel = '{tmp_path.as_posix()}'\n")
    say(memory, "s", DECISION)
    memory.context.clock.advance(minutes=11)
    done = memory.maintain()
    assert (done.ok, [error.step for error in done.errors], done.digest.nodes) == (False, ["index"], 1)


def test_only_automatic_decay_and_retirement_leave_recency_alone(memory, clock):
    cases = {
        "decay": ("memory.decayed", "memory", None, False),
        "retirement": ("memory.retired", "memory", None, False),
        "by the user": ("memory.retired", "user", None, True),
        "in a run": ("memory.decayed", "memory", "run-1", True),
        "another kind": ("memory.formed", "memory", None, True),
    }
    later = clock.now + timedelta(days=2)
    for name, (kind, actor, run_id, is_activity) in cases.items():
        say(memory, name, "hello")
        with memory.context.store.write() as connection:
            session_id = session_row(connection, name).id
            moments = (later, later - timedelta(days=1))
            assert [append_event(connection, session_id, kind, actor, at, run_id=run_id) for at in moments] == [2, 3]
            row = session_row(connection, name)
            assert row.updated_at == row.arrived_at == (later if is_activity else clock.now), name
            with pytest.raises(ReverieError, match="gone"):
                append_event(connection, session_id + 1, kind, actor, later)


def test_the_repair_has_exact_conditions(memory, clock):
    start, swept = clock.now, clock.now + timedelta(days=40)
    written = swept + timedelta(seconds=1)
    cases = {"false": swept, "closed": swept, "written later": written, "active then": swept, "in a run": swept}
    for name in cases:
        say(memory, name, "hello")
    say(memory, "active then", "again", at=swept.isoformat())
    memory.close_session("closed")
    with memory.context.store.write() as connection:
        for name, updated_at in cases.items():
            row = session_row(connection, name)
            run_id = "run-1" if name == "in a run" else None
            append_event(connection, row.id, "memory.decayed", "memory", swept, run_id=run_id)
            connection.execute(update(sessions).filter_by(id=row.id).values(updated_at=updated_at))
        assert [found.session for found in repair_recency(connection, row.project_id)] == ["false"]
        assert repair_recency(connection, row.project_id) == []
    assert {one.id: one.updated_at for one in memory.list_sessions().sessions} == cases | {"false": start}


def test_the_repair_waits_for_a_writer(memory, clock):
    say(memory, "s", "hello")
    swept = clock.now + timedelta(days=40)
    with memory.context.store.write() as connection:
        row = session_row(connection, "s")
        append_event(connection, row.id, "memory.decayed", "memory", swept)
        connection.execute(update(sessions).values(updated_at=swept))
    finished = threading.Event()

    def repair():
        with memory.context.store.write() as connection:
            repaired = repair_recency(connection, row.project_id)
        finished.set()
        return repaired

    with ThreadPoolExecutor(1) as threads:
        with memory.context.store.write() as connection:
            lock_project(connection, row.project_id)
            append_event(connection, row.id, "note", "user", swept + timedelta(days=1))
            repairing = threads.submit(repair)
            assert not finished.wait(0.2)
        assert repairing.result() == []
    assert memory.list_sessions().sessions[0].updated_at == swept + timedelta(days=1)
