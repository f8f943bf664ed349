"""How a hook asks for a background pass: a file for each turn that ended, and a lock that the one pass holds.

A hook writes its request and then looks at the lock. The pass frees the lock and then looks for requests. So one of
the two always sees the other, and no request is left waiting.
"""

import json
import os
import sys
import time
from binascii import crc32
from contextlib import suppress
from io import BufferedWriter

from reverie.briefing.files import stamp_of
from reverie.home import paths_in, private_folder, private_opener, remove_files, try_lock

# `-P` keeps the working folder, which is someone's repository, off the import path.
PYTHON = [sys.executable, "-P", "-m"]

_FOLDER = "turns"
_AWAITED = ".new.json"
_MAINTAINED = "maintained"
_MOST_WAITING = 500
_RECENT_SECONDS = 20
_MAINTENANCE_SECONDS = 300
_POLL_SECONDS = 0.02


def submit(home: str, folder: str, session: str | None, transcript: str | None, turn: str | None = None) -> None:
    path = os.path.join(private_folder(home, _FOLDER), f"{time.time_ns()}-{os.getpid()}")
    if transcript:
        transcript = os.path.abspath(os.path.expanduser(transcript))
    with open(path, "w", encoding="ascii", opener=private_opener) as file:
        json.dump({"folder": folder, "session": session, "transcript": transcript}, file)
    repeated = _repeats_the_last(home, [session, turn, transcript, transcript and stamp_of(transcript)])
    os.replace(path, path + (".json" if repeated else _AWAITED))
    # Requests pile up while no pass can run. One that does run imports the agents' usual folders anyway.
    discard(waiting(home)[:-_MOST_WAITING])
    if not pass_is_running(home):
        _start_pass(home)


def waiting(home: str) -> list[str]:
    return paths_in(os.path.join(home, _FOLDER), ".json")


def discard(paths: list[str]) -> None:
    """Raises if a request cannot be removed, which ends the pass. It would otherwise go round for ever."""
    for path in paths:
        with suppress(FileNotFoundError):
            os.remove(path)


def wait_for_recent(home: str, seconds: float) -> None:
    """Give the pass a moment to take in the turns that have just ended. Older ones are stuck, and not waited for."""
    until, recent = time.monotonic() + seconds, []
    for path in paths_in(os.path.join(home, _FOLDER), _AWAITED):
        with suppress(OSError):
            if time.time() - os.path.getmtime(path) < _RECENT_SECONDS:
                recent.append(path)
    while any(map(os.path.exists, recent)) and time.monotonic() < until:
        time.sleep(_POLL_SECONDS)


def take_turn_to_maintain(home: str) -> bool:
    """Whether the regular maintenance, with its embedding, is due. If it is, the next few minutes' passes skip it."""
    path = os.path.join(private_folder(home, _FOLDER), _MAINTAINED)
    with suppress(OSError):
        if 0 <= time.time() - os.path.getmtime(path) < _MAINTENANCE_SECONDS:
            return False
    open(path, "wb", opener=private_opener).close()
    os.utime(path)
    return True


def make_maintenance_due(home: str) -> None:
    remove_files([os.path.join(home, _FOLDER, _MAINTAINED)])


def claim_pass(home: str) -> BufferedWriter | None:
    return claim_lock(home, "pass.lock")


def claim_lock(home: str, name: str) -> BufferedWriter | None:
    return try_lock(os.path.join(private_folder(home, _FOLDER), name))


def pass_is_running(home: str) -> bool:
    if lock := claim_pass(home):
        lock.close()
    return lock is None


def _repeats_the_last(home: str, turn: list[object]) -> bool:
    """An agent may report one turn twice, as `Stop` and `SessionEnd`. No start need wait for the second."""
    mark = str(crc32(json.dumps(turn).encode())).encode()
    with open(os.path.join(home, _FOLDER, "last"), "a+b", opener=private_opener) as file:
        file.seek(0)
        last = file.read()
        file.truncate(0)
        file.write(mark)
    return last == mark


def _start_pass(home: str) -> None:
    start_detached("reverie.interfaces.hooks.background", home)


def start_detached(module: str, home: str) -> None:
    from subprocess import DEVNULL, Popen

    # It shares no pipe or process group with the agent, which would wait for the one and kill the other.
    own_group_without_window = 0x0200 | 0x0800_0000 if sys.platform == "win32" else 0
    Popen(
        [*PYTHON, module, home],
        stdin=DEVNULL,
        stdout=DEVNULL,
        stderr=DEVNULL,
        start_new_session=True,
        creationflags=own_group_without_window,
    )
