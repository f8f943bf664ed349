"""The prose of a Markdown text, a line at a time, without its code blocks, tables, quotations and markup."""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token

# Indented text is more often a list's or a paste's than code, and a rule of dashes makes no heading in a chat.
_BLOCKS = MarkdownIt("commonmark", {"html": False}).enable("table").disable(["code", "lheading", "inline", "text_join"])
_INLINE = MarkdownIt("commonmark", {"html": False}).disable(["escape", "entity"])
_INLINE_MARKUP = re.compile(r"\*|\]\(|(?<![\w`])_")  # Most lines have none, and parsing them takes most of the time.


class ProseLine(NamedTuple):
    text: str  # Code spans keep their backticks.
    bold_opening: str  # The start of `text` that was in bold, if any was.
    is_heading: bool
    opens_item: bool  # It is the first line of a list item.


def prose_lines(markdown: str) -> Iterator[ProseLine]:
    quoted = 0
    tokens = _BLOCKS.parse(markdown)
    for place, token in enumerate(tokens):
        if token.tag in ("blockquote", "table"):
            quoted += token.nesting
        elif token.type == "inline" and not quoted:
            is_heading = tokens[place - 1].type == "heading_open"
            opens_item = place > 1 and tokens[place - 2].type == "list_item_open"
            for line in token.content.splitlines():
                yield ProseLine(*_without_markup(line.strip()), is_heading, opens_item)
                opens_item = False


def _without_markup(line: str) -> tuple[str, str]:
    """The line, and its bold opening."""
    if not _INLINE_MARKUP.search(line):
        return line, ""
    tokens = [token for token in _INLINE.parseInline(line)[0].children or () if token.type != "text" or token.content]
    bold = takewhile(lambda token: token.type != "strong_close", tokens) if line.startswith("**") else ()
    return _text(tokens), _text(list(bold))


def _text(line: list[Token]) -> str:
    parts = []
    literal: list[bool] = []  # For each open emphasis, whether its marks are part of a name.
    for place, token in enumerate(line):
        if token.type == "code_inline":
            parts.append(f"`{token.content}`")
        elif token.type in ("em_open", "strong_open"):
            literal.append(_is_literal(token, "".join(inner.content for inner in line[place + 1 : place + 2]), parts))
            parts.append(token.markup if literal[-1] else "")
        elif token.type in ("em_close", "strong_close"):
            parts.append(token.markup if literal and literal.pop() else "")
        elif token.type == "text":
            parts.append(token.content)
    return "".join(parts).strip()


def _is_literal(opening: Token, inside: str, before: list[str]) -> bool:
    """Markdown takes `*.test.*`, `a*b*c` and `__init__` for emphasis, which nobody who typed them meant."""
    if opening.markup == "**":
        return False
    follows_word = bool(before) and before[-1][-1:].strip() not in ("", "(", '"')
    return opening.markup == "__" or follows_word or not inside[:1].isalnum()
