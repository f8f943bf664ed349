"""Asking the model about each piece of a session."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import select

from reverie.config.sections import LlmSettings
from reverie.errors import ReverieError
from reverie.projects.catalog import PERSONAL
from reverie.rem import rules
from reverie.rem.llm.answers import FORMAT, proposals_in
from reverie.rem.llm.budget import reserve, settle
from reverie.rem.llm.prompt import GUIDANCE, Piece, transcript_pieces
from reverie.rem.llm.providers import Model
from reverie.rem.proposals import Proposal
from reverie.sessions.events import EventRow
from reverie.store import Store
from reverie.store.schema.record import projects

_INSTRUCTIONS = f"{GUIDANCE}\n\n{FORMAT}"
_BYTES_PER_TOKEN = 2  # Prose has about four, so a reservation errs on the high side.


def propose(
    store: Store, settings: LlmSettings, project_id: int, events: Sequence[EventRow], after: int, now: datetime
) -> list[Proposal]:
    """The knowledge in the events past `after`. Call it outside any transaction."""
    pieces = list(transcript_pieces(events, after))
    if not pieces or settings.model is None or _is_personal(store, project_id):
        return rules.propose(events, after)
    proposals: list[Proposal] = []
    model = Model(settings)
    with model.client:
        for piece in pieces:
            try:
                answer = _ask(store, model, piece, now)
            except ReverieError as error:
                if error.code != "budget_exhausted" or piece is pieces[0]:
                    raise
                # Starting again tomorrow would pay for the same pieces every day, and never finish a long session.
                return proposals + rules.propose(events, after)
            proposals += [found for found in proposals_in(answer, piece) if max(found.citations) > after]
            after = max(piece.messages)
    return proposals


def _is_personal(store: Store, project_id: int) -> bool:
    with store.read() as connection:
        return connection.scalar(select(projects.c.id).filter_by(id=project_id, name=PERSONAL)) is not None


def _ask(store: Store, model: Model, piece: Piece, now: datetime) -> str:
    settings = model.settings
    most = len((_INSTRUCTIONS + piece.text).encode()) // _BYTES_PER_TOKEN + settings.max_output_tokens
    reserve(store, settings, now, most)
    try:
        reply = model.ask(_INSTRUCTIONS, piece.text)
    except ReverieError as error:
        if not error.details["billed"]:
            settle(store, settings, now, most)
        raise
    if reply.tokens and min(reply.tokens) > 0:
        settle(store, settings, now, most, *reply.tokens)
    return reply.text
