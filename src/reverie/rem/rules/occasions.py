"""What the course of a session says of a message, whatever its wording."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

from reverie.rem.rules.table import Occasion
from reverie.rem.rules.turns import Message, Turn
from reverie.text.prose import paragraphs
from reverie.text.wording import cue, subject_of

_CONCESSION = re.compile(
    r"\W*(?:you(?:['’]re| are) (?:\w+ly )?(?:right|correct)|(?:good|great|fair) (?:catch|point|call)|agreed|sorry"
    r"|(?:i|my) apolog|apologies|my (?:bad|mistake))",
    re.IGNORECASE,
)
_INQUIRY = cue(r"why|fail\w*|errors?|bugs?|broken?|crash\w*|flaky|wrong|(?:not|\w+n'?t) work\w*")
_OPENING = 500
_FEWEST_SHARED, _RESTATED = 4, 0.35  # So many of a statement's terms, and their share, must be in another text.


def occasions_of_prompt(so_far: list[Turn]) -> list[Occasion]:
    """The occasions that apply to the last turn's prompt."""
    *earlier, turn = so_far
    if not (earlier and turn.prompt):
        return []
    is_conceded = turn.replies and _CONCESSION.match(turn.replies[0].text)
    if is_conceded or turn.prompt.follows_failure:
        return [Occasion.CORRECTION, Occasion.REPLY]
    return [Occasion.REPLY] if earlier[-1].replies else []


def is_concluded(turn: Turn) -> bool:
    """Whether it ends in a report of a change or of an inquiry. Other turns end in proposals and reviews."""
    return bool(turn.replies and not turn.replies[-1].narrates and (turn.edited or _is_inquiry(turn)))


def is_borne_out(statement: str, so_far: list[Turn]) -> bool:
    """Whether a point of the last message went into a commit, or came up in an inquiry and has survived it."""
    *earlier, _ = (message.text for turn in so_far for message in turn.messages)
    commits = [command for turn in so_far for command in turn.commits]
    return _is_restated(statement, commits) or (
        any(map(_is_inquiry, so_far)) and _is_restated(statement, _sentences(earlier))
    )


def is_slip(diagnosis: str, reply: Message, turn: Turn) -> bool:
    """Whether the assistant mended a fault on its way, which the user neither asked about nor was told of again."""
    later = (one.text for one in turn.replies if one.sequence > reply.sequence)
    return reply.narrates and not (_is_inquiry(turn) or _is_restated(diagnosis, chain(turn.commits, _sentences(later))))


def _is_inquiry(turn: Turn) -> bool:
    return bool(turn.prompt and _INQUIRY.search(turn.prompt.text[:_OPENING]))


def _is_restated(statement: str, texts: Iterable[str]) -> bool:
    terms = subject_of(statement)
    needed = max(_FEWEST_SHARED, _RESTATED * len(terms))
    return any(len(terms & subject_of(text)) >= needed for text in texts)


def _sentences(messages: Iterable[str]) -> Iterator[str]:
    return (sentence for text in messages for paragraph in paragraphs(text) for sentence in paragraph)
