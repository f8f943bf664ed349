"""Archiving and restoring a tree of 10,000 items, each with a node (target: under 1 s)"""

import time

from bench.harness import milliseconds, report, spread
from reverie.moments import to_micros
from reverie.projects.catalog import find_project
from reverie.store import insert_rows
from reverie.store.schema.board import item_links, items
from reverie.store.schema.knowledge import belongs_to

CARDS_PER_SPRINT = 99
ROUNDS = 8


def run(bench):
    size = bench.scaled(10_000)
    for database in bench.databases:
        memory = bench.memory(database)
        spec, _neighbour = (large_spec(memory, name, size) for name in ("first", "second"))
        times = {"archive_tree": [], "restore_tree": []}
        for _ in range(ROUNDS):
            for name, taken in times.items():
                start = time.perf_counter()
                result = memory.call(name, {"board_id": "shop", "entity_type": "spec", "entity_id": spec})
                taken.append((time.perf_counter() - start) * 1000)
                assert sum(map(len, result["cascade"].values())) == size
        for name, taken in times.items():
            report(f"{database}, {name}, {size:,} items", spread(taken))
        report(f"{database}, show_tree, {2 * size:,} items", spread(milliseconds(memory.show_tree, ["shop"] * 3)))


def large_spec(memory, name, size):
    """A spec with sprints, and cards that hang from both, loaded in bulk."""
    spec = memory.create_item("shop", "spec", name)
    now, rows, links = to_micros(memory.context.now()), [], []
    with memory.context.store.write() as connection:
        project = find_project(connection, "shop").id
        for number in range(size - 1):
            entity_type = "card" if number % (CARDS_PER_SPRINT + 1) else "sprint"
            item = f"{entity_type}_{name}{number}"
            rows.append((project, item, spec.position + 1 + number, entity_type, f"Item {number}", now, now))
            links.append((project, spec.id, item))
            if entity_type == "sprint":
                sprint = item
            else:
                links.append((project, sprint, item))
        columns = ["project_id", "id", "position", "entity_type", "title", "created_at", "updated_at"]
        insert_rows(connection, items, columns, rows)
        insert_rows(connection, item_links, ["project_id", "parent_id", "child_id"], links)
        attached = [(project, position, item, now) for _, item, position, *_ in rows]
        insert_rows(connection, belongs_to, ["project_id", "node_id", "item_id", "created_at"], attached)
    return spec.id
