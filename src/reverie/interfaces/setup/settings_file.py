"""Putting Reverie's entries into one settings file, and taking them out."""

import codecs
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from reverie.interfaces.receipt import Before
from reverie.interfaces.setup.disk import delete_file, replace_file
from reverie.interfaces.setup.json_text import JsonText, Keys
from reverie.interfaces.setup.targets import APPROVE, COMMAND, SERVER, Approvals, SettingsFile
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
        self._byte_order_mark = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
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
        for approvals in self._file.approvals:
            self._approve(approvals)

    def disconnect(self) -> None:
        if self._file.server and _is_our_server(self._at(keys := self._server_keys())):
            self._remove(keys)
            self.changes.append("remove the MCP server")
        self._remove_hooks(but={})
        for approvals in self._file.approvals:
            self._take_back(approvals)
        if self._document.value == {"version": 1} and ("version",) not in self.before.tables:
            self._document.remove(["version"])

    def save(self) -> None:
        if not self.before.file and self._document.text.strip() in ("", "{}") and not self._file.path.is_symlink():
            delete_file(self._path, with_empty_folder=not self.before.folder)
        else:
            replace_file(self._path, self._byte_order_mark + self._document.text.encode())

    def server_entry(self) -> dict[str, Any]:
        return entry if isinstance(entry := self._at(self._server_keys()), dict) else {}

    def hook_places(self, event: str) -> list[Keys]:
        return [keys for keys, command in self._handlers(event) if _ANY_REVERIE_HOOK.search(command)]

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
        elif _is_our_server(present) and (updated := _updated_server(present, wanted)) != present:
            self._document.put(keys, updated)
            self.changes.append("update the MCP server")
        if self.server_entry().get("tools") != (present.get("tools") if isinstance(present, dict) else None):
            self.changes.append(APPROVE)  # Codex keeps its approvals in the server's entry.

    def _approve(self, approvals: Approvals) -> None:
        keys = approvals.keys
        if approvals.only_if_present and not isinstance(self._at(keys), dict if approvals.in_table else list):
            return
        ruled = [name for other in (keys, *approvals.unless_in) for name in _tools_named_in(self._at(other))]
        missing = [name for name in approvals.entries if name not in ruled]
        if missing and not self.before.approvals:
            # The receipt of an earlier set-up that approved nothing does not list these tables.
            self.before.tables += [table for table in (keys[:1], keys) if self._at(table) is not None]
        for name in missing:
            self._add([*keys, name if approvals.in_table else len(self._list(keys))], approvals.entries[name])
        if missing:
            self.before.approvals = sorted({*(self.before.approvals or ()), *missing})
            self.changes.append(f"approve {', '.join(missing)}")

    def _take_back(self, approvals: Approvals) -> None:
        """Only the approvals that set-up gave, and that the person has not changed."""
        given = approvals.entries if self.before.approvals is None else self.before.approvals
        present = self._at(approvals.keys)
        if isinstance(present, dict):
            ours: list[Any] = [
                name for name in given if name in present and present[name] == approvals.entries.get(name)
            ]
        else:
            entries = [approvals.entries.get(name, name) for name in given]
            ours = [number for number, entry in enumerate(self._list(approvals.keys)) if entry in entries]
        for key in reversed(ours):
            self._remove([*approvals.keys, key])
        if ours:
            self.changes.append("remove the approvals")

    def _connect_hook(self, event: str, wanted: dict[str, Any]) -> None:
        present = [(keys, command) for keys, command in self._handlers(event) if _ANY_REVERIE_HOOK.search(command)]
        added = wanted
        if not self._file.flat_hooks:  # A group holds the matcher of its handlers.
            group = {"matcher": wanted["matcher"]} if "matcher" in wanted else {}
            wanted = {name: value for name, value in wanted.items() if name not in group}
            added = group | {"hooks": [wanted]}
        if not present:
            self._add(["hooks", event, len(self._list(["hooks", event]))], added)
            self.changes.append(f"add the {event} hook")
            if event == "permissionRequest":  # Copilot CLI has no other way to approve a tool everywhere.
                self.changes.append(APPROVE)
        for keys, command in present:
            names = [name for name in ("command", "matcher") if name in wanted and _OUR_HOOK in command]
            if outdated := [name for name in names if self._at([*keys, name]) != wanted[name]]:
                for name in outdated:
                    self._document.put([*keys, name], wanted[name])
                self.changes.append(f"update the {event} hook")

    def _remove_hooks(self, but: dict[str, Any]) -> None:
        events = self._at(["hooks"])
        if self._file.hooks is None or not isinstance(events, dict):
            return
        for event in [event for event in events if event not in but]:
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


def _updated_server(present: dict[str, Any], wanted: dict[str, Any]) -> dict[str, Any]:
    """Set-up's program and variables replace the entry's. In all else, what the entry says holds."""
    updated = wanted | present
    for name, ours in wanted.items():
        theirs = updated[name]
        if name == "command":
            updated[name] = COMMAND[0] if isinstance(theirs, str) else [COMMAND[0], *theirs[1:]]
        elif name == "env_vars" and isinstance(theirs, list):
            updated[name] = theirs + [variable for variable in ours if variable not in theirs]
        elif isinstance(ours, dict) and not isinstance(theirs, dict):
            updated[name] = ours
        elif isinstance(ours, dict):
            updated[name] = ours | theirs if name == "tools" else theirs | ours
    return updated


def _tools_named_in(rules: Any) -> list[Any]:
    listed = rules if isinstance(rules, dict | list) else ()
    return [rule.get("action") if isinstance(rule, dict) else rule for rule in listed]
