"""Recall quality on the development sets, with the shipped weights, which were fitted to them"""

from statistics import mean

from bench.datasets import CHATS, SETS, development_store, questions
from bench.harness import report

STARTS_UNTIMED = True


def message_of(memory, hit):
    """A node counts as the message that it came from."""
    return hit.id if hit.kind == "message" else memory.kg_get_node(hit.id).citations[0].message


def score(memory, question, mode):
    hits = memory.recall(question.text, project=question.project, mode=mode).hits
    return question.score([message_of(memory, hit) for hit in hits])


def scores(memory, sets, mode):
    means = {name: mean(score(memory, question, mode) for question in asked) for name, asked in sets.items()}
    return "  ".join(f"{name} {share:.3f}" for name, share in means.items())


def run(bench):
    every = questions(bench)
    sets = {name: [question for question in every if question.set == name] for name in SETS}
    sets = {name: asked[: bench.scaled(len(asked))] for name, asked in sets.items()}
    for database in bench.databases:
        memory = development_store(bench, database)
        for mode in ("default", "fast"):
            report(f"{database}, {mode}", scores(memory, sets, mode))
    # `deep` is slow, and only reorders what `default` finds. `python -m bench.fit --deep` scores it on the chats too.
    report(f"{database}, deep", scores(memory, {name: sets[name] for name in SETS if name not in CHATS}, "deep"))
