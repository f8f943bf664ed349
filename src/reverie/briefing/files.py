"""Each working folder's briefing as a file in the home, which a hook can read without opening the store."""

import json
import os
from binascii import crc32
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

from reverie.home import paths_in, private_folder, private_opener, remove_files

_FOLDER = "briefings"
_DRAFT = ".draft"

Home = str | os.PathLike[str]

_replacing: set[str] = set()


def read_briefing(home: Home, folder: str) -> str | None:
    """The folder's briefing, unless something that it rests on has changed."""
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        with open(_path(home, folder), "rb") as file:
            kept = json.load(file)
        if kept["folder"] == folder and all(stamp_of(path) == stamp for path, stamp in kept["rests_on"].items()):
            return str(kept["text"])
    return None


def keep_briefing(home: Home, folder: str, rests_on: list[str], compose: Callable[[], str]) -> str:
    """Compose a briefing, and keep it for as long as the store and the `rests_on` files stay as they are.

    The draft is made before the store is read. A write that lands later removes it, so stale text is never published.
    """
    draft = os.path.join(private_folder(home, _FOLDER), os.urandom(8).hex() + _DRAFT)
    open(draft, "xb", opener=private_opener).close()
    unwanted = [draft, _path(home, folder)]
    try:
        stamps = {path: stamp_of(path) for path in rests_on}
        text = compose()
        with suppress(OSError):
            with open(draft, "r+b") as file:
                file.write(json.dumps({"folder": folder, "rests_on": stamps, "text": text}).encode())
            os.replace(draft, _path(home, folder))
            unwanted = []
        return text
    finally:
        remove_files(unwanted)


def briefed_folders(home: Home) -> list[str]:
    folders = []
    for path in paths_in(os.path.join(home, _FOLDER), ".json"):
        with suppress(OSError, ValueError, LookupError, TypeError), open(path, "rb") as file:
            folders.append(str(json.load(file)["folder"]))
    return folders


def forget_briefings(home: Home) -> None:
    """Call it after every write."""
    # Drafts go first: one that is published meanwhile is then in the second listing.
    remove_files(paths_in(os.path.join(home, _FOLDER), _DRAFT))
    if os.fspath(home) not in _replacing:
        forget_other_briefings(home, [])


def forget_other_briefings(home: Home, folders: Iterable[str]) -> None:
    kept = {_path(home, folder) for folder in folders}
    for path in set(paths_in(os.path.join(home, _FOLDER), ".json")) - kept:
        with suppress(OSError):
            try:
                os.remove(path)
            except PermissionError:  # Windows keeps a file that a hook is reading, but lets it be emptied.
                os.truncate(path, 0)


@contextmanager
def replacing_briefings(home: Home) -> Iterator[None]:
    """For a process that replaces the briefings after its own writes, so that no hook finds a gap between the two."""
    _replacing.add(os.fspath(home))
    try:
        yield
    finally:
        _replacing.discard(os.fspath(home))


def _path(home: Home, folder: str) -> str:
    store = os.environ.get("REVERIE_DATABASE_URL", "")
    return os.path.join(home, _FOLDER, f"{crc32(os.fsencode(store)):08x}{crc32(os.fsencode(folder)):08x}.json")


def stamp_of(path: str) -> list[int] | None:
    """What changes when the file does. Folders and the database are written all day, so only their identity counts."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    if os.path.isdir(path) or path.endswith(".db"):
        return [status.st_ino]
    return [status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]
