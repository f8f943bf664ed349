"""Exports, backups and restores."""

from rich.filesize import decimal

from reverie.interfaces.cli.terminal import counted, say
from reverie.interfaces.cli.views import view
from reverie.operations.upkeep.backups import Exported, Restored


@view.register
def _exported(result: Exported) -> None:
    say(f"Wrote {result.path} ({decimal(result.bytes)}).")
    if result.format not in ("markdown", "rules"):
        say("`reverie restore FILE` loads it into an empty store, on either database.", "dim")


@view.register
def _restored(result: Restored) -> None:
    amount = f"{counted(len(result.projects), 'project')}, {counted(result.sessions, 'session')}"
    amount += f" and {counted(result.messages, 'message')}"
    say(f"The file is sound, and holds {amount}. Nothing was written." if result.dry_run else f"Restored {amount}.")
