"""Each view of the web UI, until it is painted with all its data in Chromium. Browser and server share the machine"""

import random
from datetime import timedelta
from itertools import cycle
from urllib.parse import quote

from bench.datasets import large_store, questions
from bench.harness import report, spread
from reverie.projects.catalog import all_projects
from reverie.sessions.reading.queries import find_session
from reverie.store.schema.record import usage
from tests.support.transcripts import Claude
from tests.team.serving import started
from tests.web.browsers import chromium, ready
from tests.web.furnishing import ANSWER

STARTS_UNTIMED = True
PROJECTS, EVENTS, LOADS = 10, 10_000, 7
MODELS = ("claude-sonnet-4-5", "claude-haiku-4-5", "gpt-5-codex")


def run(bench):
    size = bench.scaled(1_000_000)
    memory = furnished_store(bench, bench.databases[0], size)  # SQLite, unless only PostgreSQL is asked for.
    bench.start_timing(memory)
    node = memory.kg_browse_nodes(project="cli", limit=1).nodes[0].id
    asked = random.Random(0).sample([question.text for question in questions(bench)], 2 * LOADS + 1)
    views = {
        "Briefing": ["briefing?project=cli"],
        "Review": ["review"],
        "Search, empty": ["search"],
        "Search, a new question": [f"search?q={quote(text)}" for text in asked],
        "Sessions": ["sessions"],
        f"A session of {EVENTS:,} events": ["sessions/cli/long"],
        "The same, at its end": [f"sessions/cli/long?at={EVENTS}"],
        "The same, finding a word": ["sessions/cli/long?find=step_999"],
        "Timeline": ["sessions/timeline?project=cli"],
        "Knowledge": ["knowledge"],
        "A node": [f"knowledge/node/{node}"],
        "Board": ["board?project=cli"],
        "Health": ["health"],
        "Usage": ["usage?period=30"],
        "Usage, a whole year": ["usage?period=365"],
    }
    with started(memory, bench.folder() / "log", "serve", "--port", 0) as server, chromium() as browser:
        url, page = server.first_line["url"], browser.new_page()
        page.goto(url)
        page.get_by_label("Token").fill(memory.create_token("bench", role="admin").token)
        page.keyboard.press("Enter")
        page.get_by_role("heading", name="Briefing").wait_for()
        for name, addresses in views.items():
            unseen, label = cycle(addresses), f"{bench.databases[0]}, {size:,} messages, {name}"
            first, *loads = (load(page, f"{url}/#/{next(unseen)}") for _ in range(LOADS + 1))
            report(f"{label}, reloaded", f"{spread(loads)}, first {first:.0f} ms")
            report(f"{label}, by a link", spread([follow(page, next(unseen)) for _ in range(LOADS)]))


def load(page, address):
    page.evaluate("(address) => history.replaceState(null, '', address)", address)
    page.reload(wait_until="commit")
    return shown(page)


def follow(page, address):
    page.evaluate("location.hash = '#/elsewhere'")
    ready(page)
    start = page.evaluate("(hash) => (location.hash = hash, performance.now())", f"#/{address}")
    return shown(page) - start


def shown(page):
    milliseconds = ready(page)
    assert not page.locator("[role=alert], .empty").count(), page.locator("main").inner_text()
    return milliseconds


def furnished_store(bench, database, size):
    """Only the coding sessions are digested, so Health counts a backlog of nearly the whole store."""
    memory = large_store(bench, database, size, PROJECTS, embedded=False)
    memory.import_history(
        [bench.data / "recall/coding/projects", long_session().write(bench.folder() / "long.jsonl")], project="cli"
    )
    memory.rem_run(
        project="cli", ended=[session.id for session in memory.list_sessions(project="cli", limit=100).sessions]
    )
    for number in range(20):
        spec = memory.create_item("cli", "spec", f"Spec {number}").id
        for card in range(8):
            memory.create_item("cli", "card", f"Card {number}.{card}", parents=[spec])
    spend(memory, responses=size // 4)
    return memory


def long_session():
    session = Claude("long")
    for turn in range(EVENTS // 10):
        session.user(f"Look at step {turn} of the checkout.")
        for _ in range(4):
            session.tool("Bash", {"command": f"pytest -k step_{turn}"}, "1 passed\n" * 200)
        session.assistant(ANSWER)
    return session


def spend(memory, responses):
    """A year of responses, over three models, in the projects made from chats, which record none of their own."""
    chance, now = random.Random(0), memory.context.now()
    with memory.context.store.write() as connection:
        for project in (project for project in all_projects(connection) if project.name != "cli"):
            [latest] = memory.list_sessions(project=project.name, limit=1).sessions
            shared = {"project_id": project.id, "session_id": find_session(connection, [project], latest.id).id}
            shared |= dict.fromkeys(("input_tokens", "cache_write_tokens", "cache_write_1h_tokens"), 3)
            rows = [
                shared
                | {"response": number, "at": now - timedelta(days=chance.uniform(0, 365)), "subagent": False}
                | {"model": chance.choice(MODELS), "output_tokens": 400, "cache_read_tokens": chance.randrange(150_000)}
                for number in range(responses // PROJECTS)
            ]
            connection.execute(usage.insert(), rows)
