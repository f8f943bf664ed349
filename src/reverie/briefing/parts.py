"""What a briefing is made of. A new section, source or filter is added to these lists."""

from collections.abc import Callable, Iterable

from reverie.briefing.code_filters import follow_the_code
from reverie.briefing.commands import COMMANDS, passing_commands
from reverie.briefing.instruction_files import without_repeats
from reverie.briefing.last_session import where_work_stopped
from reverie.briefing.lines import DECISIONS, NOTES, RULES, STOPPED, TRAPS, Line, Request
from reverie.briefing.node_lines import node_lines
from reverie.briefing.redundancy import without_redundant
from reverie.briefing.spent_notes import without_spent_notes

Source = Callable[[Request], Iterable[Line]]  # It gives each section's lines best first.
Filter = Callable[[Request, list[Line]], list[Line]]  # It drops, labels or reorders lines, before the budget is shared.


SECTIONS = [STOPPED, RULES, COMMANDS, DECISIONS, TRAPS, NOTES]  # They are in reading order.
SOURCES: list[Source] = [where_work_stopped, passing_commands, node_lines]
FILTERS: list[Filter] = [
    without_redundant,
    follow_the_code,
    without_repeats,
    without_spent_notes,
]
