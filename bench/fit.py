"""Fit the ranker to the development sets: `python -m bench.fit [--write] [--store HOME] [OPTIONS]`.

It prints held-out scores. Each repository of `work` is scored by a ranker that was fitted without it, and so is each
chat, and each session of `coding`. Messages, tool calls and nodes are all candidates, as they are for users.
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path
from statistics import mean
from unittest import mock

import numpy as np

from bench.datasets import REPOSITORIES, SETS, development_store, message_ids, questions, reused_vectors
from bench.harness import Bench, report
from bench.knowledge import answers
from bench.more_questions import add_unlabelled, written_questions
from bench.network import fit_scorer
from bench.suites import quality
from reverie import Memory
from reverie.index.documents import Role
from reverie.recall.ranker import short_list_scorer
from reverie.recall.retrievers import best
from reverie.recall.scorer import WEIGHTS_FILE
from reverie.recall.search import Search

FOLDS = len(REPOSITORIES)


class Example:
    """One question, with its pool of candidates."""

    def __init__(self, question, ranker, sources):
        self.question, self.ranker = question, ranker
        self.pool = pool if len(pool := ranker.pool()) else np.arange(1)  # An empty pool is scored as a miss.
        self.signals = ranker.pool_signals(self.pool)
        self.ids = np.array([sources[document] for document in ranker.corpus.ids[self.pool].tolist()])
        # Only messages are labelled, so the others are scored but not fitted to.
        self.is_message = np.isin(ranker.corpus.role[self.pool], [Role.USER, Role.ASSISTANT])
        self.relevant = np.isin(self.ids, list(question.evidence)) & self.is_message
        self.group = question.project.removesuffix("-more")
        if question.project == "cli":
            self.group = str(min(ranker.corpus.session[self.pool][self.relevant], default=0))

    def short_list(self, scorers):
        first = scorers["pool_by_meaning" if self.ranker.meanings else "pool_by_words"]
        return self.ranker.short_list(self.pool, self.signals, first, 12)

    def labelled(self, signals, chosen):
        kept = self.is_message[chosen]
        return self.question.set, {name: values[kept] for name, values in signals.items()}, self.relevant[chosen][kept]

    def score(self, scorers, deep=False):
        chosen, signals, texts = self.short_list(scorers)
        scorer = scorers[short_list_scorer(signals)]
        if deep and self.ranker.reader:
            signals["reading"] = self.ranker.reading(self.ranker.reader, texts, scorer.scores(signals))
        return self.question.score(self.ids[chosen][best(scorer.scores(signals), 10)].tolist())


def fit_stages(examples):
    by_meaning = bool(examples[0].ranker.meanings)
    pools = [example.labelled(example.signals, np.arange(len(example.pool))) for example in examples]
    scorers = {"pool_by_meaning" if by_meaning else "pool_by_words": fit_scorer(pools, networks=2)}
    lists = [example.labelled(*reversed(example.short_list(scorers)[:2])) for example in examples]
    if not by_meaning:
        return scorers | {"by_words": fit_scorer(lists)}
    with_words = [entry for entry in lists if "similar_words" in entry[1]]
    without_words = [
        (name, {signal: values for signal, values in signals.items() if not signal.startswith("similar_")}, relevant)
        for name, signals, relevant in lists
    ]
    return scorers | {"by_similar_words": fit_scorer(with_words), "by_meaning": fit_scorer(without_words)}


def folds_of(examples):
    """Each repository has a fold to itself, which it shares with some of the chats and of the `coding` sessions."""
    groups = [*REPOSITORIES, *sorted({example.group for example in examples} - set(REPOSITORIES))]
    return [groups.index(example.group) % FOLDS for example in examples]


def set_name(question):
    """The model's questions are reported apart for `cee`, as the labelled ones are."""
    return "written-cee" if question.set == "written" and question.project.startswith("cee") else question.set


def with_model_notes(memory, repository, asked, scorers):
    """Each question's score in a store where a model wrote the notes."""
    with mock.patch("reverie.recall.ranker.fitted_scorers", return_value=scorers):
        return [quality.score(memory, question, "default") for question in asked if question.project == repository]


