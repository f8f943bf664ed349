"""What the rules find, before its evidence is gathered."""

from dataclasses import dataclass
from functools import cached_property

from reverie.rem.rules.cues import share, topic
from reverie.rem.rules.turns import Message

LONGEST_CLAIM = 420
_SAME_POINT, _SUPPORT_IN_TURN, _SUPPORT_NEARBY = 0.5, 0.35, 0.4  # Shares of a claim's words.


@dataclass
class Claim:
    type: str
    text: str
    source: Message
    hedged: bool = False
    strength: float = 0.0  # Orders the findings of one turn.

    @cached_property
    def topic(self) -> frozenset[str]:
        return topic(self.text)

    def repeats(self, other: "Claim") -> bool:
        overlap = max(share(self.topic, other.topic), share(other.topic, self.topic))
        return overlap >= _SAME_POINT

    def support_in(self, message: Message, *, same_turn: bool = True) -> int:
        """How many of its words one passage of another message repeats; 0 if too few for it to be the same point."""
        if message is self.source:
            return 0
        repeated = max(len(self.topic & passage) for passage in message.topics)
        needed = max(4, (_SUPPORT_IN_TURN if same_turn else _SUPPORT_NEARBY) * len(self.topic))
        if same_turn and message.from_user and len(message.topics) == 1:
            # The request that it answers may have fewer words to repeat.
            needed = min(needed, max(3, _SUPPORT_IN_TURN * len(message.topics[0])))
        return repeated if repeated >= needed else 0
