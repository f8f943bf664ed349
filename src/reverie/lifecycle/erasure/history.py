"""Erasing whole sessions and imports from the record, with every copy that a fork holds."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any

from sqlalchemy import Row, delete, select, update

from reverie.lifecycle.erasure.graph import erase_knowledge_from
from reverie.lifecycle.erasure.job import Gone, Job
from reverie.lifecycle.erasure.lineage import hand_back, parents_of
from reverie.lifecycle.erasure.lines import Line, Rewriter, count_messages, kinship_of, lines_of
from reverie.lifecycle.erasure.tables import forget_events, forget_sessions, note_receivers
from reverie.lifecycle.removal import retire_sessions
from reverie.moments import to_micros
from reverie.privacy.markers import BLANK_LINE
from reverie.privacy.phrases import Phrase
from reverie.sessions.chunks import unpack_keys
from reverie.sessions.events import EventRow
from reverie.sessions.hidden.erased_lines import refuse_lines
from reverie.sessions.imports import UNDONE
from reverie.sessions.line_keys import holders_of
from reverie.sessions.skeletons import RETIRED, aged_out_marks, removed_keys, session_events
from reverie.sources.fingerprints import likenesses_in
from reverie.store import among
from reverie.store.schema.record import chunks, sessions, usage


def erase_sessions(job: Job, chosen: Sequence[Row[Any]], *, with_parents: bool) -> None:
    erasure = _HistoryErasure(job)
    for session in chosen:
        if not with_parents:
            parents = parents_of(job.connection, session)
            erasure.spare(parents)
            hand_back(job, session, parents)
        erasure.take_whole(session, inherited_too=True)
        erasure.sources.add(session.id)
    erasure.finish()


def erase_lines(job: Job, session: Row[Any], unwanted: Callable[[Row[Any], Line], bool]) -> None:
    erasure = _HistoryErasure(job)
    erasure.blank(session, unwanted)
    erasure.finish()


def erase_import(job: Job, import_id: str) -> None:
    """Take out what one import added. What it merely repeated stays where it came first."""
    here = chunks.c.project_id == job.project.id
    imported = here & (chunks.c.import_id == import_id)
    added = select(chunks.c.session_id).where(imported)
    others = select(chunks.c.session_id).where(here, chunks.c.import_id.not_in([import_id, UNDONE]))
    shared = set(job.connection.scalars(others.where(chunks.c.session_id.in_(added)).distinct()))
    erasure = _HistoryErasure(job)
    for session in job.connection.execute(select(sessions).where(sessions.c.id.in_(added))).all():
        numbers = set(job.connection.scalars(select(chunks.c.number).where(imported).filter_by(session_id=session.id)))
        its_events = list(session_events(job.connection, session))
        erasure.events.update(event.id for event in its_events if event.chunk in numbers)
        if session.id in shared:
            erasure.blank(session, lambda chunk, _line: bool(chunk.import_id == import_id))
            job.touched[session.id] |= numbers
            _drop_usage(job, session, its_events, numbers)
        else:
            erasure.take_whole(session, inherited_too=False)
            if not session.retired_chunk:  # If it was retired before, knowledge may rest on lines of another import.
                erasure.sources.add(session.id)
    erasure.finish()
    job.connection.execute(update(chunks).where(imported).values(import_id=UNDONE))


def _drop_usage(job: Job, session: Row[Any], its_events: Sequence[EventRow], numbers: set[int]) -> None:
    """Drop the responses that some chunks brought. A response names no line, so it follows the event before it."""
    for subagent in (False, True):
        timeline = sorted(
            (event.at, event.id, event.chunk in numbers) for event in its_events if bool(event.stream) == subagent
        )
        spent = {"project_id": session.project_id, "session_id": session.id, "subagent": subagent}
        going = [
            response
            for response, at in job.connection.execute(select(usage.c.response, usage.c.at).filter_by(**spent))
            if (before := bisect_right(timeline, to_micros(at), key=itemgetter(0))) and timeline[before - 1][2]
        ]
        job.connection.execute(delete(usage).filter_by(**spent).where(among(usage.c.response, going)))


class _HistoryErasure:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._rewriter = Rewriter(job)
        self._whole: dict[int, Row[Any]] = {}
        self._origins: set[int] = set()
        self._spared: set[int] = set()
        self.sources: set[int] = set()  # No knowledge may rest on these sessions any more.
        self.events: set[int] = set()  # No knowledge may rest on these events any more.

    def spare(self, parents: Sequence[Row[Any]]) -> None:
        """The lines that these sessions hold stay there, and in their other forks."""
        self._spared.update(parent.id for parent in parents)
        if parents:
            self._job.notices.append(
                f"The lines that it shares with {', '.join(parent.external_id for parent in parents)} stay there. "
                "`with_parents` (`--with-parents`) erases those too."
            )

    def take_whole(self, session: Row[Any], *, inherited_too: bool) -> None:
        """`inherited_too` also takes, from any session that is not spared, the lines that this one repeats."""
        job = self._job
        self._whole[session.id] = session
        job.touched[session.id].update(range(1, session.last_chunk + 1))
        its_events = self._rewriter.events_by_chunk(session)
        for chunk, content in self._rewriter.contents_despite_damage(session):
            if content is None:
                self._take_damaged(session, chunk, its_events[chunk.number], inherited_too)
            else:
                self._take(session, lines_of(chunk, content, its_events[chunk.number]), inherited_too)
        if inherited_too:
            reduced = removed_keys(job.connection, session.id)
            reduced -= self._held_by_spared(reduced)
            refuse_lines(job.connection, session.id, reduced, everywhere=False)
            aged_out = aged_out_marks(job.connection, session.id)
            aged_out -= self._held_by_spared(aged_out)
            refuse_lines(job.connection, session.id, aged_out, everywhere=job.everywhere)
            self._origins |= reduced | aged_out

    def blank(self, session: Row[Any], unwanted: Callable[[Row[Any], Line], bool]) -> None:
        its_events = self._rewriter.events_by_chunk(session)
        title = Phrase(session.title) if session.title and session.title.strip() else None
        for chunk, content in self._rewriter.contents(session):
            before = [self._rewriter.changed.get(event.id, event) for event in its_events[chunk.number]]
            lines = lines_of(chunk, content, before)
            going = [line for line in lines if line.record != BLANK_LINE and unwanted(chunk, line)]
            if not going:
                continue
            self._take(session, going, inherited_too=False)
            said = [(event.text or "").encode() for line in going for event in line.events]
            if title and title.suspects(b"\n".join([*said, *(line.record for line in going)])):
                self._job.connection.execute(update(sessions).filter_by(id=session.id).values(title=None))
            for line in going:
                self.events.update(event.id for event in line.events)
                line.blank()
            self._rewriter.save(chunk, lines, before)

    def finish(self) -> None:
        job, whole = self._job, self._whole
        self._blank_copies()
        self._rewriter.finish()
        note_receivers(job)
        job.counts.sessions += sum(session.listed and session.content != RETIRED for session in whole.values())
        erase_knowledge_from(job, Gone(self.sources, self.events))
        job.gone.sessions |= self.sources
        job.gone.events |= self.events
        retire_sessions(job.connection, job.project.id, list(whole), job.draft.now, erased=True)
        forget_events(job, self.events)
        forget_sessions(job, list(whole.values()))

    def _take(self, session: Row[Any], lines: Sequence[Line], inherited_too: bool) -> None:
        own: list[Line] = []
        inherited: list[Line] = []
        staying = self._held_by_spared({line.origin for line in lines})
        for line in lines:
            repeats = not inherited_too and any(event.repeated for event in line.events)
            (inherited if repeats or line.origin in staying else own).append(line)
        self._rewriter.refuse(session, own)
        self._rewriter.refuse(session, inherited, copies=False)
        self._origins.update(kinship_of(own))
        self._job.counts.lines += sum(line.record != BLANK_LINE for line in lines)
        self._job.counts.messages += count_messages(lines)

    def _take_damaged(
        self, session: Row[Any], chunk: Row[Any], its_events: Sequence[EventRow], inherited_too: bool
    ) -> None:
        """Its lines cannot be read, so only their keys can find their copies and keep them from landing again."""
        job = self._job
        if inherited_too:
            keys = set(unpack_keys(chunk.line_keys or b""))
            keys -= self._held_by_spared(keys)
            refuse_lines(job.connection, session.id, keys, everywhere=job.everywhere)
            self._origins |= keys
        job.counts.lines += chunk.lines
        job.counts.messages += sum(event.type == "message" and bool(event.text) for event in its_events)

    def _held_by_spared(self, keys: set[int]) -> set[int]:
        holders = holders_of(self._job.connection, self._job.project.id, keys) if self._spared else {}
        return {key for key, session_ids in holders.items() if session_ids & self._spared}

    def _blank_copies(self) -> None:
        job, origins = self._job, frozenset(self._origins)
        holders = set().union(*holders_of(job.connection, job.project.id, origins).values())
        holders -= self._whole.keys() | self._spared
        aged = [session.external_id for session in self._whole.values() if session.removals]

        def is_copy(_chunk: Row[Any], line: Line) -> bool:
            marks = line.kinship()
            if aged and line.is_bare():
                marks.update(likenesses_in(aged, line.record))
            return not origins.isdisjoint(marks)

        before = job.counts.lines
        for session in job.connection.execute(select(sessions).where(among(sessions.c.id, holders))).all():
            self.blank(session, is_copy)
        if copies := job.counts.lines - before:
            job.notices.append(
                f"Lines that are copies in other sessions (forks, resumes or their parents): {copies:,}."
            )
