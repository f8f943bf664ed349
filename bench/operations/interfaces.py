"""The ways to call an operation. Each measures one call, and fails unless the call succeeds."""

import json
import time
import tracemalloc

import httpx2
from anyio.from_thread import start_blocking_portal

from bench.harness import whole_process
from reverie.interfaces.mcp.tools import chosen_tools
from tests.support.interfaces import REVERIE, environment_of, mcp_client
from tests.team.serving import bearer


class Interface:
    repeats = True  # Whether it is warmed up, and called several times if that is quick.

    def offers(self, _operation):
        return True

    def measure(self, memory, name, arguments):
        """Milliseconds."""
        start = time.perf_counter()
        result = self.call(memory, name, arguments)
        took = (time.perf_counter() - start) * 1000
        assert result.get("ok", True), (name, result)
        return took


class Python(Interface):
    def call(self, memory, name, arguments):
        return memory.call(name, arguments)


class PeakMemory(Python):
    repeats = False

    def measure(self, memory, name, arguments):
        """The most megabytes that Python and NumPy held for the call. The database's own are not among them."""
        tracemalloc.start()
        try:
            self.call(memory, name, arguments)
            return tracemalloc.get_traced_memory()[1] / 1e6
        finally:
            tracemalloc.stop()


class Cli(Python):
    repeats = False

    def measure(self, memory, name, arguments):
        command, given = [*REVERIE, "call", name, "-"], json.dumps(arguments).encode()
        self.last = whole_process(command, environment_of(memory), stdin=given)
        return self.last.seconds * 1000


class Mcp(Interface):
    def __init__(self, store):
        self.portal = store.enter_context(start_blocking_portal())
        client = mcp_client(store.memory, "--tools", "all", program=REVERIE)
        self.client = store.enter_context(self.portal.wrap_async_context_manager(client))

    def offers(self, operation):
        return operation in chosen_tools(["all"])

    def call(self, _memory, name, arguments):
        result = self.portal.call(self.client.call_tool, name, arguments)
        assert not result.is_error, (name, result.content)
        return result.structured_content or {}


class Rest(Interface):
    def __init__(self, store):
        url, token = store.serve(store.memory)
        self.http = store.enter_context(
            httpx2.Client(base_url=url, headers=bearer(token), trust_env=False, timeout=600)
        )

    def offers(self, operation):
        return not operation.local_only

    def call(self, _memory, name, arguments):
        response = self.http.post(f"/api/{name}", json=arguments)
        assert response.is_success, (name, response.text)
        return response.json()


def doors_of(store):
    return {"Python": Python(), "MCP": Mcp(store), "REST": Rest(store), "CLI": Cli(), "memory": PeakMemory()}
