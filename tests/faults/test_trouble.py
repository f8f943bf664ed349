"""A machine that lets Reverie down gets a clear error through Python and the CLI, and loses nothing."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from random import Random

import pytest
from sqlalchemy import event, text

from reverie import Memory, ReverieError
from reverie.config.sections import EmbeddingSettings
from reverie.index.models.embedder import ENGLISH_MODEL
from reverie.projects.catalog import lock_project
from reverie.store import dialects
from reverie.store.migrations import VERSION_TABLE
from tests.faults.state import facts
from tests.faults.workloads import write_history
from tests.support.interfaces import REVERIE, cli_json, environment_of, run_cli
from tests.support.postgres import AS_ROOT
from tests.support.transcripts import write_lines

only_sqlite = pytest.mark.parametrize("database", ["sqlite"])
only_postgres = pytest.mark.parametrize("database", ["postgres"])
posix = pytest.mark.skipif(os.name == "nt", reason="it needs POSIX permissions or limits")

READS = [
    ("recall", {"query": "billing service"}),
    ("briefing", {"project": "shop"}),
    ("show_session", {"session": "billing"}),
    ("kg_list_nodes", {"known_at": "2027-01-01"}),
    ("kg_list_commits", {}),
    ("kg_query_cypher", {"cypher": "MATCH (n) RETURN n.text"}),
    ("status", {}),
    ("verify", {}),
]
WRITES = [
    ("remember", {"text": "The depot has two docks", "project": "shop"}),
    ("add_messages", {"messages": [{"project": "shop", "session": "chat", "text": "Is it open?"}]}),
    ("erase", {"text": "zebrawood"}),
]
# Makes the calls on stdin, and prints how each ended. Any other exception is a traceback.
CALLER = """
import json, sys
from reverie import Memory, ReverieError
with Memory() as memory:
    for call in json.load(sys.stdin):
        try:
            memory.call(*call)
            print("answered")
        except ReverieError as error:
            print(error.code)
"""


def code_of(memory, *call):
    with pytest.raises(ReverieError) as refusal:
        memory.call(*call)
    return refusal.value.code


def cli_code(memory, *arguments, **variables):
    done = run_cli(memory, *arguments, "--json", check=False, **variables)
    assert done.returncode == 1
    return json.loads(done.stderr)["code"]


def confined(prefix, memory, *command, stdin=""):
    done = subprocess.run(
        [*prefix, *map(str, command)], env=environment_of(memory), input=stdin, capture_output=True, text=True
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done


def endings(prefix, memory, calls):
    return confined(prefix, memory, sys.executable, "-c", CALLER, stdin=json.dumps(calls)).stdout.split()


def bulky(folder):
    chance = Random(1)
    said = [{"session": "bulk", "id": number, "text": chance.randbytes(500).hex()} for number in range(1000)]
    return str(write_lines(folder / "bulk.jsonl", said))


@contextmanager
def nothing_lost(memory):
    before = facts(memory)
    memory.close()
    yield
    assert facts(memory) == before
    assert memory.verify().problems == []
    assert memory.remember("It works again").id


@posix
@only_sqlite
def test_a_file_that_cannot_grow(used, tmp_path):
    limited, bulk = ["sh", "-c", 'ulimit -f 128 && exec "$@"', "sh"], bulky(tmp_path)
    with nothing_lost(used):
        calls = [("import_history", {"paths": [bulk]}), ("backup", {"path": str(tmp_path / "copy")}), READS[0]]
        assert endings(limited, used, calls) == ["store_unavailable", "store_unavailable", "answered"]
        assert "free space" in confined(limited, used, *REVERIE, "import", bulk).stderr
        assert "No backup was made" in confined(limited, used, *REVERIE, "backup", tmp_path / "copies/one").stderr
        assert list((tmp_path / "copies").iterdir()) == []
    assert used.import_history([bulk]).messages == 1000


@only_sqlite
def test_a_full_disk(used, tmp_path):
    """The home moves to a small file system that only the process sees, which is then filled."""
    private = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*private, "true"], capture_output=True).returncode:
        pytest.skip("it needs Linux's user namespaces")
    script = """
        set -e; home=$REVERIE_HOME; export REVERIE_HOME=$1; spare=$2; shift 2
        mount -t tmpfs -o size=4m none "$REVERIE_HOME"; cp -a "$home/." "$REVERIE_HOME"
        head -c "$spare" /dev/zero > "$REVERIE_HOME/spare"; cat /dev/zero > "$REVERIE_HOME/filler" || true
        rm "$REVERIE_HOME/spare"; "$@" || true
        rm "$REVERIE_HOME/filler"; cp -a "$REVERIE_HOME/." "$home"
    """
    (disk := tmp_path / "disk").mkdir()
    bulk = bulky(tmp_path)
    importing = ("import_history", {"paths": [bulk]})

    def leaving(spare):
        return [*private, "sh", "-c", script, "sh", disk, str(spare)]

    with nothing_lost(used):
        assert endings(leaving(0), used, [*WRITES, importing]) == ["disk_full"] * 4
        assert endings(leaving(100_000), used, [importing, READS[0]]) == ["disk_full", "answered"]
        assert "full disk" in confined(leaving(100_000), used, *REVERIE, "import", bulk).stderr


@only_postgres
def test_a_full_disk_under_postgresql(used, tmp_path):
    """A trigger stands in for the disk, and gives the server's own error part of the way through a write."""
    with nothing_lost(used):
        with used.context.store.write() as connection:
            connection.exec_driver_sql(
                "CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE disk_full; END $$;"
                "CREATE TRIGGER fail BEFORE INSERT ON pages EXECUTE FUNCTION fail()"
            )
        assert {code_of(used, *call) for call in WRITES[:2]} == {"disk_full"}
        assert cli_code(used, "import", bulky(tmp_path)) == "disk_full"
        with used.context.store.write() as connection:
            connection.exec_driver_sql("DROP FUNCTION fail CASCADE")


