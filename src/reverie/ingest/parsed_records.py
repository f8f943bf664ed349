"""A record on its way into the store: masked, parsed and checked."""

import secrets
from collections.abc import Collection, Sequence
from typing import NamedTuple

from msgspec import Struct
from sqlalchemy import Connection

from reverie.hashing import key_of
from reverie.ingest.typed_tags import Tags, cut_typed
from reverie.ingest.validation import check_entry
from reverie.privacy.private_spans import has_tag, without_pairs_in_record
from reverie.privacy.secrets import Masker
from reverie.sessions.hidden.erased_lines import any_refused, refused_keys
from reverie.sources.entries import Entry
from reverie.sources.escapes import storable
from reverie.sources.files import LONGEST_RECORD
from reverie.sources.fingerprints import fingerprint, likeness, likenesses_in
from reverie.sources.records import Skipped, skipped_for
from reverie.sources.source import Parser


class Former(NamedTuple):
    """What a record was known by before it was masked or hidden in its session. It is never stored."""

    key: int
    origin: str | None


class ParsedRecord(Struct, gc=False):
    """A masked record, and what its source made of it."""

    record: bytes
    entry: Entry
    given_key: int | None = None  # Its key, if that can no longer be computed from `record` and `entry`.
    is_appended: bool = False
    parser_version: int | None = None  # The version that parsed it, if that was on another machine.
    given_origin: int | None = None  # The key of its origin, likewise.
    path: str = ""  # The file and line that it was read from, if any.
    line: int | None = None
    tags: Tags | None = None
    secrets: Collection[bytes] = ()  # The values that were masked in it, which its session may repeat.
    unmasked: bytes | None = None  # The record as it came, if masking changed it. It is never stored.
    keeps_shape: bool = False  # Whether an application reads it back, so that a tag may cut only its strings.
    former: Former | None = None

    @property
    def opens_span(self) -> bool:
        return bool(self.tags and self.tags.typed.opens)

    @property
    def closes_span(self) -> bool:
        return bool(self.tags and self.tags.typed.kept_after_closing is not None)

    def key(self) -> int:
        """What its session knows it by."""
        entry = self.entry
        if self.given_key is not None:
            return self.given_key
        if entry.key is None:
            return key_of(self.record)
        return key_of(entry.key if entry.key == entry.origin else f"{entry.conversation.session}\0{entry.key}")

    def note_former(self) -> None:
        self.former = self.former or Former(self.key(), self.entry.origin)

    def mark_appended(self) -> None:
        """It is new whatever it says, even if the same words were stored or erased before."""
        self.given_key, self.is_appended = secrets.randbits(63), True

    def erasure_marks(self) -> list[int]:
        """What `erased_lines` would know it by."""
        if self.is_appended:
            return []
        entry = self.entry
        marks = [fingerprint(entry.conversation.session, self.record)]
        if self.former and self.former.origin:
            marks.append(key_of(self.former.origin))
        if self.given_origin or entry.origin:
            marks.append(self.given_origin or key_of(entry.origin or ""))
        elif entry.key is None and not any(event.text for event in entry.events):
            marks += likenesses_in({entry.conversation.session, *entry.ancestors}, self.record)
            if not entry.usage:
                marks.append(likeness(self.record))
        return marks


def parse_record(parser: Parser, record: bytes, *, is_plain: bool = False) -> ParsedRecord | Skipped:
    """Mask a record, then parse it: nothing that a parser returns has seen a secret.

    A plain record is one in which the prefilter found nothing to mask or mend.
    """
    if len(record) > LONGEST_RECORD or (not is_plain and b"\n" in record):
        return Skipped(f"a record must be one line of at most {LONGEST_RECORD >> 20} MiB")
    masked, tags = record, None
    values: Collection[bytes] = ()
    try:
        if not is_plain:
            masked, tags, values = _masked(parser, record)
            if not masked.isascii():
                masked.decode()
        entry = parser.parse(masked if is_plain else storable(masked))
        check_entry(entry)
    except (ValueError, RecursionError) as error:
        return skipped_for(error, masked)
    if tags and tags.place == "message" and not entry.events:  # Once cut, it proved to repeat the record before.
        tags = tags._replace(place="copy")
    if tags and tags.problem:
        entry.problem = tags.problem
    return ParsedRecord(masked, entry, tags=tags, secrets=values, unmasked=None if masked is record else record)


def _masked(parser: Parser, record: bytes) -> tuple[bytes, Tags | None, set[bytes]]:
    masker = Masker()
    if has_tag(record):
        masked, tags = cut_typed(parser, masker.record(without_pairs_in_record(record)))
    else:
        masked, tags = masker.record(record), None
    return masked, tags, masker.values


def without_erased(
    connection: Connection, project_id: int, parsed_records: Sequence[ParsedRecord]
) -> Sequence[ParsedRecord]:
    if not any_refused(connection):
        return parsed_records
    marks = [parsed.erasure_marks() for parsed in parsed_records]
    refused = refused_keys(connection, project_id, {key for keys in marks for key in keys})
    return [parsed for parsed, keys in zip(parsed_records, marks, strict=True) if refused.isdisjoint(keys)]
