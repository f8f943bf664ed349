"""Finding what lies between `<private>` and `</private>` in one text or record."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from reverie.privacy.json_strings import JsonString, holds_json, rewritten, strings_in
from reverie.privacy.patterns import compiled
from reverie.text.lazy_patterns import lazy_pattern

HIDDEN = "[private]"
ENCODED_TAG = r"(?i:(?:<|\\u003c)(?:\\*/)?private(?:>|\\+u003e))"  # It matches either tag, however JSON spells it.

_HIDDEN = HIDDEN.encode()
_ENCODED_TAG = compiled(ENCODED_TAG, captures=False)  # It is searched for in whole records, which may be huge.
_TAG = lazy_pattern(rb"`</?private>`|<(/?)private>", re.IGNORECASE)  # A tag between backticks is only named.
_OPENING = lazy_pattern("<private>", re.IGNORECASE)
_CLOSING = lazy_pattern("(?<!`)</private>|</private>(?!`)", re.IGNORECASE)


class Typed(NamedTuple):
    """What the lone tags of a typed message do. Its pairs have been hidden already."""

    rest: str  # The message from its first opening tag on, which is hidden.
    kept_after_closing: str | None  # The message, if a span is open and it closes that.
    opens: bool  # Whether it goes off the record.
    reopens: bool  # Whether it goes off the record again straight after closing a span.


def has_tag(encoded: bytes) -> bool:
    return _ENCODED_TAG.search(encoded) is not None


def without_pairs(text: bytes) -> bytes:
    return _without_pairs([text])[0]


def without_pairs_in_record(record: bytes, *, is_nested: bool = False) -> bytes:
    """A pair may run over the blocks of one message, or over the arguments of one call. JSON stays valid."""
    if not has_tag(record):
        return record
    strings = strings_in(record)
    runs: defaultdict[bytes, list[JsonString]] = defaultdict(list)
    for string in strings:
        if has_tag(string.literal) and holds_json(string.text):
            string.text = without_pairs_in_record(string.text, is_nested=True)
        else:
            runs[b"" if is_nested else string.field].append(string)
    for run in runs.values():
        if any(has_tag(string.literal) for string in run):
            for string, text in zip(run, _without_pairs([string.text for string in run]), strict=True):
                string.text = text
    return rewritten(record, strings)


def read_typed(text: str) -> Typed:
    opening, closing = _OPENING.search(text), _CLOSING.search(text)
    after = text[closing.end() :] if closing else ""
    return Typed(
        rest=text[opening.start() :] if opening else "",
        kept_after_closing=HIDDEN + up_to_opening(after) if closing else None,
        opens=opening is not None and _is_blank(text[: opening.start()]),
        reopens=_OPENING.match(after.lstrip()) is not None,
    )


def up_to_opening(text: str) -> str:
    """In what a person typed, a lone opening tag hides the rest."""
    opening = _OPENING.search(text)
    return text[: opening.start()] + HIDDEN if opening else text


def up_to_opening_in_record(record: bytes, rest: str) -> bytes:
    """Cut a record where the `rest` of its typed message begins. If that is not found, cut it at every opening tag."""
    strings = strings_in(record)
    texts = [string.text.decode(errors="replace") for string in strings]
    start = rest.partition("\n")[0][:40].rstrip()
    cut = re.compile(re.escape(start)) if start and any(start in text for text in texts) else _OPENING
    cut_fields = set()
    for string, text in zip(strings, texts, strict=True):
        if opening := cut.search(text):
            string.text = (text[: opening.start()] + HIDDEN).encode()
            cut_fields.add(string.field)
        elif string.field in cut_fields and text.strip() and text.strip() in rest:  # A later block of the message.
            string.text = _HIDDEN
    return rewritten(record, strings)


def from_closing_in_record(record: bytes) -> bytes:
    strings = strings_in(record)
    for string in strings:
        text = string.text.decode(errors="replace")
        if closing := _CLOSING.search(text):
            string.text = (HIDDEN + text[closing.end() :]).encode()
    return rewritten(record, strings)


def _is_blank(text: str) -> bool:
    return not text.strip().strip("\ufeff\u200b")


def _without_pairs(texts: Sequence[bytes]) -> list[bytes]:
    """Each closing tag takes the nearest opening one, in its own text or an earlier one."""
    openings: list[tuple[int, int]] = []
    spans: list[tuple[tuple[int, int], tuple[int, int]]] = []
    for number, text in enumerate(texts):
        for tag in _TAG.finditer(text):
            if tag[1] == b"":
                openings.append((number, tag.start()))
            elif tag[1] and openings:
                start = openings.pop()
                while spans and spans[-1][0] > start:
                    spans.pop()
                spans.append((start, (number, tag.end())))
    cuts: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)
    for (first, start_offset), (last, end_offset) in spans:
        for number in range(first, last + 1):
            cut_start = start_offset if number == first else 0
            cut_end = end_offset if number == last else len(texts[number])
            cuts[number].append((cut_start, cut_end))
    return [_hidden(text, cuts[number]) for number, text in enumerate(texts)]


def _hidden(text: bytes, cuts: Sequence[tuple[int, int]]) -> bytes:
    pieces, copied = [], 0
    for start, end in cuts:
        pieces += [text[copied:start], _HIDDEN]
        copied = end
    return b"".join([*pieces, text[copied:]])