def digested_by_model(bench, folders):
    stores = dict(answers.replayed(bench, folder)[:2] for folder in folders)
    with reused_vectors(bench):
        for memory in stores.values():
            memory.build_index()
    return stores


def cross_validate(examples, label, deep, model_stores):
    folds, scores = folds_of(examples), defaultdict(lambda: defaultdict(list))
    for fold in range(FOLDS):
        scorers = fit_stages([example for example, own in zip(examples, folds, strict=True) if own != fold])
        for example in (example for example, own in zip(examples, folds, strict=True) if own == fold):
            results = {label: example.score(scorers)}
            if deep:
                results["deep"] = example.score(scorers, deep=True)
            for mode, score in results.items():
                scores[mode][set_name(example.question)].append(score)
                if example.question.set == "work":
                    scores[mode][example.question.project].append(score)
        if (repository := REPOSITORIES[fold]) in model_stores:
            asked = [example.question for example in examples if example.question.set != "written"]
            found = with_model_notes(model_stores[repository], repository, asked, scorers)
            for name in {repository, "cee" if repository == "cee" else "work"}:
                scores["with a model's notes"][name] += found
    for mode, found in scores.items():
        names = [*(name for name in SETS if name in found), *sorted(found.keys() - SETS)]
        report(f"{mode}, held out", "  ".join(f"{name} {mean(found[name]):.3f}" for name in names))


def as_json(scorers):
    """One line for each field, so that a refit gives a diff that can be skimmed."""
    blocks = []
    for name, scorer in sorted(scorers.items()):
        fields = {field: np.round(np.float64(value), 4).tolist() for field, value in list(scorer._asdict().items())[1:]}
        lines = [
            f"  {json.dumps(field)}: {json.dumps(value)}" for field, value in {"names": scorer.names, **fields}.items()
        ]
        blocks.append(f" {json.dumps(name)}: {{\n" + ",\n".join(lines) + "\n }")
    return "{\n" + ",\n".join(blocks) + "\n}\n"


def main():
    parser = argparse.ArgumentParser(prog="python -m bench.fit")
    parser.add_argument("--write", action="store_true", help="replace the shipped weights")
    parser.add_argument("--quick", action="store_true", help="fit only, without the held-out scores")
    parser.add_argument("--deep", action="store_true", help="also score the cross-encoder, which takes minutes")
    parser.add_argument("--store", help="the home of a development store that is already built")
    parser.add_argument("--answers", type=Path, nargs="+", default=[], help="also score folders of `bench.knowledge`")
    parser.add_argument("--questions", type=Path, help="also fit to a folder of `bench.more_questions`")
    options, scorers = parser.parse_args(), {}
    with Bench() as bench, Memory(options.store) if options.store else development_store(bench, "sqlite") as memory:
        if options.questions:
            add_unlabelled(bench, memory)
        context, sources = memory.context, message_ids(memory)
        every = questions(bench) + (written_questions(options.questions, sources.values()) if options.questions else [])
        model_stores = digested_by_model(bench, options.answers)
        with context.store.read() as connection:
            for mode in ("default", "fast"):
                examples, deep = [], options.deep and mode == "default"
                for question in every:
                    within = context.readable(connection, question.project)
                    search = Search(context.store, connection, context.views, context.config.embedding, within)
                    asked = question.text, search.allowed(None, None, None)
                    ranker = search.ranker(*asked, mode, context.now())
                    if deep:  # The same candidates are reread, so that the difference is the reader's alone.
                        reading = search.ranker(*asked, "deep", context.now())
                        ranker.reader, ranker.effort = reading.reader, ranker.effort._replace(read=reading.effort.read)
                    examples.append(Example(question, ranker, sources))
                if not options.quick:
                    cross_validate(examples, mode, deep, model_stores if mode == "default" else {})
                scorers |= fit_stages(examples)
    if options.write:
        WEIGHTS_FILE.write_text(as_json(scorers), encoding="utf-8")


if __name__ == "__main__":
    main()
