"""What a call's commands printed, and how they ended. One Codex script may run several, each with its own result."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import msgspec

from reverie.text.lazy_patterns import lazy_pattern
from reverie.work.calls.tools import as_arguments

# With `hidden`, only the output can tell. `unknown` is a command that still runs, or several that ended differently.
Exit = Literal["passed", "failed", "hidden", "unknown"]

_SCRIPT_CUT_OFF = ("Script running", "Script failed\n", "Script terminated\n")
_UNFINISHED = lazy_pattern(r"running in (?:the )?background|Process running with session|<status>running")
_DEEPEST = 3  # A script may print its results inside others, as `Promise.allSettled` gives them.


class Ending(NamedTuple):
    output: str
    exit: Exit


def output_in(result: str) -> str:
    """What was printed, without the JSON that some agents wrap it in."""
    if result.startswith('{"output"'):
        output = as_arguments(result).get("output")
        return output if isinstance(output, str) else result
    if not _is_of_script(result):
        return result
    lines = []
    for line in result.split("\n"):
        lines += [ending.output for ending in _endings_on(line)] or [line]
    return "\n".join(lines)


def script_endings(result: str) -> list[Ending]:
    """One for each command's result that a script printed."""
    return [ending for line in result.split("\n") for ending in _endings_on(line)] if _is_of_script(result) else []


def ending_of(result: str, endings: list[Ending], *, failed: bool) -> Ending:
    """How a call ended as a whole. `endings` are what its script printed, and `failed` what its transcript says."""
    output = output_in(result)
    exits = {ending.exit for ending in endings}
    if len(exits) > 1 or result.startswith(_SCRIPT_CUT_OFF) or _UNFINISHED.search(output[:300]):
        return Ending(output, "unknown")
    if exits:
        return Ending(output, exits.pop())
    if failed:
        return Ending(output, "failed")
    return Ending(output, "hidden" if _is_of_script(result) else "passed")


def _is_of_script(result: str) -> bool:
    return result.startswith(("Script completed\n", *_SCRIPT_CUT_OFF))


def _endings_on(line: str) -> list[Ending]:
    if not (line.startswith(("{", "[")) and '"chunk_id"' in line):
        return []
    try:
        printed = msgspec.json.decode(line)
    except (ValueError, RecursionError):  # Codex cuts a long line short.
        return []
    return [Ending(result["output"], _exit_of(result)) for result in _results_in(printed, _DEEPEST)]


def _results_in(value: object, depth: int) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict) and "chunk_id" in value and isinstance(value.get("output"), str):
        yield value
    elif depth and isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _results_in(member, depth - 1)


def _exit_of(result: dict[str, Any]) -> Exit:
    if result.get("exit_code") is None:
        return "unknown"
    return "failed" if result["exit_code"] else "passed"
