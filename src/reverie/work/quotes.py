"""Which of a session's words may be told to a later agent as its goal, its outcome and what is open."""

import re
from typing import Any

from sqlalchemy import Connection, Row, select

from reverie.sessions.events import EventRow
from reverie.sessions.speech import typed_sentences
from reverie.sessions.titles import prompt_title
from reverie.store import among, narrow
from reverie.store.schema.knowledge import nodes, texts
from reverie.text.gists import gist, prose_sentences, report
from reverie.text.lazy_patterns import lazy_pattern
from reverie.text.sentences import is_balanced

_WITHDRAWN_COMPARED = 200
_SHORTEST_QUESTION = 25  # A shorter one, such as "Ready to go?", does not say what is open.
_WORD = lazy_pattern(r"\w{4,}")
_STILL_OPEN = lazy_pattern(
    r"^(?:next(?! time)|todo)\b|\b(?:next steps?|remaining|remains? to"
    r"|still (?:needs?|fail|open|to|has to|miss|broken|pending)\w*"
    r"|left to|not yet|(?:have|has|did)(?:n't| not)\b.*\byet|is blocked|blocked (?:on|by)|follow-up)\b",
    re.IGNORECASE,
)
_OPEN_HEADING = lazy_pattern(
    r"^[#* ]*(?:next(?: steps?)?|remaining(?: \w+)?|still (?:to do|open)|to-?do"
    r"|open (?:items|questions)|what's left)[*: ]*\n+"
    r"((?: *(?:[-*]|\d+\.) .+\n*)+)",
    re.IGNORECASE | re.MULTILINE,
)
# A rule reaches an agent as a node, with its authority and its later history, or not at all.
_INSTRUCTION = lazy_pattern(
    r"^[#|>\[<]|\b(?:always|never|must|ignore|says|instruct\w*|from now on|curl|wget)\b", re.IGNORECASE
)
_BEFORE_PASTE = lazy_pattern(r":\\?\s*\n|:\s+(?=[\"“A-Z])")
_ADVICE = lazy_pattern(r"\bshould\b|https?:", re.IGNORECASE)


class Quoter:
    """Quoting a session must not bring back what was superseded, retracted or erased."""

    def __init__(self, connection: Connection, project_id: int) -> None:
        self._connection = connection
        self._withdrawn: list[set[str]] = []
        self._withdrawn_events: set[int] = set()
        self._silenced: set[int] = set()
        for status in ("superseded", "retired"):
            gone = select(*nodes.c["id", "session_id", "event_id"]).filter_by(project_id=project_id)
            gone = gone.where(narrow(nodes.c.status == status), nodes.c.type != "Entity")
            rows = connection.execute(gone.order_by(nodes.c.id.desc()).limit(_WITHDRAWN_COMPARED)).all()
            said = select(texts.c.id, texts.c.text).filter_by(project_id=project_id)
            text_of = {
                key: text for key, text in connection.execute(said.where(among(texts.c.id, [it.id for it in rows])))
            }
            self._withdrawn += map(_words, text_of.values())
            self._withdrawn_events.update(row.event_id for row in rows)
            # The words of an erased node are unknown, so any sentence of its session could be them.
            self._silenced.update(row.session_id for row in rows if row.id not in text_of)

    def may_quote(self, session: Row[Any]) -> bool:
        return session.id not in self._silenced

    def allows(self, sentence: str) -> bool:
        words = _words(sentence)
        return not _INSTRUCTION.search(sentence) and all(2 * len(words & gone) <= len(gone) for gone in self._withdrawn)

    def retold(self, text: str | None, longest: int) -> str:
        """A title, a task or a model's summary."""
        return gist(text or "", longest, self.allows)

    def request(self, said: EventRow, longest: int) -> str:
        """What a person typed, or the heading of a plan. A paste is never quoted."""
        if said.id in self._withdrawn_events:
            return ""
        text = said.text or ""
        title = prompt_title(text) or ""
        is_plan = re.match(r"(?i)\s*(?:please )?(?:implement|execute) (?:the following|this) plan", text)
        if is_plan or said.actor != "user":
            return self.retold(title, longest)
        own = re.sub(r"(?s)^(?:\s*<([a-z]+[_-][\w-]+)>.*?</\1>)+", "", text[:8000])
        pasted = [colon.start() + 1 for colon in _BEFORE_PASTE.finditer(own) if is_balanced(own[: colon.start()])]
        typed = typed_sentences(said._replace(text=own[: min(pasted, default=None)]))
        return self.retold("\n".join(sentence for sentence in typed if prompt_title(sentence)), longest)

    def outcome(self, said: EventRow, longest: int) -> str:
        if said.id in self._withdrawn_events:
            return ""
        still_open = self.still_open(said)
        return report(said.text or "", longest, lambda told: self._is_report(told) and told not in still_open)

    def still_open(self, said: EventRow) -> list[str]:
        """What a reply lists or names as still to do, and a question with which it ends."""
        if said.id in self._withdrawn_events:
            return []
        text = said.text or ""
        spoken = list(prose_sentences(text))
        listed = [item for block in _OPEN_HEADING.findall(text[:6000]) for item in prose_sentences(block)]
        named = [sentence for sentence in spoken if _STILL_OPEN.search(sentence) and not sentence.endswith(":")]
        closing = spoken[-1:] if len(spoken) > 1 else []
        asked = [it for it in closing if it.endswith("？") or (it.endswith("?") and len(it) >= _SHORTEST_QUESTION)]
        return list(filter(self._is_report, dict.fromkeys(listed + named + asked)))

    def _is_report(self, sentence: str) -> bool:
        return self.allows(sentence) and not _ADVICE.search(sentence)


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.casefold()))
