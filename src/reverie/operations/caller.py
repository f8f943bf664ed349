"""Who is calling, what they may do, and where they are working."""

from dataclasses import dataclass
from datetime import datetime

from reverie.errors import ReverieError
from reverie.projects.locations import Location

OWNER = "owner"
HOOK = "hook"


@dataclass(frozen=True)
class Caller:
    name: str = OWNER
    is_owner: bool = False  # The owner of the store may do everything. Anyone else holds a token.
    flags: frozenset[str] = frozenset()  # What the token permits.
    project_ids: frozenset[int] | None = None  # None is every project.
    location: Location | None = None  # The working folder, which stands in for a project that is not named.
    roams: bool = False  # Whether reads cover every project when the working folder is no repository or project.
    is_person: bool = True  # False behind an agent's tools.
    timezone: str | None = None  # A laptop's, on its server. A call's own `timezone` comes first.
    role: str | None = None  # The role of the caller's token.
    expires_at: datetime | None = None
    stays_local: bool = False  # True within a call that a laptop has decided to answer itself.
    hidden_ids: frozenset[int] = frozenset()  # In such a call, the projects that are the server's to answer for.

    def may(self, flag: str) -> bool:
        return self.is_owner or flag in self.flags

    def require(self, flag: str) -> None:
        if not self.may(flag):
            raise ReverieError(
                "permission_denied",
                f"This needs the permission {flag}.",
                reason="permission_missing",
                required_permission=flag,
            )

    def require_every_project(self) -> None:
        """Refuse a limited token an effect or a count that is the whole deployment's."""
        if self.project_ids is not None:
            raise ReverieError(
                "permission_denied", "This concerns every project, and the token is limited to some.", reason="limited"
            )

    def may_see(self, project_id: int) -> bool:
        return project_id not in self.hidden_ids and (self.project_ids is None or project_id in self.project_ids)
