"""What an entry must be like to be stored, so that one odd record never fails its batch."""

from functools import lru_cache

from reverie.errors import ReverieError
from reverie.projects.catalog import checked_name
from reverie.sources.entries import LONGEST_FOLDER, LONGEST_ID, Conversation, Entry

_YEARS = range(1000, 9000)  # These years are well inside what date arithmetic can hold.
_MOST_TOKENS = 2 * 10**9


def check_entry(entry: Entry) -> None:
    """Raises ValueError, naming the field that cannot be stored."""
    _check_conversation(entry.conversation)
    if entry.at and (entry.at.tzinfo is None or entry.at.year not in _YEARS):
        raise ValueError(f"the time {entry.at.isoformat()} is out of range or has no zone")
    spent = entry.usage
    names = f"{entry.message_id}{entry.run_id}{spent and spent.model}"
    if len(names) > LONGEST_ID or "\0" in names:  # One check of the joined names clears nearly every record.
        _check("id", entry.message_id)
        _check("turn's id", entry.run_id)
        _check("model", spent.model if spent else None)
    if spent:
        counts = (spent.input_tokens, spent.output_tokens, spent.cache_read_tokens, spent.cache_write_tokens)
        if min(*counts, spent.cache_write_1h_tokens) < 0 or sum(counts) > _MOST_TOKENS:
            raise ValueError(f"one response cannot use fewer than 0 or more than {_MOST_TOKENS:,} tokens")
    for event in entry.events:
        names = f"{event.actor}{event.speaker}{event.tool}{event.call_id}"
        if len(names) > LONGEST_ID or "\0" in names:
            _check("role", event.actor)
            _check("speaker", event.speaker)
            _check("tool's name", event.tool)
            _check("call's id", event.call_id)
        if event.text and "\0" in event.text:
            raise ValueError("the text holds a NUL character")


@lru_cache(maxsize=8)
def _check_conversation(conversation: Conversation) -> None:
    if not conversation.session.strip():
        raise ValueError("the session's id is empty")
    _check("session's id", conversation.session)
    _check("subagent's id", conversation.stream)
    _check("branch", conversation.branch)
    for place in filter(None, (conversation.folder, conversation.remote)):
        if len(place.encode(errors="replace")) > LONGEST_FOLDER or "\0" in place:
            raise ValueError(f"the folder or remote is longer than {LONGEST_FOLDER} bytes, or holds a NUL character")
    if conversation.project:
        try:
            checked_name(conversation.project)
        except ReverieError as error:
            raise ValueError(str(error)) from None


def _check(what: str, name: str | None) -> None:
    if name and (len(name) > LONGEST_ID or "\0" in name):
        raise ValueError(f"the {what} is longer than {LONGEST_ID} characters, or holds a NUL character")
