"""Erasures, and the imports that can be erased."""

from reverie.interfaces.cli.terminal import counted, say, table
from reverie.interfaces.cli.views import view
from reverie.lifecycle.erasure.job import Erased
from reverie.sessions.imports import Imports

_NOUNS = {
    "sessions": "session",
    "messages": "message",
    "lines": "transcript line",
    "nodes": "note",
    "items": "work item",
    "other": "other place",
}
_VERBS = {
    "text": ("Took the text out of", "Would take the text out of"),
    "secrets": ("Masked secrets in", "Would mask secrets in"),
}


def summary(result: Erased) -> list[str]:
    parts = [counted(number, noun) for name, noun in _NOUNS.items() if (number := getattr(result, name))]
    verb = _VERBS.get(result.kind, ("Erased", "Would erase"))[result.dry_run]
    where = f", in {', '.join(result.projects)}" if result.projects else ""
    lines = [f"{verb} {', '.join(parts)}{where}." if parts else "Nothing was found to take out."]
    lines += (f"  {match.before}«{match.text}»{match.after}" for match in result.matches)
    if result.left:
        lines.append(f"It leaves: {', '.join(result.left)}.")
    if result.touched:
        lines.append("It touches:")
        lines += (f"  {session.id}  {session.title or ''}".rstrip() for session in result.touched)
    return lines


@view.register
def _erased(result: Erased) -> None:
    for line in summary(result):
        say(line)


@view.register
def _imports(result: Imports) -> None:
    rows = [
        (found.id, found.at, ", ".join(found.projects), ", ".join(found.sources), found.sessions, found.lines)
        for found in result.imports
    ]
    headings = ("Import", "When", "Projects", "Sources", "Sessions", "Lines")
    table(headings, rows, numeric=headings[-2:], empty="No imports here. `--all` looks in every project.")
    if result.more:
        say("There are older ones. Ask for more with --limit.")
