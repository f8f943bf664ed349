"""The server's side of carrying notes and corrections to and from a laptop."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from reverie.errors import ReverieError
from reverie.knowledge.authors import authors_of
from reverie.knowledge.draft import Draft
from reverie.knowledge.ledger import head_of
from reverie.knowledge.model import Node
from reverie.knowledge.transfer.receiver import Carried, receive_statements
from reverie.knowledge.transfer.statements import Statement, curated_ids, statements_of
from reverie.operations.context import Context
from reverie.operations.graph.helpers import record_conflicts
from reverie.operations.registry import operation
from reverie.operations.routes.route import Route
from reverie.team.corrections import Corrections, ProjectCorrections

Sequences = Annotated[
    dict[str, Annotated[int, Meta(ge=0, le=2**62)]],
    Meta(max_length=1000, description="Each project, and how far its ledger has been read."),
]


@operation(toolset=None, role="agent", permission="messages.add", route=Route("laptop"))
def add_corrections(context: Context, project: str, statements: Sequence[Statement]) -> Carried:
    """Take a laptop's notes, retractions, confirmations and supersedences. They change no teammate's note."""
    caller = context.caller
    caller.require("memory.remember")
    if len({statement.name for statement in statements}) < len(statements):
        raise ReverieError("invalid_argument", "Two statements have one name.")
    if any(moment.year not in range(1000, 9000) for one in statements for moment in one.moments()):
        raise ReverieError("invalid_argument", "The time of a statement is out of range.")
    with context.store.write() as connection:
        target = context.writable(connection, project)

        def may_change(node: Node) -> bool:
            author = authors_of(connection, [node]).get(node.id)
            return caller.may("memory.retract") and (author == caller.name or (author is None and node.extracted))

        def new_draft() -> Draft:
            return Draft(connection, target.id, caller.name, context.now())

        return receive_statements(
            new_draft, statements, partial(record_conflicts, context), may_change, retracts_erased=True
        )


@operation(toolset=None, role="reader", permission="kg.query.nodes", route=Route("laptop"))
def list_corrections(context: Context, after: Sequences) -> Corrections:
    """The notes that were stored, withdrawn or brought back since, for a laptop to correct its copy by."""
    found = {}
    with context.store.read() as connection:
        for name, sequence in after.items():
            for project in context.readable(connection, name):
                statements = statements_of(connection, project.id, curated_ids(connection, project.id, sequence))
                brief = [replace(statement, details={}, reason=None, entities=[]) for statement in statements]
                found[name] = ProjectCorrections(head_of(connection, project.id)["sequence"], brief)
    return Corrections(found)
