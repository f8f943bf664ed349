"""Which messages of a session the table reads, and which of their statements are proposed."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise

from reverie.rem.proposals import HEDGED, PLAIN, Proposal
from reverie.rem.rules.cues import INSTRUCTION, names, share, topic
from reverie.rem.rules.occasions import is_borne_out, is_concluded, is_slip, occasions_of_prompt
from reverie.rem.rules.readings import read_message
from reverie.rem.rules.requests import History, repeated_requests
from reverie.rem.rules.table import Occasion, Speaker
from reverie.rem.rules.turns import Message, Turn, turns_of
from reverie.sessions.events import EventRow

_LONGEST_FINDING = 3_000  # A longer reply that changed nothing is a review or a plan, which is soon out of date.
_TURNS_OF_CONTEXT = 2
_SAME_POINT = 0.5
_MOST_PER_TURN = 3
# Every assistant's rule needs one of these, and most replies have none.
_MAY_HOLD_FINDING = re.compile(r"[Cc]aus|issue|problem|bug|due to|since|ecision|otcha|itfall|aveat|esson|thumb|sync|`")
_DISPUTE = re.compile(
    r"(?:(?:no|nope|hmm+|but|wait)\W+)*(?:are you sure|(?:that|this)(?:'?s| is| was)(?: not|n't) (?:it|right|correct"
    r"|true|the)|(?:that|this)(?:'?s| is) (?:wrong|incorrect)|you(?:'re| are) wrong|wrong\b|I don'?t think (?:so|that)"
    r"|(?:that|it) (?:didn'?t|did not|doesn'?t) (?:fix|help|work)|same (?:error|problem|issue)"
    r"|(?:\S+ ){0,4}still (?:fail|happen|broken|crash|not|get|see|the same|doesn))",
    re.IGNORECASE,
)


def propose(events: Sequence[EventRow], after: int, history: History | None = None) -> list[Proposal]:
    """The knowledge in a session's events past the sequence number `after`. Earlier events are context."""
    turns = turns_of(events)
    proposals: dict[str, Proposal] = {}
    for place, turn in enumerate(turns):
        if turn.messages[-1].sequence <= after:
            continue
        so_far = turns[max(place - _TURNS_OF_CONTEXT, 0) : place + 1]
        found = _wishes(turn.prompt, occasions_of_prompt(so_far)) if turn.prompt else []
        if not any(map(_disputes, turns[place + 1 : place + 2])):
            found += _findings(turn, so_far) or _conclusion(turn, so_far)
        for proposal in found:
            if proposal.citations[0] > after:
                proposals.setdefault(proposal.text, proposal)
    prompts = [turn.prompt for turn in turns if turn.prompt and turn.prompt.sequence > after]
    habits = repeated_requests(prompts, history) if history else []
    habitual = {habit.citations for habit in habits}
    return [one for one in proposals.values() if one.confidence == PLAIN or one.citations not in habitual] + habits


def overturned(events: Sequence[EventRow]) -> list[int]:
    """The ids of the replies that the user went on to dispute."""
    pairs = pairwise(turns_of(events))
    return [reply.event.id for turn, following in pairs if _disputes(following) for reply in turn.replies]


def _disputes(turn: Turn) -> bool:
    return bool(turn.prompt and _DISPUTE.match(turn.prompt.text))


def _statements(message: Message, speaker: Speaker, occasion: Occasion | None = None) -> Iterator[Proposal]:
    for reading in read_message(message.text, speaker, [occasion] if occasion else []):
        if reading.type and reading.text and not (reading.is_guess and message.among_people):
            confidence = HEDGED if reading.is_guess else PLAIN
            must_reverse = bool(reading.rule and reading.rule.must_reverse)
            entities = names(reading.text)
            yield Proposal(reading.type, reading.text, (message.sequence,), confidence, entities, must_reverse)


def _wishes(prompt: Message, occasions: list[Occasion]) -> list[Proposal]:
    """What a prompt says outright, or else the first thing that it corrects."""
    corrections = (found for occasion in occasions for found in _statements(prompt, "user", occasion))
    return list(_statements(prompt, "user")) or list(islice(corrections, 1))


def _conclusion(turn: Turn, so_far: list[Turn]) -> list[Proposal]:
    """The first explanation in a turn's last message that the work before it bears out."""
    if not is_concluded(turn) or len(turn.replies[-1].text) > _LONGEST_FINDING:
        return []
    last = turn.replies[-1]
    explained = (one for one in _statements(last, "assistant", Occasion.CONCLUSION) if one.confidence == HEDGED)
    sound = (one for one in explained if _is_first_hand(one, last, turn, so_far) and is_borne_out(one.text, so_far))
    return list(islice(sound, 1))


def _findings(turn: Turn, so_far: list[Turn]) -> list[Proposal]:
    """Only the last reply with a diagnosis gives one. Earlier diagnoses sound as sure, and are often wrong."""
    kept: list[Proposal] = []
    for reply in reversed(turn.replies):
        is_review = len(reply.text) > _LONGEST_FINDING and not turn.edited
        if is_review or not _MAY_HOLD_FINDING.search(reply.text):
            continue
        is_diagnosed = any(finding.type == "Bug" for finding in kept)
        for finding in _statements(reply, "assistant"):
            words = topic(finding.text)
            is_repeat = any(share(words, topic(later.text)) >= _SAME_POINT for later in kept)
            is_passing = finding.type == "Bug" and (is_diagnosed or is_slip(finding.text, reply, turn))
            if not (is_repeat or is_passing) and _is_first_hand(finding, reply, turn, so_far):
                kept.append(finding)
    return kept[:_MOST_PER_TURN]


def _is_first_hand(finding: Proposal, reply: Message, turn: Turn, so_far: list[Turn]) -> bool:
    """Whether the assistant found it out here, and neither read it on the web nor knew it from training."""
    if reply.after_outside_text and (INSTRUCTION.search(finding.text) or finding.type == "Decision"):
        return False
    if reply.narrates:  # A remark between tool calls counts only if a change followed.
        return turn.edited and finding.type != "Decision"
    if turn.in_workspace:
        return True
    asked = topic(" ".join(earlier.prompt.text for earlier in so_far if earlier.prompt))
    return finding.type == "Bug" or (finding.type == "Decision" and bool(asked & topic(finding.text)))
