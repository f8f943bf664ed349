"""Fit the ranker's weights to the development sets: `python -m bench.fit [--write]`.

It prints cross-validated scores. A chat, or a coding session, is never in both the fitted and the scored part.
"""

import json
import sys
from statistics import mean

import numpy as np
from scipy.optimize import minimize
from sqlalchemy import select

from bench.datasets import SETS, development_store, questions
from bench.harness import Bench, report
from reverie.recall.ranker import PRIORS, WEIGHTS_FILE, weighed
from reverie.recall.retrievers import best
from reverie.recall.search import Search
from reverie.store.schema.record import events, split_event_id

FOLDS = 5
SET_SHARES = {"coding": 0.45, "locomo": 0.3, "beam": 0.25}  # Coding sessions are the main use.
PENALTY = 0.0015
MODES = {"hybrid": "default", "words": "fast"}


class Example:
    """One question, with its pool of candidates."""

    def __init__(self, question, ranker, message_ids):
        self.question, self.ranker = question, ranker
        self.pool = pool if len(pool := ranker.pool()) else np.arange(1)  # An empty pool is scored as a miss.
        self.signals = ranker.pool_signals(self.pool)
        self.ids = np.array([message_ids[document] for document in ranker.corpus.ids[self.pool].tolist()])
        self.relevant = np.isin(self.ids, list(question.evidence)) & ~self.signals["tool"]
        sessions = [split_event_id(document)[0] for document in ranker.corpus.ids[self.pool][self.relevant].tolist()]
        self.group = min(sessions, default=0) if question.set == "coding" else question.project

    def short_list(self, pool_weights):
        chosen, signals, _ = self.ranker.short_list(self.pool, self.signals, pool_weights, 12)
        return signals, chosen


def fit(lists):
    """Minimise the softmax loss of the relevant candidates, over (set, signals, relevant) lists."""
    lists = [entry for entry in lists if entry[2].any()]
    names = [name for name in lists[0][1] if name not in PRIORS]
    spoken = [~signals["tool"] for _, signals, _ in lists]
    features = np.concatenate(
        [
            np.array([signals.get(name, signals["tool"] * 0) for name in names], np.float32).T[kept]
            for (_, signals, _), kept in zip(lists, spoken, strict=True)
        ]
    )
    sizes = np.array([kept.sum() for kept in spoken])
    starts = sizes.cumsum() - sizes
    shares = np.array([SET_SHARES[name] / sum(other[0] == name for other in lists) for name, _, _ in lists])
    wanted = np.concatenate(
        [relevant[kept] / relevant.sum() for (_, _, relevant), kept in zip(lists, spoken, strict=True)]
    )
    row_shares = shares.repeat(sizes)
    scale = features.std(axis=0) + 0.05
    features /= scale

    def loss(weights):
        scores = (features @ weights.astype(np.float32)).astype(np.float64)
        scores -= np.maximum.reduceat(scores, starts).repeat(sizes)
        logs = scores - np.log(np.add.reduceat(np.exp(scores), starts)).repeat(sizes)
        slope = (row_shares * (np.exp(logs) - wanted)).astype(np.float32) @ features
        return -(row_shares * wanted) @ logs + PENALTY * weights @ weights, slope + 2 * PENALTY * weights

    found = minimize(loss, np.zeros(len(names)), jac=True, method="L-BFGS-B", options={"ftol": 1e-6})
    return dict(zip(names, (found.x / scale).round(3).tolist(), strict=True))


def fit_stages(examples):
    pool = fit([(example.question.set, example.signals, example.relevant) for example in examples])
    short_lists = [(example, *example.short_list(pool)) for example in examples]
    return pool, fit(
        [(example.question.set, signals, example.relevant[chosen]) for example, signals, chosen in short_lists]
    )


def cross_validated(examples):
    groups = sorted({(example.question.set, str(example.group)) for example in examples})
    folds = [groups.index((example.question.set, str(example.group))) % FOLDS for example in examples]
    scores = {name: [] for name in SETS}
    for fold in range(FOLDS):
        pool, short_list = fit_stages([example for example, own in zip(examples, folds, strict=True) if own != fold])
        for example in (example for example, own in zip(examples, folds, strict=True) if own == fold):
            signals, chosen = example.short_list(pool)
            order = best(weighed(signals, short_list).sum(axis=0), 10)
            scores[example.question.set].append(example.question.score(example.ids[chosen][order].tolist()))
    return "  ".join(f"{name} {mean(scores[name]):.3f}" for name in SETS)


def main():
    weights = {}
    with Bench() as bench:
        memory = development_store(bench, "sqlite")
        with memory.context.store.read() as connection:
            message_ids = dict(connection.execute(select(events.c.id, events.c.message_id)).all())
            for kind, mode in MODES.items():
                examples = []
                for question in questions(bench):
                    within = memory.context.readable(connection, question.project)
                    search = Search(
                        memory.context.store, connection, memory.context.views, memory.context.config.embedding, within
                    )
                    ranker = search.ranker(question.text, search.allowed(None, None, None), mode, memory.context.now())
                    examples.append(Example(question, ranker, message_ids))
                report(f"{mode}, cross-validated", cross_validated(examples))
                weights[f"{kind}_pool"], weights[f"{kind}_short_list"] = fit_stages(examples)
    if "--write" in sys.argv:
        WEIGHTS_FILE.write_text(json.dumps(weights, indent=1) + "\n")


if __name__ == "__main__":
    main()
