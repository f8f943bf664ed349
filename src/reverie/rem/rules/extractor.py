"""Choosing among the claims of each turn, and gathering the evidence for them."""

import re
from collections.abc import Iterator, Sequence

from reverie.rem.proposals import HEDGED, PLAIN, Proposal
from reverie.rem.rules.choices import approved_plan, is_plan, picked_options
from reverie.rem.rules.claims import Claim
from reverie.rem.rules.cues import names, share
from reverie.rem.rules.findings import found_by_assistant
from reverie.rem.rules.statements import stated_by_user
from reverie.rem.rules.turns import Turn, turns_of
from reverie.sessions.events import EventRow

_REMEMBERED_TURNS = 8  # How far back a repetition is noticed.
_NEARBY_TURNS = 4  # How far away a supporting message may be.
_STRONG, _UNRELATED = 3.0, 0.2
_DISPUTE = re.compile(
    r"(?:(?:no|nope|hmm+|but|wait)\W+)*(?:are you sure|(?:that|this)(?:'s| is| was)(?: not|n't) (?:it|right|correct"
    r"|true|the)"
    r"|(?:that|this)(?:'s| is) (?:wrong|incorrect)|you(?:'re| are) wrong|wrong\b|I don't think (?:so|that)"
    r"|(?:that|it) (?:didn't|did not|doesn't) (?:fix|help|work)|(?:it(?:'s| is)? )?still (?:fail|happen|broken"
    r"|crash|not))",
    re.IGNORECASE,
)


def propose(events: Sequence[EventRow], after: int) -> list[Proposal]:
    """The knowledge in a session's events past the sequence number `after`. Earlier events are context."""
    turns = turns_of(events)
    first_new = next((place for place, turn in enumerate(turns) if turn.messages[-1].sequence > after), len(turns))
    proposals = []
    kept: list[list[Claim]] = []
    for place in range(max(first_new - _REMEMBERED_TURNS, 0), len(turns)):
        turn, before = turns[place], turns[place - 1] if place else Turn()
        claims = list(_from_user(turn, before))
        if not _is_disputed(turns[place + 1 : place + 2]):
            known = [claim for earlier in [*kept[-_REMEMBERED_TURNS:], claims] for claim in earlier]
            claims += _new_findings(turn, known)
        kept.append(claims)
        nearby = turns[max(place - _NEARBY_TURNS, 0) : place + _NEARBY_TURNS + 1]
        proposals += [_proposal(claim, turn, nearby) for claim in claims if claim.source.sequence > after]
    return list({proposal.text: proposal for proposal in reversed(proposals)}.values())[::-1]


def _from_user(turn: Turn, before: Turn) -> Iterator[Claim]:
    if turn.prompt and is_plan(turn.prompt):
        yield from approved_plan(turn.prompt)
    elif turn.prompt:
        yield from picked_options(turn.prompt, before.replies[-1] if before.replies else None)
        yield from stated_by_user(turn.prompt, turn.edited)


def _is_disputed(following: list[Turn]) -> bool:
    return any(turn.prompt and _DISPUTE.match(turn.prompt.text) for turn in following)


def _new_findings(turn: Turn, known: list[Claim]) -> list[Claim]:
    """The turn's strongest new finding, and at most one more that is about something else."""
    new = [claim for claim in found_by_assistant(turn) if not any(map(claim.repeats, known))]
    others = [
        claim
        for claim in new[1:]
        if claim.strength >= _STRONG
        and claim.source is not new[0].source
        and share(claim.topic, new[0].topic) <= _UNRELATED
    ]
    return new[:1] + others[:1]


def _proposal(claim: Claim, own: Turn, nearby: list[Turn]) -> Proposal:
    support = [
        (claim.support_in(message, same_turn=turn is own), message) for turn in nearby for message in turn.messages
    ]
    # What the user said, and what the assistant concluded, are better evidence than remarks between tool calls.
    support.sort(key=lambda found: (found[1].narrates, -found[0]))
    others = [message.sequence for words, message in support if words][:2]
    confidence = HEDGED if claim.hedged else PLAIN
    return Proposal(claim.type, claim.text, (claim.source.sequence, *others), confidence, names(claim.text))
