"""Damaged input to each parser gives an answer or a ReverieError, and input past a limit is refused under a cap."""

import json
import os
import re
import subprocess
import sys
import zipfile
from collections import Counter
from datetime import timedelta
from random import Random

import msgspec
import pytest
import zstandard

from reverie import ReverieError
from reverie.config import Config, load_config
from reverie.config.storage import RetentionSettings
from reverie.store.backup.archive import SIGNATURE
from tests.cypher.test_queries import ANSWERS
from tests.export.test_archive import lines_of, resealed
from tests.faults.state import facts
from tests.faults.workloads import NO_MODEL
from tests.support.inspection import row_counts
from tests.support.interfaces import environment_of

ROUNDS = int(os.environ.get("REVERIE_TEST_ROUNDS", 12))
ODD_WORDS = [
    *"\0 \ud800 \u202e İ ß 雪 🦊 ٣ ² % _ \\ ' \" ` $ * - . .. : ( ) [ ] { } /* // \\u12 \\ud800".split(" "),
    *"0 -1 1e999 1e-999 0x 9223372036854775808 0000-00-00 9999-12-31 0001-01-01 null NOT nan inf".split(),
    "9" * 5000,
    "",
]
ODD_VALUES = [*ODD_WORDS, 0, -1, 2**63 - 1, 2**70, 1e308, 1e-320, float("inf"), float("nan"), True, [], [[]], {}, [{}]]
QUESTIONS = [
    "why did we choose Redis on 3 March 2026 ?",
    "what did you say 2 weeks ago about src/a-b.py",
    "between March 1 and April 31 , 2026 , or last Friday , or 12 years ago in 2026-02-30",
]


def mutated(chance, texts):
    """One of the texts, with a few tokens dropped, doubled or replaced."""
    tokens, others = (re.findall(r"'[^']*'|\w+|\s+|.", chance.choice(texts)) for _ in range(2))
    for _ in range(chance.choice([1, 1, 2, 4])):
        place = chance.randrange(len(tokens) + 1)
        tokens[place : place + chance.randrange(2)] = [chance.choice(chance.choice([ODD_WORDS, others]))]
    return "".join(tokens)


def outcome(action, *arguments):
    try:
        action(*arguments)
    except ReverieError as error:
        return error.code
    except Exception as error:
        error.add_note(f"Given {arguments!a:.2000}")
        raise
    return "answered"


def test_cypher(used):
    chance, before, seen = Random(1), facts(used), Counter()
    for _ in range(ROUNDS * 25):
        query = mutated(chance, [*ANSWERS, *["MATCH (n) WHERE n.text = $p OR n.confidence IN $p RETURN $p"] * 5])
        arguments = {"cypher": query, "params": {"p": chance.choice(ODD_VALUES)}}
        seen[outcome(used.call, "kg_query_cypher", arguments)] += 1
    assert seen["answered"] and seen["invalid_cypher"]
    assert not [code for code in seen if code.startswith("store_")]
    assert facts(used) == before


def test_recall_queries_and_times(used):
    chance = Random(2)
    for _ in range(ROUNDS * 15):
        assert outcome(used.call, "recall", {"query": mutated(chance, QUESTIONS)}) == "answered"
        times = ["2026-03-01T09:00:00+01:00", "9999-12-31T23:59:59-10:00", "0001-01-01", "1 March 2026", "1772355600"]
        when = {chance.choice(["since", "until", "as_of"]): mutated(chance, times)}
        assert outcome(used.call, "recall", {"query": "billing", **when}) in ("answered", "invalid_argument")


def test_durations():
    chance, read = Random(3), 0
    for _ in range(ROUNDS * 200):
        written = mutated(chance, ["30 d", "1 h 30 m", "1.5 h 20 s 3 ms", "-1"]).replace(" ", "")
        try:
            duration = RetentionSettings(written).reduce_when_idle
        except ValueError as error:
            assert "metadata_only_after" in str(error)
        else:
            read += 1
            assert written in ("-1", "") if duration is None else timedelta(0) < duration <= timedelta(days=36_500)
    assert read


def settings_in(section, path=()):
    for key, value in section.items():
        yield from settings_in(value, (*path, key)) if isinstance(value, dict) and value else [(*path, key)]


def test_the_config(tmp_path):
    chance, seen = Random(4), Counter()
    keys = [".".join(path) for path in settings_in(msgspec.to_builtins(Config()))]
    for _ in range(ROUNDS * 40):
        line = f"{chance.choice(keys)} = {json.dumps(chance.choice(ODD_VALUES))}"
        line = line.replace("Infinity", "inf").replace("NaN", "nan")
        written = chance.choice([line, mutated(chance, [line])])
        (tmp_path / "reverie.toml").write_bytes(written.encode(errors="surrogatepass"))
        seen[outcome(load_config, tmp_path)] += 1
    assert seen.keys() == {"answered", "invalid_config"}


