"""Build the store that every later release must open whole: `python -m tests.faults.make_fixture`.

Run it once for each format, just before the release. The fixture of a released format is never made again.
"""

import json
import logging
import lzma
import shutil
import tempfile
from pathlib import Path

from sqlalchemy import insert

from reverie import Memory
from reverie.store.compaction import request_compaction
from reverie.store.migrations import REVISIONS
from reverie.store.schema.export import metric_totals, refusals
from reverie.store.schema.privacy import unmasked
from reverie.store.schema.projects import excluded_folders
from reverie.store.schema.team import sent, session_senders, shares
from tests.faults.workloads import staged, write_history
from tests.support.inspection import Clock, row_counts
from tests.support.isolation import isolate
from tests.support.llm_stub import LlmStub
from tests.support.receiver import Receiver, Reply
from tests.support.repositories import repository
from tests.support.transcripts import Claude

FIXTURES = Path(__file__).parent / "fixtures"
RETENTION = '[storage.retention]\nmetadata_only_after = "30d"\nretire_after = "60d"\n'
QUESTIONS = [
    ("list_sessions", {}),
    ("show_session", {"session": "talk"}),
    ("show_session", {"session": "fork"}),
    ("kg_list_nodes", {}),
    ("kg_list_nodes", {"known_at": "2026-07-20"}),
    ("list_items", {"board_id": "shop", "include_archived": True}),
    ("get_values", {"shelf": "notes", "project": "shop"}),
]


def make_fixture(folder):
    """Writes the store, its archive, and what it answered. Returns the tables that it left empty."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        home, clock = Path(scratch, "home"), Clock()
        home.mkdir()

        def configured(config=""):
            (home / "reverie.toml").write_text(config, encoding="utf-8")
            return Memory(home, "", clock)

        _grow_old(configured, Path(scratch))
        with configured() as memory:
            _work(memory)
            _write_code(memory, Path(scratch))
        _leave_work_undone(configured, Path(scratch))
        with configured() as memory:
            assert memory.verify().ok
            answers = [[operation, asked, memory.call(operation, asked)] for operation, asked in QUESTIONS]
            counts = row_counts(memory)
            shutil.copyfile(memory.export(Path(scratch, "archive")).path, folder / "store.reverie")
        (folder / "reverie.db.xz").write_bytes(lzma.compress((home / "reverie.db").read_bytes()))
    expected = {"now": clock.now.isoformat(), "rows": counts, "answers": answers}
    (folder / "expected.json").write_text(json.dumps(expected, indent=1) + "\n", encoding="utf-8")
    return [table for table, count in counts.items() if not count]


def _grow_old(configured, scratch):
    """Sessions that were pushed, and then reduced or retired."""
    with Receiver() as receiver, configured(RETENTION + receiver.config('instance_id = "fixture"')) as memory:
        for path in write_history(scratch):
            memory.import_history([path])
            memory.context.clock.advance(days=40)
            assert memory.maintain().ok


def _say(memory, session, *texts):
    memory.add_messages([{"project": "shop", "session": session, "text": text} for text in texts])
    memory.context.clock.advance(hours=1)


def _work(memory):
    spec = memory.create_item("shop", "spec", "Checkout").id
    card = memory.create_item("shop", "card", "Take cards", parents=[spec]).id
    memory.archive_tree("shop", "card", card, reason="Done")
    old = memory.remember("Prices are floats", project="shop", item=spec).id
    memory.remember("Prices are cents, 雪 or shine", project="shop", supersedes=old)
    memory.kg_undo_supersedence(old)
    _say(memory, "talk", "Always use tabs for indentation.", "The till is in the zebrawood room.")
    _say(memory, "aside", "The till's password is Gr4nite!Heron.", "<private>", "A gift for Ana.")
    _say(memory, "rival", "Never use tabs for indentation.")
    _say(memory, "regret", "We decided to use Quillmark for invoices.")
    _say(memory, "mistake", "We decided to use Inkwell for receipts.")
    memory.rem_run()
    (mistake,) = (node for node in memory.kg_list_nodes(type="Decision").nodes if "Inkwell" in node.text)
    memory.retract(mistake.id, reason="It was only an idea")
    memory.erase(session="regret")
    memory.erase(text="zebrawood")
    memory.call("put_values", {"shelf": "notes", "project": "shop", "values": [{"key": "k", "value": "[1]"}]})
    memory.create_token("ci", role="reader")
    assert memory.maintain().ok


def _write_code(memory, scratch):
    folder = repository(scratch / "till")
    session = Claude("coding", folder, gitBranch="tax").user("Add the tax to the total.")
    session.tool("Write", {"file_path": str(folder / "tax.py"), "content": "RATE = 20\n"})
    session.tool("Bash", {"command": "pytest"}, "NameError: name 'rate' is not defined", failed=True)
    session.tool("Bash", {"command": "git commit -m 'Add tax'"}, "[tax 1a2b3c4] Add tax")
    memory.import_history([session.write(scratch / "coding.jsonl")])
    assert memory.maintain().ok


def _leave_work_undone(configured, scratch):
    with LlmStub(lambda _messages: {"title": "A talk", "summary": "It went well.", "changes": []}) as model:
        with configured(model.config()) as memory:
            memory.rem_run()
        model.answer = lambda _messages: 400
        for session, attempts in (("given up", 1), ("retried", 5)):
            with configured(f"{model.config()}[rem]\nkg_queue_max_attempts = {attempts}") as memory:
                _say(memory, session, "We decided to ship on Mondays.")
                memory.rem_run()
    with Receiver() as receiver, configured(receiver.config('instance_id = "fixture"')) as memory:
        memory.import_history([Claude("late").user("Is it up?").assistant("It is.").write(scratch / "late.jsonl")])
        receiver.usual = Reply(429, retry_after=3600)
        memory.push()
        staged(memory, "The warehouse closes on Sundays")
    # What a killed erasure leaves, and what a laptop knows of its server.
    with configured() as memory, memory.context.store.write() as connection:
        request_compaction(connection)
        connection.execute(insert(unmasked).values(session_id=1, session=0, lines=1))
        connection.execute(insert(excluded_folders).values(folder=1, root="/work/client", remote=None))
        connection.execute(insert(refusals).values(session_id=1, kind="points", number=1, last=1))
        connection.execute(insert(metric_totals).values(session_id=1, series=1, start=0, total=1))
        connection.execute(insert(session_senders).values(session_id=1, name="ci"))
        connection.execute(insert(shares).values(project_id=1, name="depot"))
        connection.execute(insert(sent).values(project_id=1, session_id=1, last_chunk=1))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch_home:
        isolate(scratch_home)
        logging.disable()  # Two digestions are meant to fail.
        if empty := make_fixture(FIXTURES / REVISIONS[-1]):
            raise SystemExit(f"Nothing fills these tables: {', '.join(empty)}")
