"""The work that gets killed. Each function prepares a store, and returns the calls to make on it."""

import os
import sys
from collections.abc import Callable
from typing import NamedTuple

import pytest

from reverie import Memory
from tests.support.first_release import call_first_release, unpack_first_release
from tests.support.transcripts import Claude, Codex

NO_MODEL = "[embedding]\nenabled = false\n"
TOPICS = ["billing", "search", "checkout", "mailer"]
TOOLS = ["Redis", "Kafka", "Celery", "Varnish"]
SAID = [{"session": "chat", "id": topic, "at": "2026-03-01", "text": f"How is {topic}?"} for topic in TOPICS]
TOKEN, PASSWORD = "glrt-Zq8Xk2Lm9Vb4Nc7Rt1Yp", "Tr0ub4dor-xyz"  # The first release masked neither.
AGENTS_FOLDER = "bin"  # In the home. It comes first on the victim's PATH.
# It stands in for Claude Code, and notes the first thing that the user said.
_AGENT = """
import json, sys
shown = [json.loads(line) for line in sys.stdin if line.startswith('{"') and '"role":' in line]
said = [line for line in shown if line["role"] == "user"][:1]
changes = [{"text": f"Noted: {line['text']}", "citations": [line["n"]]} for line in said]
answer = json.dumps({"title": "Services", "summary": "They chose a tool.", "changes": changes})
print(json.dumps({"type": "result", "result": answer, "usage": {"input_tokens": 90, "output_tokens": 9}}))
"""


class Workload(NamedTuple):
    prepare: Callable
    config: str = ""
    atomic: bool = False  # Each call is one transaction.
    repeatable: bool = True  # A call that took effect unanswered may be made again.
    longest_delay: float = 0.002  # Seconds from a step to the kill.
    gone: tuple[str, ...] = ()  # What no byte of the store may hold in the end.


def write_history(folder):
    """Two folders of transcripts, over two projects and two formats, with a fork."""
    for number, (topic, tool) in enumerate(zip(TOPICS, TOOLS, strict=True)):
        session = Claude(topic, f"/work/{'shop' if number % 2 else 'depot'}")
        session.user(f"We decided to use {tool} for the {topic} service because it is already deployed.")
        session.tool("mcp__docs__search", {"query": topic}, f"The {topic} manual mentions the zebrawood host.")
        session.assistant(f"The {topic} service now talks to {tool}.")
        session.user(f"Never deploy the {topic} service on a Friday from the zebrawood host.").assistant("Understood.")
        session.write(folder / f"first/{topic}.jsonl")
    session.fork("fork").user("I prefer short commit messages.").write(folder / "second/fork.jsonl")
    rollout = Codex().user("Always run the linter before a commit.").assistant("I will.")
    rollout.tokens(input_tokens=90, output_tokens=9).write(folder / "second/rollout.jsonl")
    return [str(folder / "first"), str(folder / "second")]


def digested(memory, folder):
    memory.import_history(write_history(folder))
    memory.context.clock.advance(hours=1)
    assert memory.rem_run().ok


def importing(memory, folder):
    memory.list_projects()
    first, second = write_history(folder)
    return [
        ("add_messages", {"messages": SAID[:2]}),
        ("import_history", {"paths": [first]}),
        ("add_messages", {"messages": SAID[2:]}),
        ("import_history", {"paths": [second]}),
    ]


def committing(memory, _folder):
    old, wrong = (memory.remember(text, project="shop").id for text in ("Prices are floats", "The shop sells hats"))
    item = memory.create_item("shop", "spec", "Checkout").id
    memory.remember("Checkout takes cards", project="shop", item=item)
    return [
        ("kg_commit_consolidation", {"consolidation_id": staged(memory, "The warehouse closes on Sundays")}),
        ("remember", {"text": "Prices are cents", "project": "shop", "supersedes": old}),
        ("retract", {"id": wrong, "reason": "It sells shoes"}),
        ("archive_tree", {"board_id": "shop", "entity_type": "spec", "entity_id": item}),
        ("remember", {"text": "The depot has two docks", "project": "depot"}),
    ]


def staged(memory, text):
    begun = memory.kg_begin_consolidation("spec", text, text, project="shop").consolidation_id
    candidate = {"candidate_id": "one", "node_type": "Fact", "title": text}
    memory.call("kg_add_node_candidate", {"consolidation_id": begun, "candidate": candidate})
    return begun


def digesting(memory, folder):
    memory.import_history(write_history(folder))
    memory.context.clock.advance(hours=1)
    return [("rem_run", {"project": "depot"}), ("rem_run", {})]


def digesting_with_an_agent(memory, folder):
    if os.name == "nt":
        pytest.skip("the stand-in for the agent is a script")
    program = memory.home / AGENTS_FOLDER / "claude"
    program.parent.mkdir()
    program.write_text(f"#!{sys.executable} -IS{_AGENT}")
    program.chmod(0o700)
    return digesting(memory, folder)


def upgrading(memory, folder):
    """The first release's store, with secrets that it left in clear, and a repository that it split in two."""
    paths = write_history(folder)
    for name, place in (("runner", "/work/shop"), ("worktree", "/work/shop.worktrees/fix")):
        session = Claude(name, place).user(f"Register the runner with {TOKEN}.").assistant(f"Use {PASSWORD} next.")
        session.user(f"Remember that the staging password is {PASSWORD}.").write(folder / f"first/{name}.jsonl")
    source, clock = unpack_first_release(folder / "first-release"), memory.context.clock
    for call in (("import_history", {"paths": paths}), ("maintain", {})):
        call_first_release(source, memory.home, [call], memory.context.store.url, clock.now)
        clock.advance(hours=1)
    return [("maintain", {}), ("mask_history", {})]


def retaining(memory, folder):
    """The first sessions are due to be retired, and the later ones to be reduced."""
    first, second = write_history(folder)
    for path in (first, second):
        memory.import_history([path])
        memory.context.clock.advance(days=40)
        assert memory.rem_run().ok
    return [("maintain", {})]


def erasing(memory, folder):
    digested(memory, folder)
    node = memory.remember("The vault is behind the painting", project="shop").id
    return [("erase", {"text": "zebrawood"}), ("erase", {"session": "billing"}), ("erase", {"node": node})]


def pushing(memory, folder):
    memory.import_history(write_history(folder))
    return [("push", {"project": "depot"}), ("push", {})]


def restoring(memory, folder):
    memory.list_projects()
    with Memory(folder / "original", "", memory.context.clock) as original:
        digested(original, folder)
        return [("restore", {"path": original.export(folder / "archive").path})]


def migrating(_memory, _folder):
    return [("add_messages", {"messages": SAID})]


WORKLOADS = {
    "import": Workload(importing),
    "commit": Workload(committing, atomic=True, repeatable=False),
    "digestion": Workload(digesting),
    "agent": Workload(digesting_with_an_agent, '[llm]\nprovider = "claude-code"', longest_delay=0.06),
    "upgrade": Workload(upgrading, gone=(TOKEN, PASSWORD)),
    "retention": Workload(retaining, '[storage.retention]\nmetadata_only_after = "30d"\nretire_after = "60d"'),
    "erase": Workload(erasing, atomic=True, gone=("zebrawood", "behind the painting")),
    "push": Workload(pushing, '[export.otlp]\nendpoint = "{endpoint}"\nbatch_bytes = 6000'),
    "restore": Workload(restoring, atomic=True, repeatable=False),
    "migration": Workload(migrating, atomic=True),
}
