import hashlib
import json
import os
import threading
from pathlib import Path

import pytest
import zstandard
from sqlalchemy import select

from reverie import Memory, ReverieError
from reverie.store.backup.archive import SIGNATURE
from reverie.store.migrations import REVISIONS
from reverie.store.schema import all_tables
from tests.support.ageing import bring_in, busy_session, reduce_all
from tests.support.inspection import row_counts
from tests.support.interfaces import cli_json, run_cli

NO_MODEL = "[embedding]\nenabled = false"
AWKWARD = 'Tabs\tand \\N, \\. "quotes", \r\n newlines, \u2028 and 雪 🦊'


def furnish(memory):
    bring_in(memory, busy_session("old"))
    reduce_all(memory)
    bring_in(memory, busy_session("new"))
    memory.add_messages([{"project": "shop", "session": "chat", "text": AWKWARD}])
    item = memory.call("create_item", {"board_id": "shop", "entity_type": "spec", "title": "Checkout"})["id"]
    first = memory.remember("Prices are floats", project="shop", confidence=0.1 + 0.2, item=item)
    memory.remember("Prices are cents", project="shop", supersedes=first.id)
    memory.call("create_token", {"name": "ci", "role": "reader"})
    memory.remember("The warehouse closes on Sundays", project="merged")
    memory.call("merge_projects", {"project": "merged", "into": "shop"})
    return memory


def every_row(memory):
    with memory.context.store.read() as connection:
        tables = all_tables().tables.items()
        return {name: sorted(map(repr, connection.execute(select(table)))) for name, table in tables}


def lines_of(path):
    return zstandard.ZstdDecompressor().decompressobj().decompress(Path(path).read_bytes()[len(SIGNATURE) :])


def repacked(lines):
    return SIGNATURE + zstandard.compress(lines)


def resealed(lines):
    """An archive as the specification has another program write it."""
    written = b""
    for line in lines.splitlines():
        value = json.loads(line)
        if "sha256" in value:
            value["sha256"] = hashlib.sha256(written).hexdigest()
        written += json.dumps(value).encode() + b"\n"
    return repacked(written)


def refusal(action, *arguments, **options):
    with pytest.raises(ReverieError) as caught:
        action(*arguments, **options)
    return caught.value.code


@pytest.mark.parametrize("command", ["export", "backup"])
@pytest.mark.parametrize("into", ["sqlite", "postgres"])
def test_a_store_moves_between_databases_and_loses_nothing(memory, open_memory, into, command, tmp_path):
    furnish(memory).build_index()
    saved, copy = memory.call(command, {"path": str(tmp_path)})["path"], open_memory(into)
    preview = copy.import_history([saved], dry_run=True)
    assert not any(row_counts(copy).values())
    loaded = copy.import_history([saved])

    assert (loaded.sessions, loaded.messages) == (preview.sessions, preview.messages) == (3, 5)
    assert every_row(copy) == every_row(memory) and row_counts(copy)["vectors"]
    assert os.listdir(tmp_path) == [Path(saved).name]
    assert copy.verify().ok
    hits = [[hit.id for hit in store.recall("what do things cost?").hits] for store in (memory, copy)]
    assert hits[0] == hits[1] != []
    assert bring_in(copy, busy_session("old"), busy_session("new")).messages == 0
    # The merged project's ledger is still under its id, which a new project must not get.
    copy.remember("Ids go on from where they were", project="later")
    copy.add_messages([{"project": "later", "session": "next", "text": "Hello"}])
    assert copy.verify().ok


