"""The simple commands within what an agent gave its shell."""

import posixpath
import re
from collections.abc import Mapping
from typing import NamedTuple

from reverie.text.lazy_patterns import lazy_pattern

_LONGEST_SCRIPT = 200_000
_HERE_DOCUMENT = lazy_pattern(r"""<<-?[ ]?["']?(\w+)["']?([^\n]*)\n(.*?)(?:^\s*\1$|\Z)""", re.DOTALL | re.MULTILINE)
_TOKEN = lazy_pattern(r"""(?:'[^']*'|"(?:[^"\\]|\\.)*"|\\.|[<>]&|&>|[^\s;&|()'"\\])+|&&|\|\||[;&|\n]""", re.DOTALL)
_SEPARATORS = {"&&", "||", ";", "&", "|", "\n"}
_REDIRECTION = lazy_pattern(r"(\d?|&)(>>?|<)(.*)", re.DOTALL)
_DOCUMENT_MARK = lazy_pattern(r"\0(\d+)\0")
_ASSIGNMENT = lazy_pattern(r"\w+=")

_VIEWERS = frozenset(
    "cat head tail sed awk grep rg ag nl less bat ls find wc echo printf jq diff tree sort cut".split()
)
_VIEWERS |= frozenset("pwd true test [ for do done if then else fi date uniq tr ps which".split())
_GIT_VIEWERS = frozenset("diff log show grep blame status branch ls-files".split())
_RUNNERS = frozenset("npm pnpm yarn bun deno make just task cargo go dotnet swift mix rake turbo nx zig sbt".split())
_RUNNERS |= frozenset("gradle gradlew mvn mvnw bazel composer flutter dart cmake hatch poe mise stack cabal".split())
_CHECKERS = frozenset("pytest tox nox unittest mypy pyright ruff flake8 pylint tsc eslint biome jest vitest".split())
_CHECKERS |= frozenset(
    "rspec rubocop phpunit phpstan ctest golangci-lint xcodebuild swiftlint pre-commit mocha".split()
)
_LAUNCHERS = frozenset("npx bunx uv uvx poetry pipenv pdm bundle run exec time env python python3 -m sh bash".split())
_KINDS = {
    "test": lazy_pattern(r"test|spec\b|jest|mocha|phpunit|[tn]ox|e2e"),
    "lint": lazy_pattern(r"lint|clippy|ruff|flake8|biome|rubocop|\bvet\b|pre-commit|\bfmt\b|format"),
    "types": lazy_pattern(r"type-?check|mypy|pyright|\btsc\b|phpstan"),
    "build": lazy_pattern(r"build|compile|assemble"),
    "all": lazy_pattern(r"\b(?:check|verify|validate|ci|quality)\b"),
}
_NOT_A_CHECK = frozenset("install add remove i init new create view info ls why --help -h --version --watch".split())
_NOT_A_CHECK |= frozenset("search --write --fix --unsafe".split())


class Command(NamedTuple):
    words: list[str]  # They are as written, with their quotes, and without redirections.
    folder: str  # Where earlier `cd`s have led, from where the script began.
    writes: list[str]  # The files that its output is sent to.
    document: str  # Its here-document.
    decides: bool  # Whether the script fails if this command does.

    @property
    def program(self) -> str:
        return posixpath.basename(next((word for word in self.words if not _ASSIGNMENT.match(word)), ""))


def commands_of(script: str) -> list[Command]:
    documents: list[str] = []

    def set_aside(found: re.Match[str]) -> str:
        documents.append(found[3])
        return f" \0{len(documents) - 1}\0 {found[2]}\n"

    text = _HERE_DOCUMENT.sub(set_aside, script[:_LONGEST_SCRIPT].replace("\0", "")).replace("\\\n", " ")
    tokens = [*_TOKEN.findall(text.strip()), "&&"]
    last_break = max((at for at, token in enumerate(tokens) if token in _SEPARATORS and token != "&&"), default=-1)
    commands, folder, start = [], "", 0
    for end, token in enumerate(tokens):
        if token in _SEPARATORS:
            command = _command(tokens[start:end], folder, documents, decides=end > last_break)
            start = end + 1
            if command.program == "cd" and len(command.words) > 1:
                folder = posixpath.join(folder, unquoted(command.words[1]))
            elif command.words and not command.words[0].startswith("#"):
                commands.append(command)
    return commands


