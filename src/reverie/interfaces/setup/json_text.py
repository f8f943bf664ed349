"""Editing JSON with comments in place, so that every byte outside the edit stays as it was."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

Keys = Sequence[str | int]

_STRING = r'"(?:[^"\\]++|\\.)*+"'
_STRING_OR_COMMENT = re.compile(rf"({_STRING})|//[^\r\n]*|/\*.*?\*/", re.DOTALL)
_STRING_OR_LAST_COMMA = re.compile(rf"({_STRING})|(?<=[^\s\[{{,])(\s*),(?=\s*[\]}}])")
_LAST_COMMA = re.compile(r",\s*[\]}]")
_GAP = re.compile(r"[\s,:]*")
_decode_at = json.JSONDecoder().raw_decode


class _Member(NamedTuple):
    key: str | int
    start: int
    value_start: int
    end: int


class JsonText:
    def __init__(self, text: str, *, trailing_commas: bool) -> None:
        """Raises ValueError unless the text is one JSON object, or blank."""
        self._trailing_commas = trailing_commas
        self._newline = "\r\n" if "\r\n" in text else "\n"
        if not _without_comments(text).strip():
            text += "{}\n" if text[-1:] in ("", "\n") else "\n{}\n"
        self._read(text)

    def put(self, keys: Keys, value: object) -> None:
        """Replace a value, or add it after its container's last member. The container must exist."""
        opening, members, closing = self._container(keys[:-1])
        inline = (
            "\n" not in self.text[opening:closing] if members else "\n" not in self.text.strip() and bool(self.value)
        )
        outer = self._indent_at(opening)
        indent = self._indent_at(members[-1].start) if members else outer + self._step()
        written = json.dumps(value, ensure_ascii=False, indent=None if inline else self._step())
        written = written.replace("\n", self._newline + indent)
        if found := _last_named(members, keys[-1]):
            self._splice((found.value_start, found.end, written))
            return
        name = f"{json.dumps(keys[-1])}: " if isinstance(keys[-1], str) else ""
        added = ((" " if members else "") if inline else self._newline + indent) + name + written
        end = len(self.text[:closing].rstrip())
        if not members:
            self._splice((end, end, added + self._newline + outer if not inline and end == closing else added))
        elif self._comma_after(members[-1]) is None:
            self._splice((members[-1].end, members[-1].end, ","), (end, end, added))
        else:
            self._splice((end, end, added + ","))

    def remove(self, keys: Keys) -> None:
        opening, members, closing = self._container(keys[:-1])
        member = _last_named(members, keys[-1])
        assert member
        comma = self._comma_after(member)
        if comma is None and len(members) > 1:
            comma = self._comma_after(members[-2])
        start = len(self.text[: member.start].rstrip())
        if not self.text[opening + 1 : member.start].strip() and not self.text[member.end : closing].strip(" ,\t\r\n"):
            self._splice((opening + 1, closing, ""))
            return
        rest_of_line = self.text[member.end :].partition("\n")[0]
        after_comment = self._code[start - 1] == " "
        if after_comment and "\n" in self.text[start : member.start] and rest_of_line.strip(" ,\t\r"):
            start = member.start  # Without its line break, the comment would swallow the rest of this line.
        self._splice(*sorted([(start, member.end, ""), *([] if comma is None else [(comma, comma + 1, "")])]))

    def _read(self, text: str) -> None:
        self.text, self._code = text, _without_comments(text)
        self._strict = self._code
        if self._trailing_commas:
            self._strict = _STRING_OR_LAST_COMMA.sub(lambda found: found[1] or f"{found[2]} ", self._code)
        try:
            self.value: Any = json.loads(self._strict)
        except json.JSONDecodeError as error:
            fault = "a comma after the last member" if self._is_last_comma(error.pos) else error.msg.lower()
            raise ValueError(f"it is not valid JSON near line {error.lineno}: {fault}") from None
        if not isinstance(self.value, dict):
            raise ValueError("it is not a JSON object")

    def _is_last_comma(self, position: int) -> bool:
        """Python reports such a comma at itself or at the bracket after it, by version."""
        comma = self._strict.rfind(",", 0, position + 1)
        return bool(_LAST_COMMA.match(self._strict, max(comma, 0))) and not self._strict[comma + 1 : position].strip()

    def _splice(self, *edits: tuple[int, int, str]) -> None:
        text = self.text
        for start, end, replacement in reversed(edits):
            text = text[:start] + replacement + text[end:]
        self._read(text)

    def _container(self, keys: Keys) -> tuple[int, list[_Member], int]:
        """Where a container opens, its members, and where it closes."""
        if keys:
            found = _last_named(self._container(keys[:-1])[1], keys[-1])
            assert found
            opening = found.value_start
        else:
            opening = self._past_gap(0)
        members: list[_Member] = []
        start = self._past_gap(opening + 1)
        while self._strict[start] not in "]}":
            key, key_end = _decode_at(self._strict, start) if self._strict[opening] == "{" else (len(members), start)
            value_start = self._past_gap(key_end)
            members.append(_Member(key, start, value_start, _decode_at(self._strict, value_start)[1]))
            start = self._past_gap(members[-1].end)
        return opening, members, start

    def _past_gap(self, position: int) -> int:
        gap = _GAP.match(self._strict, position)
        return gap.end() if gap else position

    def _comma_after(self, member: _Member) -> int | None:
        comma = self._code.find(",", member.end, self._past_gap(member.end))
        return None if comma < 0 else comma

    def _indent_at(self, position: int) -> str:
        line = self.text[self.text.rfind("\n", 0, position) + 1 : position]
        return line[: len(line) - len(line.lstrip())]

    def _step(self) -> str:
        first = re.search(r'^([ \t]+)"', self.text, re.MULTILINE)
        return first[1] if first else "  "


def _without_comments(text: str) -> str:
    """The text with its comments blanked, so that positions and line numbers still hold."""
    return _STRING_OR_COMMENT.sub(lambda found: found[1] or re.sub(r"[^\n]", " ", found[0]), text)


def _last_named(members: list[_Member], key: str | int) -> _Member | None:
    return next((member for member in reversed(members) if member.key == key), None)
