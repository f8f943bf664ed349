"""Comparing the wording of two texts, in any language."""

from functools import lru_cache

from reverie.text.stop_words import STOP_WORDS
from reverie.text.terms import token_terms, tokens


def words(*texts: str) -> frozenset[str]:
    """The stems that carry meaning. A script without spaces gives its pairs of characters."""
    runs = {run for text in texts for run in text.split()}
    return frozenset().union(*map(_words_of_run, runs))


@lru_cache(maxsize=20_000)
def _words_of_run(run: str) -> frozenset[str]:
    return frozenset(term for token in tokens(run) for term in token_terms(token, asking=True)) - STOP_WORDS
