import pytest

from reverie.export.otlp import transport
from tests.support.receiver import PROTOCOLS, Receiver


@pytest.fixture(autouse=True)
def short_backoff(monkeypatch):
    monkeypatch.setattr(transport, "_FIRST_BACKOFF", 0.001)


@pytest.fixture
def receiver():
    with Receiver() as running:
        yield running


@pytest.fixture(params=PROTOCOLS)
def any_receiver(request):
    with Receiver(request.param) as running:
        yield running


@pytest.fixture
def sender(open_memory, memory, receiver):
    """`memory`, with an endpoint."""
    return open_memory(memory, receiver.config())
