"""Claude Code's queue of prompts. One that is typed during a turn may be written nowhere else."""

from collections.abc import Sequence
from typing import NamedTuple

from reverie.sources.content import dig, flattened
from reverie.sources.prompts import words_key
from reverie.sources.records import decoded

_MOST_WAITING = 200


class _Queued(NamedTuple):
    record: int | None  # What `_identity` gives for the record that holds its text.
    words: int


class Queue:
    def __init__(self) -> None:
        self._waiting: list[_Queued] = []
        self._absorbed: list[_Queued] = []
        self._attached: list[int] = []
        self._only_records: set[int | None] = set()

    def is_only_record(self, record: bytes) -> bool:
        """Whether it holds a prompt that the running turn took in, and that no attachment repeats."""
        return bool(self._only_records) and _identity(decoded(record)) in self._only_records

    def foresee(self, records: Sequence[bytes]) -> None:
        for record in records:
            is_active = self._waiting or self._absorbed
            # Most records begin like this, and the queue's never do.
            if not is_active and record.startswith(b'{"parentUuid"'):
                continue
            if _names(record, b'"queue-operation"') or (is_active and b'"queued_command"' in record):
                fields = decoded(record)
                if isinstance(fields, dict) and fields.get("type") == "queue-operation":
                    self._operate(fields)
                elif isinstance(fields, dict) and dig(fields, "attachment", "type") == "queued_command":
                    self._attach(words_key("", flattened(fields["attachment"].get("prompt"))))
            elif self._absorbed and _names(record, b'"assistant"'):
                self._absorbed.clear()  # An attachment comes before the reply.

    def _operate(self, fields: dict[str, object]) -> None:
        operation, text = fields.get("operation"), dig(fields, "content")
        is_prompt = text and not text.startswith('{"task_id"')  # Some releases queue a task's notice as JSON.
        own = _Queued(_identity(fields) if is_prompt else None, words_key("", text or ""))
        if operation == "enqueue":
            self._waiting = [*self._waiting[-_MOST_WAITING:], own]
        elif operation == "popAll":  # The person took them back to edit.
            self._waiting.clear()
        elif operation in ("dequeue", "remove"):
            queued = next((queued for queued in self._waiting if not text or queued.words == own.words), None)
            if queued:
                self._waiting.remove(queued)
            # Older releases give no reason, and remove a prompt only to hand it to the model.
            if operation == "remove" and fields.get("reason") in (None, "absorbed_mid_turn"):
                self._absorb(own if text or not queued else queued)

    def _absorb(self, queued: _Queued) -> None:
        if queued.words in self._attached:
            self._attached.remove(queued.words)
        elif queued.record is not None:
            self._absorbed.append(queued)
            self._only_records.add(queued.record)

    def _attach(self, words: int) -> None:
        if queued := next((queued for queued in self._absorbed if queued.words == words), None):
            self._absorbed.remove(queued)
            self._only_records.discard(queued.record)
        else:
            self._attached = [*self._attached[-_MOST_WAITING:], words]


def _names(record: bytes, quoted: bytes) -> bool:
    """A record's type is near one of its ends, so the bulk of a long one need not be searched."""
    return record.find(quoted, 0, 600) >= 0 or record.find(quoted, -100) >= 0


def _identity(fields: object) -> int:
    """A key for a record of the queue that is the same before and after masking."""
    is_notice = (dig(fields, "content") or "").startswith("<task-")
    return hash((dig(fields, "operation"), dig(fields, "timestamp"), is_notice))
