"""The hooks' log. It names faults and never quotes a conversation, so it holds nothing to erase."""

import json
import os
import time
from contextlib import suppress

from reverie.errors import ReverieError
from reverie.home import default_home, private_folder, private_opener

LOG_FILE = "hooks.log"
LARGEST_LOG = 64 << 10

_LONGEST_MESSAGE = 400


def record(home: str, where: str, error: BaseException) -> None:
    """Append a line, dropping the older half of a full log. If even this fails, there is nobody left to tell."""
    code = error.code if isinstance(error, ReverieError) else "unexpected"
    entry = {"at": written_time(time.time()), "where": where, "code": code, "message": _described(error)}
    line = json.dumps(entry).encode() + b"\n"
    with suppress(OSError, ValueError):
        path = os.path.join(private_folder(home or default_home()), LOG_FILE)
        with open(path, "a+b", opener=private_opener) as log:
            if log.tell() + len(line) > LARGEST_LOG:
                log.seek(-LARGEST_LOG // 2, os.SEEK_END)
                line = log.read().partition(b"\n")[2] + line
                log.truncate(0)
            log.write(line)


def recorded_since(home: str, since: float) -> list[dict[str, str]]:
    entries = []
    with suppress(OSError), open(os.path.join(home, LOG_FILE), "rb") as log:
        for line in log:
            with suppress(ValueError, LookupError, TypeError):
                entry = json.loads(line)
                if entry["at"] >= written_time(since):
                    entries.append({name: str(entry[name]) for name in ("at", "where", "code", "message")})
    return entries


def written_time(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def _described(error: BaseException) -> str:
    if isinstance(error, ReverieError | OSError | ImportError):
        return str(error)[:_LONGEST_MESSAGE]
    # Any other message may quote the data that caused it.
    frames = error.__traceback__
    while frames and frames.tb_next:
        frames = frames.tb_next
    place = f" at {frames.tb_frame.f_code.co_filename}:{frames.tb_lineno}" if frames else ""
    return f"{type(error).__name__}{place}"
