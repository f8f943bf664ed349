"""What `status` and `doctor` say about private spans and stored secrets."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import Connection

from reverie.sessions.hidden.masked_values import count_unmasked, count_unsearched
from reverie.sessions.hidden.spans import sessions_off_the_record

_SESSIONS_NAMED = 5


class PrivacyFindings(NamedTuple):
    off_the_record: list[str]
    unmasked: int
    unsearched: int

    def divergences(self) -> list[tuple[str, int, str, str]]:
        """Each check's code, count, problem and remedy."""
        named = ", ".join(self.off_the_record[:_SESSIONS_NAMED])
        return [
            (
                "off_the_record",
                len(self.off_the_record),
                f"sessions have an open `<private>` span, and nothing that they say is kept ({named})",
                "type </private> in the session to go back on the record",
            ),
            (
                "unmasked",
                self.unmasked,
                "stored lines or notes hold likely secrets that an older release did not mask",
                "reverie mask --dry-run, then reverie mask",
            ),
            ("unsearched", self.unsearched, "sessions have yet to be searched for secrets", "reverie maintain"),
        ]


def privacy_findings(connection: Connection, project_ids: Collection[int]) -> PrivacyFindings:
    return PrivacyFindings(
        sessions_off_the_record(connection, project_ids),
        count_unmasked(connection, project_ids),
        count_unsearched(connection, project_ids),
    )
