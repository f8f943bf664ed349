"""What later records of a Codex rollout say of earlier ones: which were typed, were a summary, or were rolled back."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import filterfalse

from reverie.sources.formats.codex_lines import Line, decode_line, speech_of
from reverie.sources.injected import own_words
from reverie.sources.prompts import words_key
from reverie.text.lazy_patterns import lazy_pattern

_TELLING = lazy_pattern(rb'"(?:user|user_message|UserMessage|assistant|compacted|thread_rolled_back)"')
# Most records show by their first bytes that they are of no use here.
_PASSED_OVER = lazy_pattern(
    rb'\{"timestamp":"[^"]*+",(?:"ordinal":\d++,)?"type":"\w++","payload":\{"type":"'
    rb"(?!message|user_message|item_completed|thread_rolled_back)"
)
_HEAD, _TAIL = 320, 120  # A record's types and role lie this near to one of its ends.
_PRIVATE_TAG = lazy_pattern(rb"</?private", re.IGNORECASE)


class Outlook:
    """It knows a record by its bytes. One that masking alters is read without this help."""

    def __init__(self) -> None:
        self._has_events = False
        self._unmarked: dict[int, int] = {}  # The prompts given to the model that no event has shown as typed.
        self._last_event = 0
        self._typed: set[int] = set()
        self._turns: list[int] = []  # The record that opens each turn.
        self._item_turns: list[int] = []  # The same for a rollout without events.
        self._rolled_back: set[int] = set()
        self._last_reply = b""
        self._summaries: set[int] = set()

    def is_typed(self, record: bytes) -> bool:
        return hash(record) in self._typed

    def is_harness_text(self, record: bytes) -> bool:
        # A tag that opens a private span must never be passed over as plain text.
        is_unmarked = self._has_events and hash(record) in self._unmarked and not _PRIVATE_TAG.search(record)
        return is_unmarked or hash(record) in self._summaries

    def is_rolled_back(self, record: bytes) -> bool:
        """Whether it opens a turn that was taken back."""
        return hash(record) in self._rolled_back

    def foresee(self, records: Sequence[bytes]) -> None:
        for record in filterfalse(_PASSED_OVER.match, records):
            telling = _TELLING.search(record, 0, _HEAD) or _TELLING.search(record, max(len(record) - _TAIL, 0))
            if telling and telling[0] == b'"assistant"':
                self._last_reply = record
            elif telling:
                with suppress(ValueError, RecursionError):
                    self._note(record, decode_line(record))

    def _note(self, record: bytes, line: Line) -> None:
        if (payload := line.payload) is None:
            return
        speech = speech_of(line.type, payload)
        if line.type == "compacted" and self._last_reply:
            reply = decode_line(self._last_reply)
            summary = reply.payload and speech_of(reply.type, reply.payload)
            if summary and summary.texts and str(payload.message).rstrip().endswith(summary.texts[-1].rstrip()):
                self._summaries.add(hash(self._last_reply))
        elif payload.type == "thread_rolled_back" and (count := payload.num_turns or 0) > 0:
            turns = self._turns if self._has_events else self._item_turns
            self._rolled_back.update(turns[-count:])
            del turns[-count:]
        elif speech and speech.role == "user" and (words := " ".join(filter(None, map(own_words, speech.texts)))):
            self._note_prompt(hash(record), words_key("user", words), is_event=line.type == "event_msg")

    def _note_prompt(self, record: int, words: int, *, is_event: bool) -> None:
        if is_event:
            item = next((item for item in reversed(self._unmarked) if self._unmarked[item] == words), None)
            if item is not None:
                del self._unmarked[item]
                self._typed.add(item)
            self._turns.append(record if item is None else item)
            self._has_events = True
            self._last_event = words if item is None else 0
        elif words == self._last_event:
            self._typed.add(record)
            self._last_event = 0
        else:
            self._unmarked[record] = words
            self._item_turns.append(record)
