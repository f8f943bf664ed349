"""Open consolidations. They are rows, so one survives a restart and any server can carry it on."""

import secrets
from collections.abc import Collection, Mapping
from datetime import datetime, timedelta
from hashlib import sha256
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct
from sqlalchemy import Connection, Row, delete, func, insert, select, update

from reverie.errors import ReverieError
from reverie.hashing import key_of
from reverie.knowledge.model import LONGEST_TEXT
from reverie.privacy.secrets import mask_text
from reverie.projects.catalog import Project, lock_project
from reverie.store import Store, among
from reverie.store.schema.knowledge import candidates, consolidations, texts

MOST_CANDIDATES = 2000
STORED_PREFIX = "kg:"

Name = Annotated[str, Meta(min_length=1, max_length=200)]
Prose = Annotated[str, Meta(max_length=LONGEST_TEXT)]
Confidence = Annotated[float, Meta(ge=0, le=1)]
Reconciliation = Literal["ADD", "UPDATE", "SUPERSEDE", "NOOP"]
Staged = TypeVar("Staged", "StagedNode", "StagedEdge", "Hint")


class Source(Struct, forbid_unknown_fields=True):
    session: Name
    message: Name


class StagedNode(Struct, forbid_unknown_fields=True, omit_defaults=True):
    candidate_id: Name
    node_type: Name
    title: Prose
    content: Prose | None = None
    context: Prose | None = None
    justification: Prose | None = None
    source_artifact_ref: Prose | None = None
    source_confidence: Confidence = 0.7
    citations: Annotated[list[Source], Meta(max_length=20)] = []

    @property
    def text(self) -> str:
        return "\n".join(dict.fromkeys(filter(None, [self.title.strip(), (self.content or "").strip()])))


class StagedEdge(Struct, forbid_unknown_fields=True, omit_defaults=True):
    """An end is a staged candidate's id, or `kg:` and the id of a stored node."""

    candidate_id: Name
    edge_type: Name
    from_candidate_id: Name
    to_candidate_id: Name
    confidence: Confidence = 0.7


class Hint(Struct, kw_only=True, forbid_unknown_fields=True):
    """What to do with a node candidate: Reverie's proposal, or the caller's override of it."""

    candidate_id: Name | None = None
    operation: Reconciliation
    target_node_id: Name | None = None
    confidence: Confidence = 1.0
    reason: Prose = ""


class Begun(Struct):
    consolidation_id: str
    project: str
    content_hash: str
    nothing_changed: bool  # The artifact's last commit had the same content.
    previous_consolidation_id: str | None
    expires_at: datetime


ARTIFACT_FIELDS = ("content_hash", "consolidation_id")  # The texts that have an `artifact_key`.


def artifact_key(field: str, artifact_id: str) -> int:
    """The key by which to find a text that an artifact's commits have left."""
    return key_of(f"{field}\0{artifact_id}")


def begin(
    connection: Connection, project: Project, agent: str, artifact: tuple[str, str], content: str, expires_at: datetime
) -> Begun:
    artifact_type, artifact_id = map(mask_text, artifact)
    content_hash = sha256("\0".join([project.name, artifact_id, mask_text(content)]).encode()).hexdigest()

    def last(field: str) -> str | None:
        kept = select(texts.c.text).filter_by(project_id=project.id, key=artifact_key(field, artifact_id))
        text: str | None = connection.scalar(kept.order_by(texts.c.id.desc()).limit(1))
        return text

    opened = f"con_{secrets.token_hex(12)}"
    unchanged = last("content_hash") == content_hash
    about = {"artifact_type": artifact_type, "artifact_id": artifact_id, "content_hash": content_hash}
    row = {"id": opened, "project_id": project.id, "agent": agent, "unchanged": unchanged, "expires_at": expires_at}
    connection.execute(insert(consolidations), row | about)
    return Begun(opened, project.name, content_hash, unchanged, last("consolidation_id"), expires_at)


def sweep_consolidations(connection: Connection, project_id: int, now: datetime) -> None:
    """Drop a locked project's expired consolidations, with what was staged in them."""
    expired = (consolidations.c.project_id == project_id) & (consolidations.c.expires_at <= now)
    abandoned = candidates.c.consolidation_id.in_(select(consolidations.c.id).where(expired))
    connection.execute(delete(candidates).where(candidates.c.project_id == project_id, abandoned))
    connection.execute(delete(consolidations).where(expired))


