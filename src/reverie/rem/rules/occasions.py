"""What the course of a session says of a message, whatever its wording."""

import re

from reverie.rem.rules.table import Occasion
from reverie.rem.rules.turns import Turn
from reverie.text.prose import paragraphs
from reverie.text.wording import cue, subject_of

_CONCESSION = re.compile(
    r"\W*(?:you(?:['’]re| are) (?:\w+ly )?(?:right|correct)|(?:good|great|fair) (?:catch|point|call)|agreed|sorry"
    r"|(?:i|my) apolog|apologies|my (?:bad|mistake))",
    re.IGNORECASE,
)
_INQUIRY = cue(r"why|fail\w*|errors?|bugs?|broken?|crash\w*|flaky|wrong|(?:not|\w+n'?t) work\w*")
_OPENING = 500
_FEWEST_SHARED, _RESTATED = 4, 0.35  # So many of a statement's terms, and their share, must have been said before.


def occasions_of_prompt(so_far: list[Turn]) -> list[Occasion]:
    """For the last turn's prompt."""
    *earlier, turn = so_far
    if not (earlier and turn.prompt):
        return []
    is_conceded = turn.replies and _CONCESSION.match(turn.replies[0].text)
    if is_conceded or turn.prompt.follows_failure:
        return [Occasion.CORRECTION, Occasion.REPLY]
    return [Occasion.REPLY] if earlier[-1].replies else []


def is_concluded(turn: Turn) -> bool:
    """Whether it ends in a report of a change or of an inquiry. Other turns end in proposals and reviews."""
    is_inquiry = turn.prompt and _INQUIRY.search(turn.prompt.text[:_OPENING])
    return bool(turn.replies and not turn.replies[-1].narrates and (turn.edited or is_inquiry))


def is_borne_out(statement: str, so_far: list[Turn]) -> bool:
    """Whether a point of the last message was made before it, or went into a commit, and so has survived the work."""
    terms = subject_of(statement)
    needed = max(_FEWEST_SHARED, _RESTATED * len(terms))
    *earlier, _ = (message.text for turn in so_far for message in turn.messages)
    said = (sentence for text in earlier for paragraph in paragraphs(text) for sentence in paragraph)
    commits = (command for turn in so_far for command in turn.commits)
    return any(len(terms & subject_of(one)) >= needed for source in (commits, said) for one in source)
