"""Which prompt carries the briefing, where a start hook cannot.

Gemini CLI puts a start hook's context in front of a headless prompt, and then drops that whole message on resuming. So
its briefing goes behind the first prompt after each start. Neither it nor Copilot CLI runs a start hook after
compaction, so there the next prompt carries the briefing.
"""

import os
from contextlib import suppress

from reverie.home import private_folder, private_opener, remove_files, remove_old_files, safe_file_name

_FOLDER = "briefed"  # A file for each session holds the size of its transcript at the last prompt.
_COMPACTED = "compacted"
_SUMMARY = b"<state_snapshot>"
_KEPT_SECONDS = 7 * 86_400


def note_start(home: str, session: str) -> None:
    remove_files([os.path.join(home, _FOLDER, safe_file_name(session))])
    remove_old_files(os.path.join(home, _FOLDER), _KEPT_SECONDS)


def note_compaction(home: str, session: str) -> None:
    open(os.path.join(private_folder(home, _COMPACTED), safe_file_name(session)), "ab", opener=private_opener).close()


def take_compaction(home: str, session: str) -> bool:
    """Whether the session was compacted since this was last asked."""
    with suppress(FileNotFoundError):
        os.remove(os.path.join(home, _COMPACTED, safe_file_name(session)))
        return True
    return False


def needs_briefing(home: str, session: str, transcript: str) -> bool:
    try:
        with open(os.path.join(home, _FOLDER, safe_file_name(session)), "rb") as note:
            seen = int(note.read())
    except (OSError, ValueError):
        return True
    with suppress(OSError), open(transcript, "rb") as file:
        file.seek(seen)
        return _SUMMARY in file.read()
    return False


def note_prompt(home: str, session: str, transcript: str) -> None:
    with open(os.path.join(private_folder(home, _FOLDER), safe_file_name(session)), "w", opener=private_opener) as note:
        note.write(str(os.path.getsize(transcript) if os.path.isfile(transcript) else 0))
