"""Keeping the user's later word on a rule when retention removes the message, which would leave the rule alone."""

from collections.abc import Mapping
from datetime import datetime

from sqlalchemy import Connection, select

from reverie.briefing.later_words import add_later_words
from reverie.briefing.lines import Request
from reverie.briefing.node_lines import node_lines
from reverie.briefing.redundancy import KEEPER_OF_LATER_WORDS
from reverie.knowledge.candidates import NodeCandidate
from reverie.knowledge.draft import Draft
from reverie.knowledge.placement import place
from reverie.projects.catalog import PERSONAL, Project, find_project
from reverie.recall.views import Views
from reverie.rem.proposals import PLAIN
from reverie.store.schema.record import event_id, projects

_TOKENS = 10_000  # Lines that even so large a briefing would leave out are not looked at.


def keep_later_words(connection: Connection, project_id: int, going: Mapping[str, int], now: datetime) -> None:
    """Store the later words of some sessions, given by their own ids, as nodes that cite them."""
    project = Project(project_id, connection.execute(select(projects.c.name).filter_by(id=project_id)).scalar_one())
    within = list(dict.fromkeys(filter(None, [project, find_project(connection, PERSONAL)])))
    request = Request(connection, Views(), within, _TOKENS, now)
    lines = node_lines(request)
    add_later_words(request, lines)
    for word in dict.fromkeys(word for line in lines for word in line.later):
        if word.node is None and word.sequence and word.session and word.session in going:
            session_id = going[word.session]
            kept = NodeCandidate("kept", "Fact", word.text, "user", PLAIN, (event_id(session_id, word.sequence),))
            draft = Draft(connection, project_id, KEEPER_OF_LATER_WORDS, now)
            place(draft, [kept], digested_session=session_id)
            draft.seal("keep_later_word")
