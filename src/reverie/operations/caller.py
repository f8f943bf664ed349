"""Who is calling, what they may do, and where they are working."""

from dataclasses import dataclass
from datetime import datetime

from reverie.errors import ReverieError
from reverie.record.places import Place

OWNER = "owner"


@dataclass(frozen=True)
class Caller:
    name: str = OWNER
    flags: frozenset[str] | None = None  # None is the owner of the store, who may do everything.
    project_ids: frozenset[int] | None = None  # None is every project.
    place: Place | None = None  # The working folder, which stands in for a project that is not named.
    roams: bool = False  # Whether reads cover every project when the working folder is no repository or project.
    is_person: bool = True  # False behind an agent's tools.
    role: str | None = None  # The token's.
    expires_at: datetime | None = None
    stays_here: bool = False  # True within a call that a laptop has decided to answer itself.
    hidden_ids: frozenset[int] = frozenset()  # In such a call, the projects that are the server's to answer for.

    def may(self, flag: str) -> bool:
        return self.flags is None or flag in self.flags

    def require(self, flag: str) -> None:
        if not self.may(flag):
            raise ReverieError(
                "permission_denied",
                f"This needs the permission {flag}.",
                reason="permission_missing",
                required_permission=flag,
            )

    def require_every_project(self) -> None:
        """For an effect or a count that is the whole deployment's."""
        if self.project_ids is not None:
            raise ReverieError(
                "permission_denied", "This concerns every project, and the token is limited to some.", reason="limited"
            )

    def may_see(self, project_id: int) -> bool:
        return project_id not in self.hidden_ids and (self.project_ids is None or project_id in self.project_ids)
