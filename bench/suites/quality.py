"""Recall quality on the development sets, with the shipped weights, which were fitted to them"""

from statistics import mean

from bench.datasets import SETS, development_store, questions
from bench.harness import report


def message_of(memory, hit):
    """A node counts as the message that it came from."""
    return hit.id if hit.kind == "message" else memory.kg_get_node(hit.id).citations[0].message


def run(bench):
    asked = questions(bench)
    for database in bench.databases:
        memory = development_store(bench, database)
        for mode in ("default", "fast", "deep"):
            scores = {name: [] for name in SETS}
            for question in asked:
                hits = memory.recall(question.text, project=question.project, mode=mode).hits
                scores[question.set].append(question.score([message_of(memory, hit) for hit in hits]))
            report(f"{database}, {mode}", "  ".join(f"{name} {mean(scores[name]):.3f}" for name in SETS))