@contextmanager
def read_only(home):
    """Gives the prefix of a command for which permissions hold, as they do not for root."""
    if AS_ROOT and not shutil.which("setpriv"):
        pytest.skip("root may write anywhere")
    modes = {path: path.stat().st_mode for path in [home, *home.rglob("*")]}
    for path, mode in modes.items():
        path.chmod(mode & ~0o222)
    try:
        yield ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] * AS_ROOT
    finally:
        for path, mode in modes.items():
            path.chmod(mode)


@posix
@only_sqlite
def test_a_read_only_home(used):
    with nothing_lost(used), read_only(used.home) as prefix:
        assert set(endings(prefix, used, [*WRITES, READS[0]])) == {"store_read_only"}
        assert "permissions" in confined(prefix, used, *REVERIE, "remember", "Anything").stderr


@posix
@only_postgres
def test_postgresql_needs_no_writable_home(used):
    calls = [*READS, *WRITES, ("rem_run", {"again": True}), ("maintain", {})]
    with read_only(used.home) as prefix:
        assert endings(prefix, used, calls) == ["answered"] * len(calls)


def test_a_home_that_is_a_file(tmp_path):
    (tmp_path / "home").touch()
    with pytest.raises(ReverieError, match="home"):
        Memory(tmp_path / "home").list_sessions()


def test_a_locked_database_is_given_up_on_and_can_still_be_read(used, open_memory, monkeypatch, tmp_path):
    monkeypatch.setattr(dialects, "BUSY_SECONDS", 0.05)
    impatient = "import reverie.store.dialects as d, reverie.__main__ as m; d.BUSY_SECONDS = 0.05; m.main()"
    other = open_memory(used)
    with nothing_lost(used), used.context.store.write() as connection:
        for project_id in (1, 2):
            lock_project(connection, project_id)
        assert {code_of(other, *call) for call in WRITES} == {"store_busy"}
        assert other.recall("billing").hits
        done = confined([], used, sys.executable, "-c", impatient, "remember", "Anything", "-p", "shop")
        assert (done.returncode, "locked by another process" in done.stderr) == (1, True)


def test_a_stuck_migration_is_given_up_on(database, request, tmp_path, monkeypatch):
    monkeypatch.setattr(dialects, "BUSY_SECONDS", 0.05)
    server = request.getfixturevalue("postgres") if database == "postgres" else None
    with Memory(tmp_path, server and server.url(server.create_database())) as memory:
        engine = memory.context.store.backend.create_engine()
        with memory.context.store.backend.migrating(engine):
            assert code_of(memory, "list_sessions") == "store_busy"
        engine.dispose()
        assert memory.list_sessions().sessions == []


@only_sqlite
def test_damage_that_few_calls_meet_fails_a_backup_and_the_doctor(used, tmp_path):
    with used.context.store.read() as connection:
        page = connection.scalar(text("SELECT rootpage FROM sqlite_master WHERE name = 'chunks'"))
        size = connection.scalar(text("PRAGMA page_size"))
    used.close()
    with (used.home / "reverie.db").open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(b"\xa5" * size)
    assert code_of(used, "backup", {"path": str(tmp_path / "copy.db")}) == "store_damaged"
    assert not list(tmp_path.glob("*copy.db*"))
    store = cli_json(used, "doctor", check=False)["checks"][0]
    assert not store["ok"] and "damaged" in store["detail"]