def sweep_expired(store: Store, project_ids: Collection[int], now: datetime) -> None:
    """Sweep those of the projects that have an expired consolidation."""
    expired = among(consolidations.c.project_id, project_ids) & (consolidations.c.expires_at <= now)
    with store.read() as connection:
        due = connection.scalars(select(consolidations.c.project_id).where(expired).distinct()).all()
    for project_id in due:
        with store.write(keeps_briefings=True) as connection:
            lock_project(connection, project_id)
            sweep_consolidations(connection, project_id, now)


class Consolidation:
    """An open consolidation, within a transaction."""

    def __init__(self, connection: Connection, project: Project, row: Row[Any]) -> None:
        self.connection = connection
        self.project = project
        self.row = row
        self._key = {"project_id": project.id, "consolidation_id": row.id}

    def nodes(self) -> list[StagedNode]:
        return self._staged("body", StagedNode, kind="node")

    def edges(self) -> list[StagedEdge]:
        return self._staged("body", StagedEdge, kind="edge")

    def hints(self) -> dict[str | None, Hint]:
        return {hint.candidate_id: hint for hint in self._staged("hint", Hint, kind="node")}

    def node(self, candidate_id: str) -> StagedNode:
        if found := self._staged("body", StagedNode, kind="node", id=mask_text(candidate_id)):
            return found[0]
        raise ReverieError(
            "candidate_not_found",
            f"No node candidate {mask_text(candidate_id)!r} is staged. Write a stored node as {STORED_PREFIX}ID.",
        )

    def add(self, candidate: StagedNode | StagedEdge) -> int:
        """Stage a candidate, masked, and return how many there are now."""
        written = {name: value for name, value in msgspec.structs.asdict(candidate).items() if isinstance(value, str)}
        candidate = msgspec.structs.replace(candidate, **{name: mask_text(text) for name, text in written.items()})
        name = candidate.candidate_id
        if isinstance(candidate, StagedNode) and name.startswith(STORED_PREFIX):
            raise ReverieError("invalid_candidate", f"A candidate's id cannot start with {STORED_PREFIX}")
        if self._count(id=name):
            raise ReverieError("duplicate_candidate_id", f"A candidate {name!r} is staged already.")
        position = self._count() + 1
        if position > MOST_CANDIDATES:
            raise ReverieError("too_large", f"A consolidation holds {MOST_CANDIDATES:,} candidates. Commit this one.")
        kind = "node" if isinstance(candidate, StagedNode) else "edge"
        row = {"id": name, "position": position, "kind": kind, "body": msgspec.json.encode(candidate).decode()}
        self.connection.execute(insert(candidates), self._key | row)
        return position

    def keep_hints(self, hints: Mapping[str, Hint]) -> None:
        for name, hint in hints.items():
            written = msgspec.json.encode(hint).decode()
            self.connection.execute(update(candidates).filter_by(**self._key, id=name).values(hint=written))

    def renew(self, now: datetime, lifetime: timedelta) -> datetime:
        self.connection.execute(update(consolidations).filter_by(id=self.row.id).values(expires_at=now + lifetime))
        return now + lifetime

    def close(self, *, committed: bool) -> None:
        """A committed one leaves a stub without text until it expires, so that a repeated commit is told so."""
        self.connection.execute(delete(candidates).filter_by(**self._key))
        if committed:
            stub = {"committed": True, "artifact_type": "", "artifact_id": "", "content_hash": ""}
            self.connection.execute(update(consolidations).filter_by(id=self.row.id).values(stub))
        else:
            self.connection.execute(delete(consolidations).filter_by(id=self.row.id))

    def _count(self, **wanted: str) -> int:
        counted = select(func.count()).select_from(candidates).filter_by(**self._key, **wanted)
        return self.connection.execute(counted).scalar_one()

    def _staged(self, column: str, shape: type[Staged], **wanted: str) -> list[Staged]:
        query = select(candidates.c[column]).filter_by(**self._key, **wanted).order_by(candidates.c.position)
        return [msgspec.json.decode(written, type=shape) for written in self.connection.scalars(query) if written]
