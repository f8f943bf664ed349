"""What can be kept of a line that its parser refused: each whole record, and the unreadable bytes as a record."""

import json
import re

import msgspec

from reverie.privacy.private_spans import HIDDEN
from reverie.sources.damaged_lines import Piece, pieces_of
from reverie.sources.entries import Conversation
from reverie.sources.records import is_json
from reverie.sources.source import Parser
from reverie.text.lazy_patterns import lazy_pattern

_ESCAPE = lazy_pattern(r'\\(?:["\\/nrt]|u00[2-7][0-9a-fA-F])')
# A tear may have taken a span's other tag, so everything that either tag could hide is left out.
_PRIVATE = lazy_pattern(r"^.*</private>|<private>.*$", re.DOTALL | re.IGNORECASE)
_LONGEST_KEPT = 8 << 20


def damaged_pieces(line: bytes) -> list[Piece]:
    """Nothing, if the line is one record that was refused for what it says."""
    pieces = [] if is_json(line) else list(pieces_of(line))
    return [piece._replace(is_whole=False) if piece.content == line else piece for piece in pieces]


def wrapped(unreadable: bytes) -> bytes:
    """The bytes as a JSON record. Their escapes are undone first, so that masking sees text as it does elsewhere."""
    text = unreadable[:_LONGEST_KEPT].decode(errors="backslashreplace")
    text = _ESCAPE.sub(lambda escape: json.loads(f'"{escape[0]}"'), text)
    return msgspec.json.encode({"unreadable": _PRIVATE.sub(HIDDEN, text)})


def owner_of(unreadable: bytes, parser: Parser, neighbour: Conversation | None) -> Conversation | None:
    """In a file of many conversations, the bytes must name their neighbour's. They could be an excluded project's."""
    if isinstance(own := getattr(parser, "conversation", None), Conversation):
        return own
    return neighbour if neighbour and msgspec.json.encode(neighbour.session) in unreadable else None
