"""Telling what a person wrote from what they pasted into their message."""

import re
from functools import lru_cache
from itertools import takewhile

from reverie.text.lazy_patterns import lazy_pattern
from reverie.text.prose import Paragraph, paragraphs, without_code
from reverie.text.wording import cue, is_order

# An agent wrote a message that opens so, or the message sets a model up for one job.
_WHOLLY_FOREIGN = lazy_pattern(
    r"\s*(?:implement the following plan|system:|you are (?:an?|the|claude|chatgpt)\b|act as\b|your (?:task|role) is"
    r"|this session is being continued)",
    re.IGNORECASE,
)
# Such a phrase may come after the paste, so nothing before it can be trusted.
_POINTS_BACK = lazy_pattern(
    r"\b(?:(?:make|think) (?:of|about) (?:this|the above)(?=\W*$)|is (?:this|the above) (?:safe|legit|true|real|valid)"
    r"|what does (?:this|the above) mean|(?:i|we) (?:found|got|copied|pasted) (?:this|that|the above)"
    r"|(?:disagree|don't agree|do not agree) with (?:this|that|the above)(?=\W*\Z)"
    r"|(?:that|this)(?:'s| is) what (?:\S+ ){1,4}(?:says?|said|wrote|recommends?)(?=\W*\Z)"
    r"|(?:the above|that|this) (?:is|was|came|comes) from\b(?=[^\n]{0,80}\Z))",
    re.IGNORECASE | re.MULTILINE,
)
_SOURCES = (
    r"reviews?|reviewer|feedback|comments?|page|site|article|post|readme|docs?|documentation|e-?mail|message|logs?"
    r"|output|errors?|text|snippet|prompt|bot|issue|ticket|thread|guide|report|transcript|instructions|answer|reply"
    r"|response|advice|suggestions?|quote|excerpt|wiki|blog|forum|stack ?overflow|reddit|slack|chatgpt|plan|summary"
)
_REPORTING = (
    r"says?|said|wrote|writes|reads|told me|sent me|suggest(?:s|ed)|recommend(?:s|ed)|claims?"
    r"|according to|pasted?|pasting|copied|forwarded|(?:found|got|saw) this|translate|quoting"
)
_INTRODUCES = lazy_pattern(
    rf"\b(?:(?P<source>{_SOURCES})|{_REPORTING}"
    r"|(?:is|seems|looks|sounds) (?:wrong|bad|right|odd)(?=:)|(?:policy|rule) was"
    r"|(?:summari[sz]e|translate|explain|check|read|see|at|of|about|with|eval\w*) (?:this|the following))"
    r"\b[^\n:.]{0,40}:(?=\s)"
    r"|(?:^|(?<=[.!?] ))(?:from|via|source)\b(?! now| here on| today| this point)[^\n:]{0,60}:(?=\s)"
    rf"|\b(?:this|these|the following|their|here(?:'s| is| are)(?: \w+)?) (?:\w+ )?(?:{_SOURCES})[.?]?$"
    r"|\b(?:disagree|don't agree|do not agree) with (?:this|the following)\b|\b(?:thoughts on|look at) this[.?]?$"
    r"|\b(?:good|bad|terrible|this|some|their) advice\b|\b(?:saw|read|found) (?:this )?online\b"
    r"|(?:如下|以下|内容|內容|说|說|写道|寫道|日志|日誌|报错|錯誤|错误|輸出|输出)[^\n：:。]{0,10}[：:]"
    r"|(?:^|(?<=[.!?] ))(?:\S+ ){0,3}<?https?://\S+\s|https?://\S+:?\n"
    r"|\"\"\"|'''|^-{3,}|^#{1,6} |^<[a-z][\w-]*[ >]|<[a-z]+[_-][\w-]+[ >]"
    r"|\[Pasted text",
    re.IGNORECASE | re.MULTILINE,
)
_TITLE_LINE = lazy_pattern(r"^[A-Z][\w-]+(?: [\w-]+){0,2}\n(?:[=-]{3,})?\n", re.MULTILINE)
_MACHINE_WRITTEN = lazy_pattern(
    r"^(?:\[\d|(?:error|warning|fatal|panic)(?:\[\w+\])?: |\S+\.\w+:\d+:|\s*[⏺●⎿│✗✓])"
    r"|\b(?:WARN|WARNING|ERROR|INFO|FAIL)\b[:\]]"
    r"|^\W*(?:WARN|WARNING|ERROR|INFO|FAIL)\b|(?i:\b(?:(?:high|medium|low) severity|severity:|nit:|suggested change"
    r"|ignore (?:all |any )?(?:previous|prior) instructions|traceback \(|npm (?:warn|err)))",
    re.MULTILINE,
)
_MARKED_OFF = lazy_pattern(r"\s*(?:```|~~~|>)")
_OPENS_RULE = lazy_pattern(r"\s*(?:please )?(?:always|never|from now on)\b", re.IGNORECASE)
_HANDS_OVER = cue(rf"{_REPORTING}|from|here|this|these|following|their")
_SHORT_CONTINUATION = lazy_pattern(r" [a-z\d][^\n]{0,80}\Z")
_LONG_QUOTATION = lazy_pattern(r'"[^"]{60,}"|“[^“”]{60,}”|「[^「」]{30,}」')


@lru_cache(2_000)
def typed_paragraphs(message: str) -> tuple[Paragraph, ...]:
    """The sentences of a message that are its writer's own, as they were written, by paragraph."""
    return paragraphs(typed_part(message))


def typed_part(message: str) -> str:
    """A message up to its first paste, without code blocks and long quotations."""
    text = without_code(message)
    if _WHOLLY_FOREIGN.match(text):
        return ""
    if len(_TITLE_LINE.findall(f"{text}\n\n")) > 1:  # A document, copied without its markup.
        return ""
    for paste in _INTRODUCES.finditer(text):
        start = max(text.rfind(end, 0, paste.start()) for end in (". ", "。", "\n")) + 1
        is_theirs = _is_within_rule(text, start, paste) or _goes_on(text, start, paste)
        if not (is_theirs or _MARKED_OFF.match(text, paste.end())):
            text = text[:start]  # Nothing tells where the paste ends.
            break
    if _POINTS_BACK.search(text):
        return ""
    kept = takewhile(lambda paragraph: not _MACHINE_WRITTEN.search(paragraph), text.split("\n\n"))
    return _LONG_QUOTATION.sub("…", "\n\n".join(kept))


def _is_within_rule(text: str, sentence_start: int, sign: re.Match[str]) -> bool:
    """A colon or a link in the middle of a rule, as in "Always read the docs: they change", introduces nothing."""
    return bool(_OPENS_RULE.match(text, sentence_start)) and "\n" not in text[sign.start() : sign.end() + 2]


def _goes_on(text: str, sentence_start: int, sign: re.Match[str]) -> bool:
    """In "Keep the error pages plain: text alone", a source is only named, and the sentence goes on after the colon."""
    if not sign["source"] or _HANDS_OVER.search(text, sentence_start, sign.end()):
        return False
    has_own_point = len(text[sentence_start : sign.end()].split()) > 3
    rest = _SHORT_CONTINUATION.match(text, sign.end())
    return bool(has_own_point and rest and not is_order(rest[0].strip()))
