"""Sessions that are off the record, and secrets that an older release stored in clear."""

from pathlib import Path

from reverie.interfaces.doctor.checks import Check
from reverie.operations.facade import Memory
from reverie.operations.upkeep.privacy import privacy_findings
from reverie.projects.catalog import all_projects


def privacy_checks(home: Path) -> list[Check]:
    with Memory(home) as memory, memory.context.store.read() as connection:
        findings = privacy_findings(connection, [project.id for project in all_projects(connection)])
    # An open span is the person's choice, and `maintain` comes by itself. Only masking waits for them.
    return [
        Check("privacy", code != "unmasked", f"{count:,} {problem}.", remedy)
        for code, count, problem, remedy in findings.divergences()
        if count
    ]
