"""Taking a phrase, or secrets, out of everything in a project, and leaving the rest."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from operator import attrgetter
from typing import Any

from sqlalchemy import Row, delete, select, union, update

from reverie.ingest.saved_positions import encrypt_old_positions
from reverie.knowledge.anchors import rename_awaited
from reverie.lifecycle.erasure.graph import redact_knowledge
from reverie.lifecycle.erasure.job import Job
from reverie.lifecycle.erasure.lines import (
    EVENT_TEXTS,
    Line,
    Rewriter,
    count_messages,
    damage_notice,
    lines_of,
    readable_contents,
)
from reverie.lifecycle.erasure.masked_keys import KeyChanges
from reverie.lifecycle.erasure.tables import note_receivers, redact_tables
from reverie.privacy.markers import BLANK_LINE
from reverie.privacy.masking_key import sealed
from reverie.privacy.phrases import CONTEXT_BYTES, MOST_SHOWN, Match, Phrase
from reverie.privacy.redactions import Redaction, Secrets, secret_values
from reverie.privacy.secrets import MASKING_VERSION, Masker
from reverie.projects.catalog import DEFAULT, PERSONAL
from reverie.sessions.activity import MAINTENANCE_ACTOR
from reverie.sessions.derivations import SECRETS, record_versions
from reverie.sessions.events import EventRow
from reverie.sessions.hidden.erased_lines import refuse_lines
from reverie.sessions.hidden.masked_values import save_marks
from reverie.sessions.line_keys import holders_of
from reverie.sessions.skeletons import aged_out_marks, removed_keys, rewrite_skeletons
from reverie.sources.fingerprints import fingerprint
from reverie.store import among
from reverie.store.schema.knowledge import ledger, nodes
from reverie.store.schema.privacy import unmasked
from reverie.store.schema.record import project_keys, projects, sessions

# Any other actor is a role that an application made up.
_OWN_ACTORS = frozenset({"user", "assistant", "agent", "tool", "system", MAINTENANCE_ACTOR})
_SHORTEST_CUT = 400  # A tool's event keeps this much of its text, and may end within a word.


def redact_project(job: Job, phrase: Phrase) -> None:
    rerouted = _redact_project_names(job, phrase)
    redactor = _Redactor(job, phrase, Rewriter(job))
    for session in _sessions_of(job):
        phrase.session = session.external_id
        redactor.redact(session, rerouted=rerouted)
        if session.removals:
            _refuse_unsearched(job, session)
    phrase.session = None
    _finish(job, phrase, redactor.rewriter)


def mask_project(job: Job) -> None:
    """A value is masked where its own session repeats it, and in the project's knowledge."""
    connection, rewriter, every_value = job.connection, Rewriter(job), set()
    rerouted = _redact_project_names(job, Secrets(Masker()))
    its_sessions, keys = _sessions_of(job), KeyChanges(connection, job.project.id)
    for session in its_sessions:
        values = {value for content in readable_contents(connection, session) for value in secret_values(content)}
        save_marks(connection, job.project.id, session.external_id, values, pending=False)
        _Redactor(job, Secrets(Masker(), values), rewriter, keys).redact(session, rerouted=rerouted)
        every_value |= values
    keys.write()
    encrypt_old_positions(connection)
    _finish(job, Secrets(Masker(), every_value), rewriter)
    connection.execute(delete(unmasked).where(among(unmasked.c.session_id, [session.id for session in its_sessions])))
    record_versions(connection, [(session.id, SECRETS, MASKING_VERSION) for session in its_sessions])


def mask_sessions(job: Job, chosen: Sequence[Row[Any]], redaction: Redaction) -> None:
    rewriter, keys = Rewriter(job), KeyChanges(job.connection, job.project.id)
    for session in chosen:
        _Redactor(job, redaction, rewriter, keys).redact(session, rerouted=False)
    keys.write()
    _finish(job, redaction, rewriter)


def _sessions_of(job: Job) -> Sequence[Row[Any]]:
    return job.connection.execute(select(sessions).filter_by(project_id=job.project.id)).all()


