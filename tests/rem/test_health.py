import json
import socket
from pathlib import Path

from sqlalchemy import func, or_, select

from reverie import Memory
from reverie.store.schema.knowledge import edges, nodes
from tests.rem.talk import DECISION, GUESS, OTHER_DECISION, digest, say, statements
from tests.support.interfaces import run_cli

COUNTS = ["memoryNodes", "sessionNodes", "memoryIncidentEdges", "sessionIncidentEdges"]
SIZES = {"sqliteBytes": "", "sqliteWalBytes": "-wal", "sqliteShmBytes": "-shm"}


def counts(memory):
    with memory.context.store.read() as connection:
        anchors = [select(nodes.c.id).filter_by(type=kind) for kind in ("MEMORY", "SESSION")]
        touching = [select(edges).where(or_(edges.c.source_id.in_(ids), edges.c.target_id.in_(ids))) for ids in anchors]
        return [connection.scalar(select(func.count()).select_from(rows.subquery())) for rows in anchors + touching]


def test_the_lifecycle_equals_a_census_of_the_graph(memory, database):
    say(memory, "a", DECISION, GUESS)
    say(memory, "b", OTHER_DECISION, project="billing")
    memory.remember("The staging host is called fern.")
    digest(memory)
    memory.retract(statements(memory)[DECISION]["id"])
    memory.maintain()
    health = memory.call("healthcheck")
    lifecycle = health["graphLifecycle"]
    assert lifecycle.keys() == {"available", *COUNTS, *SIZES, "measuredAt"}
    assert (health["status"], lifecycle["available"], lifecycle["measuredAt"]) == (
        "healthy",
        True,
        "2026-06-01T00:11:00Z",
    )
    assert [lifecycle[key] for key in COUNTS] == counts(memory) == [4, 2, 8, 3]
    for key, suffix in SIZES.items():
        assert lifecycle[key] == (
            Path(f"{memory.home}/reverie.db{suffix}").stat().st_size if database == "sqlite" else 0
        )
    assert memory.call("get_rem_pipeline_state").keys().isdisjoint({"graphLifecycle", "memoryNodes"})


def test_without_a_database_the_healthcheck_still_answers(tmp_path, database):
    (tmp_path / "reverie.db").write_text("This is no database. " * 100)
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        url = f"postgresql://ana:hunter2@127.0.0.1:{not_listening.getsockname()[1]}/x" if database == "postgres" else ""
        with Memory(tmp_path, url) as memory:
            printed = run_cli(memory, "healthcheck", "--json").stdout
    health = json.loads(printed)
    lifecycle = health["graphLifecycle"]
    assert (health["status"], lifecycle["available"]) == ("unhealthy", False)
    assert {lifecycle[key] for key in [*COUNTS, *SIZES]} == {0}
    assert lifecycle["error"]
    assert "hunter2" not in printed


def test_maintenance_keeps_one_sample_a_day(memory, clock):
    for name in "abcd":
        say(memory, name, "hello")
        memory.maintain()
        clock.advance(hours=12)
    samples = memory.growth().samples
    assert [(day.day, day.sessions, day.nodes) for day in samples] == [("2026-06-01", 1, 0), ("2026-06-02", 3, 2)]
    assert 0 < samples[0].record_bytes < samples[1].record_bytes < samples[1].store_bytes
