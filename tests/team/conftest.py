from contextlib import ExitStack

import pytest

from reverie.team import client
from tests.team.serving import Served


@pytest.fixture
def serve():
    """Serves a memory on loopback until the test ends."""
    with ExitStack() as stack:
        yield lambda memory, **options: stack.enter_context(Served(memory, **options))


@pytest.fixture
def server(serve, memory):
    return serve(memory)


@pytest.fixture
def local_server(serve, local_memory):
    return serve(local_memory)


@pytest.fixture
def laptop(open_memory):
    return open_memory("sqlite")


@pytest.fixture
def wire(monkeypatch):
    """Every request that leaves a laptop."""
    sent, call = [], client.Client.call

    def recorded(self, operation, arguments, *rest, **options):
        sent.append(repr((operation, arguments, rest, options)))
        return call(self, operation, arguments, *rest, **options)

    monkeypatch.setattr(client.Client, "call", recorded)
    return sent
