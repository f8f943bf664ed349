"""Hasty typing, mended where the rules depend on a word."""

import re
from collections.abc import Iterator

_CONTRACTIONS = "don't doesn't didn't isn't aren't wasn't weren't can't won't shouldn't couldn't haven't we've I've I'm"
_TELLING = "always never prefer decided because switched instead rejected replaced should caused"
_SHORTHAND = {"pls": "please", "plz": "please", "bc": "because", "cuz": "because", "b/c": "because"}
_REAL_WORDS = {"cased", "relaced"}
_WORD = re.compile(r"`[^`\n]*`|(?<![\w./'-])(?:b/c|[A-Za-z][a-z]+)(?![\w/'-]|\.\w)")
_LETS = re.compile(r"(?:^|(?<=[,.!] )|(?<=\bok )|(?<=\bso ))([Ll]et)s\b", re.MULTILINE)


def _slips(word: str) -> Iterator[str]:
    """The word with an inner letter dropped, doubled or swapped with the next."""
    for place in range(1, len(word) - 1):
        before, letter, after = word[:place], word[place], word[place + 1 :]
        yield from (before + after, before + 2 * letter + after, before + after[0] + letter + after[1:])


_MEANT = (
    {slip: word for word in _TELLING.split() for slip in _slips(word) if slip not in _REAL_WORDS}
    | {word.replace("'", "").lower(): word for word in _CONTRACTIONS.split()}
    | _SHORTHAND
)


def respelled(text: str) -> str:
    return _WORD.sub(lambda word: _MEANT.get(word[0].lower(), word[0]), _LETS.sub(r"\1's", text.replace("’", "'")))
