"""A store in which one project holds some of everything, in proportion to its messages."""

import random
from contextlib import ExitStack
from datetime import timedelta
from functools import cached_property
from itertools import count

from sqlalchemy import insert, select

from bench.datasets import many_messages, reused_vectors
from bench.harness import settle
from reverie.knowledge.candidates import EdgeCandidate, NodeCandidate
from reverie.knowledge.draft import Draft
from reverie.knowledge.placement import place
from reverie.rem.relations.topology import dispute
from reverie.store.schema.record import sessions
from reverie.store.schema.rem import dead_letters
from reverie.team import corrections, outbox
from tests.support.receiver import Receiver
from tests.support.transcripts import Claude
from tests.team.serving import started

PROJECT = "shop"
MESSAGES_PER_SESSION = 50
MESSAGES_PER_FEATURE = 100
SESSIONS_PER_RUN = 10
DISTINCT_TEXTS = 5000
LONGEST_TEXT = 200
PARTS = ("cart", "tax", "mail", "bank", "shelf", "invoice", "search", "login", "refund", "coupon")

# What is known about each feature. The keys are those of `Furnished.nodes`.
_STATEMENTS = {
    "old": ("Decision", "The {} keeps its state in a file."),
    "decision": ("Decision", "The {} keeps its state in a table, because files were lost."),
    "alternative": ("Alternative", "A queue could hold the state of the {}."),
    "requirement": ("Requirement", "The {} must survive a restart."),
    "constraint": ("Constraint", "The {} may hold a lock for one second at most."),
    "bug": ("Bug", "The {} held its lock through a slow upload."),
    "learning": ("Learning", "Upload before the {} takes its lock."),
    "yes": ("Preference", "Always use Redis for the {}."),
    "no": ("Preference", "Never use Redis for the {}."),
}
_EDGES = [
    EdgeCandidate("supersedes", "decision", "old"),
    EdgeCandidate("relates_to", "decision", "alternative"),
    EdgeCandidate("derives_from", "decision", "requirement"),
    EdgeCandidate("violates", "bug", "constraint"),
    EdgeCandidate("validates", "learning", "bug"),
]


class Furnished(ExitStack):
    """Digested, embedded and pushed, so that nothing is due. `session`, `spec` and `nodes` are some of what it has."""

    def __init__(self, bench, database, size):
        super().__init__()
        self.bench, self.database, self.size = bench, database, size
        self.folder, self._numbers, self._chance = bench.folder(), count(), random.Random(0)
        pool = [row["text"][:LONGEST_TEXT] for row in many_messages(bench, 2 * DISTINCT_TEXTS)]
        self._texts = self._chance.sample(pool, DISTINCT_TEXTS)
        self.receiver = self.enter_context(Receiver())
        self.memory = bench.memory(database, self.receiver.config())

    def fill(self):
        memory, held = self.memory, self.size // MESSAGES_PER_SESSION
        names = [self.transcript(age=timedelta(days=1 + 80 * (held - n) / held)).stem for n in range(held)]
        memory.import_history([self.folder / "transcripts"], project=PROJECT)
        for start in range(0, held, SESSIONS_PER_RUN):
            memory.end_turn(names[start : start + SESSIONS_PER_RUN], project=PROJECT)
        features = [self.feature() for _ in range(self.size // MESSAGES_PER_FEATURE)]
        self.session, (self.spec, self.nodes) = names[held // 2], features[len(features) // 2]
        for name in names[::2]:
            self.dead_letter(name)
        for shelf in range(len(features)):
            memory.put_values(f"notes/{shelf}", [self.value() for _ in range(5)], project=PROJECT)
        with reused_vectors(self.bench):
            assert memory.maintain().ok
        for requests in self.receiver.taken.values():
            requests.clear()
        assert memory.list_conflicts(project=PROJECT).total >= len(features)
        settle(memory)
        return self

    def unique(self, prefix):
        return f"{prefix}-{next(self._numbers)}"

    def text(self):
        return self._chance.choice(self._texts)

    def value(self):
        return {"key": self.unique("key"), "value": '{"kind": "note"}', "text": self.text()}

    def transcript(self, age=timedelta(minutes=5)):
        """A new session's file, with usage, a decision, and an edit that no test follows."""
        name = self.unique("session")
        session = Claude(name, start=self.memory.context.now() - age)
        session.user(f"We decided to use a {self.unique('queue')} for the {name} job, because it is fast.").assistant(
            "Noted."
        )
        for _ in range(MESSAGES_PER_SESSION // 2 - 1):
            session.user(self.text()).assistant(self.text())
        session.tool("Edit", {"file_path": f"/work/shop/{name}.py", "old_string": "a", "new_string": "b"}, "Done")
        return session.write(self.folder / "transcripts" / f"{name}.jsonl")

    def new_session(self, project=PROJECT):
        """Imported, and not yet digested."""
        path = self.transcript()
        self.memory.import_history([path], project=project)
        return path.stem

    def feature(self, authority="user"):
        """A spec with two cards, and one commit of linked knowledge about it, in which two preferences conflict."""
        memory, name = self.memory, self.unique(self._chance.choice(PARTS)) + " service"
        spec = memory.create_item(PROJECT, "spec", f"Build the {name}").id
        for verb in ("Write", "Test"):
            memory.create_item(PROJECT, "card", f"{verb} the {name}", parents=[spec])
        candidates = {
            key: NodeCandidate(key, kind, text.format(name), authority, entities=(name,), item=spec)
            for key, (kind, text) in _STATEMENTS.items()
        }
        with memory.context.store.write() as connection:
            draft = Draft(connection, memory.context.writable(connection, PROJECT).id, "bench", memory.context.now())
            made = {key: one.node for key, one in place(draft, list(candidates.values()), _EDGES).placed.items()}
            dispute(
                draft, self.memory.context.views, {made[key].id: candidates[key].text for key in ("no", "yes")}, None
            )
            draft.seal("commit")
        return spec, {key: node.name for key, node in made.items()}

    def dead_letter(self, session):
        """Written directly: the product makes one only after minutes of failures."""
        with self.memory.context.store.write() as connection:
            found = connection.execute(select(sessions).where(sessions.c.external_id == session)).one()
            letter = {"session_id": found.id, "project_id": found.project_id, "proposer": "rules", "errors": []}
            connection.execute(insert(dead_letters), letter | {"dead_lettered_at": self.memory.context.now()})

    def count_as_sent(self):
        """In place of sending the whole project to a team's server."""
        with self.memory.context.store.write() as connection:
            project_id = self.memory.context.existing(connection, PROJECT).id
            marks = {session.id: session.last_chunk for session in outbox.unsent_sessions(connection, [project_id])}
            marks[corrections.SENT] = corrections.unsent_corrections(connection, [project_id])[project_id].sequence
            outbox.mark_sent(connection, project_id, marks)

    def serve(self, memory):
        """The address of a new server process on a store, and an admin's token."""
        token = memory.create_token(self.unique("bench"), role="admin").token
        server = self.enter_context(started(memory, self.folder / self.unique("log"), "serve", "--port", 0))
        return server.first_line["url"], token

    @cached_property
    def team(self):
        """The arguments for joining a server that starts empty."""
        url, token = self.serve(self.bench.memory(self.database, "[embedding]\nenabled = false"))
        return {"url": url, "token": token}
