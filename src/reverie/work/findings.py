"""What the repository showed about the code that notes name, and about the branches that sessions were on.

The store asks the questions, and a machine that has the repository answers them: a team's server has none.
"""

from collections.abc import Collection
from typing import Annotated

from msgspec import Meta, Struct
from sqlalchemy import Connection, delete, select

from reverie.hashing import key_of
from reverie.store import among, insert_rows
from reverie.store.schema.work import code_findings
from reverie.text.code_names import code_names

_GONE, _MERGED, _UNMERGED, _ABSENT = "gone", "merged", "unmerged", "absent"
NEVER_THERE = "never there"  # History was searched for such a name in vain, and need not be searched again.
SURVEYED = "surveyed"  # The key of this row stands for the state of the repository and the notes at the time.

Hash = Annotated[str, Meta(pattern="^[0-9a-f]{7,64}$")]


class Answers(Struct):
    gone: dict[str, Hash] = {}  # Each name that has left the code, with the commit that removed it.
    never_there: list[str] = []
    merged: list[str] = []
    unmerged: list[str] = []
    absent: list[str] = []  # The branches that the repository has no ref for.


class Findings:
    def __init__(self, connection: Connection, project_id: int) -> None:
        query = select(*code_findings.c["kind", "key", "commit"]).filter_by(project_id=project_id)
        rows = connection.execute(query.where(among(code_findings.c.kind, (_GONE, _MERGED, _UNMERGED, _ABSENT)))).all()
        self._gone = {key: commit for kind, key, commit in rows if kind == _GONE}
        self._merged = {key for kind, key, _ in rows if kind == _MERGED}
        self._unmerged = {key for kind, key, _ in rows if kind == _UNMERGED}
        self._absent = {key for kind, key, _ in rows if kind == _ABSENT}
        self.has_unmerged = bool(self._unmerged)

    def removal_of(self, name: str) -> str | None:
        return self._gone.get(key_of(name))

    def gone_from(self, text: str) -> tuple[str, str] | None:
        """A name in a note that has left the code, and the commit that removed it."""
        names = sorted(code_names(text)) if self._gone else ()
        return next(((name, commit) for name in names if (commit := self.removal_of(name))), None)

    def is_merged(self, branch: str) -> bool:
        return key_of(branch) in self._merged

    def is_absent(self, branch: str) -> bool:
        return key_of(branch) in self._absent

    def is_unmerged(self, branch: str) -> bool:
        """A branch of which nothing is known is neither merged nor unmerged."""
        return key_of(branch) in self._unmerged


def keys_of_kind(connection: Connection, project_id: int, kind: str) -> set[int]:
    return set(connection.scalars(select(code_findings.c.key).filter_by(project_id=project_id, kind=kind)))


def save_answers(connection: Connection, project_id: int, answers: Answers) -> None:
    """Replace the project's stored answers. The caller holds the project's lock."""
    _replace(connection, project_id, _GONE, {key_of(name): commit for name, commit in answers.gone.items()})
    branches = {_MERGED: answers.merged, _UNMERGED: answers.unmerged, _ABSENT: answers.absent}
    for kind, names in {NEVER_THERE: answers.never_there, **branches}.items():
        save_keys(connection, project_id, kind, set(map(key_of, names)))


def save_keys(connection: Connection, project_id: int, kind: str, keys: Collection[int]) -> None:
    _replace(connection, project_id, kind, dict.fromkeys(keys))


def _replace(connection: Connection, project_id: int, kind: str, commits: dict[int, str] | dict[int, None]) -> None:
    connection.execute(delete(code_findings).filter_by(project_id=project_id, kind=kind))
    rows = [(project_id, kind, key, commit) for key, commit in commits.items()]
    insert_rows(connection, code_findings, code_findings.c.keys(), rows)
