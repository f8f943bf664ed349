"""Writing and deleting an agent's file."""

import os
from contextlib import suppress
from pathlib import Path

from reverie import files


def replace_file(path: Path, data: bytes) -> None:
    """A running agent sees the old file or the new one, never a part. The mode stays."""
    if path.exists() and not os.access(path, os.W_OK):
        raise ValueError("it is read-only")
    path.parent.mkdir(parents=True, exist_ok=True)
    files.replace_file(path, data, keep_mode=True)


def delete_file(path: Path, *, with_empty_folder: bool) -> None:
    path.unlink()
    if with_empty_folder:
        with suppress(OSError):
            path.parent.rmdir()
