"""What each line of a Markdown text is. Only blocks are parsed, so `*.test.*` and `__init__` stay as typed."""

import re
from functools import cache
from typing import TYPE_CHECKING, Literal, NamedTuple

from reverie.text.lazy_patterns import lazy_pattern

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

Kind = Literal["prose", "heading", "code", "quotation", "table", "other"]

# Indented text is more often a list's or a paste's than code, and a line of dashes makes no heading in a chat.
_BLOCKS = ("fence", "blockquote", "hr", "list", "heading", "table")
_MAY_OPEN_BLOCK = lazy_pattern(r"^[ \t]*(?:[-*+#>_`~|:]|\d+[.)])", re.MULTILINE)
# Markdown has no such bullet or box, and takes no numbering that goes on after a caption for a list.
_STRAY_MARK = lazy_pattern(r"^(?:•|\d{1,2}[.)]|\[[ xX]\]) +")
_CODE_IN_LINE = lazy_pattern(r"```[^\n]*?```")
_BOLD = lazy_pattern(r"(`[^`]*`)|(?<![\w*/])\*\*(?![\s/.])((?:`[^`]*`|[^*`])++)\*\*(?![\w*/])")


class Line(NamedTuple):
    kind: Kind
    written: str
    text: str = ""  # Only prose and headings have it: the line without the marks of its block.
    opens_item: bool = False  # Whether it is the first line of a list's item.


def read_lines(markdown: str) -> list[Line]:
    written = _split(markdown)
    if not _MAY_OPEN_BLOCK.search(markdown):  # Most messages are plain, and the parser is slow.
        return [_prose(line, line) for line in written]
    lines = [Line("other", line) for line in written]
    tokens = _parser(_BLOCKS).parse("\n".join(written))
    quotations = 0
    for place, token in enumerate(tokens):
        start, end = token.map or (0, 0)
        if token.tag == "blockquote":
            quotations += token.nesting
        elif token.type == "fence":
            lines[start:end] = [Line("code", line) for line in written[start:end]]
        elif token.type == "table_open":
            lines[start:end] = [
                Line("table", line) if "|" in line else _prose(line, line) for line in written[start:end]
            ]
        elif token.type == "heading_open" and not quotations:
            lines[start] = Line("heading", written[start], tokens[place + 1].content)
        elif token.type == "paragraph_open":
            is_item = place > 0 and tokens[place - 1].type == "list_item_open"
            for number, text in enumerate(tokens[place + 1].content.split("\n"), start):
                # Markdown continues a quotation on a line without a mark. A person who types one is answering it.
                if quotations and written[number].lstrip(" \t-*+.)0123456789").startswith(">"):
                    lines[number] = Line("quotation", written[number])
                else:
                    lines[number] = _prose(written[number], text, opens_item=is_item and number == start)
    return lines


def without_code_blocks(markdown: str, mark: str) -> str:
    """The text with `mark` in place of each block of code.

    Lists are not looked for here: a paste is seldom indented like the item that its fence opens in.
    """
    lines = _split(markdown)
    if "```" in markdown or "~~~" in markdown:
        for token in reversed(_parser(("fence",)).parse("\n".join(lines))):
            if token.type == "fence" and token.map:
                lines[slice(*token.map)] = [mark]
    return _CODE_IN_LINE.sub(mark, "\n".join(lines))


def without_bold(line: str) -> str:
    """A glob such as `src/**/*.py` keeps its stars."""
    return _BOLD.sub(lambda found: found[1] or found[2], line) if "**" in line else line


def _prose(written: str, text: str, *, opens_item: bool = False) -> Line:
    text = _STRAY_MARK.sub("", text.strip(), count=1)
    return Line("prose" if text else "other", written, text, opens_item)


def _split(markdown: str) -> list[str]:
    """The lines as the parser numbers them."""
    return markdown.replace("\r\n", "\n").replace("\r", "\n").split("\n")


@cache
def _parser(blocks: tuple[str, ...]) -> "MarkdownIt":
    from markdown_it import MarkdownIt  # A hook that meets no Markdown need not wait for it.

    return MarkdownIt("zero").enable(blocks).disable(["inline", "text_join"])
