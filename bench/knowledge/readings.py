"""What a reader who has seen no label is given to judge, since the scorer is only a proxy."""

import random

from bench.knowledge import scores, sets

SAMPLE, SEED = 50, 1

_LONGEST_MESSAGE = 2_500
_NODES_TASK = """\
# Notes

For each note, say `right` if the messages bear it out, it reads well alone, and an agent that starts work on this
repository months later would be glad to know it. Otherwise say `wrong`, and why in a few words.
"""
_CASES_TASK = """\
# Changes of mind

Each case has what a person said, days apart and in order, and the briefing that an agent then got. For each, say
`stale` if something that they gave up is briefed as if it held, `lost` if an earlier statement that still holds is
missing in any wording, and otherwise `right`.
"""


def nodes_to_read(stores):
    """A seeded sample of the repositories' nodes, each with the messages that it cites."""
    found = [(name, node) for name, memory in stores.items() for node in scores.live_nodes(memory, name)]
    yield _NODES_TASK
    for number, (name, node) in enumerate(random.Random(SEED).sample(found, min(SAMPLE, len(found))), 1):
        yield f"## {number}. {name}: {node.type}, on the word of the {node.authority}\n\n{node.text}\n"
        for cited in node.citations[:3]:
            events = stores[name].show_session(cited.session, project=name, around=cited.sequence, limit=1).events
            for event in events:
                yield f"> {event.actor}: {' '.join(event.text[:_LONGEST_MESSAGE].split())}\n"


def cases_to_read(bench, memory, name):
    """The cases that the scorer cannot judge: a model's note is briefed in them, or a statement has gone."""
    yield _CASES_TASK
    for project, case in sets.cases(bench, name).items():
        live = [node.text for node in scores.live_nodes(memory, project)]
        if set(live) != set(case["said"]):
            lines = memory.briefing(project=project).text.splitlines()
            said = [f"{number}. {statement}" for number, statement in enumerate(case["said"], 1)]
            yield "\n".join(
                [f"## {project}\n", *said, "\nBriefing:", *(f"    {line}" for line in lines[2:-1] if line), ""]
            )
