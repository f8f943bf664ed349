import shutil

import pytest

from reverie import Memory
from tests.faults.workloads import NO_MODEL, digested
from tests.support.inspection import Clock


def digested_once(tmp_path_factory, url):
    home = tmp_path_factory.mktemp("used")
    (home / "reverie.toml").write_text(NO_MODEL, encoding="utf-8")
    with Memory(home, url, Clock()) as memory:
        digested(memory, tmp_path_factory.mktemp("history"))
    return memory


@pytest.fixture(scope="session")
def used_sqlite(tmp_path_factory):
    return digested_once(tmp_path_factory, None)


@pytest.fixture(scope="session")
def used_postgres(tmp_path_factory, postgres):
    name = postgres.create_database(postgres.template)
    return digested_once(tmp_path_factory, postgres.url(name)), name


@pytest.fixture
def used(request, database, clock, tmp_path_factory):
    """A store with history and knowledge to lose. A test that takes it runs on both databases."""
    if database == "postgres":
        server = request.getfixturevalue("postgres")
        original, template = request.getfixturevalue("used_postgres")
        name = server.create_database(template)
        request.addfinalizer(lambda: server.drop_database(name))
        url = server.url(name)
    else:
        original, url = request.getfixturevalue("used_sqlite"), None
    home = shutil.copytree(original.home, tmp_path_factory.mktemp("reverie"), dirs_exist_ok=True)
    clock.now = original.context.now()
    with Memory(home, url, clock) as memory:
        yield memory
