"""Whether a repository's memory may be split between two projects."""

from pathlib import Path
from shlex import quote

from reverie.interfaces.doctor.checks import Check
from reverie.operations.facade import Memory
from reverie.operations.joins import merges_to_offer


def project_checks(home: Path) -> list[Check]:
    """Only the person knows, so an offer is no failure."""
    with Memory(home) as memory:
        joins = merges_to_offer(memory.context)
    checks = []
    for join in joins:
        part, whole = join.part.project.name, join.whole.project.name
        command = f"reverie projects merge {quote(part)} {quote(whole)}"
        detail = f"{part} may be the same repository as {whole}: {join.reason}. If it is, run `{command}`."
        checks.append(Check("projects", True, detail))
    return checks
