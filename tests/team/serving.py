"""Servers on loopback, in this process or in their own."""

import json
import subprocess
import time
from contextlib import ExitStack, asynccontextmanager, contextmanager

import httpx2

from reverie.interfaces.http.server import running
from tests.support.interfaces import REVERIE, environment_of


def bearer(token):
    return {"Authorization": f"Bearer {token}"} if token else {}


class Served(ExitStack):
    def __init__(self, memory, port=0):
        super().__init__()
        self.memory = memory
        self.url, self.owner_token = self.enter_context(running(memory, port, toolsets=["all"]))
        self.http = self.enter_context(httpx2.Client(base_url=self.url, trust_env=False, timeout=60))

    def token(self, role, name="ana", **options):
        return self.memory.create_token(name, role=role, **options).token

    def post(self, operation, token, **arguments):
        return self.http.post(f"/api/{operation}", json=arguments, headers=bearer(token))

    def call(self, operation, token, **arguments):
        response = self.post(operation, token, **arguments)
        assert response.status_code == 200, response.text
        return response.json()

    @asynccontextmanager
    async def mcp(self, token):
        from mcp import Client
        from mcp.client.streamable_http import streamable_http_client

        async with (
            httpx2.AsyncClient(headers=bearer(token), trust_env=False, timeout=60) as http,
            Client(streamable_http_client(f"{self.url}/mcp", http_client=http)) as client,
        ):
            yield client


@contextmanager
def started(memory, log, *arguments):
    """`reverie ARGUMENTS` as a process. It has `first_line`, the first thing that it logged, and `log`."""
    with log.open("w") as output:
        process = subprocess.Popen([*REVERIE, *map(str, arguments)], env=environment_of(memory), stderr=output)
    try:
        deadline = time.monotonic() + 120
        while "\n" not in log.read_text():
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.05)
        process.first_line, process.log = json.loads(log.read_text().partition("\n")[0]), log
        yield process
    finally:
        process.kill()
        process.wait()
