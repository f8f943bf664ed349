"""What git's own words in a transcript say about the repository that it ran in."""

import re

from reverie.projects.locations import normal_remote, portable
from reverie.text.lazy_patterns import lazy_pattern

_ADDRESS = r"((?:\w+://|[\w.-]+@|[\w-]+\.[\w.-]+:|/)\S{1,300})"
_PUSHED = lazy_pattern(rf"^To {_ADDRESS}\r?\n [ *+=!-]", re.MULTILINE)
_ORIGIN = lazy_pattern(
    rf"^origin\s+{_ADDRESS} \((?:fetch|push)\)|^From {_ADDRESS}\r?\n(?: .*\n){{0,3}}? .*-> origin/", re.MULTILINE
)
_LISTED_WORKTREE = lazy_pattern(r"^((?:[A-Za-z]:)?/\S.{0,300}?) +[0-9a-f]{7,} (?:\[|\(detached)", re.MULTILINE)
_MAIN_CHECKOUT = lazy_pattern(
    r"(?<![\w/.-])(/[\w/.@+-]{1,300}?)/\.git/worktrees/|already (?:used by worktree|checked out) at '(.+?)'"
)


def pushed_to(output: str) -> set[str]:
    return set(map(normal_remote, _PUSHED.findall(output)))


def origins_in(output: str) -> set[str]:
    return {normal_remote(shown or fetched) for shown, fetched in _ORIGIN.findall(output)}


def worktrees_in(output: str) -> set[str]:
    """The repository's other checkouts, as `git worktree list` and git's complaints name them."""
    folders = _LISTED_WORKTREE.findall(output)
    if "worktree" in output or "checked out at" in output:
        folders += [first or second for first, second in _MAIN_CHECKOUT.findall(output)]
    return set(map(portable, folders))
