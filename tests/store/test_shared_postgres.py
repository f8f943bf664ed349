"""A PostgreSQL that is not Reverie's alone."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager, suppress

import psycopg
import pytest

from reverie import Memory, ReverieError
from tests.support.inspection import texts
from tests.support.postgres import AS_ROOT, free_port


def database_with(postgres, *statements):
    url = postgres.url(postgres.create_database())
    with psycopg.connect(url, autocommit=True) as connection:
        for statement in statements:
            connection.execute(statement)
    return url


def use(home, url):
    """More calls than a driver makes before it prepares a statement."""
    with Memory(home, url) as memory:
        for number in range(8):
            memory.add_messages([{"session": "s", "text": f"Otters hold hands, take {number}."}])
        assert memory.maintain().errors == []
        assert len(texts(memory, "animals that touch")) == 8
        with memory.context.store.read() as connection:
            assert connection.exec_driver_sql("SHOW lock_timeout").scalar() != "0"


ELSEWHERE = ("CREATE SCHEMA extensions", "CREATE EXTENSION vector SCHEMA extensions")


def test_pgvector_may_lie_outside_the_search_path(postgres, tmp_path):
    use(tmp_path, database_with(postgres, *ELSEWHERE))


def test_another_programs_table_is_explained_and_the_advice_works(postgres, tmp_path):
    url = database_with(postgres, "CREATE TABLE sessions (id int)", "CREATE SCHEMA memory")
    with pytest.raises(ReverieError, match="another program's tables") as refusal:
        use(tmp_path, url)
    use(tmp_path, url + refusal.value.message.rpartition(" ")[2].rstrip("."))


@contextmanager
def pooler(postgres, url):
    """PgBouncer in transaction mode, which clears each server connection as if it had gone to another client."""
    port, address = free_port(), psycopg.conninfo.conninfo_to_dict(url)
    settings = postgres.folder / f"pgbouncer-{port}.ini"
    settings.write_text(
        f"[databases]\n* = host=127.0.0.1 port={postgres.port} user=reverie password={address['password']}\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
        "pool_mode = transaction\nserver_reset_query_always = 1\n"
    )
    user = "nobody" if AS_ROOT else None
    with subprocess.Popen([PGBOUNCER, "--quiet", settings], user=user) as process:
        try:
            while process.poll() is None:
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.05)
            yield url.replace(f":{postgres.port}/", f":{port}/")
        finally:
            process.kill()


PGBOUNCER = os.environ.get("REVERIE_TEST_PGBOUNCER") or shutil.which("pgbouncer")


@pytest.mark.skipif(not PGBOUNCER, reason="PgBouncer is not installed")
def test_a_pooler_in_transaction_mode(postgres, tmp_path):
    with pooler(postgres, database_with(postgres, *ELSEWHERE)) as url:
        use(tmp_path, url)
