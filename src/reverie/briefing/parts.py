"""What a briefing is made of. A new section, source or filter is added to these lists."""

from collections.abc import Callable, Iterable

from reverie.briefing.last_session import where_work_stopped
from reverie.briefing.lines import DECISIONS, NOTES, RULES, STOPPED, TRAPS, Line, Request
from reverie.briefing.node_lines import node_lines

Source = Callable[[Request], Iterable[Line]]  # It gives each section's lines best first.
Filter = Callable[[Request, list[Line]], list[Line]]  # It drops, labels or reorders lines, before the budget is shared.


def _stopped_lines(request: Request) -> list[Line]:
    return [Line(STOPPED, text) for text in where_work_stopped(request.connection, request.worked_in)]


SECTIONS = [STOPPED, RULES, DECISIONS, TRAPS, NOTES]  # They are in reading order.
SOURCES: list[Source] = [_stopped_lines, node_lines]
FILTERS: list[Filter] = []
