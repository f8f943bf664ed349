import pytest

from tests.support.repositories import repository

NO_MODEL = "[embedding]\nenabled = false"


@pytest.fixture
def memory(open_memory, database):
    return open_memory(database, NO_MODEL)


@pytest.fixture
def local_memory(open_memory):
    return open_memory("sqlite", NO_MODEL)


@pytest.fixture
def shop(tmp_path):
    return repository(tmp_path / "shop", "git@git.example:acme/shop.git").resolve()