def test_a_bad_archive_changes_nothing(memory, open_memory, tmp_path):
    saved = Path(furnish(open_memory("sqlite", NO_MODEL)).export(tmp_path / "good").path)
    packed, lines, bad = saved.read_bytes(), lines_of(saved), tmp_path / "bad"
    cases = {
        "archive_damaged": [
            *(packed[:size] for size in (len(SIGNATURE), len(packed) // 2, -5, -1)),
            *(packed[:at] + bytes([packed[at] ^ 16]) + packed[at + 1 :] for at in range(40, len(packed), 1500)),
            packed + b"\0",
            repacked(lines.replace(b"Prices are cents", b"Prices are euros")),
            repacked(lines[: lines.rindex(b'{"type":"end"')]),
            repacked(lines + b"{}\n"),
            resealed(lines.replace(b'"rows":1,', b'"rows":2,', 1)),
            resealed(lines.replace(b'"Checkout"', b"null")),
            resealed(lines[: lines.rindex(b'{"type":"end"')] + lines.partition(b"\n")[2]),
        ],
        "archive_too_new": [
            resealed(lines.replace(old, new, 1))
            for old, new in [
                (b'"version":1', b'"version":2'),
                (f'"{REVISIONS[-1]}"'.encode(), b'"9999"'),
                (b'"items"', b'"dreams"'),
            ]
        ],
    }
    for code, contents in cases.items():
        for content in contents:
            bad.write_bytes(content)
            assert refusal(memory.import_history, [bad]) == code
    bad.write_bytes(repacked(b" " * (2 << 20) + lines))
    assert refusal(memory.restore, bad, max_mib=1) == "too_large"
    assert not any(row_counts(memory).values())
    bad.write_bytes(resealed(lines))
    assert memory.restore(bad).projects == ["shop"]


def test_an_archive_that_expands_too_far_is_refused_by_default(local_memory, tmp_path):
    packer = zstandard.ZstdCompressor(1).compressobj()
    blocks = [packer.compress(b" " * (1 << 20)) for _ in range(257)]
    (tmp_path / "bomb").write_bytes(b"".join([SIGNATURE, *blocks, packer.flush()]))
    assert refusal(local_memory.import_history, [tmp_path / "bomb"]) == "too_large"


def test_a_sqlite_backup_is_a_store_and_a_cut_one_is_refused(local_memory, open_memory, tmp_path):
    saved = Path(furnish(local_memory).backup(tmp_path / "home/reverie.db").path)
    empty = open_memory("sqlite")
    for size in (100, 8192 * 3, -8192, -1):
        (tmp_path / "cut").write_bytes(saved.read_bytes()[:size])
        assert refusal(empty.restore, tmp_path / "cut") == "archive_damaged"
    with Memory(saved.parent) as opened:
        assert every_row(opened) == every_row(local_memory)
        assert refusal(empty.restore, saved) == "conflict"


def test_nothing_is_overwritten_or_mixed(memory, open_memory, database, tmp_path):
    saved = Path(furnish(memory).export(tmp_path / "out/store").path)
    packed, other = saved.read_bytes(), open_memory(database)
    assert os.name == "nt" or saved.stat().st_mode & 0o777 == 0o600
    assert refusal(memory.export, saved) == refusal(memory.backup, saved) == "conflict"
    assert refusal(memory.export, tmp_path / "out/part", project="shop") == "invalid_argument"
    assert refusal(memory.export, tmp_path / "out/none.md", session="absent") == "not_found"
    assert refusal(other.import_history, [saved], project="shop") == "invalid_argument"
    assert "Reverie archive" in other.import_history([saved.parent]).problems[0].reason
    other.remember("Already here")
    before = every_row(other)
    assert refusal(other.restore, saved) == refusal(other.restore, saved, dry_run=True) == "conflict"
    assert (every_row(other), saved.read_bytes(), os.listdir(saved.parent)) == (before, packed, ["store"])


@pytest.mark.parametrize("command", ["export", "backup"])
def test_a_store_in_use_is_copied_as_of_one_moment(memory, open_memory, command, tmp_path):
    stop, started = threading.Event(), threading.Event()

    def write():
        while not stop.is_set():
            memory.add_messages([{"session": "s", "text": "More"}])
            memory.remember(f"Fact {os.urandom(4).hex()}")
            started.set()

    writer = threading.Thread(target=write)
    writer.start()
    try:
        assert started.wait(30)
        saved = [memory.call(command, {"path": str(tmp_path / name)})["path"] for name in "ab"]
    finally:
        stop.set()
        writer.join()
    for path in saved:
        copy = open_memory("sqlite")
        assert copy.restore(path).messages and copy.verify().problems == []


def test_the_command_line_exports_and_imports(local_memory, open_memory, tmp_path):
    assert "Wrote" in run_cli(furnish(local_memory), "export", cwd=tmp_path).stdout
    (saved,) = tmp_path.iterdir()
    assert cli_json(open_memory("sqlite"), "import", saved)["sessions"] == 3


def test_the_documented_reader_reads_an_archive(local_memory, tmp_path, monkeypatch, capsys):
    page = (Path(__file__).parents[2] / "docs/reference/storage.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    furnish(local_memory).export("memory.reverie")
    exec(page.partition("```python\n")[2].partition("```")[0], {})
    assert "marmalade service" in capsys.readouterr().out
