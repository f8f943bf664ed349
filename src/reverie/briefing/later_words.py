"""A rule or decision is briefed with the user's latest word on its subject.

Nothing is replaced on similarity, but similarity is enough to put two statements on one line. The words are looked for
when the briefing is composed, so neither a model, nor digestion, nor the order of imports can leave a rule alone.
"""

from collections import defaultdict
from math import log
from typing import NamedTuple

from msgspec.structs import replace

from reverie.briefing.candidates import Candidate, Shortlist, shortlists
from reverie.briefing.lines import DECISIONS, RULES, LaterWord, Line, Request
from reverie.briefing.remarks import Remark, overlap, remarks_in
from reverie.knowledge.model import MODEL, PATTERNS, POSITIONS, PROVISIONAL_BELOW, Node
from reverie.projects.catalog import PERSONAL, Project
from reverie.text.lazy_patterns import lazy_pattern
from reverie.text.wording import cue, has_same_sense, main_subject_of, subject_of, tells_of_change


class _Weights(NamedTuple):
    """A logistic model of whether a remark changes a rule. `docs/benchmarks.md` says how it was fitted."""

    cosine: float
    overlap: float
    any_overlap: float
    change: float
    general: float
    passing: float
    long: float
    constant: float


_WITH_VECTORS = _Weights(13, 10, 0, 1.6, 0.8, -3, -2, -10.5)
_BY_WORDS = _Weights(0, 13, 2.5, 1.6, 1, -2.3, -2.4, -9)
# The more that was said since a rule, the more of it resembles the rule by chance, and the higher the bar.
_LOWEST_BAR, _HIGHEST_BAR, _BAR_PER_DOUBLING = -9.0, -4.0, 0.9
_HIGHEST_BAR_FOR_ASIDES = -1.0
# These four are subtracted from a remark's odds.
_SEEN_BY_OTHERS = 1.5  # A model, or the briefing's reader, sees the remark anyway.
_WEIGHED_BY_MODEL = 4.0  # In place of that: the model that wrote the note has read the remark too.
_NOT_THEIRS = 2.0  # The user never said the statement, and so is unlikely to speak of it.
_FOLLOW_UP = 3.0  # The remark only stays on the subject within one session.
_LEAST_COSINE = 0.33  # Below it, a remark with no word in common is on another subject.
_LONG_MESSAGE = 300
_FULL_STATEMENT = 6  # A remark may hold all the terms of a shorter one, and still be against it.
_QUALIFIES = cue(r"but|except|unless|only|was|were|used to|rule|wrong|too")
_BARE_SWITCH = lazy_pattern(
    r"(?:\S+ ){0,3}(?:switch(?:ed|ing)?|mov(?:ed|ing)|migrated|back) to \S+(?: instead| now)?\W*$"
)


class _Match(NamedTuple):
    odds: float
    remark: Remark
    candidate: Candidate


def _takes_later_words(line: Line) -> bool:
    node = line.node
    return bool(node and (line.section in (RULES, DECISIONS) or (node.authority == "user" and node.type in POSITIONS)))


def add_later_words(request: Request, lines: list[Line]) -> None:
    by_project: defaultdict[Project, list[tuple[Node, Line]]] = defaultdict(list)
    for line in filter(_takes_later_words, lines):
        if line.project and line.node:
            by_project[line.project].append((line.node, line))
    for project, stated in by_project.items():
        said_in = request.projects if project.name == PERSONAL else [project]
        found = shortlists(request, project, said_in, [(node, line.text) for node, line in stated])
        newest_first = sorted(stated, key=lambda pair: (pair[0].last_said_at, pair[0].id), reverse=True)
        following: dict[str | None, list[LaterWord]] = {}
        switch: LaterWord | None = None
        for node, line in newest_first:
            matches = _later_matches(node, line.text, found[node.id])
            line.later = [replace(match.candidate.word, text=match.remark.text) for match in matches]
            if switch and line.section == DECISIONS:
                line.later, switch = line.later or [switch], None
            # What was later said of a later word is later still. A chain of mere likenesses leaves the subject.
            if not matches or _is_likely_change(matches[-1]):
                if still_later := following.get(_last_node(line)):
                    line.later = [line.later[0], still_later[-1]]
                following[node.name] = line.later
            if node.authority == "user" and _BARE_SWITCH.match(line.text) and not found[node.id].has_vector:
                # It names nothing that it replaces, so by words alone the decision before it is the best guess.
                switch = LaterWord(line.text, node.last_said_at, node=node.name)


