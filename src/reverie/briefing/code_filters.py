"""Keeping a briefing true to the code: what is gone is marked, and a branch's decisions stay on their branch."""

from collections.abc import Iterator

from reverie.briefing.lines import DECISIONS, RULES, Line, Priority, Request
from reverie.knowledge.marks import texts_on
from reverie.store.schema.record import split_event_id
from reverie.text.code_names import code_names
from reverie.text.gists import clipped
from reverie.work.findings import Findings
from reverie.work.repository.questions import branch_at


def follow_the_code(request: Request, lines: list[Line]) -> list[Line]:
    findings = {project.id: Findings(request.connection, project.id) for project in request.projects}
    return list(_judged(request, lines, findings))


def _judged(request: Request, lines: list[Line], findings: dict[int, Findings]) -> Iterator[Line]:
    for line in lines:
        if line.node is None or line.project is None:
            yield line
            continue
        found = findings[line.project.id]
        holds_anyway = line.section == RULES or line.priority == Priority.PINNED
        branch = None if holds_anyway else _unmerged_branch(request, line, found)
        if branch and request.branch and branch != request.branch:
            continue
        if branch and not request.branch:
            line.labels.append(f"only on the unmerged branch {clipped(branch, 60)}")
        gone = None if line.node.type == "Alternative" else found.gone_from(line.text)
        # Code that the trunk has lost may live on in the branch that speaks of it.
        if gone and not branch:
            if not holds_anyway and line.priority == Priority.OTHER:
                continue
            line.labels.append(f"{gone[0]} is no longer in the code since {gone[1][:7]}")
        yield line


def _unmerged_branch(request: Request, line: Line, found: Findings) -> str | None:
    """A trap that names no code, such as one of the machine or a service, is as true on any branch."""
    node = line.node
    if not (node and node.session_id and found.has_unmerged and (line.section == DECISIONS or code_names(line.text))):
        return None
    stored_on = texts_on(request.connection, line.project.id, [node.id], "branch") if line.project else []
    sequence = split_event_id(node.event_id)[1] if node.event_id else None
    branch = stored_on[0].text if stored_on else branch_at(request.connection, node.session_id, sequence)
    return branch if branch and found.is_unmerged(branch) else None
