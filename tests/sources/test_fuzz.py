"""No damage to one file makes an import raise, or costs it another file."""

import io
import json
import zipfile
from itertools import count

import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.sources.formats import (
    OPENCODE_TREE,
    RECORDS,
    cursor_editor,
    write_editor_database,
    write_files,
    write_opencode_database,
)
from tests.support.transcripts import write_lines

ODD_VALUES = [
    None,
    True,
    -1,
    10**30,
    1e308,
    "",
    " ",
    "\0",
    "\ud800",
    "x" * 3000,
    "9999-12-31",
    [],
    [[]],
    {},
    [{"a": 1}],
]
ODD_BYTES = [b"", b"\0", b"\xff", b"\n", b'"', b"\\", b"{", b"]", b"[" * 2000, b"9" * 5000]
NUMBERS = count()


def places(value):
    """Each (container, key) within a JSON value."""
    for key in list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


def reshaped(random, records):
    records = json.loads(json.dumps(records))
    for _ in range(random.randint(1, 3)):
        holder, key = random.choice(list(places(records)))
        holder[key] = json.loads(json.dumps(random.choice(ODD_VALUES)))
    return records


def damaged(random, content):
    start = random.randrange(len(content) + 1)
    return content[:start] + random.choice(ODD_BYTES) + content[start + random.choice([0, 1, 1, 9, 10**6]) :]


def zipped(content):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo("a.jsonl"), content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def write_damaged_opencode(random, folder):
    write_files(folder / "a", dict(zip(OPENCODE_TREE, reshaped(random, list(OPENCODE_TREE.values())), strict=True)))
    part = write_files(folder / "b", OPENCODE_TREE) / random.choice(list(OPENCODE_TREE))
    part.write_bytes(damaged(random, part.read_bytes()))
    database = write_opencode_database(folder / "c.db")
    content = bytearray(database.read_bytes())
    for place in random.sample([place for place, byte in enumerate(content) if byte], 3):
        content[place] = random.randrange(256)
    database.write_bytes(content)


def write_damaged(random, folder, records):
    for number in range(4):
        write_lines(folder / f"a{number}.jsonl", reshaped(random, records))
    lines = write_lines(folder / "b.jsonl", records).read_bytes()
    forms = {"b.jsonl": lines, "c.json": json.dumps(records, indent=1).encode(), "d.zip": zipped(lines)}
    for name, content in (forms | {"e.jsonl.zst": zstandard.compress(lines)}).items():
        (folder / name).write_bytes(damaged(random, content))


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_damage_stays_in_its_file(memory, tmp_path):
    @settings(max_examples=10)
    @given(st.randoms(use_true_random=True))
    def check(random):
        folder = tmp_path / str(number := next(NUMBERS))
        for source, records in RECORDS.items():
            write_damaged(random, folder / source, records)
        write_damaged_opencode(random, folder / "opencode")
        rows = cursor_editor()
        odd_rows = dict(zip(rows, reshaped(random, list(rows.values())), strict=True))
        write_editor_database(folder / "cursor/state.vscdb", odd_rows)
        for name in ("a", "z/z"):
            write_lines(folder / f"{name}.jsonl", [{"session": f"good {number}", "text": name}])
        imported = memory.import_history([folder])
        assert [problem for problem in imported.problems if "` failed" in problem.reason] == []
        assert [event.text for event in memory.show_session(f"good {number}").events] == ["a", "z/z"]

    check()
    for session in memory.list_sessions(limit=1000).sessions:
        assert memory.show_session(session.id, project=session.project).id == session.id