@only_sqlite
def test_a_damaged_file_never_gives_a_traceback(used, tmp_path):
    used.close()
    file = used.home / "reverie.db"
    whole, chance, codes = file.read_bytes(), Random(3), set()
    written = [place for place, byte in enumerate(whole) if byte]
    for _ in range(int(os.environ.get("REVERIE_TEST_ROUNDS", 12))):
        damaged = bytearray(whole)
        for place in chance.sample(written, chance.choice([3, 20])):
            damaged[place] = chance.randrange(256)
        file.write_bytes(damaged)
        for call in [*READS, *WRITES]:
            try:
                used.call(*call)
            except ReverieError as error:
                codes.add(error.code)
        used.close()
        for beside in used.home.glob("reverie.db-*"):
            beside.unlink()
    assert "store_damaged" in codes

    for damaged in (whole[: len(whole) // 2], bytes(100) + whole[100:]):
        file.write_bytes(damaged)
        assert {code_of(used, *call) for call in WRITES} == {"store_damaged"}
        assert cli_code(used, "recall", "billing") == "store_damaged"
        used.close()
        assert file.read_bytes() == damaged  # What can be salvaged still can.


@pytest.mark.parametrize(
    ("damage", "call"),
    [
        ("DROP TABLE pages", READS[0]),
        ("UPDATE pages SET postings = :noise", READS[0]),
        ("UPDATE nodes SET said_at = 9000000000000000000", READS[3]),
        ("DELETE FROM nodes", READS[0]),
        ("DELETE FROM graphs", WRITES[0]),
        (f"DELETE FROM {VERSION_TABLE}", WRITES[0]),
    ],
)
def test_a_damaged_table_is_reported(used, damage, call):
    with used.context.store.write() as connection:
        connection.execute(text(damage), {"noise": bytes(40)})
    used.close()
    with pytest.raises(ReverieError) as failed:
        used.call(*call)
    # Missing rows look like any other fault, so their error only points to `verify`.
    assert failed.value.code == "store_damaged" or "`reverie verify`" in str(failed.value)


def test_a_file_that_an_erasure_cannot_reach_stops_it(used):
    (used.home / "hooks.log").mkdir()
    with nothing_lost(used), pytest.raises(ReverieError, match=r"hooks\.log"):
        used.erase(text="zebrawood")


@only_postgres
def test_a_connection_lost_at_any_step_loses_nothing_and_is_made_again(used, open_memory):
    other, before, countdown = open_memory(used), facts(used), []

    def cut(connection, *_):
        if countdown and countdown.pop():
            backend = connection.connection.driver_connection.info.backend_pid
            with other.context.store.connect() as outside:
                outside.exec_driver_sql(f"SELECT pg_terminate_backend({backend}, 5000)")

    with used.context.store.connect() as connection:
        for moment in ("before_cursor_execute", "commit"):
            event.listen(connection.engine, moment, cut)
    for step in range(0, 1000, 3):
        countdown[:] = [True, *[False] * step]
        try:
            used.call(*WRITES[0])
            break
        except ReverieError as error:
            assert error.code == "store_unavailable"
            assert facts(other) == before
    assert step > 9 and facts(other) > before and other.verify().ok


@only_postgres
def test_a_server_that_goes_down_and_comes_back(used, postgres):
    with nothing_lost(used):
        used.recall("billing")
        postgres.stop()
        try:
            assert {code_of(used, *call) for call in [*WRITES, READS[0]]} == {"store_unavailable"}
            assert cli_code(used, "remember", "Anything") == "store_unavailable"
        finally:
            postgres.start()


@posix
@pytest.mark.parametrize(
    ("name", "damage"),
    [
        (EmbeddingSettings().file, lambda whole: whole[: len(whole) // 2]),
        (EmbeddingSettings().file, lambda whole: whole[:9_000_000] + bytes(4096) + whole[9_004_096:]),
        ("tokenizer.json", lambda whole: whole[:1000]),
    ],
    ids=["cut short", "weights zeroed", "tokenizer"],
)
def test_a_damaged_download_is_named_and_recall_goes_on_by_words(local_memory, tmp_path, name, damage):
    from huggingface_hub import hf_hub_download

    local_memory.import_history(write_history(tmp_path))
    local_memory.build_index()
    local_memory.remember("The depot has two docks")
    settings = EmbeddingSettings()
    cache = tmp_path / "hub" / f"models--{ENGLISH_MODEL.replace('/', '--')}"
    (cache / "snapshots/751bff37182d3f1213fa05d7196b954e230abad9/onnx").mkdir(parents=True)
    for file in (settings.file, "tokenizer.json"):
        blob = Path(hf_hub_download(ENGLISH_MODEL, file)).resolve()
        (cache / "snapshots/751bff37182d3f1213fa05d7196b954e230abad9" / file).symlink_to(shutil.copy(blob, cache))
    broken = (cache / "snapshots/751bff37182d3f1213fa05d7196b954e230abad9" / name).resolve()
    broken.write_bytes(damage(broken.read_bytes()))
    variables = {"HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(cache.parent), "HF_HUB_OFFLINE": "1"}

    answer = cli_json(local_memory, "recall", "billing", "--all", **variables)
    assert answer["hits"] and any(str(broken) in notice for notice in answer["notices"])
    assert cli_code(local_memory, "index", **variables) == "model_unavailable"
    assert local_memory.build_index().embedded == 1