def _command(tokens: list[str], folder: str, documents: list[str], *, decides: bool) -> Command:
    words, writes, document = [], [], ""
    remaining = iter(tokens)
    for token in remaining:
        if redirection := _REDIRECTION.fullmatch(token):
            target = redirection[3] or next(remaining, "")
            if redirection[2] != "<" and not redirection[1] and not target.startswith("&"):
                writes.append(unquoted(target))
            continue
        if mark := _DOCUMENT_MARK.search(token):
            document = documents[int(mark[1])]
        if mark is None or mark[0] != token:
            words.append(token)
    return Command(words, folder, writes, document, decides)


def unquoted(word: str) -> str:
    return word[1:-1] if len(word) > 1 and word[0] == word[-1] and word[0] in "'\"" else word.replace("\\ ", " ")


def git_action(command: Command) -> str | None:
    """The word after `git` and its options."""
    return _operand_after("git", command.words, ("-C", "-c")) if "git" in command.words[:4] else None


def worktree_added(command: Command) -> str | None:
    """The name of the folder that `git worktree add` makes."""
    if git_action(command) != "worktree" or "add" not in command.words:
        return None
    folder = _operand_after("add", command.words, ("-b", "-B", "--reason")) or ""
    return posixpath.basename(unquoted(folder).rstrip("/")) or None


def _operand_after(start: str, words: list[str], options_with_values: tuple[str, ...]) -> str | None:
    following = iter(words[words.index(start) + 1 :])
    for word in following:
        if word in options_with_values:
            next(following, None)
        elif not word.startswith("-"):
            return word
    return None


def only_shows(commands: list[Command]) -> bool:
    """Whether the output is the content of files, in which the word "error" is no error."""
    return bool(commands) and all(it.program in _VIEWERS or git_action(it) in _GIT_VIEWERS for it in commands)


def kind_of_check(words: list[str]) -> str | None:
    """`test`, `lint`, `types`, `build` or `all` for a command that checks the code, and None for any other."""
    if "--" in words[:8] and words[1:2] in (["run"], ["exec"]) and words[0] not in _RUNNERS:
        words = words[words.index("--") + 1 :]  # A program that only supplies the environment.
    named = [word for word in words if not _ASSIGNMENT.match(word)]
    while named and (posixpath.basename(named[0]) in _LAUNCHERS or named[0] == "timeout" or named[0].isdigit()):
        del named[0]
    if not named or _NOT_A_CHECK.intersection(named) or named[:2] == ["npm", "ci"]:
        return None
    program = posixpath.basename(named[0])
    if program in _RUNNERS:
        target = " ".join([word for word in named[1:] if word[0] not in "-'\"" and "/" not in word][:3])
        target = target or ("build" if program == "make" else "")
    elif program in _CHECKERS or "/" in named[0] or program.endswith(".sh"):
        target = program
    else:
        target = " ".join(named[1:2]) if program in ("manage.py", "playwright", "rails", "artisan") else ""
    return next((kind for kind, pattern in _KINDS.items() if pattern.search(target)), None)


def best_of_each_kind(sessions_passed: Mapping[str, int]) -> list[str]:
    """For each kind of check, the command that passed in most sessions, and then the shortest, which is the widest."""
    best: dict[str | None, str] = {}
    for command in sorted(sessions_passed, key=lambda command: (-sessions_passed[command], len(command))):
        # A folder's odd name, or an erasure, may have left a stored check that no longer reads as a command.
        if steps := commands_of(command):
            best.setdefault(kind_of_check(steps[-1].words), command)
    return list(best.values())
