"""What an import added, and what it could not read."""

import os
from collections import defaultdict
from typing import TYPE_CHECKING

from reverie.interfaces.cli.terminal import counted, notify, say, table
from reverie.interfaces.cli.views import view
from reverie.operations.memory.imports import Imported

if TYPE_CHECKING:
    from reverie.lifecycle.erasure.job import Erased

_PLACES_PER_REASON = 5


def erasure_lines(erasures: "list[Erased]") -> list[str]:
    from reverie.interfaces.cli.views.erasure import summary  # Only an archive has erasures, and they load slowly.

    return [line for erased in erasures for line in (*summary(erased), *erased.notices)]


@view.register
def _imported(result: Imported) -> None:
    if result.projects:
        rows = [(added.project, added.sessions, added.messages) for added in result.projects]
        table(["Project", "Sessions", "Messages"], rows, numeric=["Sessions", "Messages"])
    if merge := result.merge:
        parts = [counted(merge.notes, "new note"), counted(merge.corrections, "correction")]
        rarer = {"link": merge.links, "work item": merge.items, "value": merge.values, "model reading": merge.readings}
        parts += [counted(number, noun) for noun, number in rarer.items() if number]
        say(f"From the archive: {', '.join(parts)}.")
        if merge.reduced:
            say(f"Retention had emptied {counted(merge.reduced, 'session')} there. Dates, usage and notes are kept.")
        for line in erasure_lines(merge.erasures):
            say(line)
    by_reason = defaultdict(list)
    for problem in result.problems:
        by_reason[problem.reason].append(problem.path + (f":{problem.line}" if problem.line else ""))
    for reason, places in by_reason.items():
        notify([f"{counted(len(places), 'problem')}: {reason}"])
        for place in places[:_PLACES_PER_REASON]:
            say(f"  {place.removeprefix(os.getcwd() + os.sep)}", "dim")
        if len(places) > _PLACES_PER_REASON:
            say(f"  and {len(places) - _PLACES_PER_REASON:,} more", "dim")
    amount = f"{counted(result.messages, 'message')} and {counted(result.sessions, 'new session')}"
    if result.dry_run and result.files:
        say(f"Would import {amount} from {counted(result.files, 'file')}. Nothing was written.")
        if len(result.projects) > 1 and not result.merge:
            say("Projects that turn out to be one repository will be joined.", "dim")
    elif result.projects:
        say(f"Imported {amount}. They can be searched by words now; `reverie index` adds search by meaning.")
    elif result.merge:
        say("It had no new history.")
    elif not result.files and not result.problems:
        say("No history was found. `reverie import PATH` reads a file, a folder or a zip.")
    elif result.problems:
        say(f"Nothing was imported from {counted(result.files, 'file')}.")
    else:
        say(f"Nothing new in {counted(result.files, 'file')}.")
