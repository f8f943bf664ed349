"""One pass: each turn is taken in at once, while a second thread does the work that may take minutes."""

import json
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from threading import Thread
from typing import NamedTuple

from reverie.briefing.files import briefed_folders, forget_other_briefings, read_briefing, replacing_briefings
from reverie.errors import ReverieError
from reverie.interfaces.hooks import error_log, requests
from reverie.interfaces.hooks.context import fresh_briefing, in_folder, open_memory
from reverie.interfaces.hooks.follow_up import plan_follow_up
from reverie.operations.caller import Caller
from reverie.operations.facade import Memory
from reverie.operations.upkeep.repository import follow_repositories
from reverie.operations.working_copy import readable_ids
from reverie.running_sessions import forget_old_sessions

_POLL_SECONDS = 0.05
_MOST_FOLDERS = 20
_OTHER_FOLDERS_SECONDS = 0.1  # Of CPU. A start hook composes the briefings that this leaves out.


class Turn(NamedTuple):
    folder: str
    session: str | None
    transcript: str | None


def run_pass(home: str) -> None:
    with open_memory(home) as memory, replacing_briefings(memory.home):
        _Pass(memory).run()


class _Pass:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._home = str(memory.home)
        self._folders: list[str] = []  # The briefings of these folders are kept ready, the latest turn's first.
        self._composed_at: dict[str, int] = {}  # The store's count of changes when each was composed.

    def run(self) -> None:
        upkeep: Thread | None = None
        unmaintained: list[Turn] = []
        while True:
            if paths := requests.waiting(self._home):
                turns = list(dict.fromkeys(_turns(reversed(paths))))
                self._take_in(turns)
                requests.discard(paths)
                unmaintained += turns
            if upkeep and upkeep.is_alive():
                upkeep.join(_POLL_SECONDS)
            elif unmaintained:
                upkeep = Thread(target=self._keep_up, args=(unmaintained,))
                upkeep.start()
                unmaintained = []
            else:
                return

    def _take_in(self, turns: list[Turn]) -> None:
        """Import and digest the turns, and compose their briefings. Start hooks wait for this."""
        folders = [turn.folder for turn in turns]
        self._folders = list(dict.fromkeys([*folders, *self._folders, *briefed_folders(self._home)]))[:_MOST_FOLDERS]
        for turn in turns:
            if turn.transcript:
                with self._step("import", expected="not_found"):
                    self._import(turn.folder, turn.transcript)
        if not all(turn.transcript and os.path.exists(turn.transcript) for turn in turns):
            with self._step("import"):
                self._memory.import_history()
        self._digest(turns)
        self._composed_at.clear()  # A turn may have changed the code, which a briefing reflects too.
        self._refresh_briefings(folders)

    def _keep_up(self, turns: list[Turn]) -> None:
        # This brings in subagents, agents without hooks, and lines that were written after their hook ran.
        found_sessions = False
        with self._step("import"):
            imported = self._memory.import_history()
            found_sessions = imported.sessions > 0
            if imported.messages:
                self._digest(turns)
        self._plan_follow_up(turns)
        folders = [turn.folder for turn in turns]
        self._refresh_briefings(folders, self._folders)
        with self._step("maintain", expected="permission_denied"):
            is_regular = requests.take_turn_to_maintain(self._home)
            if is_regular or found_sessions or self._cannot_wait(turns):
                self._maintain(turns, embed=is_regular)
            else:
                self._follow_the_code(folders)
        self._refresh_briefings(folders, self._folders)

    def _maintain(self, turns: list[Turn], *, embed: bool) -> None:
        forget_old_sessions(self._home)
        done = self._memory.maintain(ended=_sessions(turns), embed=embed)
        if done.upgrade.sessions or done.secrets.sessions:  # An upgrade goes a piece at a time, and more may be left.
            requests.make_maintenance_due(self._home)
        for error in done.errors:
            error_log.record(self._home, f"pass: {error.step}", ReverieError(error.code, error.message))

    def _cannot_wait(self, turns: list[Turn]) -> bool:
        """Whether `maintain` has work that may get no later pass: a follow-up's, a model's or an exporter's."""
        config = self._memory.context.config
        reads_at_once = config.llm.is_on and not config.rem.idle_minutes
        return not all(turn.session for turn in turns) or reads_at_once or bool(config.export.otlp.endpoint)

    def _follow_the_code(self, folders: list[str]) -> None:
        """The one step of `maintain` that the next briefing depends on: a turn may have committed or merged."""
        for folder in dict.fromkeys(folders):
            context = in_folder(self._memory, folder).context
            follow_repositories(context, readable_ids(context, None, all_projects=False))

    def _plan_follow_up(self, turns: list[Turn]) -> None:
        """The follow-up's own request names no session, so it plans no other."""
        config = self._memory.context.config
        if config.llm.is_on and config.rem.idle_minutes and _sessions(turns):
            with self._step("follow-up"):
                plan_follow_up(self._home, turns[0].folder, config.rem.idle_minutes * 60)

    def _import(self, folder: str, transcript: str) -> None:
        """A whole transcript that cannot be read is trouble. A bad line, or a project kept out on purpose, is not."""
        for problem in in_folder(self._memory, folder).import_history([transcript]).problems:
            if problem.line is None and not problem.reason.startswith(("excluded", "the file is empty")):
                raise ReverieError("unreadable", f"{problem.path} was not imported. `reverie import` on it says why.")

    def _digest(self, turns: list[Turn]) -> None:
        """Digest only these sessions, so no backlog holds them up. A shared project is digested on its server too."""
        with self._step("digest", expected="permission_denied"):
            self._memory.acting_for(Caller(is_owner=True, stays_local=True)).end_turn(_sessions(turns))
            if self._memory.context.link():
                for turn in turns:
                    in_folder(self._memory, turn.folder).end_turn(_sessions([turn]))

    def _refresh_briefings(self, folders: list[str], others: Iterable[str] = ()) -> None:
        """Compose the briefings that are out of date: all of `folders`, and `others` while time allows."""
        changes = self._memory.context.store.changes
        current = [folder for folder, at in self._composed_at.copy().items() if at == changes]
        forget_other_briefings(self._home, [*folders, *current])
        for folder in dict.fromkeys(folders):
            self._compose(folder, changes)
        until = time.thread_time() + _OTHER_FOLDERS_SECONDS
        for folder in others:
            if time.thread_time() < until:
                self._compose(folder, changes)

    def _compose(self, folder: str, changes: int) -> None:
        if self._composed_at.get(folder) != changes or read_briefing(self._home, folder) is None:
            with self._step("briefing"):
                fresh_briefing(self._memory, folder)
                self._composed_at[folder] = changes

    @contextmanager
    def _step(self, name: str, expected: str | None = None) -> Iterator[None]:
        """A step that fails stops no other. It is logged, unless its error has the expected code."""
        try:
            yield
        except Exception as error:  # noqa: BLE001
            if not (isinstance(error, ReverieError) and error.code == expected):
                error_log.record(self._home, f"pass: {name}", error)


def _turns(paths: Iterable[str]) -> Iterator[Turn]:
    for path in paths:
        with suppress(OSError, ValueError, TypeError), open(path, "rb") as file:
            yield Turn(**json.load(file))


def _sessions(turns: list[Turn]) -> list[str]:
    return sorted({turn.session for turn in turns if turn.session})
