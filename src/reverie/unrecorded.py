"""The sessions that ran with REVERIE_OFF=1. A hook notes each one as an empty file, and no import takes it in."""

import json
import os
from contextlib import suppress

from reverie.home import private_folder, private_opener, safe_file_name

FOLDER = "off"


def is_switched_off() -> bool:
    return os.environ.get("REVERIE_OFF", "").strip().lower() not in ("", "0", "false", "no")


def leave_unrecorded(home: str, session: str) -> None:
    open(os.path.join(private_folder(home, FOLDER), safe_file_name(session)), "ab", opener=private_opener).close()


def is_unrecorded(home: str | os.PathLike[str], session: str) -> bool:
    return os.path.isfile(os.path.join(home, FOLDER, safe_file_name(session)))


def has_unrecorded(home: str | os.PathLike[str]) -> bool:
    return os.path.isdir(os.path.join(home, FOLDER))


def leave_forks_unrecorded(home: str, session: str, transcript: str) -> None:
    """A fork in Claude Code names no parent. It begins with a copy of a line that has none, so that line's id is noted.

    A line from before the session was switched off may have been copied from a session that is on the record.
    """
    from datetime import datetime

    switched_off_at = os.path.getmtime(os.path.join(home, FOLDER, safe_file_name(session)))
    with suppress(OSError), open(transcript, "rb") as lines:
        for line in lines:
            if b'"parentUuid":null' in line or b'"parentUuid": null' in line:
                with suppress(ValueError, LookupError, TypeError):
                    record = json.loads(line)
                    if datetime.fromisoformat(record["timestamp"]).timestamp() >= switched_off_at:
                        leave_unrecorded(home, record["uuid"])
