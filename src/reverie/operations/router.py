"""On a laptop that has joined a server: whether a call runs in its own store, on the server, or in both."""

from contextlib import suppress
from typing import Any

from reverie.errors import ReverieError
from reverie.operations.laptop import Laptop
from reverie.operations.notices import HasNotices
from reverie.operations.routes.route import MISSING, Arguments, Call
from reverie.projects.catalog import PERSONAL, ensure_project, find_project
from reverie.projects.locations import Location
from reverie.sessions.reading.queries import find_session
from reverie.team.client import SHUT_OUT

_ONLY_THE_LAPTOP = (
    "This is about this machine's store. Name a shared project to ask its server, which has its own settings."
)


def route_call(laptop: Laptop, arguments: Arguments) -> Any:
    route = laptop.operation.route
    try:
        if route.prepare:
            route.prepare(laptop, arguments)
        return _Router(laptop, arguments).run()
    except ReverieError as error:
        if route.when_offline is None or error.code not in SHUT_OUT:
            raise
        return route.when_offline(laptop, arguments, error)


class _Router:
    def __init__(self, laptop: Laptop, arguments: Arguments) -> None:
        self._laptop = laptop
        self._context = laptop.context
        self._route = laptop.operation.route
        self._reads = laptop.operation.role == "reader"
        self._arguments = arguments

    def run(self) -> Any:
        route, arguments, laptop = self._route, self._arguments, self._laptop
        if route.scope == "server":
            return laptop.remote(arguments)
        if route.scope == "laptop":
            return laptop.local(arguments, with_copies=True)
        if named := {key: arguments[key] for key in route.projects if arguments.get(key) is not None}:
            return self._by_name(named)
        if route.scope == "both" and route.when_shared:
            return route.when_shared(laptop, arguments, arguments)
        if route.scope == "upkeep":
            result = laptop.local(arguments, with_copies=True)
            if self._reads and laptop.shared and isinstance(result, HasNotices):
                result.notices.append(_ONLY_THE_LAPTOP)
            return result
        if self._given(route.session) or any(map(self._given, route.ids)):
            return self._by_id()
        if route.scope == "every_project" or (route.scope == "folder" and self._reads and self._is_unconfined()):
            return self._on_both()
        return self._by_folder()

    def _given(self, argument: str | None) -> Any:
        return self._arguments[argument] if argument else None

    def _by_name(self, named: dict[str, str]) -> Any:
        server_names = {key: self._server_name(value, named=True) for key, value in named.items()}
        if not any(server_names.values()):
            return self._laptop.local(self._arguments)
        if not all(server_names.values()):
            if self._route.when_mixed:
                shared = {key for key, name in server_names.items() if name}
                return self._route.when_mixed(self._laptop, self._arguments, shared)
            raise ReverieError("invalid_argument", "One of these projects is shared and the other is not.")
        if self._route.when_shared:
            return self._route.when_shared(self._laptop, self._arguments, self._arguments | server_names)
        if self._route.with_personal == "always":
            return self._with_personal(lambda arguments: self._laptop.remote(arguments | server_names))
        return self._laptop.remote(self._arguments | server_names)

    def _by_id(self) -> Any:
        """The laptop is asked first, so that nothing about its private projects goes out."""
        try:
            return self._laptop.local(self._arguments)
        except ReverieError as error:
            if error.code not in MISSING:
                raise
            if self._is_unconfined():
                return self._laptop.remote(self._arguments)
            project = self._server_name(self._context.default_target())
            # From a private folder a write would carry its text, and a session is looked for in the folder alone.
            if project is None and (not self._reads or self._given(self._route.session)):
                raise
        return self._laptop.remote(self._arguments, project)

    def _by_folder(self) -> Any:
        project = self._server_name(self._project_of_session() or self._context.default_target())
        if project is None:
            return self._laptop.local(self._arguments)
        if self._route.with_personal:
            return self._with_personal(lambda arguments: self._laptop.remote(arguments, project))
        return self._laptop.remote(self._arguments, project)

    def _on_both(self) -> Any:
        """Without the server, a read gives the private projects' part, if it can say so."""
        try:
            return self._merged()
        except ReverieError as error:
            if error.code not in SHUT_OUT or not (self._reads and self._laptop.private):
                raise
            result = self._laptop.local(self._arguments)
            if not isinstance(result, HasNotices):
                raise
            result.notices.append(f"{error} This covers only the projects that are not shared.")
            return result

    def _merged(self) -> Any:
        laptop = self._laptop
        if laptop.private and self._route.merge:
            return self._route.merge(laptop.local, laptop.remote, self._arguments)
        result = laptop.remote(self._arguments)
        if laptop.private and isinstance(result, HasNotices):
            result.notices.append("This covers the server's projects. Name a project to read one of this machine's.")
        return result

    def _with_personal(self, remote: Call) -> Any:
        def personal(arguments: Arguments) -> Any:
            return self._laptop.local(arguments | {"project": PERSONAL})

        if self._route.merge and any(project.name == PERSONAL for project in self._laptop.private):
            return self._route.merge(personal, remote, self._arguments)
        return remote(self._arguments)

    def _is_unconfined(self) -> bool:
        """Whether no working folder confines the call to its project."""
        caller = self._context.caller
        if caller.location is None or self._arguments.get("all_projects"):
            return True
        if not caller.roams or caller.location.is_repository:
            return False
        with self._context.store.read() as connection:
            return find_project(connection, caller.location) is None

    def _project_of_session(self) -> str | None:
        """A note goes where its source is. All history lands here first, so the laptop knows where that is."""
        if (session := self._given(self._route.source_session)) and self._is_unconfined():
            with suppress(ReverieError), self._context.store.read() as connection:
                known = [*self._laptop.shared, *self._laptop.private]
                return str(find_session(connection, known, session, exact=True).project)
        return None

    def _server_name(self, where: str | Location, *, named: bool = False) -> str | None:
        """The server's name for a project, or None if the call is not the server's to answer."""
        link = self._laptop.link
        with self._context.store.read() as connection:
            project = find_project(connection, where)
            chosen = project is None and link.would_share(connection, where)
        if project:
            return link.server_name(project) if project in self._laptop.shared else None
        if isinstance(where, str):  # A project that only the server has can be read by its name.
            return where if chosen or (named and self._reads and where != PERSONAL) else None
        if not chosen or (self._reads and not where.is_repository):
            return None
        with self._context.store.write() as connection:
            project = ensure_project(connection, where, self._context.now())
        return link.server_name(project)
