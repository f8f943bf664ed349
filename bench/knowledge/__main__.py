"""python -m bench.knowledge: the extraction benchmark, with and without a model."""

import argparse
import statistics
from collections import Counter
from pathlib import Path

from bench.datasets import Question, questions, reused_vectors
from bench.harness import Bench, report
from bench.knowledge import answers, patterns, readings, scores, sets
from bench.suites.quality import message_of

TOKENIZER = "FacebookAI/xlm-roberta-base"  # No vendor's is to be had offline. This one is as large, and multilingual.


def score_patterns(bench, options):
    """Score the patterns. By default, on the sets that may be tuned to."""
    stores = {name: patterns.digested(bench, name) for name in options.sets or (*sets.TUNING, "minds-tuning")}
    scores.report_all(bench, stores, "patterns", show_wrong=options.wrong)


def prepare(bench, options):
    """Make a folder in which a model can answer the prompts of one set."""
    answers.prepare(bench, options.set, options.folder)


def ask(bench, options):
    """Take in a folder's answers, and print the next prompts."""
    answers.ask(bench, options.folder)


def score_answers(bench, options):
    """Score the answers in some folders."""
    replays = [answers.replayed(bench, folder) for folder in options.folders]
    scores.report_all(bench, {name: memory for name, memory, _ in replays}, "model", show_wrong=options.wrong)
    for name, _, model in replays:
        if model.waiting:
            report(f"model, {name}", "NOT FINISHED: a prompt has no answer")
        if name not in sets.MINDS:
            _report_tokens(name, model.answered)


def recall(bench, options):
    """Score recall on each folder's repository, with a model's notes among the candidates and without."""
    for folder in options.folders:
        name, memory, _ = answers.replayed(bench, folder)
        with reused_vectors(bench):
            memory.build_index()
        asked = [question for question in questions(bench) if question.project == name]
        for label, kinds in (("messages alone", ["message"]), ("with the model's notes", None)):
            found = [memory.recall(question.text, kinds=kinds).hits for question in asked]
            ids = [[message_of(memory, hit) for hit in hits] for hits in found]
            report(f"recall, {name}, {label}", f"{statistics.mean(map(Question.score, asked, ids)):.3f}")


def sample(bench, options):
    """Print 50 nodes with their messages, and the reworded changes of mind, for a blind reading."""
    stores = dict(answers.replayed(bench, folder)[:2] for folder in options.folders)
    if repositories := {name: memory for name, memory in stores.items() if name not in sets.MINDS}:
        print(*readings.nodes_to_read(repositories), sep="\n")
    for name in stores.keys() & sets.MINDS:
        print(*readings.cases_to_read(bench, stores[name], name), sep="\n")


def briefings(bench, options):
    """Print a repository's whole briefing, with a folder's answers and without a model."""
    name, memory, _ = answers.replayed(bench, options.folder)
    for label, digested in (("With a model", memory), ("Without", patterns.digested(bench, name))):
        print(f"# {label}\n\n{digested.briefing(project=name).text}\n")


def _report_tokens(name, prompts):
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    tokenizer, by_session = Tokenizer.from_file(hf_hub_download(TOKENIZER, "tokenizer.json")).compile(), Counter()
    for subject, prompt in prompts.items():
        if session := subject.rpartition("-")[0]:
            by_session[session] += len(tokenizer.encode(prompt.instructions + prompt.text, truncation=None).ids)
    if sizes := list(by_session.values()):
        spread = f"median {statistics.median(sizes):,.0f}, mean {statistics.mean(sizes):,.0f}, most {max(sizes):,}"
        report(f"model, {name}, input tokens of {len(sizes)} sessions", spread)


_SETS = (*sets.REPOSITORIES, *sets.MINDS)
_ARGUMENTS = {
    "set": {"choices": _SETS},
    "sets": {"nargs": "*", "metavar": "SET", "help": ", ".join(_SETS)},
    "folder": {"type": Path},
    "folders": {"type": Path, "nargs": "+"},
    "--wrong": {"action": "store_true", "help": "print what was wrong, for the tuning sets"},
}
_COMMANDS = {
    "patterns": (score_patterns, "sets", "--wrong"),
    "prepare": (prepare, "set", "folder"),
    "ask": (ask, "folder"),
    "score": (score_answers, "folders", "--wrong"),
    "recall": (recall, "folders"),
    "sample": (sample, "folders"),
    "briefings": (briefings, "folder"),
}

parser = argparse.ArgumentParser(prog="python -m bench.knowledge")
commands = parser.add_subparsers(required=True)
for word, (function, *arguments) in _COMMANDS.items():
    command = commands.add_parser(word, help=function.__doc__)
    command.set_defaults(run=function)
    for argument in arguments:
        command.add_argument(argument, **_ARGUMENTS[argument])
chosen = parser.parse_args()
with Bench(["sqlite"]) as scratch:
    chosen.run(scratch, chosen)
