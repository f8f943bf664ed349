"""Writing a file that is Reverie's alone into an agent's folder, and taking it away."""

import os
from pathlib import Path

from reverie.interfaces.receipt import Before
from reverie.interfaces.setup.disk import delete_file, replace_file
from reverie.interfaces.setup.targets import OwnFile

_MARK = "Written by `reverie setup`, which rewrites and removes this file while this line is here."


class OwnFileWiring:
    """`Wiring` for a whole file. A file without the mark is the person's own, and stays as it is."""

    def __init__(self, file: OwnFile, before: Before | None) -> None:
        self._file = file
        self._present = file.path.read_text(encoding="utf-8") if file.path.exists() else None
        self._is_ours = self._present is not None and _MARK in self._present.partition("\n")[0]
        self._wanted: str | None = None
        self.before = before or Before(file.path.exists(), file.path.parent.exists())
        self.changes: list[str] = []

    def connect(self) -> None:
        comment = "//" if self._file.path.suffix == ".js" else "#"
        self._wanted = f"{comment} {_MARK}\n{self._file.text}"
        if self._present is None or (self._is_ours and self._present != self._wanted):
            self.changes.append(self._file.adding)

    def disconnect(self) -> None:
        if self._is_ours:
            self.changes.append(self._file.removing)

    def save(self) -> None:
        if self._wanted is None:
            delete_file(self._file.path, with_empty_folder=not self.before.folder)
        else:
            replace_file(Path(os.path.realpath(self._file.path)), self._wanted.encode())
