"""Adding and removing one table of a TOML file as lines of text.

A TOML library would take the comments that follow a table away with it, though they introduce the next.
"""

import re
import tomllib
from typing import Any

import tomlkit

from reverie.interfaces.setup.json_text import Keys


class TomlText:
    def __init__(self, text: str) -> None:
        self.text = text
        self.value: Any = tomllib.loads(text)
        self._newline = "\r\n" if "\r\n" in text else "\n"

    def put(self, keys: Keys, value: object) -> None:
        """Put a table, two levels down, at the end of the file. The level above it needs no line of its own."""
        if len(keys) == 1:
            return
        parent, name = keys
        if name in self.value.get(parent, {}):
            self.remove(keys)
        table = tomlkit.dumps({parent: {name: value}}).replace("\n", self._newline)  # type: ignore[dict-item]
        self._change(self.text + self._newline + table if self.text else table, keys, value)

    def remove(self, keys: Keys) -> None:
        if len(keys) == 1:
            return
        dotted = r"\s*\.\s*".join(f"""["']?{key}["']?""" for key in keys)
        kept: list[str] = []
        between: list[str] = []  # Blank lines and comments, which stay if the table has ended.
        inside = follows_last_line = False
        for line in re.findall(r".*\n|.+", self.text):
            if not line.strip() or line.lstrip().startswith("#"):
                between.append(line)
                continue
            was_inside = inside
            if line.lstrip().startswith("["):
                inside = bool(re.match(rf"\s*\[\s*{dotted}\s*[\].]", line))
            if not inside:
                kept += [*between, line]
            elif was_inside:
                kept += filter(str.strip, between)
            else:
                follows_last_line = not between or bool(between[-1].strip())
                kept += between if follows_last_line else between[:-1]
            between = []
        text = "".join(kept + between)
        if inside and follows_last_line and not between:
            text = text.removesuffix(self._newline)  # `put` ended the file's last line.
        self._change(text, keys, None)

    def _change(self, text: str, keys: Keys, table: object) -> None:
        """Take the new text only if it differs in that one table."""
        parent, name = keys
        siblings = {key: member for key, member in self.value.get(parent, {}).items() if key != name}
        expected = self.value | {parent: siblings if table is None else siblings | {name: table}}
        try:
            value = tomllib.loads(text)
        except ValueError:
            value = None
        if value is None or {parent: {}} | value != expected:
            raise ValueError(f"write `{parent}` as [{parent}.NAME] tables, not inline")
        self.text, self.value = text, value
