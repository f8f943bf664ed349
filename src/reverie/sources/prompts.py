"""Whose words a prompt is. The actor `user` means that a person typed it; any other sender's is `agent`."""

from collections.abc import Iterable, Sequence

from reverie.hashing import key_of
from reverie.sources.entries import Event
from reverie.sources.injected import own_words
from reverie.sources.wrappers import is_wrapped, without_wrapped_blocks
from reverie.text.lazy_patterns import lazy_pattern

# Conductor drives agents through their SDKs for a person, and opens that person's first prompt with this.
_FRONT_END = lazy_pattern(r"\s*<system_instruction>\s*You are working inside Conductor")
_RELAYED = lazy_pattern(r"<(teammate-message|agent-message|cross-session-message)(?:\s[^<>]{0,2000})?>")


class Link(str):
    """The origin of a message that has no id: its turn, and the `words_key` of the message before it and of its own."""

    turn: str
    before: int
    words: int

    @classmethod
    def of(cls, turn: str, before: int, words: int) -> "Link":
        link = cls(f"{turn} {before} {words}")
        link.turn, link.before, link.words = turn, before, words
        return link


def prompt(actor: str, texts: Iterable[str], pointer: str, *, is_marked: bool = False) -> list[Event]:
    """The event for the blocks of text in a prompt. `is_marked` says that the format vouches for it as typed."""
    given = [text for text in texts if text.strip()]
    if not given:
        return []
    if any(_RELAYED.match(text.lstrip()) for text in given):
        return _event("agent", _relayed("\n".join(given)), pointer)
    blocks = [words for text in given if (words := own_words(text))]
    if not is_marked:
        blocks = [words for block in blocks if (words := without_wrapped_blocks(block))]
    elif len(given) > 1:  # An editor adds blocks of its own to what was typed.
        blocks = [block for block in blocks if not is_wrapped(block)] or blocks[-1:]
    return _event(actor, "\n\n".join(blocks), pointer)


def as_prompt(events: Sequence[Event], pointer: str, actor: str | None = None) -> list[Event]:
    """The events, with each message that is not a reply read as an unmarked prompt, and sent by `actor` if given."""
    read = []
    for event in events:
        is_prompt = event.type == "message" and event.actor in ("user", "agent")
        read += prompt(actor or event.actor, [event.text or ""], pointer) if is_prompt else [event]
    return read


def as_injected(events: Sequence[Event], pointer: str) -> list[Event]:
    """What was taken back, or only repeated: it is kept and paid for, but never recalled."""
    return [Event("injected", "system", pointer=event.pointer or pointer) for event in events]


def is_from_front_end(text: str) -> bool:
    return bool(_FRONT_END.match(text))


def words_key(role: str, text: str) -> int:
    """Equal for copies of a message that differ only in spacing."""
    return key_of(f"{role} {''.join(text.split())}")


def _event(actor: str, words: str, pointer: str) -> list[Event]:
    return [Event("message", actor, words) if words else Event("injected", "system", pointer=pointer)]


def _relayed(text: str) -> str:
    """What other agents wrote, without their notices of state, which are JSON."""
    pieces = _RELAYED.split(text)
    bodies = (body.partition(f"</{name}>")[0].strip() for name, body in zip(pieces[1::2], pieces[2::2], strict=True))
    return own_words("\n\n".join(body for body in bodies if not body.startswith("{")))
