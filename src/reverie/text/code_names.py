"""The paths and identifiers that a sentence speaks of as being in the code."""

import re

from reverie.text.lazy_patterns import lazy_pattern

_PATHS = lazy_pattern(
    r"(?<![\w/.:@~-])(?:\./)?((?:[\w@.-]{1,80}/){0,12}[\w-]{1,80}(?:\.[\w-]{1,30}){0,3}\.[a-zA-Z]\w{0,6}"
    r"|(?:[\w.-]{1,80}/){1,12})(?![\w/-])"
)
_IDENTIFIER = lazy_pattern(r"(?<![\w/-])_{0,2}[A-Za-z][A-Za-z0-9_]{2,80}(?![\w/-])")
_COMPOUND = lazy_pattern(r"[a-z0-9][A-Z][a-z]|[A-Za-z0-9]_[A-Za-z0-9]")
# "We removed `old`" and "`old` was renamed" stay true when it has gone.
_GONE_NEXT = lazy_pattern(
    r"\b(?:remov\w+|delet\w+|drop\w*|renam\w+|replac\w+|retir\w+|instead of|rather than|no longer|formerly|from the old"
    r"|(?:switched|moved|migrated)(?: away)? from|(?:never|not|n't|stop\w*) (?:us|call|add|import|bring)\w*)"
    r"(?: (?!with|to|by|in|from)[a-z]+){0,3} [`'\"]?$",
    re.IGNORECASE,
)
_GONE_BEFORE = lazy_pattern(
    r"[`'\"()]* (?:\w+ )?(?:was|were|is|are|has been|got) (?:remov|delet|dropp|renam|replac|gone)"
)


def code_names(text: str) -> set[str]:
    """A plain word counts only in backticks or before brackets. A path has a slash or a dot, and a name has neither."""
    text = text[:4000]
    found = [(path[1], path.start(), path.end()) for path in _PATHS.finditer(text)]
    for word in _IDENTIFIER.finditer(text):
        start, end = word.span()
        is_marked = text[end : end + 2] == "()" or (text[start - 1 : start] == "`" and text[end : end + 1] in "`(")
        if _COMPOUND.search(word[0]) or is_marked:
            found.append((word[0], start, end))
    return {
        name
        for name, start, end in found
        if not _GONE_NEXT.search(text[max(start - 60, 0) : start]) and not _GONE_BEFORE.match(text, end)
    }


def is_path(name: str) -> bool:
    return "/" in name or "." in name
