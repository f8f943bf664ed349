"""Parsing a query, and pointing at a place in it."""

import re
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from typing import Any

from lark import Lark, Token, Tree, UnexpectedInput, UnexpectedToken

from reverie.errors import ReverieError

Syntax = Tree[Any]

LONGEST_QUERY = 20_000
DEEPEST_NESTING = 24

_KEYWORDS = "MATCH WHERE RETURN AS ORDER BY SKIP LIMIT OR XOR AND NOT IN IS NULL WITH CASE WHEN THEN ELSE END".split()
_WRITING = frozenset("CREATE MERGE DELETE DETACH SET REMOVE DROP ALTER LOAD COPY FOREACH INSERT INSTALL ATTACH".split())
_LEFT_OUT = frozenset("WITH UNWIND UNION CALL USE EXPLAIN PROFILE =~ ^".split())
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "\\": "\\", "'": "'", '"': '"'}
_SHOWN_AROUND = 50


class Fault(Exception):
    """Something wrong at one place in the query."""

    def __init__(self, where: Syntax | Token | int, message: str, code: str = "invalid_cypher") -> None:
        if isinstance(where, Tree):
            self.offset = where.meta.start_pos or 0
        elif isinstance(where, Token):
            self.offset = where.start_pos or 0
        else:
            self.offset = where
        self.message, self.code = message, code

    def explained(self, query: str) -> ReverieError:
        before = query[: self.offset].split("\n")
        line, column = len(before), len(before[-1]) + 1
        lead, rest = before[-1][-_SHOWN_AROUND:], query[self.offset :].partition("\n")[0][:_SHOWN_AROUND]
        shown = (lead + rest).replace("\t", " ")
        message = f"Line {line}, column {column}: {self.message}\n  {shown}\n  {' ' * len(lead)}^"
        return ReverieError(self.code, message, line=line, column=column)


def parse(query: str) -> Syntax:
    if len(query) > LONGEST_QUERY:
        raise Fault(LONGEST_QUERY, f"A query may have {LONGEST_QUERY:,} characters. Pass long values in `params`.")
    try:
        tree = _parser().parse(query)
    except UnexpectedInput as error:
        raise _unexpected(query, error) from None
    level = [tree]
    for _ in range(DEEPEST_NESTING):
        level = [child for parent in level for child in parent.children if isinstance(child, Tree)]
    if level := [deep for deep in level if not deep.meta.empty]:
        raise Fault(level[0], f"A query may nest {DEEPEST_NESTING} levels deep.")
    return tree


def name_of(token: object) -> str:
    written = str(token)
    return written[1:-1].replace("``", "`") if written.startswith("`") else written


def text_of(token: Token) -> str:
    """The value of a string literal."""

    def unescaped(escape: re.Match[str]) -> str:
        if escape[1] in _ESCAPES:
            return _ESCAPES[escape[1]]
        if len(escape[1]) > 1 and 0 < (code := int(escape[1][1:], 16)) <= 0x10FFFF:
            return chr(code)
        raise Fault((token.start_pos or 0) + 1 + escape.start(), "This escape stands for no character.")

    text = re.sub(r"\\(u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|.)", unescaped, token[1:-1], flags=re.DOTALL)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # The round trip joins surrogate pairs.


def variables_in(tree: Syntax) -> set[str]:
    """The names that an expression uses, those in its patterns included."""
    uses = (part for part in tree.iter_subtrees() if part.data in ("variable", "node", "detail"))
    return {name_of(use.children[0]) for use in uses if use.children[0]}


def conjuncts(tree: Syntax | None) -> Iterator[Syntax]:
    """The conditions that must each hold for this one to hold."""
    if tree is not None and tree.data in ("conjunction", "bracketed"):
        for part in tree.children:
            yield from conjuncts(part)
    elif tree is not None:
        yield tree


@cache
def _parser() -> Lark:
    grammar = files(__package__).joinpath("cypher.lark").read_text(encoding="utf-8")
    keywords = "".join(f"_{word}.2: /{word}\\b/i\n" for word in _KEYWORDS)
    return Lark(grammar + keywords, start="query", parser="lalr", propagate_positions=True)


def _unexpected(query: str, error: UnexpectedInput) -> Fault:
    if isinstance(error, UnexpectedToken) and error.token.type == "$END":
        return Fault(len(query.rstrip()), "The query ends too soon. Its form is MATCH … WHERE … RETURN ….")
    offset = error.pos_in_stream or 0
    word = re.findall(r"\w{1,40}|=~|.", query[offset : offset + 40], flags=re.DOTALL)[0]
    if word.upper() in _WRITING:
        return Fault(offset, f"{word.upper()} is not allowed: queries only read.", "unsafe_cypher")
    if word.upper() in _LEFT_OUT:
        return Fault(offset, f"{word.upper()} is not in the supported subset of Cypher.")
    return Fault(offset, f"Did not expect {word!r} here.")
