"""The commits, pull requests and changes of branch that commands report."""

import re
from typing import NamedTuple

from reverie.text.lazy_patterns import lazy_pattern
from reverie.work.calls.shell import Command, git_action, unquoted

LONGEST_SUBJECT = 200
_MADE = lazy_pattern(r"^\[(detached HEAD|[^\s\]]+)(?: \(.{1,30}\))? ([0-9a-f]{7,64})\] (.*)", re.MULTILINE)
_LISTED = lazy_pattern(r"^(?:\* |HEAD is now at )?([0-9a-f]{7,64}) (?:\([^)]*\) )?(.+)", re.MULTILINE)
_BARE_HASH = lazy_pattern(r"^(?:commit )?([0-9a-f]{7,64})$", re.MULTILINE)
_PUSHED = lazy_pattern(r"^[ +]+[0-9a-f]{7,}\.\.\.?([0-9a-f]{7,}) ", re.MULTILINE)
_SWITCHED = lazy_pattern(r"^Switched to (?:a new |and reset )?branch '([^'\s]{1,200})'", re.MULTILINE)
_PULL_REQUEST = lazy_pattern(r"https://[\w.:-]+/[\w./-]{1,200}?/(?:pull|merge_requests|pull-requests)/\d+")
_OPENS_REQUEST = lazy_pattern(r"\b(?:pr|mr) create\b|create_?(?:pull|merge)_?request")
_NOTHING_MADE = lazy_pattern(r"nothing (?:added )?to commit|no changes added to commit")


class Commit(NamedTuple):
    hash: str | None
    subject: str
    branch: str | None = None


def commits_made(commands: list[Command], output: str, *, failed: bool) -> list[Commit]:
    """A commit counts even if a later step of the script failed, as long as git announced it."""
    announced = [
        Commit(hash_, subject.strip()[:LONGEST_SUBJECT], None if branch == "detached HEAD" else branch)
        for branch, hash_, subject in _MADE.findall(output)
    ]
    if announced or failed or _NOTHING_MADE.search(output):
        return announced
    subjects = [_subject(command) for command in commands if git_action(command) == "commit"]
    shown = _BARE_HASH.search(output)
    return [Commit(shown[1] if shown and len(subjects) == 1 else None, subject) for subject in filter(None, subjects)]


def hashes_by_subject(output: str) -> dict[str, str]:
    """What a one-line log shows. It gives the hash of a quiet commit, or of one that a rebase has rewritten."""
    return {subject.strip()[:LONGEST_SUBJECT]: hash_ for hash_, subject in reversed(_LISTED.findall(output[:20_000]))}


def hash_pushed(output: str) -> str | None:
    found = _PUSHED.search(output)
    return found[1] if found and "\nTo " in f"\n{output}" else None  # A fetch lists its updates in the same way.


def pull_request_opened(call: str, output: str) -> str | None:
    """`call` is the tool's name or its command."""
    found = _PULL_REQUEST.search(output) if _OPENS_REQUEST.search(call) else None
    return found[0] if found else None


def branch_entered(output: str) -> str | None:
    return next(reversed(_SWITCHED.findall(output)), None)


def _subject(command: Command) -> str:
    words = command.words
    flags = (at for at, word in enumerate(words[:-1]) if re.fullmatch(r"-[a-z]*m|--message", word))
    message = command.document or next((unquoted(words[at + 1]) for at in flags), "")
    return message.strip().partition("\n")[0][:LONGEST_SUBJECT]
