"""Putting Reverie's entries into one settings file, and taking them out."""

import codecs
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from reverie.interfaces.receipt import Before
from reverie.interfaces.setup.agents import COMMAND, SERVER, SettingsFile
from reverie.interfaces.setup.json_text import JsonText, Keys
from reverie.interfaces.setup.toml_text import TomlText

_OUR_WORDS = COMMAND[1:]
_OUR_HOOK = f" {' '.join(_OUR_WORDS)} hook "
_ANY_REVERIE_HOOK = re.compile(r"""\breverie(?:\.exe)?["']? hook """)


class Wiring:
    """Edits are made in memory, and `save` writes them. Raises ValueError or OSError for a file to leave alone."""

    def __init__(self, file: SettingsFile, before: Before | None) -> None:
        self._file = file
        self._path = Path(os.path.realpath(file.path))  # A link into someone's dotfiles stays a link.
        exists = self._path.exists()
        data = self._path.read_bytes() if exists else b""
        self._mark = codecs.BOM_UTF8 * data.startswith(codecs.BOM_UTF8)
        text = data.decode("utf-8-sig")
        is_toml = file.path.suffix == ".toml"
        self._document = TomlText(text) if is_toml else JsonText(text, trailing_commas=file.trailing_commas)
        self.before = before or Before(exists, self._path.parent.exists(), self._present_tables())
        self.changes: list[str] = []

    def connect(self) -> None:
        if self._file.server:
            self._connect_server(self._file.server[1])
        if self._file.flat_hooks and "version" not in self._document.value:
            self._document.put(["version"], 1)
        for event, wanted in (self._file.hooks or {}).items():
            self._connect_hook(event, wanted)
        self._remove_hooks(but=self._file.hooks or {})

    def disconnect(self) -> None:
        if self._file.server and _is_our_server(self._at(keys := self._server_keys())):
            self._remove(keys)
            self.changes.append("remove the MCP server")
        self._remove_hooks(but={})
        if self._document.value == {"version": 1} and ("version",) not in self.before.tables:
            self._document.remove(["version"])

    def save(self) -> None:
        if not self.before.file and self._document.text.strip() in ("", "{}") and not self._file.path.is_symlink():
            self._path.unlink()
            if not self.before.folder:
                with suppress(OSError):
                    self._path.parent.rmdir()
            return
        if self._path.exists() and not os.access(self._path, os.W_OK):
            raise ValueError("it is read-only")
        self._path.parent.mkdir(parents=True, exist_ok=True)
        descriptor, draft = tempfile.mkstemp(dir=self._path.parent, prefix=f".{self._path.name}.")
        try:
            with open(descriptor, "wb") as file:
                file.write(self._mark + self._document.text.encode())
                file.flush()
                os.fsync(descriptor)
            with suppress(FileNotFoundError):
                shutil.copymode(self._path, draft)
            os.replace(draft, self._path)
        finally:
            Path(draft).unlink(missing_ok=True)

    def _server_keys(self) -> list[str]:
        assert self._file.server
        table = [self._file.server[0]]
        if table == ["mcp"] and isinstance(newer := self._at(["mcp", "servers"]), dict) and "type" not in newer:
            table.append("servers")  # OpenCode 2's own shape. It reads the older one too.
        return [*table, SERVER]

    def _connect_server(self, wanted: dict[str, Any]) -> None:
        """An entry that the person wrote stays as it is, and so does what they added to set-up's."""
        keys = self._server_keys()
        present = self._at(keys)
        if present is None:
            self._add(keys, wanted)
            self.changes.append("add the MCP server")
        elif _is_our_server(present):
            updated = wanted | present
            for name, value in wanted.items():
                if isinstance(value, dict):
                    updated[name] = updated[name] | value if isinstance(updated[name], dict) else value
            command = present["command"]
            updated["command"] = COMMAND[0] if isinstance(command, str) else [COMMAND[0], *command[1:]]
            if updated != present:
                self._document.put(keys, updated)
                self.changes.append("update the MCP server")

    def _connect_hook(self, event: str, wanted: dict[str, Any]) -> None:
        present = [(keys, command) for keys, command in self._handlers(event) if _ANY_REVERIE_HOOK.search(command)]
        if not present:
            self._add(
                ["hooks", event, len(self._list(["hooks", event]))],
                wanted if self._file.flat_hooks else {"hooks": [wanted]},
            )
            self.changes.append(f"add the {event} hook")
        for keys, command in present:
            if _OUR_HOOK in command and command != wanted["command"]:
                self._document.put([*keys, "command"], wanted["command"])
                self.changes.append(f"update the {event} hook")

    def _remove_hooks(self, but: dict[str, Any]) -> None:
        events = self._at(["hooks"]) if self._file.hooks is not None else None
        for event in [event for event in events if event not in but] if isinstance(events, dict) else ():
            for keys, command in reversed(list(self._handlers(event))):
                if _OUR_HOOK in command:
                    alone = not self._file.flat_hooks and len(self._at(keys[:-1])) == 1
                    self._remove(keys[:-2] if alone else keys)
                    self.changes.append(f"remove the {event} hook")

    def _handlers(self, event: str) -> Iterator[tuple[Keys, str]]:
        """Where each of an event's handlers is, and its command."""
        lists: list[Keys] = [["hooks", event]]
        if not self._file.flat_hooks:
            lists = [["hooks", event, group, "hooks"] for group in range(len(self._list(lists[0])))]
        for keys in lists:
            for number in range(len(self._list(keys))):
                if isinstance(command := self._at([*keys, number, "command"]), str):
                    yield [*keys, number], command

    def _add(self, keys: Keys, value: object) -> None:
        for depth in range(1, len(keys)):
            kind = list if isinstance(keys[depth], int) else dict
            present = self._at(keys[:depth])
            if present is None:
                self._document.put(keys[:depth], kind())
            elif not isinstance(present, kind):
                name = ".".join(map(str, keys[:depth]))
                raise ValueError(f"`{name}` is not {'a list' if kind is list else 'a table'}")
        self._document.put(keys, value)

    def _remove(self, keys: Keys) -> None:
        """Remove a value, and the tables that were made to hold it."""
        self._document.remove(keys)
        parent = keys[:-1]
        if parent and self._at(parent) in ({}, []) and tuple(parent) not in self.before.tables:
            self._remove(parent)

    def _present_tables(self) -> list[tuple[str, ...]]:
        events = self._at(["hooks"])
        tables = [
            ("version",),
            ("hooks",),
            *(("hooks", event) for event in (events if isinstance(events, dict) else ())),
        ]
        if self._file.server:
            tables.append(tuple(self._server_keys()[:-1]))
        return [keys for keys in tables if self._at(keys) is not None]

    def _list(self, keys: Keys) -> list[Any]:
        return found if isinstance(found := self._at(keys), list) else []

    def _at(self, keys: Keys) -> Any:
        value = self._document.value
        try:
            for key in keys:
                value = value[key]
        except (LookupError, TypeError):
            return None
        return value


def _is_our_server(entry: Any) -> bool:
    if not isinstance(entry, dict) or "command" not in entry:
        return False
    arguments = entry["command"][1:] if isinstance(entry["command"], list) else entry.get("args")
    return isinstance(arguments, list) and arguments[: len(_OUR_WORDS)] == _OUR_WORDS
