"""Hits."""

import re
import shlex
from collections.abc import Iterator

from reverie.interfaces.cli.terminal import cell, console, counted, printable, say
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
    from rich.text import Text

    for number, hit in enumerate(result.hits, start=1):
        who = hit.speaker or (hit.actor if hit.type == "message" else hit.type.replace("_", " "))
        if hit.kind == "node":
            who = f"{hit.type} {hit.id}"
        heading = Text(f"{number}. ", "bold") + Text(printable(f"{who} · {hit.project} · {cell(hit.at)}"), "cyan")
        console().print(heading + Text("".join(f" · {caution}" for caution in _cautions(hit)), "yellow"))
        parts = _flattened(hit).split(_EDGE)
        body = Text.assemble(*((part, "bold" if place % 2 else "") for place, part in enumerate(parts)))
        for line in body.wrap(console(), min(console().width, _READABLE_WIDTH) - 3):
            line.rstrip()
            console().print(Text("   ") + line, soft_wrap=True)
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


@view.register
def _indexed(result: Indexed) -> None:
    say(f"Embedded {counted(result.embedded, 'message')}." if result.model else "Embedding is off in the config.")
