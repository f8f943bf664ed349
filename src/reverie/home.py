"""Where Reverie keeps its files."""

import os
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from io import BufferedWriter

TEAM_FILE = "team.json"


def default_home() -> str:
    if named := os.environ.get("REVERIE_HOME"):
        return os.path.abspath(os.path.expanduser(named))
    from platformdirs import user_data_dir

    return user_data_dir("reverie", appauthor=False)


def private_folder(home: str | os.PathLike[str], name: str = "") -> str:
    """A folder in the home, made if need be, that only its owner can enter."""
    folder = os.path.join(home, name)
    for level in (home, folder):  # `makedirs` gives its mode to the last level alone.
        os.makedirs(level, 0o700, exist_ok=True)
    return folder


def private_opener(path: str, flags: int) -> int:
    """An `opener` for `open`, whose new files only their owner can read."""
    return os.open(path, flags, 0o600)


def try_lock(path: str | os.PathLike[str]) -> BufferedWriter | None:
    """A lock on a file, if it is free, held until it is closed or its process dies. `filelock` loads too slowly."""
    lock = open(path, "ab", opener=private_opener)  # noqa: SIM115
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(lock.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        lock.close()
        return None
    return lock


def safe_file_name(name: str) -> str:
    """An id from outside as the name of one file."""
    return "".join(letter if letter.isascii() and letter.isalnum() else "-" for letter in name)[-200:] or "-"


def paths_in(folder: str, ending: str = "") -> list[str]:
    """The paths in a folder, which need not exist."""
    try:
        return [os.path.join(folder, name) for name in sorted(os.listdir(folder)) if name.endswith(ending)]
    except OSError:
        return []


def remove_files(paths: Iterable[str]) -> None:
    for path in paths:
        with suppress(OSError):
            os.remove(path)


def remove_old_files(folder: str, seconds: float) -> None:
    for path in paths_in(folder):
        with suppress(OSError):
            if os.path.getmtime(path) < time.time() - seconds:
                os.remove(path)