def _finish(job: Job, redaction: Redaction, rewriter: Rewriter) -> None:
    """After the sessions' lines, redact all that was drawn from them."""
    rewriter.finish()
    job.counts.sessions = len(job.touched)
    note_receivers(job)
    redacted_events = {key: event.text or "" for key, event in rewriter.changed.items()}
    redact_knowledge(job, redaction, redacted_events)
    redact_tables(job, redaction)
    _note_ids_in_ledger(job, redaction)


def _note_ids_in_ledger(job: Job, redaction: Redaction) -> None:
    here = {"project_id": job.project.id}
    named = union(select(nodes.c.message_id).filter_by(**here), select(ledger.c.agent).filter_by(**here))
    ids = "\0".join(filter(None, job.connection.scalars(named)))
    if redaction.text(ids) != ids:
        job.notices.append("It is also in the id of a cited message or of an agent. The ledger keeps those.")


def _redact_project_names(job: Job, redaction: Redaction) -> bool:
    """Returns whether a name or a folder has stopped leading to the project."""
    connection, project = job.connection, job.project
    keys = connection.scalars(select(project_keys.c.key).filter_by(project_id=project.id))
    unwanted = [key for key in keys if redaction.text(place := key.partition(":")[2]) != place]
    connection.execute(delete(project_keys).where(among(project_keys.c.key, unwanted)))
    job.counts.other += len(unwanted)
    if unwanted:
        job.notices.append("It is in a project's folder, remote or former name, which will no longer lead there.")
    # Under another name, `personal` would be pushed and served like any project.
    if project.name not in (DEFAULT, PERSONAL) and (name := redaction.text(project.name)) != project.name:
        job.project = project._replace(name=f"{name}~{project.id}")
        connection.execute(update(projects).filter_by(id=project.id).values(name=job.project.name))
        job.counts.other += 1
        job.notices.append(f"It is in a project's name, which becomes {job.project.name!r}.")
    return bool(unwanted) or job.project != project


def _refuse_unsearched(job: Job, session: Row[Any]) -> None:
    """Any line that retention removed may have held the text, so no later fork or import may bring one back."""
    removed = removed_keys(job.connection, session.id)
    still_held = holders_of(job.connection, job.project.id, removed)
    refuse_lines(job.connection, session.id, removed - still_held.keys(), everywhere=False)
    aged_out = aged_out_marks(job.connection, session.id) - still_held.keys()
    refuse_lines(job.connection, session.id, aged_out, everywhere=job.everywhere)


def _first_mask(session: str, before: bytes, after: bytes) -> list[Match]:
    """What surrounds a new mask lets a person judge it, without the secret being shown."""
    start = next((place for place, (old, new) in enumerate(zip(before, after, strict=False)) if old != new), 0)
    end = after.find(b"]", start) + 1
    if not after[start:end].startswith(b"[masked"):
        return []
    parts = after[max(start - CONTEXT_BYTES, 0) : start], after[start:end], after[end : end + CONTEXT_BYTES]
    return [Match(session, *(part.decode(errors="ignore") for part in parts))]


