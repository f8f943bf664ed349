"""Erasing on request, and masking stored history again. Neither is ever an agent's tool."""

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta

from reverie.briefing_files import forget_briefings
from reverie.erasure.job import Erased, Kind
from reverie.errors import ReverieError
from reverie.operations.arguments import AllProjects, Limit, ProjectName
from reverie.operations.context import Context
from reverie.operations.registry import operation
from reverie.record.imports import Imports, list_imports
from reverie.store import take_lock
from reverie.store.compaction import compact

if TYPE_CHECKING:
    from reverie.erasure.redactions import Redaction
    from reverie.erasure.running import Erasure

DryRun = Annotated[bool, Meta(description="Only say what would go.")]


class ErasureOperations(Context):
    @operation(toolset=None, role="admin", permission="memory.erase")
    def erase(
        self,
        *,
        session: Annotated[str | None, Meta(description="A session's whole id.")] = None,
        node: Annotated[str | None, Meta(description="A node's id.")] = None,
        text: Annotated[str | None, Meta(description="Words to take out, wherever they are.")] = None,
        import_id: Annotated[str | None, Meta(description="An import, from `list_imports`.")] = None,
        project: Annotated[str | None, Meta(description="Alone, the project to erase. Else where to look.")] = None,
        dry_run: DryRun = False,
    ) -> Erased:
        """Erase one session, node, text, import or project, for good."""
        from reverie.erasure.redactions import Phrase

        named = sum(target is not None for target in (session, node, text, import_id))
        if named > 1 or (not named and project is None):
            raise ReverieError("invalid_argument", "Name one of `session`, `node`, `text`, `import_id` and `project`.")
        if session is not None:
            return self._erased("session", project, dry_run, lambda erasure: erasure.session(session))
        if node is not None:
            return self._erased("node", project, dry_run, lambda erasure: erasure.node(node))
        if import_id is not None:
            return self._erased("import", project, dry_run, lambda erasure: erasure.imported(import_id))
        if text is not None:
            return self._redacted("text", project, dry_run, Phrase.checked(text))
        return self._erased("project", project, dry_run, lambda erasure: erasure.project())

    @operation(toolset=None, role="admin", permission="memory.erase", command="mask")
    def mask_history(self, *, project: ProjectName = None, dry_run: DryRun = False) -> Erased:
        """Mask stored history again with this version's secret patterns, in every project unless one is named."""
        from reverie.erasure.redactions import Secrets

        return self._redacted("secrets", project, dry_run, Secrets())

    @operation(toolset="operations", role="reader", permission="sessions.read", command="imports")
    def list_imports(
        self, *, project: ProjectName = None, all_projects: AllProjects = False, limit: Limit = 20
    ) -> Imports:
        """The latest imports, any of which can be erased."""
        with self.store.read() as connection:
            return list_imports(connection, self.readable(connection, project, all_projects), limit)

    def _redacted(self, kind: Kind, project: str | None, dry_run: bool, redaction: "Redaction") -> Erased:
        from reverie.erasure.files import redact_logs

        unlimited = self.caller.project_ids is None
        whole_store = unlimited and project is None

        def redact(erasure: "Erasure") -> None:
            erasure.redact(redaction, whole_store=whole_store, everywhere=whole_store and kind == "text")
            if unlimited and not dry_run:  # Before the commit, since nothing would finish it after a kill.
                redact_logs(self.home, redaction)

        return self._erased(kind, project, dry_run, redact)

    def _erased(self, kind: Kind, project: str | None, dry_run: bool, erase: Callable[["Erasure"], None]) -> Erased:
        from reverie.erasure.running import Erasure

        if not dry_run:
            with suppress(ReverieError):  # A disk too full for this must not stand in the way of the erasure.
                compact(self.store)  # An erasure that was killed may have left it, and have nothing left to find.
        with self.store.write() as connection:
            take_lock(connection, "project names")
            within = self.readable(connection, None, True) if project is None else [self.existing(connection, project)]
            erasure = Erasure(
                connection, within, self.caller.name, self.now(), limited=self.caller.project_ids is not None
            )
            erase(erasure)
            result = erasure.seal(kind, dry_run=dry_run)
            if dry_run:
                connection.rollback()
                return result
            forget_briefings(self.home)
        try:
            compact(self.store)
        except ReverieError as error:
            raise ReverieError(
                error.code,
                f"It is erased, but still in the disk's free space until `maintain` has run. {error.message}",
            ) from error
        return result
