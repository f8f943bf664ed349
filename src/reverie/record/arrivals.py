"""A record on its way into the store: masked, parsed and checked."""

import secrets
from collections.abc import Sequence

from msgspec import Struct
from sqlalchemy import Connection

from reverie.hashing import key_of
from reverie.record.erased_lines import any_refused, fingerprint, likeness, likenesses_in, refused_keys
from reverie.record.fitness import check_entry
from reverie.record.masking import mask_record
from reverie.sources.entries import Entry
from reverie.sources.files import LONGEST_RECORD
from reverie.sources.records import Skipped, skipped_for, storable
from reverie.sources.source import Parser


class Arrival(Struct, gc=False):
    """A masked record, and what its source made of it."""

    record: bytes
    entry: Entry
    given_key: int | None = None  # For one whose record and entry no longer tell it.
    is_appended: bool = False

    def key(self) -> int:
        """What its session knows it by."""
        entry = self.entry
        if self.given_key is not None:
            return self.given_key
        if entry.key is None:
            return key_of(self.record)
        return key_of(entry.key if entry.key == entry.origin else f"{entry.conversation.session}\0{entry.key}")

    def mark_appended(self) -> None:
        """It is new whatever it says, even if the same words were stored or erased before."""
        self.given_key, self.is_appended = secrets.randbits(63), True

    def erasure_marks(self) -> list[int]:
        """What `erased_lines` would know it by."""
        if self.is_appended:
            return []
        entry = self.entry
        marks = [fingerprint(entry.conversation.session, self.record)]
        if entry.origin:
            marks.append(key_of(entry.origin))
        elif entry.key is None and not any(event.text for event in entry.events):
            marks += likenesses_in({entry.conversation.session, *entry.ancestors}, self.record)
            if not entry.usage:
                marks.append(likeness(self.record))
        return marks


def understand(parser: Parser, record: bytes, *, is_plain: bool = False) -> Arrival | Skipped:
    """Mask a record, then parse it: nothing that a parser returns has seen a secret.

    A plain record is one in which `screening` found nothing to mask or replace.
    """
    if len(record) > LONGEST_RECORD or b"\n" in record:
        return Skipped(f"a record must be one line of at most {LONGEST_RECORD >> 20} MiB")
    masked = record if is_plain else mask_record(record)
    try:
        if not masked.isascii():
            masked.decode()
        entry = parser.parse(masked if is_plain else storable(masked))
        check_entry(entry)
    except (ValueError, RecursionError) as error:
        return skipped_for(error, masked)
    return Arrival(masked, entry)


def without_erased(connection: Connection, project_id: int, arrivals: Sequence[Arrival]) -> Sequence[Arrival]:
    if not any_refused(connection):
        return arrivals
    marks = [arrival.erasure_marks() for arrival in arrivals]
    refused = refused_keys(connection, project_id, {key for keys in marks for key in keys})
    return [arrival for arrival, keys in zip(arrivals, marks, strict=True) if refused.isdisjoint(keys)]
