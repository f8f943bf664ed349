"""Recall quality on the development sets, with the shipped weights, which were fitted to them"""

from statistics import mean

from bench.datasets import SETS, development_store, questions
from bench.harness import report


def message_of(memory, hit):
    """A node counts as the message that it came from."""
    return hit.id if hit.kind == "message" else memory.kg_get_node(hit.id).citations[0].message


def score(memory, question, mode):
    hits = memory.recall(question.text, project=question.project, mode=mode).hits
    return question.score([message_of(memory, hit) for hit in hits])


def run(bench):
    every = questions(bench)
    sets = {name: [question for question in every if question.set == name] for name in SETS}
    sets = {name: asked[: bench.scaled(len(asked))] for name, asked in sets.items()}
    for database in bench.databases:
        memory = development_store(bench, database)
        # `deep` takes minutes, and only reorders what `default` finds, so the database plays no further part in it.
        for mode in ("default", "fast", "deep") if database == bench.databases[0] else ("default", "fast"):
            scores = {name: mean(score(memory, question, mode) for question in asked) for name, asked in sets.items()}
            report(f"{database}, {mode}", "  ".join(f"{name} {share:.3f}" for name, share in scores.items()))
