"""Hits."""

import re
import shlex
from collections.abc import Iterator

from rich.cells import cell_len, chop_cells

from reverie.interfaces.cli.terminal import cell, counted, printable, say, styled, width, write
from reverie.interfaces.cli.views import view
from reverie.operations.memory.search import Indexed
from reverie.recall.hits import Hit, Recalled
from reverie.text.lazy_patterns import lazy_pattern

_READABLE_WIDTH = 110
_EDGE = "\0"  # Stands where a match starts or ends. No printable text has one.
# An excerpt is cut anywhere, so it cannot be parsed as Markdown. The web UI's `parts/excerpts.js` drops the same marks.
_MARKUP = lazy_pattern(
    r"^ *(?:```.*|#{1,6} |[-|: ]{3,}$|\|)|^ *(?P<bullet>[-*] )|(?P<code>`[^`\n]+`)"
    r"|(?<![\w/])\*\*(?P<strong>[^\s*/][^*\n]*)(?<!\s)(?:\*\*|(?=…\Z))",
    re.MULTILINE,
)


@view.register
def _recalled(result: Recalled) -> None:
    for number, hit in enumerate(result.hits, start=1):
        who = hit.speaker or (hit.actor if hit.type == "message" else hit.type.replace("_", " "))
        if hit.kind == "node":
            who = f"{hit.type} {hit.id}"
        heading = styled(printable(f"{who} · {hit.project} · {cell(hit.at)}"), "bold cyan")
        cautions = printable("".join(f" · {caution}" for caution in _cautions(hit)))
        write(styled(f"{number}. ", "bold") + heading + styled(cautions, "bold yellow"))
        edges = 0
        for line in _wrapped(_flattened(hit), max(min(width(), _READABLE_WIDTH) - 3, 2)):
            parts = enumerate(line.split(_EDGE), start=edges)
            write("   " + "".join(styled(part, "bold" if place % 2 else "") for place, part in parts))
            edges += line.count(_EDGE)
        if hit.why:
            say("   " + ", ".join(f"{name} {share:+}" for name, share in hit.why.items()), "dim")
        if hit.session and hit.sequence:
            say(
                f"   reverie show {shlex.quote(hit.session)} -p {shlex.quote(hit.project)} --around {hit.sequence}",
                "dim",
            )
        say()
    if not result.hits:
        say("Nothing found.")


def _cautions(hit: Hit) -> Iterator[str]:
    if hit.removed_by:
        yield f"no longer in the code, since {hit.removed_by[:9]}"
    elif hit.status or hit.superseded_at:
        yield hit.status or "superseded"
    if hit.provisional:
        yield "provisional"
    if hit.weak:
        yield "weak match"


def _flattened(hit: Hit) -> str:
    """The excerpt as one paragraph, without the marks of Markdown, and with the edges of its matches."""
    marked = list(printable(hit.text))
    for start, end in hit.matches:
        marked[start] = _EDGE + marked[start]
        marked[end - 1] += _EDGE

    def kept(mark: re.Match[str]) -> str:
        return "• " if mark["bullet"] else mark["code"] or mark["strong"] or _EDGE * mark[0].count(_EDGE)

    return " ".join(_MARKUP.sub(kept, "".join(marked)).split())


def _wrapped(paragraph: str, columns: int) -> list[str]:
    """`textwrap` counts characters, and those of Chinese or Japanese take two columns."""
    lines: list[str] = []
    room = 0
    for word in paragraph.split():
        if (room := room - 1 - cell_len(word.replace(_EDGE, ""))) >= 0:
            lines[-1] += f" {word}"
        else:
            lines += chop_cells(word, columns)
            room = columns - cell_len(lines[-1].replace(_EDGE, ""))
    return lines


@view.register
def _indexed(result: Indexed) -> None:
    say(f"Embedded {counted(result.embedded, 'message')}." if result.model else "Embedding is off in the config.")
