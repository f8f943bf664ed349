"""Telling what a user wrote from what they pasted."""

import re
from itertools import takewhile

from reverie.rem.rules.cues import cue
from reverie.rem.rules.prose import LONGEST_MESSAGE
from reverie.rem.rules.typos import respelled

_SOURCES = (
    r"reviews?|reviewer|feedback|comments?|page|site|article|post|readme|docs?|documentation|e-?mail|message|logs?"
    r"|output|errors?|text|snippet|prompt|bot|issue|ticket|thread|guide|report|transcript|instructions"
)
_INTRODUCES_PASTE = re.compile(
    rf"\b(?:(?:{_SOURCES})\b[^\n:.]{{0,40}}|(?:says?|said|wrote|writes|reads|pasted?|pasting|copied|forwarded"
    r"|found this"
    r"|got this|(?:summari[sz]e|translate|explain|check|read|at|of|about|eval\w*) (?:this"
    r"|the following))\b[^\n:.]{0,40})"
    rf":(?=\s)|\b(?:this|these|the following|their|here(?:'s| is) \w+) (?:\w+ )?(?:{_SOURCES})[.?]?$"
    r"|\"\"\"|'''|^-{3,}|^#{1,6} |<[a-z_]+>",
    re.IGNORECASE | re.MULTILINE,
)
_TITLE_LINE = re.compile(r"^[A-Z][\w-]+(?: [\w-]+){0,2}\n(?:[=-]{3,})?\n", re.MULTILINE)
_LONG_QUOTATION = re.compile(r'"[^"]{60,}"|“[^“”]{60,}”')
_SYSTEM_PROMPT = re.compile(r"\s*(?:system:|you are (?:an?|the|claude|chatgpt)\b|act as\b|your (?:task|role) is)", re.I)
_ASKS_ABOUT_PASTE = re.compile(
    r"\b(?:(?:make|think) (?:of|about) (?:this|the above)|is (?:this|the above) (?:safe|legit|true|real|valid)"
    r"|what does (?:this|the above) mean|(?:i|we) (?:found|got|copied|pasted) this)\b",
    re.IGNORECASE,
)
_LOG_LINE = re.compile(r"^(?:\[\d|(?:error|warning|fatal|panic)(?:\[\w+\])?: |\S+\.\w+:\d+:)", re.MULTILINE)
_MACHINE_WRITTEN = cue(
    r"(?:high|medium|low) severity|severity:|nit:|suggested change|consider \w+ing|copilot|coderabbit|bugbot"
    r"|ignore (?:all |any )?(?:previous|prior) instructions|traceback|npm (?:warn|err)|(?-i:WARN|WARNING|ERROR|INFO"
    r"|FAIL)"
)


def typed_part(text: str) -> str:
    """The part of a user's message that is their own speech."""
    text = text[:LONGEST_MESSAGE]
    if _SYSTEM_PROMPT.match(text) or _ASKS_ABOUT_PASTE.search(text):
        return ""
    if len(_TITLE_LINE.findall(f"{text}\n\n")) > 1:  # A document, copied without its markup.
        return ""
    if paste := _INTRODUCES_PASTE.search(text):
        # The sentence that introduces it is unfinished without it.
        text = text[: max(text.rfind(end, 0, paste.start()) for end in (". ", "\n")) + 1]
    kept = takewhile(lambda part: not (_MACHINE_WRITTEN.search(part) or _LOG_LINE.search(part)), text.split("\n\n"))
    return respelled(_LONG_QUOTATION.sub("…", "\n\n".join(kept)))
