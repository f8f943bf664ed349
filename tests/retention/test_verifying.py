import pytest
import zstandard
from sqlalchemy import delete, insert, select, update

from reverie.sessions.activity import append_event
from reverie.sessions.chunks import pack
from reverie.store.schema.index import code_blocks, pages, segments, unembedded, vectors
from reverie.store.schema.knowledge import texts as node_texts
from reverie.store.schema.record import chunks, event_id, events, projects, seen, sessions, skeletons
from tests.support.ageing import bring_in, busy_session, reduce_all, verified
from tests.support.inspection import row_counts, texts
from tests.support.interfaces import run_cli


def damage(memory, statement):
    with memory.context.store.write() as connection:
        assert connection.execute(statement).rowcount


def kinds(problems):
    return {problem.kind for problem in problems}


def test_skeletons_are_removed_and_not_verified(memory):
    bring_in(memory, busy_session())
    reduce_all(memory)
    bring_in(memory, busy_session("s2"))
    report = verified(memory)
    assert (report.sessions, report.events, report.verified, report.problems) == (2, 16, 1, [])
    assert report.removed == {"accepted": 0, "rejected": 0, "unconfirmed": 1}


@pytest.mark.parametrize(
    ("statement", "kind", "state"),
    [
        (update(chunks).values(data=pack([b"{}"]).data), "digest", "mismatch"),
        (update(chunks).values(data=b"noise"), "digest", "mismatch"),
        (update(chunks).values(data=None), "digest", "mismatch"),
        (update(events).where(events.c.id == event_id(1, 1)).values(text="forged"), "digest", "mismatch"),
        (delete(chunks), "sequence", "incomplete"),
        (delete(events).where(events.c.id == event_id(1, 3)), "sequence", "incomplete"),
        (delete(events).where(events.c.id == event_id(1, 8)), "sequence", "incomplete"),
    ],
)
def test_damage_to_the_record_is_found_and_no_repair_hides_it(memory, statement, kind, state):
    bring_in(memory, busy_session())
    damage(memory, statement)
    assert memory.session_document("s1").state == state
    assert not memory.verify(repair=True).ok
    assert kind in kinds(verified(memory).problems)


@pytest.mark.parametrize(
    ("statement", "kind"), [(update(skeletons).values(data=b"noise"), "digest"), (delete(skeletons), "sequence")]
)
def test_damage_to_a_skeleton_is_found(memory, statement, kind):
    bring_in(memory, busy_session())
    reduce_all(memory)
    damage(memory, statement)
    assert kinds(verified(memory).problems) == {kind}


def altered(memory, column, change):
    """A statement that changes one value of a column."""
    with memory.context.store.read() as connection:
        row = connection.execute(select(column.table)).mappings().first()
    key = {part.name: row[part.name] for part in column.table.primary_key}
    return update(column.table).filter_by(**key).values({column.name: change(row[column.name])})


def flipped(at):
    return lambda data: data[:at] + bytes([data[at] ^ 128]) + data[at + 1 :]


def recounted(page):
    start = 4 + 8 * int.from_bytes(page[:4], "little")
    return page[:start] + zstandard.compress(flipped(0)(zstandard.decompress(page[start:])))


def test_what_is_derived_is_repaired_and_sound_vectors_are_kept(memory):
    bring_in(memory, busy_session())
    memory.remember("The marmalade service runs on two hosts", project="shop")
    memory.build_index()
    before = texts(memory, "marmalade")
    for statement, kind, embedded_again in [
        (update(sessions).values(messages=9), "counter", 0),
        (update(sessions).filter_by(external_id="s1").values(last_sequence=2), "counter", 0),
        (delete(seen), "counter", 0),
        (delete(segments), "index", 0),
        (update(segments).values(documents=b"noise"), "index", 0),
        (delete(pages), "index", 0),
        (update(pages).values(postings=b"noise"), "index", 0),
        ((pages.c.postings, flipped(11)), "index", 0),
        ((pages.c.postings, recounted), "index", 0),
        (delete(code_blocks), "index", 0),
        (update(code_blocks).values(codes=b"noise"), "index", 0),
        ((code_blocks.c.codes, flipped(0)), "index", 1),
        ((vectors.c.vector, lambda vector: vector[::-1]), "index", 1),
        ((vectors.c.vector, lambda vector: vector[:5]), "index", 1),
        (delete(vectors).where(vectors.c.document < 0), "index", 1),
        (insert(unembedded).values(project_id=1, document=event_id(9, 1)), "index", 0),
    ]:
        damage(memory, altered(memory, *statement) if isinstance(statement, tuple) else statement)
        found, mended = memory.verify(), memory.verify(repair=True)
        assert {problem.check for problem in found.problems} == {kind}, statement
        assert (found.ok, mended.ok, mended.repaired) == (False, True, found.problems)
        assert row_counts(memory)["unembedded"] == embedded_again
        memory.build_index()
        assert memory.verify().ok and texts(memory, "marmalade") == before
    assert bring_in(memory, busy_session()).messages == 0


@pytest.mark.parametrize("table", [sessions, projects, node_texts], ids=lambda table: table.name)
def test_a_lost_row_is_damage_that_no_repair_hides(memory, table):
    bring_in(memory, busy_session())
    memory.remember("Prices are in cents", project="shop")
    damage(memory, delete(table))
    assert not memory.verify(repair=True).ok
    assert run_cli(memory, "verify", check=False).returncode == 1


def test_a_session_made_recent_by_maintenance_is_put_back(memory, clock):
    bring_in(memory, busy_session())
    before = memory.list_sessions().sessions[0].updated_at
    with memory.context.store.write() as connection:
        append_event(connection, 1, "memory.decayed", "memory", clock.now)
    assert memory.verify().ok
    damage(memory, update(sessions).values(updated_at=clock.now))
    assert [problem.check for problem in memory.verify().problems] == ["recency"]
    assert memory.verify(repair=True).ok and memory.list_sessions().sessions[0].updated_at == before


@pytest.mark.parametrize(("name", "mendable"), [("sessions_by_updated_at_id", True), ("cursors", False)])
def test_damage_to_the_sqlite_file_is_found(local_memory, name, mendable):
    bring_in(local_memory, busy_session())
    with local_memory.context.store.read() as connection:
        page = connection.exec_driver_sql("SELECT rootpage FROM sqlite_master WHERE name = ?", (name,)).scalar()
    local_memory.close()
    with (local_memory.home / "reverie.db").open("r+b") as file:
        file.seek(page * 8192 - 4 if mendable else (page - 1) * 8192)
        file.write(b"\xff")
    assert {(problem.check, problem.repairable) for problem in local_memory.verify().problems} == {
        ("database", mendable)
    }
    assert local_memory.verify(repair=True).ok == local_memory.verify().ok == mendable


def test_files_are_paged_exact_and_unknown_numbers_are_left_out(memory):
    for number in range(33):
        memory.add_messages([{"session": "s1", "id": "m" + str(number), "text": f"line {number}"}])
    first = memory.session_files("s1")
    rest = memory.session_files("s1", cursor=first.next)
    assert (len(first.files), [file.number for file in rest.files], rest.next) == (32, [33], None)
    (file,) = memory.session_files("s1", numbers=[2, 99]).files
    assert "line 1" in file.lines[0]
    assert file.digest == pack([file.lines[0].encode()]).digest.hex()
