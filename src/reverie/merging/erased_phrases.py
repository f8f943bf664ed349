"""What an erasure took out of a text. No store keeps that, but the two versions of the text show it."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import msgspec

from reverie.privacy.markers import ERASED


class Removed(NamedTuple):
    phrase: str
    inside_words: bool


def removed_from_record(whole: bytes, redacted: bytes) -> set[Removed]:
    with suppress(ValueError, RecursionError):
        return set(_removed_from(msgspec.json.decode(whole), msgspec.json.decode(redacted)))
    return set()


def removed_from_text(whole: str, redacted: str) -> Iterator[Removed]:
    first, *kept = redacted.split(ERASED)
    if not kept or not whole.startswith(first):
        return
    start = len(first)
    for number, piece in enumerate(kept, start=1):
        is_last = number == len(kept) and whole.endswith(piece)
        end = len(whole) - len(piece) if is_last else whole.find(piece, start + 1)
        if end <= start:
            return
        if ERASED not in (phrase := whole[start:end]) and any(map(str.isalnum, phrase)):
            yield Removed(phrase, whole[start - 1 : start].isalpha() or whole[end : end + 1].isalpha())
        start = end + len(piece)


def _removed_from(whole: object, redacted: object) -> Iterator[Removed]:
    if isinstance(whole, dict) and isinstance(redacted, dict):
        whole, redacted = list(map(list, whole.items())), list(map(list, redacted.items()))
    if isinstance(whole, list) and isinstance(redacted, list):
        for before, after in zip(whole, redacted, strict=False):
            yield from _removed_from(before, after)
    elif isinstance(redacted, str) and whole != redacted:
        yield from removed_from_text(str(whole), redacted)
