"""Finding the working folder of an agent that records only a hash or a slug of it."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath, PureWindowsPath

from reverie.sources.files import InputFile
from reverie.text.lazy_patterns import lazy_pattern

_QUOTED_PATH = lazy_pattern(rb'"((?:/|[A-Za-z]:\\\\)(?:[^"\\\n]|\\\\){1,500})"')
_SEARCHED_BYTES = 1 << 20


def mentioned_folders(file: InputFile) -> Iterator[str]:
    """The absolute paths near the start of a transcript, and the folders above them."""
    for quoted in dict.fromkeys(_QUOTED_PATH.findall(file.start(_SEARCHED_BYTES))):
        written = quoted.decode(errors="replace").replace("\\\\", "\\")
        path = PurePosixPath(written) if written.startswith("/") else PureWindowsPath(written)
        yield from map(str, (path, *path.parents))


def slug_of(path: str) -> str:
    return re.sub("[^a-z0-9]+", "-", path.lower()).strip("-")


def folder_with_slug(slug: str) -> str | None:
    """The folder on this machine whose path has that slug, unless there are several."""
    root = f"{slug[:1]}:/" if os.name == "nt" else "/"
    found = list(_descend(Path(root), slug))
    return str(found[0]) if len(found) == 1 else None


def _descend(folder: Path, slug: str) -> Iterator[Path]:
    with suppress(OSError):
        for child in folder.iterdir():
            own = slug_of(str(child))
            if f"{slug}-".startswith(f"{own}-") and slug_of(child.name) and child.is_dir():
                if own == slug:
                    yield child
                else:
                    yield from _descend(child, slug)
