import pytest
from sqlalchemy import delete

from reverie.store.schema.index import segments
from tests.faults import victim
from tests.faults.killing import KillSeries
from tests.faults.state import facts
from tests.faults.victim import Aim, site_of
from tests.faults.workloads import NO_MODEL, WORKLOADS, digested
from tests.support.inspection import texts


@pytest.mark.slow
@pytest.mark.parametrize("kind", WORKLOADS)
def test_a_kill_loses_nothing_and_running_again_ends_as_if_undisturbed(kind, database, request, tmp_path):
    postgres = request.getfixturevalue("postgres") if database == "postgres" else None
    with KillSeries(kind, tmp_path, postgres) as series:
        assert series.kill(2)["mid-operation"] == 2


def kill_halfway(memory, twin, call):
    """Kills a call at the middle one of the steps that it takes on an equal store."""
    steps = victim.run(site_of(twin), twin.context.now(), [call]).steps
    outcome = victim.run(site_of(memory), memory.context.now(), [call], Aim(len(steps) // 2, 0))
    assert (outcome.killed, outcome.answers) == (True, 0)


def test_embedding_with_a_new_model_goes_on_after_a_kill(open_memory, database, other_model):
    stores = []
    for _ in range(2):
        memory = open_memory(database)
        memory.add_messages([{"session": "s", "text": f"Otter number {number}"} for number in range(40)])
        memory.build_index()
        stores.append(open_memory(memory, f"[embedding]\nmodel = '{other_model}'"))
    swapped, twin = stores
    kill_halfway(swapped, twin, ("build_index", {}))
    assert swapped.verify().ok and swapped.recall("otter", mode="fast").hits
    assert 0 < swapped.build_index().embedded < 40
    assert swapped.recall("otter").notices == []
    assert texts(swapped, "otter") == texts(twin, "otter") != []


def test_a_killed_repair_leaves_the_store_usable(open_memory, database, tmp_path):
    memory, twin = stores = [open_memory(database, NO_MODEL) for _ in range(2)]
    for store in stores:
        digested(store, tmp_path)
        before, found = facts(store), texts(store, "service", limit=99)
        with store.context.store.write() as connection:
            connection.execute(delete(segments))
    kill_halfway(memory, twin, ("verify", {"repair": True}))
    assert facts(memory) == before
    assert memory.verify(repair=True).ok
    assert facts(memory) == before and sorted(texts(memory, "service", limit=99)) == sorted(found)
