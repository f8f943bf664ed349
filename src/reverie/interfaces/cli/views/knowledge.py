"""Nodes, the ledger, and what `verify` found."""

from collections.abc import Sequence
from textwrap import indent

from reverie.interfaces.cli.terminal import cell, counted, gist, more, notify, say, table
from reverie.interfaces.cli.views import view
from reverie.knowledge.queries.audit import LedgerPage
from reverie.knowledge.queries.node_views import NodeView
from reverie.knowledge.tick import Ticked
from reverie.operations.graph.helpers import Nodes
from reverie.operations.graph.ledger import Schema
from reverie.operations.graph.nodes import Chain, Contradictions, ExplainedConstraint, Neighbourhood, NodePage
from reverie.operations.graph.review import Review
from reverie.operations.graph.search import Lessons
from reverie.operations.memory.notes import Remembered
from reverie.operations.upkeep.explanations import Explanation
from reverie.operations.upkeep.verification import Verified

_LONGEST_GIST = 200
_AUTHORITIES = {"user": "said by the user", "assistant": "said by an assistant", "agent": "stored by an agent"}


@view.register
def _remembered(result: Remembered) -> None:
    verb = {"added": "Remembered as", "reinforced": "Already known; reinforced"}.get(result.outcome, "Already known as")
    say(f"{verb} {result.id} in {result.project}.")
    if result.contradicts:
        say(
            f"It contradicts {', '.join(result.contradicts)}. See `reverie rem conflicts` to settle which holds.",
            "yellow",
        )
    for note in result.close:
        say(f"Close to {note.id}: {gist(note.text, _LONGEST_GIST)}", "dim")
    if result.close:
        say("To replace one, run the same command with --supersedes ID.", "dim")


@view.register
def _explanation(result: Explanation) -> None:
    for sentence in result.sentences:
        say(sentence.sentence, "bold")
        say(f"  {sentence.why}")
        if sentence.text:
            say(f"  {sentence.type}: {sentence.text}", "cyan")


@view.register
def _node(node: NodeView) -> None:
    pinned = " · pinned" if node.pinned else ""
    say(f"{node.id} · {node.type} · {node.project} · {node.retired_for or node.status}{pinned}", "cyan")
    if node.authority:
        say(indent(node.text, "  "))
        scores = f"confidence {node.confidence:.2f}, relevance {node.relevance_score:.2f}"
        say(f"{_AUTHORITIES[node.authority]}, {cell(node.said_at)}; {scores}", "dim")
    facts = {"superseded by": node.superseded_by, "reason": node.reason, "belongs to": ", ".join(node.items)}
    for label, value in (facts | node.details).items():
        if value:
            say(f"{label}: {value}", "dim")
    for cited in node.citations:
        message = f"#{cited.sequence}" if cited.sequence else cited.message
        place = " ".join(filter(None, [cited.session, message]))
        removed = " (its source was removed)" if cited.source_removed else ""
        say(f"cites {place}, {cell(cited.at)}{removed}", "dim")


@view.register
def _review(result: Review) -> None:
    for item in result.items:
        say(f"{item.node.id}  {item.node.project}  {item.kind}  {cell(item.at)}", "bold")
        say(f"  {gist(item.node.text, _LONGEST_GIST)}")
        if item.replacement:
            say(f"  in its place: {gist(item.replacement.text, _LONGEST_GIST)}")
        if item.reason:
            say(f"  reason: {gist(item.reason, _LONGEST_GIST)}")
    how = " Answer with: reverie review decide ID accept|drop|undo" if result.total else ""
    say(f"{counted(result.total, 'item')} to review.{how}")


@view.register
def _nodes(result: Nodes | NodePage) -> None:
    _list(result.nodes)
    if isinstance(result, NodePage):
        more(result.next)


@view.register
def _chain(result: Chain) -> None:
    _list(result.chain)


@view.register
def _neighbourhood(result: Neighbourhood) -> None:
    _list(result.nodes)
    for edge in result.edges:
        say(f"{edge.source} {edge.type} {edge.target}", "dim")
    if result.truncated:
        notify(["There is more. Raise the limit to see it."])


@view.register
def _contradictions(result: Contradictions) -> None:
    for pair in result.pairs:
        _list([pair.a, pair.b])
        say()
    say(f"{counted(len(result.pairs), 'contradiction')}.")


@view.register
def _explained(result: ExplainedConstraint) -> None:
    _node(result.constraint)
    for heading, nodes in (("Origins", result.origins), ("Violations", result.violations)):
        say(f"\n{heading}", "bold")
        _list(nodes)


@view.register
def _lessons(result: Lessons) -> None:
    _list([node for lesson in result.learnings for node in (lesson.learning, *lesson.bugs)])


@view.register
def _ledger(result: LedgerPage) -> None:
    rows = []
    for row in result.commits:
        changes = ", ".join(f"{name.replace('_', ' ')} {count:,}" for name, count in row.changes.items())
        rows.append((row.project, row.sequence, row.at, row.action, row.agent, changes))
    headings = ["Project", "Row", "At", "Action", "Agent", "Changes"]
    table(headings, rows, numeric=["Row"], empty="The ledger is empty.", ends_in_prose=True)
    more(result.next)


@view.register
def _schema(result: Schema) -> None:
    def named(types: Sequence[str]) -> str:
        return "any node" if types == result.node_types else ", ".join(types)

    say(f"Nodes: {', '.join(result.node_types)}")
    say(f"Anchors: {', '.join(result.anchor_types)}")
    say(f"Statuses: {', '.join(result.statuses)}\n")
    table(
        ["Edge", "From", "To"],
        [(name, named(rule.sources), named(rule.targets)) for name, rule in result.edge_types.items()],
    )
    if result.counts:
        say("\nStored: " + ", ".join(f"{name.replace('_', ' ')} {count:,}" for name, count in result.counts.items()))


@view.register
def _ticked(result: Ticked) -> None:
    say(f"Recomputed {counted(result.nodes_recomputed, 'note')} in {counted(result.projects, 'project')}.")


@view.register
def _verified(result: Verified) -> None:
    for damage in result.repaired:
        say(f"{damage.project}: repaired. {damage.message}")
    for damage in result.problems:
        place = " ".join(filter(None, [damage.project, damage.session]))
        advice = " Run `reverie verify --repair`." if damage.repairable else ""
        say(f"{place}: {damage.message}{advice}", "red")
    say(f"Verified {counted(result.record.verified, 'stored piece')} of history.")
    if removed := sum(result.record.removed.values()):
        say(f"Retention has removed {removed:,} more.")
    say(f"Checked {counted(result.projects, 'project')}: {counted(len(result.problems), 'problem')}.")


def _list(nodes: Sequence[NodeView]) -> None:
    rows = [(node.id, node.type, node.status, node.said_at, gist(node.text, _LONGEST_GIST)) for node in nodes]
    table(["Id", "Type", "Status", "Said", "Text"], rows, empty="Nothing found.", ends_in_prose=True)
