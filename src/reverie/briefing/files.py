"""Each working folder's briefing as a file in the home, which a hook can read without opening the store.

There are two copies. Any write removes the current one. The last one stays, for a hook that runs out of time.
"""

import json
import os
from binascii import crc32
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

from reverie.home import paths_in, private_folder, private_opener, remove_files

_FOLDER = "briefings"
_CURRENT = ".json"
_LAST = ".last"
_DRAFT = ".draft"
_MOST_LAST = 100

Home = str | os.PathLike[str]

_replacing: set[str] = set()


def read_briefing(home: Home, folder: str) -> str | None:
    """The folder's briefing, unless something that it rests on has changed."""
    return _read(home, folder, _CURRENT)


def read_last_briefing(home: Home, folder: str) -> str | None:
    """The folder's latest briefing, which may lack newer things, unless something in it was withdrawn or erased."""
    return _read(home, folder, _LAST)


def keep_briefing(
    home: Home,
    folder: str,
    rests_on: list[str],
    compose: Callable[[], str | tuple[str, list[str]]],
    outdated_by: Iterable[str] = (),
) -> str:
    """Compose a briefing and keep it. `compose` gives the text, with the ids of the nodes in it if it has any.

    It is current until the store or an `outdated_by` file changes. A change to a `rests_on` file voids it altogether.
    The drafts are made before the store is read. A write that lands later removes them, so nothing stale is published.
    """
    stem = os.path.join(private_folder(home, _FOLDER), os.urandom(8).hex())
    drafts = {ending: stem + ending + _DRAFT for ending in (_LAST, _CURRENT)}
    for draft in drafts.values():
        open(draft, "xb", opener=private_opener).close()
    unwanted = [*drafts.values(), _path(home, folder, _CURRENT)]
    try:
        stamps = {_LAST: {path: stamp_of(path) for path in rests_on}}
        stamps[_CURRENT] = stamps[_LAST] | {path: stamp_of(path) for path in outdated_by}
        composed = compose()
        text, nodes = (composed, []) if isinstance(composed, str) else composed
        with suppress(OSError):
            for ending, draft in drafts.items():
                kept = {"folder": folder, "rests_on": stamps[ending], "text": text, "nodes": nodes}
                with open(draft, "r+b") as file:
                    file.write(json.dumps(kept).encode())
                os.replace(draft, _path(home, folder, ending))
            unwanted = []
            if len(lasts := paths_in(os.path.join(home, _FOLDER), _LAST)) > _MOST_LAST:
                unwanted = [min(lasts, key=os.path.getmtime)]
        return text
    finally:
        remove_files(unwanted)


def briefed_folders(home: Home) -> list[str]:
    folders = []
    for path in paths_in(os.path.join(home, _FOLDER), _CURRENT):
        with suppress(OSError, ValueError, LookupError, TypeError), open(path, "rb") as file:
            folders.append(str(json.load(file)["folder"]))
    return folders


def current_folders(home: Home) -> list[str]:
    """The folders for which `read_briefing` has a briefing."""
    folders = []
    for path in paths_in(os.path.join(home, _FOLDER), _CURRENT):
        kept = _load_if_valid(path)
        if kept and path == _path(home, kept[0], _CURRENT):  # Another store's briefings lie in the same folder.
            folders.append(kept[0])
    return folders


def forget_briefings(home: Home, withdrawn: set[str] | None = None) -> None:
    """Call it after every write, with the ids of the nodes that it withdrew. None means that anything may be gone."""
    # Drafts go first: one that is published meanwhile is then in the second listing.
    remove_files(paths_in(os.path.join(home, _FOLDER), _DRAFT))
    if withdrawn is None or withdrawn:
        for path in paths_in(os.path.join(home, _FOLDER)):
            if withdrawn is None or _shows_any(path, withdrawn):
                _remove(path)
    if os.fspath(home) not in _replacing:
        forget_other_briefings(home, [])


def forget_other_briefings(home: Home, folders: Iterable[str]) -> None:
    kept = {_path(home, folder, _CURRENT) for folder in folders}
    for path in set(paths_in(os.path.join(home, _FOLDER), _CURRENT)) - kept:
        _remove(path)


@contextmanager
def replacing_briefings(home: Home) -> Iterator[None]:
    """For a process that replaces the briefings after its own writes, so that no hook finds a gap between the two."""
    _replacing.add(os.fspath(home))
    try:
        yield
    finally:
        _replacing.discard(os.fspath(home))


def _read(home: Home, folder: str, ending: str) -> str | None:
    kept = _load_if_valid(_path(home, folder, ending))
    return kept[1] if kept and kept[0] == folder else None


def _load_if_valid(path: str) -> tuple[str, str] | None:
    """A file's folder and text, unless something that it rests on has changed."""
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        with open(path, "rb") as file:
            kept = json.load(file)
        is_usable = "nodes" in kept  # The first release masked less, and listed no nodes.
        if is_usable and all(stamp_of(source) == stamp for source, stamp in kept["rests_on"].items()):
            return str(kept["folder"]), str(kept["text"])
    return None


def _shows_any(path: str, nodes: set[str]) -> bool:
    with suppress(OSError, ValueError, LookupError, TypeError), open(path, "rb") as file:
        return not nodes.isdisjoint(json.load(file)["nodes"])
    return True


def _remove(path: str) -> None:
    with suppress(OSError):
        try:
            os.remove(path)
        except PermissionError:  # Windows keeps a file that a hook is reading, but lets it be emptied.
            os.truncate(path, 0)


def _path(home: Home, folder: str, ending: str) -> str:
    store = os.environ.get("REVERIE_DATABASE_URL", "")
    return os.path.join(home, _FOLDER, f"{crc32(os.fsencode(store)):08x}{crc32(os.fsencode(folder)):08x}{ending}")


def stamp_of(path: str) -> list[int] | None:
    """What changes when the file does. Folders and the database are written all day, so only their identity counts.

    A path that ends in a separator stands for a folder's entries, and its stamp changes with them.
    """
    try:
        status = os.stat(path)
    except OSError:
        return None
    if not path.endswith(os.sep) and (os.path.isdir(path) or path.endswith(".db")):
        return [status.st_ino]
    return [status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]
