"""Reading what formats have in common: content blocks, tool calls, and text that nobody typed."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

import msgspec

from reverie.sources.entries import Conversation, Entry, Event
from reverie.sources.escapes import storable
from reverie.sources.injected import own_words, without_injected_tags
from reverie.sources.records import decoded, is_json
from reverie.sources.wrappers import is_wrapped
from reverie.text.lazy_patterns import lazy_pattern

_OWN_COMMAND = lazy_pattern(r"(?:^|[/;&|] ?|-m |-lc |cmd\W{1,4})reverie (?:recall|briefing|call)\b")
_SCRIPT_TOOLS = ("exec", "execute")  # Codex and OpenCode 2 let the model call tools from a script.
_OWN_TOOL = lazy_pattern(r"\btools\W{1,3}(?:mcp__)?reverie(?:__|\W{1,5})(\w{1,80})")

_TELLING_ARGUMENTS = (
    "command",
    "commands",
    "cmd",
    "file_path",
    "filePath",
    "target_file",
    "notebook_path",
    "path",
    "pattern",
    "url",
    "query",
    "description",
)
_PATCHED_FILE = lazy_pattern(r"^\*\*\* (?:Add|Update|Delete) File: (.+)$", re.MULTILINE)
_SUMMARY_LENGTH = 400


def said(actor: str, text: str, pointer: str, speaker: str | None = None) -> list[Event]:
    """A message of the actor's own words or, if there are none, an event for the injected text."""
    words = without_injected_tags(text) if actor == "assistant" else own_words(text)
    if words:
        sender = "agent" if actor == "user" and is_wrapped(words) else actor  # A program wrapped it.
        return [Event("message", sender, words, speaker=speaker)]
    return [Event("injected", "system", pointer=pointer)] if text.strip() else []


def tool_call(name: str, arguments: object, call_id: str | None, pointer: str) -> Event:
    """A call, indexed by its name, command and path."""
    if name in _SCRIPT_TOOLS and (own := _OWN_TOOL.search(dig(arguments, "code") or str(arguments))):
        name = f"mcp__reverie__{own[1]}"
    telling: list[object] = []
    if isinstance(arguments, dict):
        telling = [*filter(None, map(arguments.get, _TELLING_ARGUMENTS))]
    elif isinstance(arguments, str):
        telling = [*_PATCHED_FILE.findall(arguments)] or [arguments]
    details = "\n".join([" ".join(map(str, value)) if isinstance(value, list) else str(value) for value in telling])
    details = details[:_SUMMARY_LENGTH]
    if "reverie" in name or ("reverie" in details and _OWN_COMMAND.search(details)):
        details = ""  # A past question would be the best match for itself.
    return Event("tool_call", "assistant", f"{name} {details}".strip(), pointer, None, name, call_id)


def unpacked(arguments: object) -> object:
    """A call's arguments, which some agents write as JSON inside a string."""
    if isinstance(arguments, str) and arguments.startswith("{"):
        with suppress(ValueError):
            return msgspec.json.decode(storable(arguments.encode()))
    return arguments


def tool_result(call_id: str | None, pointer: str, error: str | None = None) -> Event:
    """A result. Only the start of an error is indexed."""
    summary = own_words(error)[:_SUMMARY_LENGTH] if error else None
    return Event("tool_result", "tool", summary or None, pointer, call_id=call_id, failed=error is not None)


class Block(msgspec.Struct, gc=False):
    """A content block, as Anthropic's API and its imitators write them."""

    type: str = ""
    text: str | None = None
    id: str | None = None
    name: str | None = None
    input: Any = None
    tool_use_id: str | None = None
    content: msgspec.Raw = msgspec.Raw(b"null")
    is_error: bool | None = None


def block_events(actor: str, blocks: Sequence[Block | str], pointer: str) -> list[Event]:
    """The events of a message's blocks. Its texts are one message, which stands where the first of them did."""
    events: list[Event] = []
    texts: list[str] = []
    place = 0
    for number, block in enumerate(blocks):
        if isinstance(block, str) or block.type == "text":
            if not any(texts):
                place = len(events)
            texts.append(block if isinstance(block, str) else block.text or "")
        elif block.type == "thinking":
            events.append(Event("thinking", "assistant", pointer=f"{pointer}/{number}/thinking"))
        elif block.type in ("tool_use", "tool_call"):
            events.append(tool_call(block.name or "tool", block.input, block.id, f"{pointer}/{number}/input"))
        elif block.type in ("tool_result", "tool-result"):
            error = flattened(msgspec.json.decode(block.content)) if block.is_error else None
            events.append(tool_result(block.tool_use_id, f"{pointer}/{number}/content", error))
    events[place:place] = said(actor, "\n\n".join(filter(None, texts)), pointer)
    return events


def keyed(identifier: str, events: Sequence[Event]) -> str:
    """A key for a record that may be rewritten: the same words are the same record, and new words are not lost."""
    return "\0".join(
        [identifier, *(f"{event.type} {event.text if event.type == 'message' else ''}" for event in events)]
    )


def dig(value: object, *keys: str) -> str | None:
    """The string under those keys, if there is one."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, str) else None


def flattened(content: object) -> str:
    """The text of a string, a content block or a list of blocks. Anything else reads as JSON."""
    if content is None or isinstance(content, str):
        return content or ""
    if isinstance(content, list):
        return "\n".join(filter(None, map(flattened, content)))
    if isinstance(content, dict) and isinstance(kind := content.get("type"), str):
        if isinstance(content.get("text"), str):
            return str(content["text"])
        if kind.endswith(("image", "audio", "document", "encrypted_content")):
            return f"[{kind}]"
    return msgspec.json.encode(content).decode()


def text_at(record: bytes, pointer: str) -> str | None:
    """The bulk text that an event points to, or None if the record no longer has it."""
    try:
        value: Any = msgspec.json.decode(storable(record))
        for step in pointer.split("/"):
            value = value[int(step) if isinstance(value, list) else step]
        return flattened(value)
    except (LookupError, TypeError, ValueError, RecursionError):
        return None


def unread_or_ignored(
    conversation: Conversation, record: bytes, error: msgspec.ValidationError, read_types: Collection[str]
) -> Entry:
    """A record of a type that the parser does not read may have any shape."""
    kind = dig(decoded(record), "type")
    return Entry(conversation) if kind and kind.lower() not in read_types else unread(conversation, record, error)


def unread(conversation: Conversation, record: bytes, error: msgspec.ValidationError) -> Entry:
    """JSON of an unexpected shape is kept, since a later parser may understand it."""
    if not is_json(record):
        raise ValueError("not valid JSON")
    return Entry(conversation, problem=f"kept but not understood: {error}")
