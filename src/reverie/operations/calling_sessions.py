"""Which of a checkout's running sessions may have made a call. The call does not say, so their transcripts must."""

import os
import time
from contextlib import suppress

from reverie.projects.locations import Location, location_of
from reverie.running_sessions import RunningSession, active_sessions
from reverie.text.lazy_patterns import lazy_pattern
from reverie.text.nested import strings_in

_WRITE_CALLS_FIRST = ("claude-code", "codex")
_WRITTEN_WITHIN_SECONDS = 120
_TAIL_BYTES, _TAIL_LINES = 256 << 10, 30
_FEWEST_BYTES = 12  # Fewer may be in a line by chance.
_UNESCAPED = lazy_pattern(r"[^\0-\x1f\"'`$\\]+")  # Neither JSON nor a shell's quoting changes such a stretch.
_ANY_CALL = lazy_pattern(rb"mcp__reverie|reverie ")


def calling_sessions(
    home: os.PathLike[str], location: Location, operation: str, arguments: object
) -> list[RunningSession]:
    """Those whose latest lines hold the call. Failing that, all that cannot be ruled out."""
    place = location.key("root") or location.key("path")
    stretches = [stretch.encode() for text in strings_in(arguments) for stretch in _UNESCAPED.findall(text)]
    is_telling, wanted = sum(map(len, stretches)) >= _FEWEST_BYTES, [operation.encode(), *stretches]
    certain, possible = [], []
    for active_at, session in active_sessions(home):
        if place in location_of(session.folder).keys:
            lines = [line for path in session.files() for line in _latest_lines(path)]
            if is_telling and any(all(piece in line for piece in wanted) for line in lines):
                certain.append(session)
            has_written_all = session.agent in _WRITE_CALLS_FIRST and time.time() - active_at > _WRITTEN_WITHIN_SECONDS
            if not (lines and has_written_all) or any(map(_ANY_CALL.search, lines)):
                possible.append(session)
    return certain or possible


def _latest_lines(path: str) -> list[bytes]:
    with suppress(OSError), open(path, "rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
        return file.read().splitlines()[-_TAIL_LINES:]
    return []
