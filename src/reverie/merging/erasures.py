"""Carrying out here the erasures that an archive's store has had.

An erasure leaves only the keys of the lines that it took or rewrote, and stubs of its nodes. So it reaches what the
two stores have in common, and nothing that only this one has seen.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import cached_property, partial
from typing import Any

from sqlalchemy import Connection, Row, insert, select

from reverie.knowledge.ledger import entry_of
from reverie.knowledge.marks import texts_on
from reverie.knowledge.transfer.counterparts import Counterparts
from reverie.knowledge.transfer.statements import Statement
from reverie.lifecycle.erasure.eraser import Eraser
from reverie.lifecycle.erasure.job import Erased, Kind
from reverie.lifecycle.erasure.lines import stored_lines
from reverie.merging.erased_phrases import Removed, removed_from_record, removed_from_text
from reverie.merging.items import Board, removed_from_items
from reverie.privacy.markers import BLANK_LINE, ERASED
from reverie.privacy.phrases import Phrase
from reverie.projects.catalog import Project
from reverie.sessions.hidden.erased_lines import refuse_lines
from reverie.sessions.line_keys import holders_of
from reverie.sessions.skeletons import RETIRED, aged_out_marks, removed_keys
from reverie.sources.fingerprints import fingerprint
from reverie.store import among
from reverie.store.schema.erasure import erased_lines
from reverie.store.schema.knowledge import ledger
from reverie.store.schema.record import sessions
from reverie.store.schema.summaries import summaries


class Erasures:
    """The erasures of one of the archive's projects."""

    def __init__(
        self, here: Connection, there: Connection, ours: Project, theirs: Project, agent: str, now: datetime
    ) -> None:
        self._here, self._there, self._ours, self._theirs = here, there, ours, theirs
        self._agent, self._now = agent, now
        self._marks: defaultdict[str, dict[int, bool]] = defaultdict(dict)  # By session: each key, and `everywhere`.
        marked = select(sessions.c.external_id, *erased_lines.c["key", "everywhere"]).filter_by(project_id=theirs.id)
        marked = marked.join(erased_lines, erased_lines.c.session_id == sessions.c.id)
        for name, key, everywhere in there.execute(marked):
            self._marks[name][key] = everywhere

    def carry_out(self, statements: Sequence[Statement], their_board: Board) -> list[Erased]:
        """Each result lists what went, as the preview of an erasure does."""
        phrases: defaultdict[Removed, set[int]] = defaultdict(set)
        done = self._in_sessions(phrases)
        done += self._in_knowledge(statements, phrases)
        done += self._on_board(their_board, phrases)
        for removed in self._removed_from_summaries():
            phrases.setdefault(removed, set())
        for removed, session_ids in sorted(phrases.items(), key=lambda item: -len(item[0].phrase)):
            done += self._redact(removed, session_ids)
        return done

    def keep_refusing(self, homes: Mapping[str, Project]) -> None:
        """What was erased there must not come in here from a transcript, nor go back in the next archive."""
        for name, marks in self._marks.items():
            named = {"project_id": homes.get(name, self._ours).id, "external_id": name}
            session_id = self._here.scalar(select(sessions.c.id).filter_by(**named))
            if session_id is None:
                theirs = self._their_session(name)
                assert theirs
                kept = {field: getattr(theirs, field) for field in ("source", "created_at", "updated_at", "arrived_at")}
                stub = insert(sessions).values(**named, **kept, content=RETIRED, listed=False)
                session_id = self._here.execute(stub.returning(sessions.c.id)).scalar_one()
            for everywhere in (False, True):
                its_keys = [key for key in marks if marks[key] == everywhere]
                refuse_lines(self._here, session_id, its_keys, everywhere=everywhere)

    def _in_sessions(self, phrases: dict[Removed, set[int]]) -> list[Erased]:
        if not self._marks:
            return []
        keys = {key for marks in self._marks.values() for key in marks}
        holders = set().union(*holders_of(self._here, self._ours.id, keys).values())
        concerned = among(sessions.c.external_id, self._marks) | among(sessions.c.id, holders)
        our_sessions = select(sessions.c.id).filter_by(project_id=self._ours.id)
        done = []
        for session_id in self._here.scalars(our_sessions.where(concerned)).all():
            done += self._in_session(session_id, keys, phrases)
        return done

    def _in_session(self, session_id: int, keys: set[int], phrases: dict[Removed, set[int]]) -> list[Erased]:
        """Erase the lines that are gone there, and note in `phrases` what was taken out of the others."""
        ours = self._here.execute(select(sessions).filter_by(id=session_id)).one()
        theirs, marks = self._their_session(ours.external_id), self._marks.get(ours.external_id, {})
        their_records = {line.key: line.record for line in stored_lines(self._there, theirs)} if theirs else {}
        removed_there = _removed_from(self._there, theirs) if theirs else set()
        is_emptied = bool(theirs and theirs.content == RETIRED and marks and self._has_erased_sessions)
        lines = [line for line in stored_lines(self._here, ours) if line.record != BLANK_LINE]
        going = set()
        for line in lines:
            if line.key in removed_there:
                # Erasing a text also marks every line that retention had removed, since nobody could search those.
                if is_emptied:
                    going.add(line.key)
            elif their_records.get(line.key, BLANK_LINE) != BLANK_LINE:
                for removed in removed_from_record(line.record, their_records[line.key]):
                    phrases[removed].add(session_id)
            elif fingerprint(ours.external_id, line.record) in keys or (line.key in their_records and marks):
                going.add(line.key)
        refused_here = self._here.scalars(select(erased_lines.c.key).filter_by(session_id=session_id)).all()
        if is_emptied and all(line.key in going for line in lines) and (going or marks.keys() - refused_here):
            return self._erase("session", partial(Eraser.session, name=ours.external_id, with_parents=False))
        if going:
            return self._erase("session", lambda eraser: eraser.lines(ours, lambda _chunk, line: line.key in going))
        return []

    def _in_knowledge(self, statements: Sequence[Statement], phrases: dict[Removed, set[int]]) -> list[Erased]:
        erased_from = [statement for statement in statements if statement.text is None or ERASED in statement.text]
        if not erased_from:
            return []
        known, done = Counterparts(self._here, self._ours.id, statements).nodes(), []
        for statement in erased_from:
            node = known.get(statement.name)
            if node is None or node.retired_for == "erased":
                continue
            worded = [row.text for row in texts_on(self._here, self._ours.id, [node.id], "text")]
            if statement.text is None:
                for erased in self._erase("node", partial(Eraser.node, name=node.name)):
                    erased.notices = [f"The note {node.name}: {text}" for text in worded]
                    done.append(erased)
            else:
                for text in worded:
                    for removed in removed_from_text(text, statement.text):
                        phrases.setdefault(removed, set())
        return done

    def _on_board(self, theirs: Board, phrases: dict[Removed, set[int]]) -> list[Erased]:
        if theirs.is_unused:
            return []
        ours = Board(self._here, self._ours.id)
        for removed in removed_from_items(ours, theirs):
            phrases.setdefault(removed, set())
        going = [item for item in ours.items.values() if item.id in theirs.erased]
        if not going:
            return []
        done = self._erase("project", lambda eraser: eraser.items(self._ours.id, [item.id for item in going]))
        for erased in done:
            erased.notices = [f"The {item.entity_type} {item.id}: {item.title}" for item in going]
        return done

    def _removed_from_summaries(self) -> Iterator[Removed]:
        theirs = _summaries(self._there, self._theirs)
        ours = _summaries(self._here, self._ours) if theirs else {}
        for name in ours.keys() & theirs.keys():
            for whole, redacted in zip(ours[name], theirs[name], strict=True):
                yield from removed_from_text(whole or "", redacted or "")

    def _redact(self, removed: Removed, session_ids: set[int]) -> list[Erased]:
        phrase = Phrase(removed.phrase, inside_words=removed.inside_words)
        chosen = self._here.execute(select(sessions).where(among(sessions.c.id, session_ids))).all()
        done = self._erase("text", lambda eraser: eraser.mask_sessions(self._ours.id, chosen, phrase))
        for erased in done:
            erased.matches = phrase.matches
        return done

    def _erase(self, kind: Kind, erase: Callable[[Eraser], None]) -> list[Erased]:
        eraser = Eraser(self._here, [self._ours], self._agent, self._now, limited=False)
        erase(eraser)
        erased = eraser.seal(kind, dry_run=True)
        return [erased] if erased.projects else []

    def _their_session(self, name: str) -> Row[Any] | None:
        return self._there.execute(select(sessions).filter_by(project_id=self._theirs.id, external_id=name)).first()

    @cached_property
    def _has_erased_sessions(self) -> bool:
        rows = self._there.execute(select(ledger).filter_by(action="erase"))
        return any(entry_of(row).account.get("erased") in ("session", "project", "import") for row in rows)


def _removed_from(connection: Connection, session: Row[Any]) -> set[int]:
    """A session that came reduced has only the traces of its lines."""
    return removed_keys(connection, session.id) | aged_out_marks(connection, session.id)


def _summaries(connection: Connection, project: Project) -> dict[str, Sequence[str | None]]:
    written = select(sessions.c.external_id, *summaries.c["title", "text", "open_items"]).filter_by(
        project_id=project.id
    )
    rows = connection.execute(written.join(summaries, summaries.c.session_id == sessions.c.id))
    return {name: texts for name, *texts in rows}
