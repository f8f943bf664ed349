"""Servers and workers as processes, on a database that goes away."""

import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from datetime import UTC, datetime, timedelta
from itertools import count

import httpx2
import pytest

from reverie import Memory
from reverie.index.embedding_queue import embed_pending
from reverie.store.job_locks import job_lock
from reverie.store.schema.index import unembedded, vectors
from tests.support.ageing import projects_of
from tests.support.inspection import row_counts
from tests.support.interfaces import run_cli
from tests.support.postgres import Postgres
from tests.team.serving import bearer, started

CLIENTS, PROJECTS = 16, 4
IMPATIENT = "[rem]\nidle_minutes = 0"


def until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.1)


class Clients:
    """Each sends a message until a server acknowledges it, and then the next."""

    def __init__(self, urls, token):
        self.urls, self.stopping = urls, threading.Event()
        self.http = httpx2.Client(headers=bearer(token), trust_env=False, timeout=60)
        self.acknowledged, self.statuses = [], set()

    def write(self, client):
        number = 0
        for attempt in count(client):
            if self.stopping.wait(0.25):
                return
            text = f"We decided to use queue{client}x{number} for billing because it retries."
            message = {"project": f"p{client % PROJECTS}", "session": f"s{client}", "id": str(number), "text": text}
            with suppress(httpx2.TransportError):
                response = self.http.post(f"{self.urls[attempt % 2]}/api/add_messages", json={"messages": [message]})
                self.statuses.add(response.status_code)
                if response.is_success:
                    self.acknowledged.append((f"s{client}", text))
                    number += 1

    def wait_for_more(self):
        goal = len(self.acknowledged) + 2 * CLIENTS
        until(lambda: len(self.acknowledged) >= goal)


@pytest.mark.slow
def test_nothing_is_lost_or_done_twice_when_processes_and_the_database_die(tmp_path):
    (tmp_path / "reverie.toml").write_text(IMPATIENT)
    with ExitStack() as stack:
        database = stack.enter_context(Postgres())
        memory = stack.enter_context(Memory(tmp_path, database.url(database.create_database())))
        token = memory.create_token("ana", role="agent").token
        commands = [("serve", "--port", 0)] * 2 + [("worker", "--interval", 0.2)] * 2
        processes = [
            stack.enter_context(started(memory, tmp_path / f"{n}.log", *words)) for n, words in enumerate(commands)
        ]
        doomed_server, server, doomed_worker, worker = processes
        clients = Clients([process.first_line["url"] for process in (doomed_server, server)], token)
        threads = stack.enter_context(ThreadPoolExecutor(CLIENTS))
        stack.callback(clients.stopping.set)
        writing = [threads.submit(clients.write, client) for client in range(CLIENTS)]

        until(lambda: row_counts(memory)["ledger"] and row_counts(memory)["vectors"])
        clients.wait_for_more()
        doomed_server.kill()
        doomed_worker.kill()
        clients.wait_for_more()
        database.stop("immediate")
        until(lambda: 503 in clients.statuses)
        database.start()
        clients.wait_for_more()
        clients.stopping.set()
        for future in writing:
            future.result()

        # The surviving worker finishes the embedding. The dead one's leases run out by the clock, so move that on.
        until(lambda: row_counts(memory)[unembedded.name] == 0)
        for process in (server, worker):
            process.send_signal(signal.SIGTERM)
        assert [process.wait(60) for process in (server, worker)] == [0, 0]
        memory.context.clock = lambda: datetime.now(UTC) + timedelta(hours=2)
        memory.call("maintain")

        stored = [
            (f"s{n}", event.text) for n in range(CLIENTS) for event in memory.show_session(f"s{n}", limit=10_000).events
        ]
        assert set(clients.acknowledged) <= set(stored) and len(stored) == len(set(stored))
        assert clients.statuses == {200, 503}
        decisions = memory.call("kg_list_nodes", {"type": "Decision", "limit": 10_000})["nodes"]
        assert sorted(node["text"] for node in decisions) == sorted(text for _, text in stored)
        cited = [(node["id"], *citation.values()) for node in decisions for citation in node["citations"]]
        assert len(cited) == len(set(cited))
        assert row_counts(memory)[vectors.name] == len(stored) + len(decisions)
        assert memory.call("get_rem_pipeline_state")["undigested"] == 0
        assert memory.call("verify")["problems"] == []


def test_a_worker_can_do_one_pass(local_memory):
    local_memory.add_messages([{"session": "s", "text": "We dropped Redis because of the licence."}])

    run_cli(local_memory, "worker", "--once")

    assert row_counts(local_memory)[vectors.name] >= 1


def test_a_worker_embeds_the_projects_that_no_other_is_at(memory):
    memory.add_messages([{"project": name, "session": "s", "text": "Hello there"} for name in ("shop", "blog")])

    with job_lock(memory.context.store, f"index-{projects_of(memory)[0].id}"):
        assert memory.maintain().index.embedded == 1

    assert memory.maintain().index.embedded == 1


def test_embedding_ends_though_messages_keep_coming(local_memory):
    numbers = iter(range(5))

    def write(*_):
        local_memory.add_messages([{"session": "s", "text": f"Parcel {next(numbers)} has left."}])

    write()
    context = local_memory.context
    assert embed_pending(context.store, context.config.embedding, [projects_of(local_memory)[0].id], write) == 1
    assert row_counts(local_memory)[unembedded.name] == 1
