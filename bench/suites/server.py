"""Recalls over HTTP at a fixed rate, with a token for each project. Client, server and database share the machine"""

import http.client
import json
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

from bench.datasets import large_store, questions
from bench.harness import report, spread
from tests.team.serving import bearer, started

STARTS_UNTIMED = True
RATE, SECONDS, CLIENTS = 100, 15, 32


def run(bench):
    size, projects = bench.scaled(1_000_000), bench.scaled(100)
    database = bench.databases[-1]  # PostgreSQL, unless only SQLite is asked for.
    memory = large_store(bench, database, size, projects)
    bench.start_timing(memory)
    tokens = [memory.create_token(f"t{n}", role="reader", projects=[f"project-{n}"]).token for n in range(projects)]
    chance, asked = random.Random(0), [question.text for question in questions(bench)]
    label = f"{database}, {size:,} messages in {projects} projects"

    def requests(number):
        return [(chance.choice(tokens), chance.choice(asked)) for _ in range(number)]

    with started(memory, bench.folder() / "log", "serve", "--port", 0) as server:
        clients = Clients(server.first_line["url"])
        first, _ = clients.offer([(token, chance.choice(asked)) for token in tokens], rate=20)
        report(f"{label}, a project's first recall", spread(first))
        times, seconds = clients.offer(requests(RATE * SECONDS), RATE)
        report(f"{label}, {RATE} a second offered", f"{len(times) / seconds:.0f} a second, {spread(times)}")
        times, seconds = clients.offer(requests(RATE * 5), rate=float("inf"))
        report(f"{label}, the most that one server answers", f"{len(times) / seconds:.0f} a second")


class Clients:
    def __init__(self, url):
        self.address = urlsplit(url).netloc
        self.own = threading.local()

    def offer(self, requests, rate):
        """Each time counts from when its request was due, so a server that falls behind cannot hide it."""
        start, futures = time.perf_counter(), []
        with ThreadPoolExecutor(CLIENTS) as threads:
            for number, request in enumerate(requests):
                due = start + number / rate
                time.sleep(max(due - time.perf_counter(), 0))
                futures.append(threads.submit(self.recall, due, *request))
        return [future.result() for future in futures], time.perf_counter() - start

    def recall(self, due, token, query):
        if not hasattr(self.own, "connection"):
            self.own.connection = http.client.HTTPConnection(self.address)
        self.own.connection.request("POST", "/api/recall", json.dumps({"query": query}).encode(), bearer(token))
        response = self.own.connection.getresponse()
        answer = json.load(response)
        assert response.status == 200 and not answer["notices"], answer
        return (time.perf_counter() - due) * 1000
