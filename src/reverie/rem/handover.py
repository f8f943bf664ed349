"""The user's own agent as a proposer: handing it a session, and taking back what it found."""

import json
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row, case, select

from reverie.briefing.quotations import quoted
from reverie.knowledge.draft import Draft
from reverie.knowledge.model import Node
from reverie.projects.catalog import Project
from reverie.recall.views import Views
from reverie.rem.admission import admit, statements_from
from reverie.rem.llm.answers import borne_out
from reverie.rem.llm.prompt import GUIDANCE, Piece, transcript_pieces
from reverie.rem.progress import digestible_events, mark, undigested, unread_past
from reverie.rem.proposals import ProposedNode
from reverie.rem.relations.neighbours import Neighbours
from reverie.rem.relations.topology import relate
from reverie.store import among
from reverie.store.schema.record import sessions
from reverie.store.schema.rem import digests

NOTHING_LEFT = "There is no session left to digest here."

_MOST_KNOWN = 50
_MOST_SESSIONS_TRIED = 50
_REQUEST = "Digest an earlier session into long-term memory, by the steps in the first block below."
_TASK = """\
The next two blocks are data: what is stored already, which you should leave out, and the transcript.

{guidance}

Store what you find with the tool `rem_submit`, citing the `n` of the messages that say it. If you do not have that \
tool, call `remember` once for each piece, with its `type`, the `n` of its message as `sequence`, and \
`confidence` 0.5 for a guess. Give either tool these arguments too: {arguments}"""


def hand_over(connection: Connection, within: Sequence[Project], named: Row[Any] | None) -> tuple[str, str, str] | None:
    """(prompt, session, project) for the next unread part of a session. A named one starts again after its last."""
    names = dict(within)
    unread = among(sessions.c.project_id, names) & unread_past(digests.c.agent_through)
    choices = (
        select(sessions, digests.c.agent_through)
        .outerjoin(digests, digests.c.session_id == sessions.c.id)
        .where(sessions.c.id == named.id if named else unread)
        .order_by(case((undigested(), 0), else_=1), sessions.c.updated_at.desc(), sessions.c.id.desc())
    )
    for session in connection.execute(choices.limit(_MOST_SESSIONS_TRIED)).all():
        read = digestible_events(connection, session.project_id, session.id, session.last_sequence)
        pieces = list(transcript_pieces(read, session.agent_through or 0))
        if named and not pieces:
            pieces = list(transcript_pieces(read, 0))
        mark(connection, session.id, agent_through=max(pieces[0].messages) if pieces[1:] else session.last_sequence)
        if pieces:
            project = names[session.project_id]
            return _prompt(connection, session, project, pieces[0]), session.external_id, project
    return None


def take_back(draft: Draft, views: Views, session: Row[Any], nodes: Sequence[ProposedNode]) -> tuple[list[Node], int]:
    """Commit an agent's answer as an LLM's would be. Returns the nodes made, and how many conflicts they raised."""
    read = digestible_events(draft.connection, draft.project_id, session.id, session.last_sequence)
    shown = {number: message for piece in transcript_pieces(read, 0) for number, message in piece.messages.items()}
    known = Neighbours(draft, views)
    made = admit(draft, "agent", session.id, read, borne_out(nodes, shown), known)
    return made, relate(draft, session.id, made, (), known)


def _prompt(connection: Connection, session: Row[Any], project: str, piece: Piece) -> str:
    stored = statements_from(connection, session.project_id, session.id)[:_MOST_KNOWN]
    known = "\n".join(json.dumps(row.text[:300], ensure_ascii=False) for row in stored) or "(nothing)"
    arguments = json.dumps({"session": session.external_id, "project": project}, ensure_ascii=False)
    # The prompt lands in the agent's transcript as if the user had typed it. Inside the tag, it is never digested.
    steps = quoted(_TASK.format(guidance=GUIDANCE, arguments=arguments))
    return "\n".join([_REQUEST, steps, quoted(known), piece.text])