def test_any_number_that_the_config_takes_works(open_memory):
    memory, taken = open_memory("sqlite", NO_MODEL), 0
    for number in ("1", "1e-320", "inf", str(2**70)):
        lines = ["embedding.enabled = false"]
        for path in settings_in(msgspec.to_builtins(Config())):
            line = f"{'.'.join(path)} = {number}"
            lines += [line] * (outcome(open_memory, memory, line) == "answered")
        configured = open_memory(memory, "\n".join(lines))
        configured.add_messages([{"session": number, "at": "2026-01-01", "text": f"Always use {number} workers."}])
        memory.context.clock.advance(hours=1)
        assert configured.maintain().errors == [] and configured.status()
        taken += len(lines) - 1
    assert taken


def test_archives(used, open_memory, database, tmp_path):
    """The digests are made to fit, so that the damage reaches what lies behind them."""
    chance, seen, file = Random(5), Counter(), tmp_path / "damaged"
    lines = lines_of(used.export(tmp_path / "whole").path).splitlines()
    empty = open_memory(database, NO_MODEL)
    for _ in range(ROUNDS):
        place = chance.choice([chance.randrange(len(lines)), chance.randrange(12)])
        record = json.loads(lines[place])
        record[chance.choice(list(record) if isinstance(record, dict) else range(len(record)))] = chance.choice(
            ODD_VALUES
        )
        file.write_bytes(resealed(b"\n".join([*lines[:place], json.dumps(record).encode(), *lines[place + 1 :]])))
        seen[ending := outcome(empty.restore, file)] += 1
        if ending == "answered":
            assert outcome(empty.verify) in ("answered", "store_damaged")
            empty = open_memory(database, NO_MODEL)
        assert not any(row_counts(empty).values())
    assert seen["archive_damaged"] and seen.keys() <= {"answered", "archive_damaged", "archive_too_new"}


# The kernel ends a process that passes its CPU time, which a busy machine does not use up.
CAPPED = """
import json, resource, sys
from reverie import Memory, ReverieError
resource.setrlimit(resource.RLIMIT_CPU, (15, 15))
resource.setrlimit(resource.RLIMIT_DATA, (768 << 20, 768 << 20))
for home, *call in json.load(sys.stdin):
    try:
        with Memory(home) as memory:
            print("skipped" if memory.call(*call).get("problems") else "answered")
    except ReverieError as error:
        print(error.code)
"""


def write_bombs(folder):
    """Files that unpack to more than the cap on memory."""
    frame = zstandard.compress(b" " * (16 << 20))
    (folder / "bomb.jsonl.zst").write_bytes(frame * 100)
    packer = zstandard.ZstdCompressor(1).compressobj()
    blocks = [packer.compress(b" " * (1 << 20)) for _ in range(1024)]
    (folder / "bomb.reverie").write_bytes(b"".join([SIGNATURE, *blocks, packer.flush()]))
    with zipfile.ZipFile(folder / "bomb.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.jsonl", b" " * (70 << 20))
    with (folder / "line.jsonl").open("wb") as file:
        file.write(b'{"session": "s", "text": "one"}\n{"session": "s", "text": "')
        file.seek(1 << 30)
        file.write(b'"}\n')
    (folder / "deep.jsonl").write_text('{"session": "s", "text": "x", "metadata": ' + "[" * 1_000_000 + "\n")


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory")
def test_input_past_a_limit_is_refused_under_a_cap_on_memory_and_time(open_memory, tmp_path):
    memory = open_memory("sqlite", NO_MODEL)
    write_bombs(tmp_path)

    def call(operation, **arguments):
        return [str(memory.home), operation, arguments]

    def configured(name, content):
        (tmp_path / name).mkdir()
        (tmp_path / name / "reverie.toml").write_text(content)
        return [str(tmp_path / name), "list_sessions"]

    def importing(name):
        return call("import_history", paths=[str(tmp_path / name)])

    expected = {
        "too_large": [importing("bomb.reverie")],
        "skipped": [importing(name) for name in ("bomb.zip", "bomb.jsonl.zst", "line.jsonl", "deep.jsonl")],
        "invalid_cypher": [
            call("kg_query_cypher", cypher=f"MATCH (n) RETURN {expression}")
            for expression in ("1," * 10**6, "(" * 9000 + "1" + ")" * 9000, "NOT " * 4000 + "true", "-" * 19_000 + "1")
        ],
        "invalid_argument": [call("recall", query="a " * 10**6), call("recall", query="a", since="1 " * 10**6)],
        "answered": [call("recall", query=(unit * 100_000)[:100_000]) for unit in ("a", "a/", "1 ", "雪", "aB", " ")],
        "invalid_config": [
            configured("deep", "a = " + "[" * 50_000),
            configured("dotted", "a." * 30_000 + "a = 1"),
            configured("large", "#" * (20 << 20)),
            configured("duration", f'[storage.retention]\nretire_after = "{"1" * 60_000}x"'),
        ],
    }
    calls = [each for listed in expected.values() for each in listed]
    environment = environment_of(memory, OPENBLAS_NUM_THREADS="1")
    done = subprocess.run(
        [sys.executable, "-c", CAPPED], env=environment, input=json.dumps(calls), capture_output=True, text=True
    )
    assert done.stdout.split() == [code for code, listed in expected.items() for _ in listed], done.stderr[-2000:]
