import gc
import os
import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from reverie import Memory
from tests.support.inspection import Clock
from tests.support.isolation import isolate
from tests.support.models import write_other_model
from tests.support.postgres import Postgres
from tests.support.shortcuts import share_compiled_statements, share_trusted_certificates, stop_waiting_for_the_disk

pytest_plugins = ["tests.support.lab.plugin"]

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # In workers and children, idle BLAS threads would spin.
share_compiled_statements()
share_trusted_certificates()
stop_waiting_for_the_disk()

DATABASES = ["sqlite", "postgres"]


def pytest_collection_finish():
    """The collector would otherwise walk every imported module again and again, for a tenth of the run's time."""
    gc.freeze()
    gc.set_threshold(50_000, 20, 20)


def pytest_sessionfinish():
    """Pytest ends with five full collections, which take seconds each on all that a run has cached."""
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def scratch_home_for_the_run(tmp_path_factory):
    isolate(tmp_path_factory.mktemp("home"))


@pytest.fixture(autouse=True)
def scratch_home(scratch_home_for_the_run, tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    isolate(home)
    return home


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session")
def postgres(tmp_path_factory):
    with Postgres() as server:
        server.template = server.create_database()
        with Memory(tmp_path_factory.mktemp("template"), server.url(server.template)) as memory:
            memory.list_projects()
        yield server


@pytest.fixture(scope="session")
def sqlite_template(tmp_path_factory):
    with Memory(tmp_path_factory.mktemp("template")) as memory:
        memory.list_projects()
    return memory.home / "reverie.db"


@pytest.fixture(scope="session")
def other_model(tmp_path_factory):
    return write_other_model(tmp_path_factory.mktemp("model"))


@pytest.fixture(params=DATABASES)
def database(request):
    return request.param


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def open_memory(request, tmp_path_factory, clock):
    """Opens a new store in a database or, given a `Memory`, the same store again. `config` is reverie.toml."""
    with ExitStack() as stack:

        def opened(where, config=None):
            if isinstance(where, Memory):
                home, url = where.home, where.context.store.url or None
            else:
                home, url = tmp_path_factory.mktemp("reverie"), None
                if where == "postgres":
                    server = request.getfixturevalue("postgres")
                    name = server.create_database(server.template)
                    stack.callback(server.drop_database, name)
                    url = server.url(name)
                else:
                    shutil.copy(request.getfixturevalue("sqlite_template"), home)
            if config is not None:
                (home / "reverie.toml").write_text(config, encoding="utf-8")
            return stack.enter_context(Memory(home, url, clock))

        yield opened


@pytest.fixture
def memory(open_memory, database):
    """An empty store. A test that takes it runs on both databases."""
    return open_memory(database)


@pytest.fixture
def local_memory(open_memory):
    """An empty SQLite store, for what the database plays no part in."""
    return open_memory("sqlite")


@pytest.fixture(scope="session")
def shared_data():
    """Public transcripts, which are kept outside the repository."""
    folder = Path(os.environ.get("REVERIE_TEST_DATA") or Path(__file__).parents[2] / "shared")
    if not (folder / "transcripts").is_dir():
        pytest.skip("the public sample transcripts are not here; set REVERIE_TEST_DATA")
    return folder.resolve()
