"""The sessions that hooks have seen start and not end. An agent's tool call does not say which session it is from."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import suppress

from reverie.home import paths_in, private_folder, private_opener, remove_files, remove_old_files, safe_file_name

_FOLDER = "running"
_IDLE_SECONDS = 86_400  # A call may wait overnight for the person to approve it.
_FORGOTTEN_SECONDS = 7 * 86_400  # Some agents never report an end.
_AFTER_STOP_SECONDS = 1  # An agent writes a few more lines as its turn ends.


class RunningSession:
    """A plain class, since `typing` and `dataclasses` load too slowly for a hook."""

    def __init__(self, id: str, agent: str, folder: str, transcript: str | None, has_stopped: bool) -> None:
        self.id, self.agent, self.folder = id, agent, folder
        self.has_stopped = has_stopped  # Whether the last hook was for the end of a turn.
        self.transcript = transcript and os.path.abspath(os.path.expanduser(transcript))

    def files(self) -> list[str]:
        """Its transcript, and those of its subagents, which may go on after its turn has ended."""
        if not (self.transcript and os.path.exists(self.transcript)):
            return []
        folders = os.walk(os.path.join(os.path.splitext(self.transcript)[0], "subagents"))
        beside = (os.path.join(folder, name) for folder, _, names in folders for name in names)
        return [self.transcript, *(path for path in beside if path.endswith(".jsonl"))]


def note_running(home: str, session: RunningSession) -> None:
    private_folder(home, _FOLDER)
    with open(_path_of(home, session.id), "w", encoding="ascii", opener=private_opener) as file:
        json.dump(vars(session), file)


def note_ended(home: str, session: str) -> None:
    remove_files([_path_of(home, session)])


def forget_old_sessions(home: str) -> None:
    remove_old_files(os.path.join(home, _FOLDER), _FORGOTTEN_SECONDS)


def active_sessions(home: str | os.PathLike[str]) -> Iterator[tuple[float, RunningSession]]:
    """Each session that may be in a turn, with the time at which it was last active."""
    for path in paths_in(os.path.join(home, _FOLDER)):
        with suppress(OSError, ValueError, TypeError), open(path, "rb") as file:
            session = RunningSession(**json.load(file))
            noted_at = active_at = os.path.getmtime(path)
            if files := session.files():
                active_at = max(noted_at, *map(os.path.getmtime, files))
                if session.has_stopped and active_at - noted_at < _AFTER_STOP_SECONDS:
                    continue
            if time.time() - active_at < _IDLE_SECONDS:
                yield active_at, session


def _path_of(home: str, session: str) -> str:
    return os.path.join(home, _FOLDER, f"{safe_file_name(session)}.jsonl")
