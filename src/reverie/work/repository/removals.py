"""Finding which names have left a repository's code, and by which commit."""

import os
import re
from collections.abc import Collection, Iterator

from reverie.projects.git import Git
from reverie.text.code_names import is_path
from reverie.text.lazy_patterns import lazy_pattern

_COMMITS_SEARCHED = 2000
_NAMES_AT_ONCE = 300
_SECONDS = 10
# A changelog or a plan goes on naming what the code no longer has.
_PROSE = lazy_pattern(r"\.(?:mdx?|rst|txt|adoc|jsonl|log|lock)$|(?:^|/)(?:CHANGE|HISTORY)[^/]*$")
_WORD = lazy_pattern(r"\w+")


def absent_names(git: Git, revision: str, names: Collection[str]) -> set[str]:
    paths = {name for name in names if is_path(name)}
    words = set(names) - paths
    paths = {path for path in paths if not os.path.lexists(git.root / path)}  # It may only have left the index.
    if paths:
        for file in git.read("ls-tree", "-r", "-z", "--name-only", revision, seconds=_SECONDS).split("\0"):
            paths.difference_update(_names_for(file))
    if words:
        options = ("-I", "-o", "-w", "-z", "-F", "-f", "-", revision)
        for match in git.read("grep", *options, stdin="\n".join(words), seconds=_SECONDS).splitlines():
            file, _, word = match.rpartition("\0")
            if not _PROSE.search(file):
                words.discard(word)
    return paths | words


def removing_commits(git: Git, revision: str, absent: Collection[str]) -> dict[str, str]:
    """The latest commit that took each name out. A name that recent history never had is left out."""
    found: dict[str, str] = {}
    log = ("log", "--format=%x00%H", "--first-parent", "-m", "--no-renames", *_recent(git, revision))
    if paths := {name for name in absent if is_path(name)}:
        for commit, lines in _entries(git.read(*log, "--diff-filter=D", "--name-only", "--", seconds=_SECONDS)):
            for name in paths.intersection(name for file in lines for name in _names_for(file)):
                found.setdefault(name, commit)
    words = sorted(set(absent) - paths)
    for start in range(0, len(words), _NAMES_AT_ONCE):
        some = words[start : start + _NAMES_AT_ONCE]
        for commit, lines in _entries(git.read(*log, f"-G{'|'.join(some)}", "-p", "-U0", "--", seconds=_SECONDS * 3)):
            for name in _removed_words(lines).intersection(some):
                found.setdefault(name, commit)
    return found


def _recent(git: Git, revision: str) -> list[str]:
    """A range, since a count would bound only the commits that match, and not those that are searched."""
    oldest = git.read("rev-list", "--first-parent", "-1", f"--skip={_COMMITS_SEARCHED}", revision, "--").strip()
    return [revision, f"^{oldest}"] if oldest else [revision]


def _names_for(file: str) -> Iterator[str]:
    """Each way in which a note may name a file or one of its folders."""
    steps = file.split("/")
    for start in range(len(steps)):
        yield "/".join(steps[start:])
        yield from ("/".join(steps[start:end]) + "/" for end in range(start + 1, len(steps)))


def _entries(log: str) -> Iterator[tuple[str, list[str]]]:
    for entry in log.split("\0")[1:]:
        commit, *lines = entry.split("\n")
        if re.fullmatch("[0-9a-f]{40,64}", commit):
            yield commit, lines


def _removed_words(patch: list[str]) -> set[str]:
    words: set[str] = set()
    is_code = False
    for line in patch:
        if line.startswith("diff --git "):
            is_code = not _PROSE.search(line)
        elif is_code and line.startswith("-") and not line.startswith("--- "):
            words.update(_WORD.findall(line))
    return words
