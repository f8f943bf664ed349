import os

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from reverie import Memory, ReverieError
from reverie.store.migrations import VERSION_TABLE
from reverie.store.schema import all_tables
from tests.store.writers import Writer
from tests.support.postgres import free_port


@pytest.mark.slow
def test_eight_writers_create_one_store_and_a_killed_one_loses_nothing(database, request, tmp_path):
    server = request.getfixturevalue("postgres") if database == "postgres" else None
    with Memory(tmp_path, server and server.url(server.create_database())) as memory:
        writers = [Writer(memory, number, 8 if number else 100_000) for number in range(8)]
        acknowledged = [writers[0].next_word() for _ in range(5)]
        writers[0].process.kill()
        acknowledged += [word for writer in writers for word in writer.remaining_words()]
        assert [writer.process.exitcode for writer in writers][1:] == [0] * 7
        stored = []
        for project in ("p0", "p1"):
            events = memory.show_session("shared", project=project, limit=10_000).events
            assert [event.sequence for event in events] == list(range(1, len(events) + 1))
            stored += [event.id for event in events]
        assert set(acknowledged) <= set(stored) and len(stored) == len(set(stored))
        assert all(memory.recall(word).hits[0].id == word for word in acknowledged)
        assert {f"Noted n{word}" for word in acknowledged} <= {
            node.text for node in memory.kg_list_nodes(limit=500).nodes
        }
        assert memory.verify().problems == []


def test_migrations_give_the_declared_schema(memory):
    with memory.context.store.read() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
        assert compare_metadata(context, all_tables()) == []


@pytest.mark.skipif(os.name == "nt", reason="Windows keeps a profile private by its own rules")
def test_only_the_owner_can_read_the_store(tmp_path):
    with Memory(tmp_path / "a home é") as memory:
        memory.add_messages([{"session": "s", "text": "x"}])
        assert {path.stat().st_mode & 0o077 for path in [memory.home, *memory.home.rglob("*")]} == {0}


def test_trouble_with_the_database_is_explained(tmp_path):
    (tmp_path / "reverie.db").write_text("not a database" * 100)
    closed = f"postgresql://me:hunter2@127.0.0.1:{free_port()}/x"
    for url, code in ((None, "store_damaged"), (closed, "store_unavailable"), ("mysql://x", "invalid_config")):
        with pytest.raises(ReverieError) as refusal:
            Memory(tmp_path, url).list_sessions()
        assert refusal.value.code == code and "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("config", "named"), [("[import]\nexclude = []", "exclude"), ("embedding = 1", "embedding"), ("[", "reverie.toml")]
)
def test_a_bad_config_is_refused_by_name(open_memory, config, named):
    with pytest.raises(ReverieError, match=named):
        open_memory("sqlite", config)
