"""`Memory`: every operation, on one store."""

import copy
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import msgspec

from reverie.config import load_config
from reverie.errors import ReverieError
from reverie.home import default_home
from reverie.index.corpora import Corpora
from reverie.moments import Clock, system_clock
from reverie.operations.board import BoardOperations
from reverie.operations.briefing import BriefingOperations
from reverie.operations.browsing import BrowsingOperations
from reverie.operations.caller import Caller
from reverie.operations.context import Progress
from reverie.operations.cypher import CypherOperations
from reverie.operations.digestion import DigestionOperations
from reverie.operations.frameworks import FrameworkOperations
from reverie.operations.importing import ImportOperations
from reverie.operations.knowledge import KnowledgeOperations
from reverie.operations.maintenance import MaintenanceOperations
from reverie.operations.projects import ProjectOperations
from reverie.operations.recalling import RecallOperations
from reverie.operations.registry import OPERATIONS
from reverie.operations.retention import RetentionOperations
from reverie.operations.sharing import SharingOperations
from reverie.operations.team import TeamOperations
from reverie.store import Store


class Memory(
    ImportOperations,
    RecallOperations,
    BrowsingOperations,
    ProjectOperations,
    KnowledgeOperations,
    CypherOperations,
    BoardOperations,
    BriefingOperations,
    DigestionOperations,
    MaintenanceOperations,
    RetentionOperations,
    FrameworkOperations,
    TeamOperations,
    SharingOperations,
):
    """A long-term memory. Threads may share one, and processes may share its store."""

    def __init__(
        self,
        home: str | os.PathLike[str] | None = None,
        database_url: str | None = None,
        clock: Clock | None = None,
    ) -> None:
        self.home = Path(home or default_home()).expanduser().absolute()
        self.config = load_config(self.home)
        self.store = Store(self.home, os.environ.get("REVERIE_DATABASE_URL") if database_url is None else database_url)
        self.corpora = Corpora()
        self.clock = clock or system_clock
        self.caller = Caller()
        self.progress = lambda _done, _total: None

    def call(self, operation: str, arguments: Mapping[str, Any] | None = None) -> Any:
        """Run any operation: JSON in, JSON out."""
        if operation not in OPERATIONS:
            raise ReverieError(
                "unknown_operation", f"There is no operation {operation!r}. Try: {', '.join(OPERATIONS)}."
            )
        result = OPERATIONS[operation].run(self, {} if arguments is None else arguments)
        return msgspec.json.decode(msgspec.json.encode(result))

    def acting_for(self, caller: Caller, progress: Progress | None = None) -> Self:
        """The same memory, with another caller's permissions and working folder."""
        view = copy.copy(self)
        view.caller, view.progress = caller, progress or self.progress
        return view

    def close(self) -> None:
        self.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()
