"""Saying things to a memory, and reading what digestion made of them."""

import json

NO_VECTORS = "[embedding]\nenabled = false\n"
DECISION = "We decided to use PostgreSQL for the orders because it has transactions."
OTHER_DECISION = "We decided to use Stripe for payments because it handles tax."
GUESS = "I think the nightly export times out on large invoices."


def say(memory, session, *texts, project="shop", **fields):
    memory.add_messages([{"project": project, "session": session, "text": text, **fields} for text in texts])


def digest(memory, **arguments):
    memory.context.clock.advance(minutes=11)
    return memory.call("rem_run", arguments)


def nodes(memory, **filters):
    return memory.call("kg_list_nodes", {"limit": 1000, **filters})["nodes"]


def statements(memory, **filters):
    """Knowledge nodes, entities aside, by their text."""
    return {node["text"]: node for node in nodes(memory, **filters) if node["type"] != "Entity"}


def axes(memory, **arguments):
    state = memory.call("get_rem_pipeline_state", arguments)
    return state["undigested"], state["digested"], state["sessionNodes"], state["topologyConflicts"]


def run_files(memory):
    paths = sorted((memory.home / "rem-runs").glob("*"))
    return {path.stem: [json.loads(line) for line in path.read_text().splitlines()] for path in paths}


def divergences(memory):
    return {found.code: found.count for found in memory.status().divergences}
