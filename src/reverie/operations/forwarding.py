"""On a laptop that has joined a server: whether a call runs here, there, or on both.

The first of these that applies decides: the operation itself, a project that the call names, an id that it gives, and
the working folder. A read that none of them confines covers both sides.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from reverie.errors import ReverieError
from reverie.operations.combining import COMBINERS, erase_on_both
from reverie.operations.context import Context
from reverie.operations.registry import Operation
from reverie.operations.sides import MISSING, Arguments, Sides
from reverie.record.places import Place
from reverie.record.projects import PERSONAL, ensure_project, find_project
from reverie.record.sessions import find_session
from reverie.team.client import PASSING
from reverie.team.link import Link

ON_SERVER = {"whoami", "list_flags", "create_token", "list_tokens", "revoke_token"}
ON_LAPTOP = {"add_messages", "add_history", "match_project"}  # History is sent once it has landed.
# With no project named, `maintain` is this machine's own, and so are its steps and the reports on them.
UPKEEP = {
    *("maintain", "build_index", "rem_run", "push", "mask_history"),
    *("retention_plan", "verify", "healthcheck", "status"),
}
# With no project named, these read every project wherever they are called, and those only ever read one.
OF_EVERY_PROJECT = {"list_projects", "kg_query_global"}
OF_ONE_PROJECT = {"get_values", "search_values", "list_shelves"}

_NAMES = ("project", "board_id", "into")
_SESSION_IDS = {"session", "sessionId"}
_IDS = {
    *_SESSION_IDS,
    *("id", "node_id", "decision_id", "constraint_id", "supersedes", "item", "consolidation_id", "dead_letter_ids"),
}
_NEED_NOT_EXIST = {("remember", "session"), ("kg_list_nodes", "item")}  # So no `not_found` tells the sides apart.


class Forwarding:
    def __init__(self, context: Context, link: Link, operation: Operation, arguments: Arguments) -> None:
        self._context = context
        self._sides = Sides(context, link, operation)
        self._name = operation.name
        self._reads = operation.role == "reader"
        self._arguments = arguments

    def run(self) -> Any:
        try:
            return self._routed()
        except ReverieError as error:
            if self._name != "briefing" or error.code not in PASSING:
                raise
            own = self._sides.here(self._arguments, with_copies=True)  # An agent starts better from it than from none.
            own.notices = [f"{error} This is from this machine's history alone."]
            return own

    def _routed(self) -> Any:
        name, arguments, sides = self._name, self._arguments, self._sides
        if name in ON_SERVER:
            return sides.there(arguments)
        if name in ON_LAPTOP:
            return sides.here(arguments, with_copies=True)
        if named := {key: arguments[key] for key in _NAMES if arguments.get(key) is not None}:
            return self._by_name(named)
        if name == "erase":
            return erase_on_both(sides, arguments, arguments)
        if name in UPKEEP:
            if name == "maintain" and not arguments["dry_run"]:
                sides.catch_up()  # Before retention removes anything.
            return sides.here(arguments, with_copies=True)
        if ids := {key for key in _IDS if arguments.get(key) and (name, key) not in _NEED_NOT_EXIST}:
            return self._by_id(ids)
        if name in OF_EVERY_PROJECT or (self._reads and name not in OF_ONE_PROJECT and self._is_unconfined()):
            return self._on_both()
        return self._by_folder()

    def _by_name(self, named: dict[str, str]) -> Any:
        theirs = {key: self._server_name(value, named=True) for key, value in named.items()}
        if not any(theirs.values()):
            return self._sides.here(self._arguments)
        if not all(theirs.values()):
            raise ReverieError("invalid_argument", "One of these projects is shared and the other is not.")
        if self._name in ("erase", "mask_history"):
            return erase_on_both(self._sides, self._arguments, self._arguments | theirs)
        if self._name == "briefing":
            return self._with_personal(lambda arguments: self._sides.there(arguments | theirs))
        result = self._sides.there(self._arguments | theirs)
        if self._name == "rename_project":  # Or a write under the new name would start a private project.
            with suppress(ReverieError):  # There may be no copy, or a private project of that name.
                self._sides.here(self._arguments, with_copies=True)
        return result

    def _by_id(self, ids: set[str]) -> Any:
        """The laptop is asked first, so that nothing about its private projects goes out."""
        try:
            return self._sides.here(self._arguments)
        except ReverieError as error:
            if error.code not in MISSING:
                raise
            if self._is_unconfined():
                return self._sides.there(self._arguments)
            project = self._server_name(self._context.default_target())
            # From a private folder a write would carry its text, and a session is looked for in the folder alone.
            if project is None and (not self._reads or ids & _SESSION_IDS):
                raise
        return self._sides.there(self._arguments, project)

    def _by_folder(self) -> Any:
        project = self._server_name(self._project_of_session() or self._context.default_target())
        if project is None:
            return self._sides.here(self._arguments)
        if self._name in ("recall", "briefing"):
            return self._with_personal(lambda arguments: self._sides.there(arguments, project))
        return self._sides.there(self._arguments, project)

    def _on_both(self) -> Any:
        sides = self._sides
        if sides.private and (combine := COMBINERS.get(self._name)):
            return combine(sides.here, sides.there, self._arguments)
        result = sides.there(self._arguments)
        if sides.private and hasattr(result, "notices"):
            result.notices.append("This covers the server's projects. Name a project to read one of this machine's.")
        return result

    def _with_personal(self, there: Callable[[Arguments], Any]) -> Any:
        def personal(arguments: Arguments) -> Any:
            return self._sides.here(arguments | {"project": PERSONAL})

        if all(project.name != PERSONAL for project in self._sides.private):
            return there(self._arguments)
        return COMBINERS[self._name](personal, there, self._arguments)

    def _is_unconfined(self) -> bool:
        """Whether no working folder confines the call to its project."""
        caller = self._context.caller
        if caller.place is None or self._arguments.get("all_projects"):
            return True
        with self._context.store.read() as connection:
            return caller.roams and not caller.place.is_repository and find_project(connection, caller.place) is None

    def _project_of_session(self) -> str | None:
        """A note goes where its source is. All history lands here first, so the laptop knows where that is."""
        if self._arguments.get("session") and self._is_unconfined():
            with suppress(ReverieError), self._context.store.read() as connection:
                known = [*self._sides.shared, *self._sides.private]
                return str(find_session(connection, known, self._arguments["session"], exact=True).project)
        return None

    def _server_name(self, where: str | Place, *, named: bool = False) -> str | None:
        """The server's name for a project, or None if the call is not the server's to answer."""
        link = self._sides.link
        with self._context.store.read() as connection:
            project = find_project(connection, where)
            chosen = project is None and link.would_share(connection, where)
        if project:
            return link.server_name(project) if project in self._sides.shared else None
        if isinstance(where, str):  # A project that only the server has can be read by its name.
            return where if chosen or (named and self._reads and where != PERSONAL) else None
        if not chosen or (self._reads and not where.is_repository):
            return None
        with self._context.store.write() as connection:
            project = ensure_project(connection, where, self._context.now())
        return link.server_name(project)
