"""What the patterns extract, and how changes of mind are briefed"""

from bench.datasets import reused_vectors
from bench.knowledge import later_words, patterns, scores, sets

STARTS_UNTIMED = True


def run(bench):
    with reused_vectors(bench):
        stores = {name: patterns.digested(bench, name) for name in (*sets.REPOSITORIES, *sets.MINDS)}
        scores.report_all(bench, stores, "patterns")
        for name in sets.MINDS:
            later_words.by_words_alone(bench, name)
            later_words.amid_real_work(bench, name)