class _Redactor:
    def __init__(self, job: Job, redaction: Redaction, rewriter: Rewriter, keys: KeyChanges | None = None) -> None:
        self._job = job
        self._keys = keys
        self._redaction = redaction
        self.rewriter = rewriter

    def redact(self, session: Row[Any], *, rerouted: bool) -> None:
        job, redaction = self._job, self._redaction
        name = redaction.text(session.external_id)
        # Under another name, or in another project, the session would not know its own lines again.
        unrecognisable = rerouted or name != session.external_id
        its_events = self.rewriter.events_by_chunk(session)
        is_damaged = False
        for chunk, content in self._contents(session):
            before = its_events[chunk.number]
            if content is None:
                is_damaged = True
                self._redact_events(chunk, before)
                continue
            if unrecognisable:
                lines = lines_of(chunk, content, before)
                self.rewriter.refuse(session, lines)
                if rerouted:  # Its forks, too, would now go to another project.
                    refuse_lines(job.connection, session.id, [line.origin for line in lines], everywhere=job.everywhere)
            if redaction.suspects(content) or self._suspects(before):
                self._redact_chunk(session, chunk, lines_of(chunk, content, before), before)
        if session.removals:
            job.counts.other += rewrite_skeletons(job.connection, session, self._skeleton)
        name = self._redact_heading(session, name)
        if is_damaged:
            job.notices.append(damage_notice(job.project.name, name))

    def _contents(self, session: Row[Any]) -> Iterator[tuple[Row[Any], bytes | None]]:
        """Masking does what it can. An erasure promises that the text is gone, so a damaged chunk must stop it."""
        if isinstance(self._redaction, Secrets):
            return self.rewriter.contents_despite_damage(session)
        return self.rewriter.contents(session)

    def _redact_events(self, chunk: Row[Any], before: list[EventRow]) -> None:
        """The chunk is damaged. Its bytes stay as they are, since they may be the only copy."""
        after = self._skeleton(before)
        if changed := [old for old, new in zip(before, after, strict=True) if old != new]:
            self._job.counts.lines += len({event.line for event in changed})
            self._job.counts.messages += sum(event.type == "message" for event in changed)
            self.rewriter.save_events(chunk, after, before)

    def _redact_chunk(self, session: Row[Any], chunk: Row[Any], lines: list[Line], before: list[EventRow]) -> None:
        redacted = list(map(self._line, lines))
        changed = [(old, new) for old, new in zip(lines, redacted, strict=True) if old != new]
        if not changed:
            return
        was, now = zip(*changed, strict=True)
        if isinstance(self._redaction, Secrets):  # A later import masks these lines itself, and they get other keys.
            self.rewriter.refuse(session, now, copies=False)
            came_as = [sealed(fingerprint(session.external_id, line.record)) for line in was]
            refuse_lines(self._job.connection, session.id, came_as, everywhere=False)
            if self._keys:
                self._keys.note(session, self._redaction)
            for old, new in changed[: MOST_SHOWN - len(self._job.masks)]:
                self._job.masks += _first_mask(session.external_id, old.record, new.record)
        else:
            self.rewriter.refuse(session, was)
        self._job.counts.lines += len(was)
        self._job.counts.messages += count_messages([old for old, new in changed if old.events != new.events])
        self.rewriter.save(chunk, redacted, before)

    def _line(self, line: Line) -> Line:
        record = self._redaction.record(line.record)
        if record == line.record and not self._suspects(line.events):
            return line
        events = [self._event(event, cut=record != line.record) for event in line.events]
        only_in_events = record == line.record and [new.text for new in events] != [old.text for old in line.events]
        if only_in_events and isinstance(self._redaction, Phrase):
            record = BLANK_LINE  # The match is spread over several of its strings.
        return replace(line, record=record, events=events)

    def _event(self, event: EventRow, *, cut: bool = False) -> EventRow:
        fields: dict[str, Any] = {name: self._redaction.optional(getattr(event, name)) for name in EVENT_TEXTS}
        if event.actor in _OWN_ACTORS:
            del fields["actor"]
        if cut and event.text and event.pointer:  # Its text is only the start of what the line holds.
            fields["text"] = self._redaction.opening(event.text)
        elif event.text and event.pointer and len(event.text) >= _SHORTEST_CUT:
            fields["text"] = self._redaction.text(f"{event.text}x").removesuffix("x")
        return event._replace(**fields)

    def _skeleton(self, events: list[EventRow]) -> list[EventRow]:
        return list(map(self._event, events)) if self._suspects(events) else events

    def _suspects(self, events: Sequence[EventRow]) -> bool:
        texts = chain.from_iterable(map(attrgetter(*EVENT_TEXTS), events))
        return self._redaction.suspects("\n".join(filter(None, texts)).encode())

    def _redact_heading(self, session: Row[Any], name: str) -> str:
        """Returns the id that the session now has."""
        job, redaction = self._job, self._redaction
        heading = {field: redaction.optional(getattr(session, field)) for field in ("title", "folder", "branch")}
        if session.title and session.id in job.touched:
            heading["title"] = redaction.opening(session.title)
        if name != session.external_id:
            heading["external_id"] = renamed = f"{name}~{session.id}"
            rename_awaited(job.draft, session.external_id, renamed)
        if any(getattr(session, field) != value for field, value in heading.items()):
            job.connection.execute(update(sessions).filter_by(id=session.id).values(heading))
            job.counts.other += 1
        return heading.get("external_id") or name
