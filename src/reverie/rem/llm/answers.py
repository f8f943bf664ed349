"""A model's answer: its schema, and how much of it the transcript bears out."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, get_args

import msgspec
from msgspec import Struct

from reverie.errors import ReverieError
from reverie.privacy.secrets import mask_text
from reverie.rem.llm.prompt import Piece
from reverie.rem.proposals import HEDGED, LONGEST_PROPOSAL, PLAIN, Proposal, ProposedNode, ProposedType
from reverie.rem.rules.cues import INSTRUCTION, names, share, topic
from reverie.rem.rules.pastes import typed_part
from reverie.rem.rules.turns import Message

FORMAT = """\
Answer with JSON only: {"nodes": [{"type", "text", "citations", "hedged"}]}. `citations` holds the `n` of one to three \
messages that say it, the main source first, and not only ones marked `already_read`. `hedged` is true for a guess."""


def _object(**properties: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": [*properties], "additionalProperties": False}


# The schema is written out, since both providers' strict modes refuse parts of a generated one.
SCHEMA = _object(
    nodes={
        "type": "array",
        "items": _object(
            type={"type": "string", "enum": [*get_args(ProposedType)]},
            text={"type": "string"},
            citations={"type": "array", "items": {"type": "integer"}},
            hedged={"type": "boolean"},
        ),
    }
)

_RELATED, _IN_OWN_WORDS = 0.25, 0.6  # Shares of a node's words that a message must hold.
_FENCE = re.compile(r"^```(?:json)?|```$")


class _Node(ProposedNode):
    text: str  # One that is too long is dropped, and does not spoil an answer that has been paid for.


class _Answer(Struct):
    nodes: list[_Node]


def proposals_in(answer: str, piece: Piece) -> list[Proposal]:
    try:
        nodes = msgspec.json.decode(_FENCE.sub("", answer.strip()), type=_Answer).nodes
    except (msgspec.DecodeError, RecursionError):
        # The decoder's message may quote the answer, and failures are kept for good.
        reason = "The model's answer does not fit the schema. Raise `llm.max_output_tokens`, or name another model."
        raise ReverieError("llm_invalid_output", reason) from None
    return borne_out(nodes, piece.messages)


def borne_out(nodes: Iterable[ProposedNode], messages: Mapping[int, Message]) -> list[Proposal]:
    """The nodes whose wording a message that they cite shares. `messages` are by sequence number."""
    return [proposal for node in nodes if (proposal := _proposal(node, messages))]


def _proposal(node: ProposedNode, messages: Mapping[int, Message]) -> Proposal | None:
    text = mask_text(" ".join(node.text.replace("\0", "").split()))
    words = topic(text)
    cited = [messages[sequence] for sequence in dict.fromkeys(node.citations) if sequence in messages]
    related = [message for message in cited if share(words, topic(message.text)) >= _RELATED]
    source = next((message for message in related if _can_be_source(message, text)), None)
    if source is None or len(text) > LONGEST_PROPOSAL:
        return None
    others = [message.sequence for message in related if message is not source]
    confidence = HEDGED if node.hedged else PLAIN
    return Proposal(node.type, text, (source.sequence, *others[:2]), confidence, names(text))


def _can_be_source(message: Message, text: str) -> bool:
    """The first citation gives a node its authority, so a model cannot put words into the user's mouth."""
    if message.from_user:
        return share(topic(text), topic(typed_part(message.text))) >= _IN_OWN_WORDS
    return not (message.after_outside_text and INSTRUCTION.search(text))
