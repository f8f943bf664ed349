"""The part of an operation's declaration that says where a joined laptop runs it."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, Protocol

from reverie.errors import ReverieError
from reverie.operations.context import Context
from reverie.projects.catalog import Project

Arguments = dict[str, Any]
Call = Callable[[Arguments], Any]  # It runs the operation in one of the two stores.
Merge = Callable[[Call, Call, Arguments], Any]  # It takes the laptop's call, the server's call and the arguments.

Scope = Literal[
    "folder",  # The call follows its ids or its working folder. A read that neither confines covers both stores.
    "one_project",  # The call follows its working folder, and never reads more than one project.
    "every_project",  # The call covers both stores, wherever it is made.
    "upkeep",  # The call maintains the laptop's own store, or reports on it.
    "both",  # The call goes to `when_shared`, which runs it in both stores.
    "laptop",  # The call runs on the laptop even if it names a shared project. History is sent once it has landed.
    "server",  # The call runs on the server, whatever it names.
]
MISSING = ("not_found", "session_not_found")


class Stores(Protocol):
    """The two stores in which a laptop can run one operation."""

    context: Context
    shared: set[Project]

    def local(self, arguments: Arguments, *, with_copies: bool = False) -> Any:
        """Run it on the private projects and, if asked, on the laptop's copies of the shared ones."""

    def remote(self, arguments: Arguments, folder_project: str | None = None) -> Any:
        """Run it on the server, which takes the project of that name for the caller's working folder."""

    def send_history(self) -> None:
        """Send the server what it lacks of the shared projects."""


@dataclass(frozen=True)
class Route:
    """A project that the call names decides first, and then `scope`."""

    scope: Scope = "folder"
    _: KW_ONLY
    projects: Sequence[str] = ("project",)  # The arguments that name a project.
    ids: Sequence[str] = ()  # The arguments that name something which only one of the stores holds.
    session: str | None = None  # The argument that names a session which must exist.
    source_session: str | None = None  # The argument that names a session, if known, whose project a write joins.
    merge: Merge | None = None  # Without it, a read of both stores gives the server's answer and a notice.
    with_personal: Literal["in_folder", "always"] | None = None  # When `merge` adds `personal` to a shared project.
    prepare: Callable[[Stores, Arguments], None] | None = None  # It runs before the call is routed.
    # It takes the place of the server's call for a shared project, and gets the arguments for each store.
    when_shared: Callable[[Stores, Arguments, Arguments], Any] | None = None
    # It runs a call that names both a shared project and a private one, and is told which arguments name the shared.
    when_mixed: Callable[[Stores, Arguments, set[str]], Any] | None = None
    when_offline: Callable[[Stores, Arguments, ReverieError], Any] | None = None
