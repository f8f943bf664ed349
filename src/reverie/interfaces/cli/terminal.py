"""Writing to a terminal. Users' text stays text: no markup is read in it, and no control character gets through."""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import datetime
from functools import cache
from typing import TYPE_CHECKING, Any

import click

from reverie.errors import ReverieError
from reverie.operations.context import Progress
from reverie.text.lazy_patterns import lazy_pattern
from reverie.zones import local_time

if TYPE_CHECKING:
    from rich.console import Console

_CONTROL = lazy_pattern("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_PIPE_WIDTH = 200
_LEAST_PROSE_WIDTH = 60


def printable(text: str) -> str:
    """The text, of the same length, with nothing that a terminal would obey."""
    return _CONTROL.sub(lambda control: " " if control[0] == "\r" else "\ufffd", text)


@cache
def console(stderr: bool = False) -> "Console":
    from rich.console import Console

    piped = not (sys.stderr if stderr else sys.stdout).isatty()
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, width=_PIPE_WIDTH if piped else None)


def styled(text: str, style: str) -> str:
    """`style` is `bold`, `dim`, a colour, or several of them. The text must be `printable`."""
    if not (text and style) or os.environ.get("TERM") == "dumb":
        return text
    words = set(style.split())
    colour = None if os.environ.get("NO_COLOR") else min(words - {"bold", "dim"}, default=None)
    return click.style(text, fg=colour, bold="bold" in words or None, dim="dim" in words or None)


def write(line: str, *, stderr: bool = False) -> None:
    """A line of `styled` parts. Rich is slow to load, so it draws only tables and progress."""
    click.echo(line, err=stderr, color=True if os.environ.get("FORCE_COLOR") else None)


def say(text: str = "", style: str = "", *, stderr: bool = False) -> None:
    write(styled(printable(text).expandtabs(), style), stderr=stderr)


def notify(notices: Iterable[str]) -> None:
    for notice in notices:
        say(notice, "yellow")


def width() -> int:
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else _PIPE_WIDTH


def table(
    headings: Sequence[str],
    rows: Iterable[Sequence[object]],
    *,
    numeric: Sequence[str] = (),
    empty: str = "",
    ends_in_prose: bool = False,
) -> None:
    """`empty` is said in place of no rows. Prose that would be squeezed, or would break an id, gets its own lines."""
    from rich.table import Table

    cells = [[cell(value) for value in row] for row in rows]
    if empty and not cells:
        say(empty)
        return
    widths = [max(map(len, column)) + 2 for column in zip(headings, *cells, strict=True)]
    if ends_in_prose and sum(widths[:-1]) + min(widths[-1], _LEAST_PROSE_WIDTH) > console().width:
        for *facts, prose in cells:
            named = zip(headings, facts, strict=False)
            console().print(prose)
            say(
                "  "
                + " · ".join(f"{name.lower()}: {fact}" if name in numeric else fact for name, fact in named if fact),
                "dim",
            )
        return
    drawn = Table(box=None, header_style="bold", pad_edge=False)
    for heading in headings:
        drawn.add_column(heading, justify="right" if heading in numeric else "left", overflow="fold")
    for row in cells:
        drawn.add_row(*row)
    console().print(drawn)


def more(cursor: str | None) -> None:
    if cursor:
        say(f"More: --cursor {cursor}", "dim")


def confirm(question: str, refusal: str) -> None:
    """Ask on stderr, and fail unless the answer is yes."""
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline()
    if not (answer and sys.stdin.isatty()):  # No typed line break has ended the question.
        print(file=sys.stderr)
    if answer.strip().lower() not in ("y", "yes"):
        raise ReverieError("not_confirmed", f"{refusal} To go ahead without being asked, give `--yes`.")


def gist(text: str, length: int) -> str:
    """One line, cut by characters, since some scripts put no spaces between words."""
    line = " ".join(text.split(maxsplit=length))
    return line if len(line) <= length else f"{line[: length - 1].rstrip()}…"


def cell(value: object) -> str:
    if isinstance(value, datetime):
        return f"{local_time(value):%Y-%m-%d %H:%M}"
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    return "" if value is None else printable(str(value))


def counted(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


@contextmanager
def progress_bar(label: str) -> Iterator[Progress]:
    """A bar on stderr, if that is a terminal, from the first report on."""
    bar: Any = None

    def report(done: int, total: int) -> None:
        nonlocal bar
        if bar is None:
            from rich.progress import Progress as Bar

            bar = stack.enter_context(Bar(console=console(stderr=True), transient=True))
            bar.add_task(label)
        bar.update(bar.task_ids[0], completed=done, total=total)

    with ExitStack() as stack:
        yield report if sys.stderr.isatty() else lambda _done, _total: None
