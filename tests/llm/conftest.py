import pytest

from tests.rem.talk import NO_VECTORS
from tests.support.llm_stub import LlmStub


@pytest.fixture
def model():
    with LlmStub() as stub:
        yield stub


@pytest.fixture
def memory(open_memory, database, model):
    """An empty store on each database, whose model is the stub."""
    return open_memory(database, NO_VECTORS + model.config())


@pytest.fixture
def with_model(open_memory, model):
    """Opens a SQLite store whose model is the stub, with more settings."""
    return lambda *provider, **settings: open_memory("sqlite", NO_VECTORS + model.config(*provider, **settings))
