"""Warm recall as one project grows a hundredfold, and what the approximate scan costs in recall

The project holds the `coding` sessions among distinct distractors. Each joins two sentences of the chat sets,
and takes the mean of their vectors in place of an hour of embedding.
"""

import json
import random
import re
from statistics import mean, median
from unittest import mock

import numpy as np
from sqlalchemy import select

from bench.datasets import questions, read_lines, reused_vectors
from bench.harness import milliseconds, report, spread
from reverie.index.models.embedder import load_embedder
from reverie.index.models.onnx_model import OnnxModel
from reverie.index.vectors import quantised
from reverie.recall.meaning import MeaningMatch
from reverie.recall.retrievers import best
from reverie.store.schema.index import vectors

STARTS_UNTIMED = True
WARM_UP = 10
SENTENCES = 20_000
JOINT = " | "


def run(bench):
    asked = questions(bench)
    timed = random.Random(1).sample([question.text for question in asked], 310)
    sizes = bench.scaled(10_000), bench.scaled(1_000_000)
    stores = {(database, size): haystack(bench, database, size) for database in bench.databases for size in sizes}
    bench.start_timing(*stores.values())
    for database in bench.databases:
        medians = []
        for size in sizes:
            memory = stores[database, size]
            times = milliseconds(memory.recall, timed)[WARM_UP:]
            medians.append(median(times))
            report(f"{database}, {size:,} messages", spread(times))
            report(f"{database}, {size:,} messages, straight after a write", spread(after_writes(memory, timed[:30])))
        report(f"{database}, ratio of the medians", f"{medians[1] / medians[0]:.1f}")
        coding = [question for question in asked if question.set == "coding"]
        scores = f"{recall_on(memory, coding):.3f}"
        if database == "sqlite":  # Both databases scan the same bits, and this one gives up its vectors sooner.
            with exact_scan(memory):
                scores += f", and {recall_on(memory, coding):.3f} with an exact scan"
        report(f"{database}, recall on `coding` at {size:,}", scores)
        memory.close()


def after_writes(memory, asked):
    """An agent writes in every turn, so this is the recall that it meets."""
    times = []
    for number, question in enumerate(asked):
        memory.add_messages([{"session": "live", "text": f"Step {number} is done."}], project="all")
        times += milliseconds(memory.recall, [question])
    return times


def recall_on(memory, asked):
    return mean(question.score([hit.id for hit in memory.recall(question.text).hits]) for question in asked)


def haystack(bench, database, size):
    chance, memory = random.Random(0), bench.memory(database)
    held = memory.import_history([bench.data / "recall/coding/projects"], project="all").messages
    rows = [row for name in ("locomo", "beam") for row in read_lines(bench.data / "recall" / name / "messages.jsonl")]
    found = {sentence for row in rows for sentence in re.findall(r"[A-Z][^.?!\n|<]{30,200}[.?!]", row["text"])}
    sentences = chance.sample(sorted(found), SENTENCES)
    with reused_vectors(bench):
        memory.build_index()
        embedded = np.array(
            [passages[0] for passages in load_embedder(memory.context.config.embedding).embed(sentences)]
        )
    units = dict(zip(sentences, embedded / np.linalg.norm(embedded.astype(np.float32), axis=1)[:, None], strict=True))
    path = bench.folder() / "distractors.jsonl"
    with path.open("w") as file:
        for number in range(size - held):
            role, text = ("user", "assistant")[number % 2], JOINT.join(chance.sample(sentences, 2))
            file.write(json.dumps({"session": f"chat-{number // 40}", "id": number, "role": role, "text": text}) + "\n")
    memory.import_history([path], project="all")
    path.unlink()

    def blended(_model, texts):
        return list(quantised(np.array([[sum(units.get(part, 1e-3) for part in text.split(JOINT))] for text in texts])))

    with mock.patch.object(OnnxModel, "embed", blended):
        memory.build_index()
    return memory


def exact_scan(memory):
    """Choose candidates by the cosine of every stored vector, in place of the scan of their signs."""
    with memory.context.store.read() as connection:
        documents, packed = zip(*connection.execute(select(vectors.c.document, vectors.c.vector)), strict=True)
        projects = [project.id for project in memory.context.readable(connection, None)]
        owners = memory.context.views.view(connection, projects).corpus().positions_of(np.array(documents))
    matrix = np.frombuffer(b"".join(packed), np.int8).reshape(len(packed), -1).astype(np.float32)
    matrix /= np.linalg.norm(matrix, axis=1, keepdims=True)

    def nearest(match, count, _allowed):
        cosines = matrix @ match.unit
        chosen = best(cosines, count)
        return owners[chosen], cosines[chosen]

    return mock.patch.object(MeaningMatch, "nearest", nearest)
