"""Which of the patterns' notes are worth a line. The rest are left to recall."""

from datetime import timedelta

from reverie.briefing.lines import TRAPS, Line, Priority, Request
from reverie.knowledge.model import PATTERNS, PROVISIONAL_BELOW, Node
from reverie.text.lazy_patterns import lazy_pattern
from reverie.text.wording import TELLS_FIX, subject_of

_HABIT, _CORRECTION, _EXPLANATION = "Preference", "Requirement", "Learning"  # The types of the patterns' guesses.
_MOST_HABITS, _MOST_CORRECTIONS = 4, 2
_RECENT = timedelta(days=3)  # For this long, the work behind a correction or a bug may still be going on.
_FEWEST_SHARED, _SAME_SUBJECT = 3, 0.4  # So many terms in common, and their share of the shorter line's.
# A product or a command. Mending the project's own code leaves their behaviour as it was.
_NAMES_A_TOOL = lazy_pattern(r"(?<=[a-z,] )[A-Z]|(?<=: )[A-Z][a-z]+[A-Z]|(?<!\S)`[a-z][\w.-]* [\w-][^`]*`")
_HEADING = lazy_pattern(r"Root Cause(?: [A-Z][a-z]+)?(?=:)")  # These capitals name no product.


def without_spent_notes(request: Request, lines: list[Line]) -> list[Line]:
    """Each subject gets one finding. Of the guesses, only a few habits and the latest corrections are told."""
    others: list[Line] = []
    habits: list[Line] = []
    corrections: list[Line] = []
    findings: list[Line] = []
    for line in lines:
        node = _drawn_by_patterns(line)
        guessed = node.type if node and node.confidence < PROVISIONAL_BELOW else None
        if guessed == _HABIT:
            _add_if_new(line, habits)
        elif node and guessed == _CORRECTION:
            if request.now - node.last_said_at <= _RECENT and not _is_told(line, habits):
                _add_if_new(line, corrections)
        elif node and line.section == TRAPS and node.authority == "assistant":
            if not _is_stale(request, node, line) and _add_if_new(line, findings):
                others.append(line)
        elif guessed != _EXPLANATION:
            others.append(line)
    return others + habits[:_MOST_HABITS] + corrections[:_MOST_CORRECTIONS]


def _drawn_by_patterns(line: Line) -> Node | None:
    node = line.node
    return node if node and node.extracted and node.agent == PATTERNS and line.priority == Priority.OTHER else None


def _is_stale(request: Request, node: Node, line: Line) -> bool:
    """Whether it is an old bug in the project's own code, told without how that code stands now."""
    is_old_bug = node.type == "Bug" and request.now - node.last_said_at > _RECENT
    return is_old_bug and not (_NAMES_A_TOOL.search(_HEADING.sub("", line.text)) or TELLS_FIX.search(line.text))


def _add_if_new(line: Line, told: list[Line]) -> bool:
    is_new = not _is_told(line, told)
    if is_new:
        told.append(line)
    return is_new


def _is_told(line: Line, told: list[Line]) -> bool:
    return any(_same_subject(line.text, other.text) for other in told)


def _same_subject(one: str, other: str) -> bool:
    """An opening such as "Correction:" does not count, and nor do the words of every diagnosis."""
    ours, theirs = (subject_of(text.split(": ", 1)[-1]) - subject_of("root cause") for text in (one, other))
    return len(ours & theirs) >= max(_FEWEST_SHARED, _SAME_SUBJECT * min(len(ours), len(theirs)))