def _last_node(line: Line) -> str | None:
    return line.later[-1].node if line.later else None


def _is_likely_change(match: _Match) -> bool:
    return match.remark.is_change or match.odds >= 0


def _later_matches(node: Node, text: str, shortlist: Shortlist) -> list[_Match]:
    """The likeliest change of mind and, if there is a later one, the latest."""
    bar = _LOWEST_BAR + _BAR_PER_DOUBLING * log(shortlist.said_since + 1, 2)
    matches: list[_Match] = []
    for candidate in sorted(shortlist.candidates, key=lambda one: (one.word.at, one.document)):
        remarks = remarks_in(candidate.word.text)
        scored = [_Match(_odds(node, text, one, candidate, shortlist), one, candidate) for one in remarks]
        best = max(scored, key=lambda match: match.odds, default=None)
        if best and _restates(text, best.remark):
            matches.clear()
        elif best and best.odds >= min(bar, _highest_bar(text, best)):
            matches.append(best)
    if not matches:
        return []
    likeliest = max(reversed(matches), key=lambda match: match.odds)
    after = matches[matches.index(likeliest) + 1 :]
    latest = [match for match in after if match.remark.is_change or (match.odds >= bar and not match.remark.is_passing)]
    return list({match.remark.terms: match for match in (likeliest, *latest[-1:])}.values())


def _highest_bar(text: str, match: _Match) -> float:
    """An errand seldom changes a rule without saying so, and nor does a long message with one word of it."""
    remark = match.remark
    is_chance = len(match.candidate.word.text) > _LONG_MESSAGE and len(subject_of(text) & remark.terms) < 2
    return _HIGHEST_BAR_FOR_ASIDES if (remark.is_passing or is_chance) and not remark.is_change else _HIGHEST_BAR


def _odds(node: Node, text: str, remark: Remark, candidate: Candidate, shortlist: Shortlist) -> float:
    shared = overlap(main_subject_of(text), remark, shortlist.rarity)
    is_long = len(candidate.word.text) > _LONG_MESSAGE
    signals = (candidate.cosine or 0, shared, shared > 0, remark.is_change, remark.is_general, remark.is_passing)

    def weighed(weights: _Weights) -> float:
        return sum(weight * value for weight, value in zip(weights, (*signals, is_long, 1), strict=True))

    if not shared and (candidate.cosine or 0) < _LEAST_COSINE:
        return -float("inf")
    if candidate.cosine is None:
        odds = weighed(_BY_WORDS)
    else:  # A long message's vector says little of one sentence in it.
        odds = max(weighed(_WITH_VECTORS), weighed(_BY_WORDS) if is_long and shared else -float("inf"))
    if node.authority != "user":
        odds -= _NOT_THEIRS
    if remark.is_change:
        return odds
    if node.agent == PATTERNS and node.confidence < PROVISIONAL_BELOW and _agrees(text, remark):
        return -float("inf")
    if remark.is_passing and remark.terms <= subject_of(text):  # It asks for what the statement speaks of, no more.
        return -float("inf")
    if candidate.is_seen:
        odds -= _WEIGHED_BY_MODEL if node.agent == MODEL else _SEEN_BY_OTHERS
    if candidate.session_id == node.session_id:
        odds -= _FOLLOW_UP
    return odds


def _agrees(text: str, remark: Remark) -> bool:
    """A habit comes up again and again. That tells nothing new, unless it is denied or its numbers differ."""
    has_new_number = any(term.isdigit() for term in remark.terms - subject_of(text))
    return has_same_sense(text, remark.text) and not has_new_number


def _restates(text: str, remark: Remark) -> bool:
    """Whether the user said the same again, which makes it their latest word once more."""
    terms = subject_of(text)
    says_less = remark.terms <= terms and 2 * len(remark.terms) > len(terms)
    says_more = remark.terms > terms and len(terms) >= _FULL_STATEMENT and not _QUALIFIES.search(remark.text)
    is_change = remark.is_change and not (remark.terms == terms and tells_of_change(text))
    return (says_less or says_more) and not is_change and has_same_sense(text, remark.text)
