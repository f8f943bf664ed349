"""The two places where a laptop can run a call: its own store, and the server that it has joined."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import msgspec

from reverie.briefing.files import forget_briefings
from reverie.errors import ReverieError
from reverie.operations.context import Context
from reverie.operations.registry import Operation
from reverie.operations.routes.route import Arguments
from reverie.privacy.secrets import mask_record, mask_text, mask_typed
from reverie.projects.catalog import all_projects
from reverie.team.link import Link
from reverie.team.wire import RemoteCaller
from reverie.values.shelves import Put
from reverie.zones import zone_name


class Laptop:
    """It implements `Stores` for one call."""

    def __init__(self, context: Context, link: Link, operation: Operation) -> None:
        self.context = context
        self.link = link
        self.operation = operation
        with context.store.read() as connection:
            self.shared = set(link.shared(connection))
            self.private = set(all_projects(connection)) - self.shared

    def local(self, arguments: Arguments, *, with_copies: bool = False) -> Any:
        hidden = frozenset(() if with_copies else (project.id for project in self.shared))
        caller = replace(self.context.caller, stays_local=True, hidden_ids=hidden)
        return self.operation.function(replace(self.context, caller=caller), **arguments)

    def remote(self, arguments: Arguments, folder_project: str | None = None) -> Any:
        if self.link.is_behind():
            with suppress(ReverieError):  # The history is kept here. Imports and `sync` say what is in the way.
                self.send_history()
        defaults = {parameter.name: parameter.default for parameter in self.operation.parameters}
        given = {key: value for key, value in arguments.items() if value != defaults[key]}
        caller = RemoteCaller(folder_project, self.context.caller.is_person, zone_name())
        try:
            result = self.link.client.call(self.operation.name, _masked(given), self.operation.result_type, caller)
            if self.operation.role != "reader":
                self.link.follow(self.context.now())
            return result
        finally:
            if self.operation.role != "reader":  # The server's commit cannot reach this machine's briefing files.
                forget_briefings(self.context.home)

    def send_history(self) -> None:
        self.link.send()


def _masked(value: Any) -> Any:
    match value:
        case str():
            return mask_typed(value)
        case dict():
            return {key: _masked(member) for key, member in value.items()}
        case list() | tuple():
            return [_masked(member) for member in value]
        case Put():  # Its value is JSON, and has to stay so.
            written = value.value and mask_record(value.value.encode()).decode()
            return Put(value.key, written, mask_text(value.text), value.role)
        case msgspec.Struct():
            return _masked(msgspec.to_builtins(value))
    return value
