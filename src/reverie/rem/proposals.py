"""What a proposer hands to the one commit path."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

PLAIN, HEDGED = 0.9, 0.5  # The confidence of a plain statement, and of a guess.
LONGEST_PROPOSAL = 1_000
WORTH_KEEPING = 2

ProposedType = Literal["Decision", "Alternative", "Preference", "Constraint", "Requirement", "Bug", "Learning", "Fact"]
Action = Literal["add", "repeat", "replace", "withdraw"]


class Proposal(Struct, frozen=True):
    """A piece of knowledge that reads well by itself. Its authority follows from who said its first citation."""

    type: str
    text: str
    citations: tuple[int, ...]  # Sequence numbers of messages in the session, the main source first.
    confidence: float = PLAIN
    entities: tuple[str, ...] = ()  # Files, tools and other names that it mentions.
    must_reverse: bool = False  # It may be an errand, so it is kept only if it disagrees with a note that holds.


class ProposedNode(Struct, kw_only=True):
    """A change to the notes as a model or an agent words it, before it is checked against its messages."""

    action: Action = "add"
    note: Annotated[str, Meta(description="The id of the note to repeat, replace or withdraw.")] | None = None
    type: ProposedType = "Fact"
    text: Annotated[str, Meta(max_length=LONGEST_PROPOSAL)] = ""
    citations: Annotated[list[int], Meta(description="The `n` of the messages that say it, the main source first.")]
    quote: Annotated[str, Meta(description="The user's own sentence, if it is they who say it.")] | None = None
    hedged: bool = False
    worth: Annotated[int, Meta(description="From 1 to 3. A new note of worth 1 is not kept.")] = WORTH_KEEPING
