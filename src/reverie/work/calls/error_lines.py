"""The lines of a tool's output that say what went wrong."""

import re
from collections.abc import Iterator

from reverie.hashing import key_of
from reverie.text.lazy_patterns import lazy_pattern

LONGEST_LINE = 300
_MOST_LINES = 60
_HEAD, _TAIL = 200_000, 50_000

_HINT = lazy_pattern(
    r"err|fail|fatal|panic|exception|denied|not found|no such|cannot|can't|could not|couldn't|unable|refused|timed out"
    r"|invalid|unexpected|undefined|not exist|not permitted|conflict|rejected|fault|abort|missing|unknown|[✗✘✖×❌]"
)
_DECORATION = lazy_pattern(r"\x1b\[[0-9;?]*[A-Za-z]|</?tool_use_error>|[\0-\x08\x0b-\x1f]")
_LINE_NUMBER = lazy_pattern(r"^\s*\d+[→\t]")
# A CI log starts each line with its job and time.
_MARGIN = lazy_pattern(r"^.{0,120}?\d{4}-\d\d-\d\dT[\d:.]+Z ")
_OUTRIGHT = lazy_pattern(
    r"(?:^|[:\]] )(?:##\[error\]|(?:[\w.]*(?:Error|Exception)|error|ERROR|fatal|FATAL|panic)(?: ?\[\w+\]| TS\d+)?: \S)"
    r"|^(?:npm (?:ERR!|error)|FAIL(?:ED)?\b|--- FAIL|E {3}\S)|command not found|No such file or directory"
)
_LIKELY = lazy_pattern(
    r"[a-z](?:Error|Exception)\b|\bE[A-Z]{4,}\b:|\bERR_|^\W{0,3}[✗✘✖×❌] |\bCONFLICT\b|ECONN|ENOENT|EACCES|EADDR"
    r"|(?i:\b(?:errors?|err|fail(?:ed|ure|s)?|fatal|panic(?:ked)?|exception|denied|not found|no such|cannot|can't"
    r"|could not|couldn't|unable to|refused|timed out|invalid|unexpected|undefined reference|does not exist|rejected"
    r"|not permitted|segmentation fault|aborted|is missing|unknown (?:option|command|flag|field))\b(?![-_/]|\.\w))"
)
_HARMLESS = lazy_pattern(
    r"^(?:Exit code:? \d+|Traceback \(most|at \S+.*:\d+|File \")|\b(?:0|no|without) (?:errors?|fail)"
    r"|(?:errors?|fail\w*)\W{1,3}0\b|[✓✔✅]|\(pass\)|\.\.\. ok$"
    r"|\bPASS(?:ED)?\b|^The user doesn't want|Sibling tool call",
    re.IGNORECASE,
)
_SOURCE = lazy_pattern(
    r"^(?:\d+ *[|│:-] *|[+-] *)?(?://|/\*|\* |# |(?:throw|raise|catch|except|if|return|const|let|import|export"
    r"|def|class|function|fn|pub|expect|assert|console|echo)\b[ (.])|^[+-]\s|[{;,]$"
)
# These say that something failed, and are the same whatever it was.
_VAGUE = lazy_pattern(
    r"\bexit(?:ed)?(?: with)? \(?(?:code|status|\d)|\*\*\* .*Error \d|expect\(received\)|RECURSIVE_RUN"
    r"|^(?:ls|cat|cd|head|tail|grep|find): |^(?:\d+ )?(?:tests? )?failed\b\W*\d*$|AssertionError$"
    r"|\b(?:build|command|tests?|run|merge|compilation) failed(?:[.;]|$)|could not compile|^Hook .* denied",
    re.IGNORECASE,
)
_VARYING = lazy_pattern(
    r"(?<![\w.])(?:[A-Za-z]:)?[/\\](?:[^\s/\\:'\"]+[/\\])+|\b(?:0x)?[0-9a-f]{7,}\b|\b\d+(?:ms|s)?\b"
)
_WORD = lazy_pattern(r"\w+")


def error_lines(output: str, *, only_outright: bool = False) -> list[str]:
    """`only_outright` is for the content of files, where only the usual forms of an error message count."""
    if len(output) > _HEAD + _TAIL:
        output = f"{output[:_HEAD]}\n{output[-_TAIL:]}"
    outright: dict[str, None] = {}
    likely: dict[str, None] = {}
    for line in _hinted_lines(output):
        said = _MARGIN.sub("", line)
        if _OUTRIGHT.search(said):
            if not (only_outright and _SOURCE.search(said)):
                outright[line] = None
        elif not only_outright and _LIKELY.search(said) and not _HARMLESS.search(said) and not _SOURCE.search(said):
            likely[line] = None
    return [*outright, *likely][:_MOST_LINES]


def is_outright(line: str) -> bool:
    return bool(_OUTRIGHT.search(_MARGIN.sub("", line)))


def is_vague(line: str) -> bool:
    return bool(_VAGUE.search(_MARGIN.sub("", line)))


def telling_line(output: str) -> list[str]:
    """The last words of a failed call whose output has no line in a known form."""
    lines = (_clean(line) for line in reversed(output[-2000:].splitlines()))
    return [line for line in lines if len(line) > 12 and not _HARMLESS.search(line)][:1]


def words_of(line: str) -> list[str]:
    """An error's words, without the folders, numbers and addresses that differ each time that it happens."""
    return _WORD.findall(_VARYING.sub(" ", _MARGIN.sub("", line)).lower())


def telling_errors(output: str) -> list[str]:
    """An output's error lines, with those that say what the error is first."""
    return sorted(error_lines(output), key=is_vague)


def signature(line: str) -> int:
    return key_of(" ".join(words_of(line)))


def _hinted_lines(output: str) -> Iterator[str]:
    for line in output.splitlines():
        if _HINT.search(line[:1000].lower()) and len(cleaned := _clean(line)) > 8:
            yield cleaned


def _clean(line: str) -> str:
    return " ".join(_LINE_NUMBER.sub("", _DECORATION.sub("", line[:2000])).split())[:LONGEST_LINE]
