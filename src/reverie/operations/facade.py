"""`Memory`: every operation, on one store."""

import copy
import os
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import msgspec

from reverie.briefing.files import forget_briefings
from reverie.config.watcher import ConfigWatcher
from reverie.errors import ReverieError
from reverie.home import default_home
from reverie.moments import Clock, system_clock
from reverie.operations.caller import Caller
from reverie.operations.context import Context, Progress
from reverie.operations.dispatcher import LazyMethod, run_operation
from reverie.operations.registry import OPERATIONS
from reverie.recall.views import Views
from reverie.store import Store

if TYPE_CHECKING:
    from reverie.operations.methods import Methods
else:
    Methods = type("Methods", (), {name: LazyMethod(name) for name in OPERATIONS})


class Memory(Methods):
    """A long-term memory. Threads may share one, and processes may share its store."""

    def __init__(
        self,
        home: str | os.PathLike[str] | None = None,
        database_url: str | None = None,
        clock: Clock | None = None,
    ) -> None:
        self.home = Path(home or default_home()).expanduser().absolute()
        url = os.environ.get("REVERIE_DATABASE_URL") if database_url is None else database_url
        self._settings = ConfigWatcher(self.home)
        self.context = Context(
            home=self.home,
            config=self._settings.current(),
            store=Store(self.home, url, on_commit=partial(forget_briefings, self.home)),
            views=Views(),
            clock=clock or system_clock,
            caller=Caller(is_owner=True),
            progress=lambda _done, _total: None,
        )

    def call(self, operation: str, arguments: Mapping[str, Any] | None = None) -> Any:
        """Run any operation: JSON in, JSON out."""
        if operation not in OPERATIONS:
            from difflib import get_close_matches

            close = get_close_matches(str(operation), OPERATIONS, cutoff=0.5)
            advice = f"Try: {', '.join(close)}." if close else "The manual's reference lists them."
            raise ReverieError("unknown_operation", f"There is no operation {operation!r}. {advice}")
        result = run_operation(OPERATIONS[operation], self.context, {} if arguments is None else arguments)
        return msgspec.json.decode(msgspec.json.encode(result))

    def acting_for(self, caller: Caller, progress: Progress | None = None) -> Self:
        """The same memory, with another caller's permissions and working folder, and the settings as they are now."""
        memory = copy.copy(self)
        memory.context = replace(
            self.context, config=self._settings.current(), caller=caller, progress=progress or self.context.progress
        )
        return memory

    def close(self) -> None:
        self.context.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()
