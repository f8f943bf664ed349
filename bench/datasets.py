"""The development sets, and large inputs made from them."""

import json
import os
import shelve
import shutil
import sys
from contextlib import contextmanager
from functools import cache
from itertools import count, islice
from pathlib import Path
from threading import Lock
from typing import NamedTuple
from unittest import mock

from filelock import FileLock
from sqlalchemy import select

from bench.code_truth import transcripts_of
from reverie.hashing import key_of
from reverie.index.documents import document_of_node
from reverie.index.models import onnx_model
from reverie.store.schema.knowledge import nodes
from reverie.store.schema.record import events

SETS = ("work", "cee", "coding", "locomo", "beam")
CHATS = ("locomo", "beam")
REPOSITORIES = ("chkit", "cipher-box", "code-insights", "forge", "skill-forge", "cee")


class Question(NamedTuple):
    set: str
    project: str
    text: str
    evidence: frozenset

    def score(self, hit_ids):
        """Coding sessions: any evidence in the first 5 hits. The chats: the share of the evidence in the first 10."""
        if self.set not in CHATS:
            return float(bool(self.evidence & set(hit_ids[:5])))
        return len(self.evidence & set(hit_ids[:10])) / len(self.evidence)


def read_lines(path):
    with Path(path).open("rb") as file:
        return [json.loads(line) for line in file]


def questions(bench):
    recall = bench.data / "recall"
    files = [(name, "cli", recall / name) for name in ("coding", *CHATS)]
    files += [("cee" if name == "cee" else "work", name, recall / "work" / name) for name in REPOSITORIES]
    return [
        Question(name, row.get("project", project), row["question"], frozenset(row["evidence"]))
        for name, project, folder in files
        for row in read_lines(folder / "questions.jsonl")
    ]


def development_store(bench, database):
    """Every set, digested by the rules and embedded, as a user's store would be."""
    memory = bench.memory(database, "[rem]\nidle_minutes = 0")
    recall = bench.data / "recall"
    memory.import_history([recall / "coding/projects", *(recall / name / "messages.jsonl" for name in CHATS)])
    for name in REPOSITORIES:
        memory.import_history([recall / "work" / name / "labelled"], project=name)
    memory.rem_run()
    with reused_vectors(bench):
        memory.build_index()
    return memory


def message_ids(memory):
    """The message that each document stands for. A node stands for its source, and a tool call for none."""
    with memory.context.store.read() as connection:
        rows = connection.execute(select(events.c.id, events.c.message_id, events.c.type))
        found = {key: message if kind == "message" else "" for key, message, kind in rows}
        drawn = connection.execute(select(nodes.c.id, nodes.c.event_id))
        return found | {document_of_node(key): found.get(event, "") for key, event in drawn}


@contextmanager
def reused_vectors(bench):
    """Embed each distinct text once on this machine, for as long as passages are cut the same way."""
    embed, lock = onnx_model.OnnxModel.embed_one, Lock()
    path = bench.cache / f"vectors-{onnx_model.PASSAGE_TOKENS}-{onnx_model.MOST_PASSAGES}"
    with FileLock(f"{path}.lock"), shelve.open(str(path)) as stored:

        @cache
        def remembered(model, text):
            key = str(key_of(f"{model.name} {text}"))
            with lock:
                vectors = stored.get(key)
            if vectors is None:
                vectors = embed(model, text)
                with lock:
                    stored[key] = vectors
            return vectors

        with mock.patch.object(onnx_model.OnnxModel, "embed_one", remembered):
            yield


def many_messages(bench, size, projects=1):
    """The sessions of all three sets, repeated under new ids."""
    base = [
        {key: row[key] for key in ("session", "at", "role", "speaker", "text") if key in row}
        for name in ("locomo", "beam")
        for row in read_lines(bench.data / "recall" / name / "messages.jsonl")
    ]
    for path in sorted((bench.data / "recall/coding/projects").rglob("*.jsonl")):
        for row in read_lines(path):
            content = row["message"]["content"]
            text = content if isinstance(content, str) else content[0].get("text", "")
            if text.strip() and not text.startswith(("<", "[Request")):
                base.append({"session": row["sessionId"], "at": row["timestamp"], "role": row["type"], "text": text})
    copies = ({**row, "session": f"{row['session']}-{copy}"} for copy in count() for row in base)
    for number, row in enumerate(islice(copies, size)):
        yield {**row, "id": str(number), "project": f"project-{number * projects // size}"}


def large_store(bench, database, size, projects=1, embedded=True):
    memory = bench.memory(database)
    path = bench.folder() / "messages.jsonl"
    with path.open("w") as file:
        file.writelines(json.dumps(row) + "\n" for row in many_messages(bench, size, projects))
    memory.import_history([path])
    path.unlink()
    if embedded:
        with reused_vectors(bench):
            memory.build_index()
    return memory


def real_transcripts(bench, count=None):
    """The whole transcripts of public repositories, laid out as Claude Code keeps them."""
    clones = os.environ.get("REVERIE_TEST_REPOSITORIES")
    if not clones:
        sys.exit("Set REVERIE_TEST_REPOSITORIES, as docs/benchmarks.md describes.")
    folder = bench.folder()
    for name in REPOSITORIES[: count or bench.scaled(len(REPOSITORIES))]:
        shutil.copytree(transcripts_of(Path(clones, name), bench.cache / f"whole-{name}"), folder / f"-{name}")
    return folder
