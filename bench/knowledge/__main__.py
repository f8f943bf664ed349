"""python -m bench.knowledge: the extraction benchmark, a set at a time."""

import argparse

from bench.harness import Bench
from bench.knowledge import patterns, scores, sets


def without_model(bench, options):
    """Score the patterns. By default, on the sets that may be tuned to."""
    stores = {name: patterns.digested(bench, name) for name in options.sets or (*sets.TUNING, "minds-tuning")}
    scores.report_all(bench, stores, "patterns", show_wrong=options.wrong)


parser = argparse.ArgumentParser(prog="python -m bench.knowledge")
commands = parser.add_subparsers(required=True)
command = commands.add_parser("patterns", help=without_model.__doc__)
command.add_argument("sets", nargs="*", metavar="SET", help=", ".join((*sets.REPOSITORIES, *sets.MINDS)))
command.add_argument("--wrong", action="store_true", help="print what was wrong, for the tuning sets")
command.set_defaults(run=without_model)
options = parser.parse_args()
with Bench(["sqlite"]) as bench:
    options.run(bench, options)
