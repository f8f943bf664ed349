"""The two places where a laptop can run a call: its own store, and the server that it has joined."""

import copy
from contextlib import suppress
from dataclasses import replace
from typing import Any

import msgspec

from reverie.errors import ReverieError
from reverie.operations.context import Context
from reverie.operations.registry import Operation
from reverie.record.masking import mask_record, mask_text
from reverie.record.projects import all_projects
from reverie.record.shelves import Put
from reverie.team.link import Link
from reverie.team.wire import Seat

Arguments = dict[str, Any]

MISSING = ("not_found", "session_not_found")


class Sides:
    def __init__(self, context: Context, link: Link, operation: Operation) -> None:
        self.link = link
        self._context = context
        self._operation = operation
        with context.store.read() as connection:
            self.shared = set(link.shared(connection))
            self.private = set(all_projects(connection)) - self.shared

    def here(self, arguments: Arguments, *, with_copies: bool = False) -> Any:
        """Run it on the private projects and, if asked, on the laptop's copies of the shared ones."""
        context = copy.copy(self._context)
        hidden = frozenset(() if with_copies else (project.id for project in self.shared))
        context.caller = replace(context.caller, stays_here=True, hidden_ids=hidden)
        return self._operation.method(context, **arguments)

    def there(self, arguments: Arguments, folder_project: str | None = None) -> Any:
        """Run it on the server, which takes the project of that name for the caller's working folder."""
        if self.link.is_behind():
            self.catch_up()
        defaults = {parameter.name: parameter.default for parameter in self._operation.parameters}
        given = {key: value for key, value in arguments.items() if value != defaults[key]}
        names = [arguments["shelf"], *(put.key for put in arguments["values"])] if "values" in arguments else []
        if _masked(names) != names:  # Two of them could become one.
            raise ReverieError("invalid_argument", "A session id, namespace or key may not hold a secret.")
        seat = Seat(folder_project, self._context.caller.is_person)
        return self.link.client.call(self._operation.name, _masked(given), self._operation.result_type, seat)

    def catch_up(self) -> None:
        with suppress(ReverieError):  # It is still kept here. Imports and `sync` say what is in the way.
            self.link.send()


def _masked(value: Any) -> Any:
    match value:
        case str():
            return mask_text(value)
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
