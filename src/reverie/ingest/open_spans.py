"""A `<private>` span that a person opens in one message and closes in a later one.

Masking sees one record at a time, and hides from the opening tag to that record's end. This hides the records between.
"""

from dataclasses import dataclass, field
from datetime import timedelta

from reverie.ingest.parsed_records import ParsedRecord
from reverie.moments import system_clock
from reverie.privacy.markers import HIDDEN_LINE
from reverie.privacy.private_spans import HIDDEN, OPENING, unpaired_tags
from reverie.privacy.secrets import strings_of
from reverie.sources.entries import Event

UNOPENED = "`</private>` closes no span that is open, so earlier messages were kept; erase any that is private"
UNCLOSED = "a `<private>` span is open; what follows it waits until it is closed, or the session is still for an hour"

_ABANDONED_AFTER = timedelta(hours=1)
_HIDDEN = HIDDEN.decode()


@dataclass
class Nest:
    """One session's open spans."""

    opening: ParsedRecord  # This record opened the outermost span.
    line: int | None  # The opening record is on this line of its file.
    spans: list[list[ParsedRecord]] = field(
        default_factory=list
    )  # The outermost span comes first, and each lists the records that it hides.
    # These are all the records that came after the opening one.
    records: list[ParsedRecord] = field(default_factory=list)


class OpenSpans:
    """Follows the records of one file or call. Those in an open span must not be stored yet."""

    def __init__(self) -> None:
        self.by_session: dict[tuple[str | None, str], Nest] = {}

    def follow(self, unmasked: bytes, parsed: ParsedRecord, line: int | None) -> str | None:
        """Take the next record. Returns the problem to report, if there is one."""
        name = (parsed.entry.conversation.project, parsed.entry.conversation.session)
        nest, problem = self.by_session.pop(name, None) or Nest(parsed, line), None
        texts = strings_of(unmasked) if unmasked != parsed.record and _says_private(parsed) else ()
        if nest.spans:
            nest.records.append(parsed)
        surrounding = len(nest.spans)  # How many of the spans that were open before the record stay open after it.
        for tag in (tag for text in texts for tag in unpaired_tags(text)):
            if tag == OPENING:
                nest.spans.append([])
            elif nest.spans:
                for between in nest.spans.pop():
                    _hide(between)
                surrounding = min(surrounding, len(nest.spans))
            else:
                problem = UNOPENED
        if surrounding:
            nest.spans[surrounding - 1].append(parsed)
        if nest.spans:
            self.by_session[name] = nest
        return problem

    def may_yet_close(self) -> list[Nest]:
        return [nest for nest in self.by_session.values() if any(map(_is_recent, [nest.opening, *nest.records]))]


def _is_recent(parsed: ParsedRecord) -> bool:
    """A running agent's times are the machine's, so they are compared with the machine's clock."""
    return parsed.entry.at is not None and abs(system_clock() - parsed.entry.at) < _ABANDONED_AFTER


def _says_private(parsed: ParsedRecord) -> bool:
    """Only a person's own words count, so that no web page or file that an agent reads can hide a session."""
    said = (event.text for event in parsed.entry.events if event.type == "message" and event.actor == "user")
    return any(_HIDDEN in text for text in said if text)


def _hide(parsed: ParsedRecord) -> None:
    """Its place, time and usage stay."""
    entry = parsed.entry
    parsed.given_key, parsed.record = parsed.key(), HIDDEN_LINE
    messages = (event for event in entry.events if event.type == "message")
    entry.events = [Event("message", event.actor, _HIDDEN, speaker=event.speaker) for event in messages]
    entry.title, entry.origin = None, entry.origin if entry.events else None
