"""Writing and deleting an agent's file."""

import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path


def replace_file(path: Path, data: bytes) -> None:
    """A running agent sees the old file or the new one, never a part. The mode stays."""
    if path.exists() and not os.access(path, os.W_OK):
        raise ValueError("it is read-only")
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with open(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(descriptor)
        with suppress(FileNotFoundError):
            shutil.copymode(path, draft)
        os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)


def delete_file(path: Path, *, with_empty_folder: bool) -> None:
    path.unlink()
    if with_empty_folder:
        with suppress(OSError):
            path.parent.rmdir()
