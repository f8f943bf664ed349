"""Sessions whose digestion was given up."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct
from sqlalchemy import Connection, Row

from reverie.errors import ReverieError
from reverie.operations.arguments import AllProjects, Limit, ProjectName
from reverie.operations.registry import operation
from reverie.operations.rem_context import Offset, RemContext
from reverie.rem.dead_letters import DeadLetter, count_letters, described, letters_in, pass_over, remove_letters
from reverie.rem.runs import RunState
from reverie.store import among
from reverie.store.schema.record import sessions

_PERMISSION = "kg.admin.historical_consolidation"


class DeadLetters(Struct):
    dead_letters: list[DeadLetter]
    total: int
    notices: list[str]


class Reprocessed(Struct):
    requeued: list[str]
    run: RunState | None

    @property
    def ok(self) -> bool:
        return self.run is None or self.run.ok


class Discarded(Struct):
    removed: list[DeadLetter]


class DeadLetterOperations(RemContext):
    @operation(toolset="graph", role="reader", permission="rem.read", command="rem dead-letters")
    def kg_dead_letter_list(
        self, *, project: ProjectName = None, all_projects: AllProjects = False, limit: Limit = 50, offset: Offset = 0
    ) -> DeadLetters:
        """Sessions that used up their attempts at digestion, oldest first, with every error."""
        with self.store.read() as connection:
            scope = self.letter_scope(connection, project, all_projects)
            letters = [described(row) for row in connection.execute(letters_in(scope).limit(limit).offset(offset))]
            notices = self.why_nothing(connection, project, all_projects)
            return DeadLetters(letters, count_letters(connection, scope), notices)

    @operation(toolset="graph", role="admin", permission=_PERMISSION, command="rem reprocess")
    def kg_dead_letter_reprocess(
        self,
        dead_letter_ids: Annotated[list[str] | str | None, Meta(description="By default, the oldest.")] = None,
        *,
        project: ProjectName = None,
        all_projects: AllProjects = False,
        limit: Annotated[int, Meta(ge=1, le=200)] = 50,
        process_now: bool | Literal["true", "false"] = True,
    ) -> Reprocessed:
        """Put dead letters back in the queue, with all their attempts."""
        ids = dead_letter_ids.replace(",", " ").split() if isinstance(dead_letter_ids, str) else dead_letter_ids
        with self.store.write() as connection:
            if ids:
                rows = self._named(connection, ids, project)
            else:
                oldest = letters_in(self.letter_scope(connection, project, all_projects))
                rows = list(connection.execute(oldest.where(sessions.c.id.is_not(None)).limit(limit)))
            remove_letters(connection, rows)
        run = None
        if rows and process_now not in (False, "false"):
            cycle, requeued = self.cycle(project, True), among(sessions.c.id, [row.session_id for row in rows])
            run = cycle.run("reprocess", requeued, requeued & cycle.idle())
        return Reprocessed([described(row).id for row in rows], run)

    @operation(toolset=None, role="admin", permission=_PERMISSION, local_only=True, command="rem discard")
    def discard_dead_letters(self, dead_letter_ids: list[str]) -> Discarded:
        """Remove dead letters for good. What they had left unread is passed over, and retention may then remove it."""
        with self.store.write() as connection:
            rows = self._named(connection, dead_letter_ids, None)
            pass_over(connection, rows)
            remove_letters(connection, rows)
        return Discarded([described(row) for row in rows])

    def letter_scope(self, connection: Connection, project: str | None, all_projects: bool) -> list[int] | None:
        """The owner also sees the dead letters of projects that have been erased."""
        project_ids = self.project_ids(connection, project, all_projects)
        everything = project is None and self.caller.flags is None and self.covers_store(connection, project_ids)
        return None if everything else project_ids

    def _named(self, connection: Connection, ids: list[str], project: str | None) -> list[Row[Any]]:
        rows = list(connection.execute(letters_in(self.letter_scope(connection, project, True), ids)))
        if missing := set(ids) - {described(row).id for row in rows}:
            raise ReverieError("not_found", f"There is no dead letter {min(missing)[:80]!r}.")
        return rows
