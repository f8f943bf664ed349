"""Telling what somebody said from what a harness put into their message."""

import re
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from reverie.sources.discovery import format_modules

# Reverie wraps what it hands to agents in this tag, so that it never learns from itself.
OWN_TAG = "reverie-memory"


class Injected(NamedTuple):
    """What one agent's harness writes under a person's name. A module of `formats` declares its own as `INJECTED`."""

    tags: Sequence[str] = ()  # What lies between a pair of these is the harness's.
    openings: Sequence[str] = ()  # A message that starts with one of these is the harness's.
    transparent_tags: Sequence[str] = ()  # What lies between a pair of these is the person's.


class _Patterns(NamedTuple):
    opening_tag: re.Pattern[str]
    openings: tuple[str, ...]
    transparent_tag: re.Pattern[str]


@cache
def _known() -> _Patterns:
    """Every agent's marks apply to every format, since one agent's text is often relayed through another."""
    declared = [module.INJECTED for module in format_modules() if "INJECTED" in vars(module)]
    tags = "|".join([OWN_TAG, *(tag for one in declared for tag in one.tags)])
    transparent = "|".join(tag for one in declared for tag in one.transparent_tags)
    return _Patterns(
        re.compile(rf"<({tags})(?: [^<>]{{0,300}})?>"),
        tuple(opening for one in declared for opening in one.openings),
        re.compile(f"</?(?:{transparent})>"),
    )


def own_words(text: str) -> str:
    """The text without what a harness put into it."""
    return "" if text.lstrip().startswith(_known().openings) else without_injected_tags(text)


def without_injected_tags(text: str) -> str:
    if "<" not in text:
        return text.strip()
    kept, start, unclosed = [], 0, set()
    for opening in _known().opening_tag.finditer(text):
        if opening.start() < start or opening[1] in unclosed:
            continue
        end = text.find(closing := f"</{opening[1]}>", opening.end())
        if end < 0:
            unclosed.add(opening[1])  # Someone is talking about the tag.
            continue
        kept.append(text[start : opening.start()])
        start = end + len(closing)
    return _known().transparent_tag.sub("", "".join([*kept, text[start:]])).strip()
