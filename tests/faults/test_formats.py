"""A store from each release opens whole, and one from a newer release is left alone."""

import json
import lzma
from datetime import datetime

import pytest
from sqlalchemy import text

from reverie import ReverieError
from reverie.store.migrations import REVISIONS, VERSION_TABLE
from tests.faults.make_fixture import FIXTURES, make_fixture
from tests.faults.state import facts
from tests.faults.workloads import write_history
from tests.support.inspection import row_counts, texts
from tests.support.interfaces import run_cli


def holds(found, expected):
    """A later release may add keys to an answer."""
    if isinstance(expected, dict):
        return all(key in found and holds(found[key], value) for key, value in expected.items())
    if isinstance(expected, list):
        return len(found) == len(expected) and all(map(holds, found, expected))
    return found == expected


@pytest.fixture(scope="module", params=[*sorted(folder.name for folder in FIXTURES.glob("*")), "made now"])
def fixture(request, tmp_path_factory):
    if request.param != "made now":
        return FIXTURES / request.param
    folder = tmp_path_factory.mktemp("fixture")
    assert make_fixture(folder) == [], "Give the fixture a row in every table."
    return folder


def test_a_fixture_opens_whole(fixture, memory, database, clock):
    expected = json.loads((fixture / "expected.json").read_text(encoding="utf-8"))
    clock.now = datetime.fromisoformat(expected["now"])
    if database == "sqlite":
        (memory.home / "reverie.db").write_bytes(lzma.decompress((fixture / "reverie.db.xz").read_bytes()))
    else:
        memory.restore(fixture / "store.reverie")
    assert holds(row_counts(memory), expected["rows"])
    for operation, asked, answer in expected["answers"]:
        assert holds(memory.call(operation, asked), answer), operation
    assert memory.verify().problems == []
    assert "Prices are floats" in texts(memory, "what do things cost?", limit=3)
    memory.remember("It takes new knowledge", project="shop")
    memory.add_messages([{"project": "shop", "session": "talk", "text": "And new messages."}])
    assert memory.maintain().ok and memory.verify().ok


def test_a_newer_store_is_refused_untouched(used, tmp_path):
    def set_format(revision, connection):
        connection.execute(text(f"UPDATE {VERSION_TABLE} SET version_num = :revision"), {"revision": revision})

    def files():
        return {path: path.read_bytes() for path in used.home.rglob("*") if path.is_file()}

    before = facts(used), row_counts(used)
    with used.context.store.write() as connection:
        set_format("9999", connection)
    used.close()
    untouched = files()
    for call in [("list_sessions",), ("remember", {"text": "x"}), ("maintain",), ("verify", {"repair": True})]:
        with pytest.raises(ReverieError) as refusal:
            used.call(*call)
        assert refusal.value.code == "store_too_new"
    assert "Upgrade Reverie" in run_cli(used, "import", write_history(tmp_path)[0], check=False).stderr
    assert files() == untouched

    engine = used.context.store.backend.create_engine()
    with engine.begin() as connection:
        set_format(REVISIONS[-1], connection)
    engine.dispose()
    assert (facts(used), row_counts(used)) == before
