"""Set-up's changes across all agents: planned, or made."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from reverie.interfaces.receipt import Before, read_receipt, write_receipt
from reverie.interfaces.setup.own_file import OwnFileWiring
from reverie.interfaces.setup.settings_file import Wiring
from reverie.interfaces.setup.targets import Agent, OwnFile


class FileChange(Struct):
    agent: str
    path: str
    changes: list[str]


class FileProblem(Struct):
    agent: str
    path: str
    reason: str


def change_settings(
    home: Path, agents: Sequence[Agent], *, remove: bool = False, dry_run: bool
) -> tuple[list[FileChange], list[FileProblem]]:
    """Each file is read just before it is written, because a running agent rewrites its own."""
    receipt = read_receipt(home)
    changes, problems = [], []
    for agent in agents:
        for file in reversed(agent.files) if remove else agent.files:  # A folder goes with its first file.
            path = str(file.path)
            try:
                before = receipt.get(path, Before(approvals=None) if remove else None)
                wiring = OwnFileWiring(file, before) if isinstance(file, OwnFile) else Wiring(file, before)
                if remove:
                    wiring.disconnect()
                else:
                    wiring.connect()
                if not wiring.changes:
                    continue
                if not dry_run:
                    wiring.save()
                    if remove:
                        receipt.pop(path, None)
                    else:
                        receipt.setdefault(path, wiring.before)
                    write_receipt(home, receipt)
                changes.append(FileChange(agent.name, path, wiring.changes))
            except (OSError, ValueError, RecursionError) as error:
                problems.append(FileProblem(agent.name, path, getattr(error, "strerror", None) or str(error)))
    return changes, problems
