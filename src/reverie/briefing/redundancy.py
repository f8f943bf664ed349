"""Lines that another line says already."""

from reverie.briefing.lines import RULES, Line, Priority, Request
from reverie.text.wording import subject_of

KEEPER_OF_LATER_WORDS = "retention"  # The agent of the nodes that are shown only beside a rule.

_LONG_RULE, _SAID_AGAIN = 8, 0.8  # So many terms, and the share of them that a repetition has.


def without_redundant(request: Request, lines: list[Line]) -> list[Line]:
    rules = [line for line in lines if line.section == RULES]
    return [line for line in lines if not _is_redundant(line, rules)]


def _is_redundant(line: Line, rules: list[Line]) -> bool:
    """People retype a long request with small changes. The latest wording stands for the earlier ones."""
    node = line.node
    if node is None or not node.extracted or line.priority != Priority.OTHER:
        return False
    if node.agent == KEEPER_OF_LATER_WORDS:
        return True
    if line.section != RULES or len(terms := subject_of(line.text)) < _LONG_RULE:
        return False
    later = (other for other in rules if other.node and other.node.last_said_at > node.last_said_at)
    return any(len(terms & subject_of(other.text)) >= _SAID_AGAIN * len(terms) for other in later)
