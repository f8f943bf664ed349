"""Replacing a file, so that a reader sees the old content or the new, and never a part."""

import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path


def replace_file(path: Path, data: bytes, *, keep_mode: bool) -> None:
    """Only its owner can read the file, unless it keeps the mode that it had."""
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with open(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(descriptor)
        if keep_mode:
            with suppress(FileNotFoundError):
                shutil.copymode(path, draft)
        os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)
