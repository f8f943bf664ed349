"""Scoring a store's nodes and briefings against the labels."""

from collections import Counter

from bench.harness import report
from bench.knowledge import sets


def live_nodes(memory, project):
    listed = memory.kg_list_nodes(project=project, status="active", limit=10_000).nodes
    return sorted((node for node in listed if node.type != "Entity"), key=lambda node: (node.said_at, node.text))


def score_repository(bench, memory, repository):
    """Counts for one repository, and its nodes that state no labelled piece. A replaced piece is not knowledge."""
    score = sets.scorer(bench)
    pieces = [piece for piece in sets.labels(bench, repository) if piece["replaced_by"] is None]
    terms = [score.terms(f"{piece['quote']} {piece['gist']}") for piece in pieces]
    nodes = live_nodes(memory, repository)
    covered, wrong = set(), []
    for node in nodes:
        cited = [citation.message for citation in node.citations]
        stated = {
            place
            for place, piece in enumerate(pieces)
            if score.states(node.text, cited, piece["evidence"], terms[place])
        }
        covered |= stated
        if not stated:
            wrong.append(node)
    rules = {place for place, piece in enumerate(pieces) if piece["kind"] == "rule"}
    counts = Counter(
        nodes=len(nodes),
        right=len(nodes) - len(wrong),
        pieces=len(pieces),
        covered=len(covered),
        rules=len(rules),
        rules_covered=len(covered & rules),
    )
    return counts, wrong


def score_cases(bench, memory, name):
    """Counts for the changes of mind, and the briefings that get one wrong."""
    score, counts, wrong = sets.scorer(bench), Counter(), {}
    for project, case in sets.cases(bench, name).items():
        briefing = memory.briefing(project=project).text
        marks, holds = case["marks"], case["holds"]
        stale, lost = score.is_stale(briefing, marks, holds), score.is_lost(briefing, marks, holds)
        counts.update(changes=len(holds) < len(marks), stale=stale, holding=min(holds) < len(marks) - 1, lost=lost)
        if stale or lost:
            wrong[project] = briefing
    return counts, wrong


def report_all(bench, stores, writer, *, show_wrong=False):
    """`stores` are by the name of their set. Mistakes on what is held out are never shown, so nobody tunes to them."""
    counted = {}
    for name, memory in stores.items():
        if name in sets.MINDS:
            counts, briefings = score_cases(bench, memory, name)
            report_cases(f"{writer}, {name}", counts)
            wrong = [f"{project}\n{briefing}" for project, briefing in briefings.items()]
        else:
            counted[name], nodes = score_repository(bench, memory, name)
            report_repositories(f"{writer}, {name}", counted[name])
            wrong = [f"  {node.type}, {node.authority}: {node.text}" for node in nodes]
        if show_wrong and name in (*sets.TUNING, "minds-tuning"):
            print(*wrong, sep="\n")
    for label, group in (("tuning", sets.TUNING), ("held-out", sets.HELD_OUT)):
        if counted.keys() >= set(group):
            report_repositories(f"{writer}, all {label} repositories", sum(map(counted.get, group), Counter()))


def report_repositories(label, counts):
    shares = (
        f"right {_share(counts['right'], counts['nodes'])}, knowledge {_share(counts['covered'], counts['pieces'])}, "
        f"rules {_share(counts['rules_covered'], counts['rules'])}"
    )
    report(label, shares)


def report_cases(label, counts):
    stale, lost = _share(counts["stale"], counts["changes"]), _share(counts["lost"], counts["holding"])
    report(label, f"given up and briefed alone {stale}, holding and lost {lost}")


def _share(part, whole):
    return f"{part / whole:.2f} ({part}/{whole})" if whole else "none"
